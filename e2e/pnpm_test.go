package e2e

import "testing"

func TestPnpmWorkspaces(t *testing.T) {
	checkInstaller(workspaceProject(t, files{
		"package.json":        `{"packageManager": "pnpm@10.33.0", "scripts": {"test": "pnpm -r test"}}`,
		"pnpm-workspace.yaml": "packages:\n  - packages/*\n",
	}, "workspace:*"))
}

func TestPnpmWritesNoLockfileOfItsOwn(t *testing.T) {
	r := newProject(t, nodeProject(passes).with(files{
		"package.json": `{"packageManager": "pnpm@12.31.0", "scripts": {"test": "node --test"}}`,
	})).gsd("run").wantPass(1)
	r.require(len(r.cell().ChangedFiles) == 0, "pnpm changed files")
}
