package node

import (
	"slices"
	"testing"

	"gsd/internal/lang/toolchain"
)

const oneDependency = `{"scripts": {"test": "jest"}, "dependencies": {"jest": "30"}}`

func layerOf(t *testing.T, files toolchain.MapTree, frozen bool) *toolchain.Deps {
	t.Helper()
	files["package.json"] = oneDependency
	p, err := plan(toolchain.Input{Source: toolchain.Source{Tree: files, Dir: "."}, Frozen: frozen})
	if err != nil {
		t.Fatal(err)
	}
	return p.Deps
}

func TestOnlyALockfileIsFrozen(t *testing.T) {
	for _, c := range []struct {
		files  toolchain.MapTree
		frozen bool
		want   string
	}{
		{toolchain.MapTree{}, true, "--no-save"},
		{toolchain.MapTree{"package-lock.json": ""}, false, "--no-save"},
		{toolchain.MapTree{"package-lock.json": ""}, true, "ci"},
		{toolchain.MapTree{"pnpm-lock.yaml": ""}, true, "--frozen-lockfile"},
		{toolchain.MapTree{"yarn.lock": ""}, true, "--frozen-lockfile"},
		{toolchain.MapTree{"yarn.lock": "\n__metadata:"}, true, "--immutable"},
	} {
		steps := layerOf(t, c.files, c.frozen).Whole
		if !slices.ContainsFunc(steps, func(s toolchain.Step) bool { return slices.Contains(s.Argv, c.want) }) {
			t.Errorf("%v: no step of %v has %s", c.files, steps, c.want)
		}
	}
}

func TestOnlyMembersForThisSystemAreBuilt(t *testing.T) {
	for manifest, want := range map[string]bool{
		`{}`: true, `{"os": ["darwin", "linux"]}`: true, `{"os": ["!win32"]}`: true,
		`{"os": ["win32"]}`: false, `{"os": ["!linux"]}`: false, `{"gypfile": false}`: false,
	} {
		files := toolchain.MapTree{
			"package.json":   `{"workspaces": ["a"], "scripts": {"test": "jest"}}`,
			"a/package.json": manifest, "a/binding.gyp": "",
		}
		p, err := plan(toolchain.Input{Source: toolchain.Source{Tree: files, Dir: "."}})
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(p.Install, func(s toolchain.Step) bool { return s.Dir == "a" }); got != want {
			t.Errorf("%s: built is %t", manifest, got)
		}
	}
}
