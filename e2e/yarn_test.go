package e2e

import "testing"

func TestYarnClassicWorkspaces(t *testing.T) {
	checkInstaller(workspaceProject(t, files{
		"package.json": `{"private": true, "packageManager": "yarn@1.22.22", "workspaces": ["packages/*"],
			"scripts": {"test": "yarn workspaces run test"}}`,
	}, "1.0.0"))
}

func TestYarnBerryPlugAndPlay(t *testing.T) {
	checkInstaller(workspaceProject(t, files{
		"package.json": `{"name": "root", "packageManager": "yarn@4.9.2", "workspaces": ["packages/*"],
			"scripts": {"test": "yarn workspaces foreach --all --exclude root run test"}}`,
	}, "workspace:*"), "--env", "KEEP_OPTIONS=1")
}
