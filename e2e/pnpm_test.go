package e2e

import "testing"

func TestPnpmWorkspaces(t *testing.T) {
	checkInstaller(workspaceProject(t, files{
		"package.json":        `{"packageManager": "pnpm@10.33.0", "scripts": {"test": "pnpm -r test"}}`,
		"pnpm-workspace.yaml": "packages:\n  - packages/*\n",
	}, "workspace:*"))
}
