//go:build unix

package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyWhatGivesTheNativeResultIsRouted(t *testing.T) {
	tools := t.TempDir()
	for _, name := range []string{"psql", "jest"} {
		if err := os.WriteFile(filepath.Join(tools, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	const usesPsql = `{"scripts": {"pretest": "make seed", "test": "node --test"}}`
	for name, c := range map[string]struct {
		files map[string]string
		dir   string
		want  bool
	}{
		"a dependency's tool": {
			map[string]string{"package.json": `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}}`}, "", true,
		},
		"a global tool": {map[string]string{"package.json": `{"scripts": {"test": "jest"}}`}, "", false},
		"a tool behind make": {
			map[string]string{"package.json": usesPsql, "Makefile": "seed:\n\tpsql -f seed.sql\n"}, "", false,
		},
		"a tool that is declared": {map[string]string{
			"package.json": usesPsql, "Makefile": "seed:\n\tpsql\n", "gsd.toml": `packages = ["postgresql-client"]`,
		}, "", true},
		"Testcontainers": {
			map[string]string{"package.json": `{"devDependencies": {"@testcontainers/redis": "11"}}`}, "", false,
		},
		"a dependency outside": {
			map[string]string{"package.json": `{"dependencies": {"lib": "file:../lib"}}`, "../lib/package.json": "{}"},
			"",
			false,
		},
		"a folder outside": {map[string]string{"../other/package.json": "{}"}, "../other", false},
	} {
		root := filepath.Join(t.TempDir(), "project")
		for name, text := range c.files {
			file := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if out, err := exec.Command("git", "init", "-q", root).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if got := givesNativeResult(root, filepath.Join(root, c.dir), strings.Fields("npm test")); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
