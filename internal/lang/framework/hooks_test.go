package framework_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gsd/reaper/watchdog/shim"
	"gsd/reaper/watchdog/wire"
)

// runHook runs a program in a copy of the hooks that is laid out as in a container, and returns its output.
func runHook(t *testing.T, selection wire.Selection, argv ...string) string {
	t.Helper()
	if _, err := exec.LookPath(argv[0]); err != nil {
		t.Skipf("%s is not installed", argv[0])
	}
	root := t.TempDir()
	data, err := json.Marshal(selection)
	for _, name := range []string{"jsrunner", "pytest", "rspec", "phpunit"} {
		if err == nil {
			err = os.CopyFS(filepath.Join(root, "hooks", name), os.DirFS(filepath.Join(name, "hook")))
		}
	}
	if err == nil {
		err = os.Mkdir(filepath.Join(root, "run"), 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(root, "run", "selection.json"), data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = filepath.Join(root, "hooks")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// The last name needs escapes in JSON, and would start an interpolation in Ruby.
var files = []string{"/p/a/one", "/p/a/two", "/p/b/three", "/p/ab/\"é\" <#{x}>"}

// Each of these programs prints a 1 or a 0 for each file. It says whether the hook runs its tests, or loads it.
var (
	runners = [][]string{
		{"node", "-e", `const s = require('./jsrunner/selection.js');
			console.log(process.argv.slice(1).map((f) => Number(s.wantsFile(f))).join(''))`},
		{"python3", "-c", `import sys; sys.path.insert(0, "pytest"); import gsd_events
print("".join(str(int(gsd_events.read_choice().touches(f))) for f in sys.argv[1:]))`},
		{"ruby", "-Eutf-8", "-r./rspec/selection", "-e", `s = GsdHook::Selection.read(nil)
			puts ARGV.map { |f| s.example?(nil, file: f, name: 'adds') ? 1 : 0 }.join`},
	}
	loaders = [][]string{
		{"python3", "-c", `import sys; sys.path.insert(0, "pytest"); import gsd_events
print("".join(str(int(gsd_events.read_choice().loads(f))) for f in sys.argv[1:]))`},
		{"ruby", "-Eutf-8", "-r./rspec/selection", "-e", `s = GsdHook::Selection.read(nil)
			puts ARGV.map { |f| s.load?(f) ? 1 : 0 }.join`},
		{"php", "-r", `require 'phpunit/Selection.php'; Gsd\Selection::read();
			foreach (array_slice($argv, 1) as $f) echo (int) Gsd\Selection::loads($f);`},
	}
)

func TestEveryLanguageReadsASelectionAlike(t *testing.T) {
	type paths = map[string][]string
	for _, c := range []struct {
		name        string
		selection   wire.Selection
		runs, loads string
	}{
		{"a folder", wire.Selection{Paths: paths{"/p/a": nil}}, "1100", "1100"},
		{"a test and a file", wire.Selection{Paths: paths{files[0]: {"adds"}, files[3]: nil}}, "1001", "1001"},
		{"beside another suite", wire.Selection{Except: []string{"/p/a"}}, "0011", "0011"},
		{"the first shard", wire.Selection{Shard: true, Except: []string{files[0], "/p/b"}}, "0101", "1101"},
		{
			"a later shard of a folder",
			wire.Selection{Shard: true, Paths: paths{files[1]: nil}, Unsplit: []string{"/p/a"}}, "0100", "1100",
		},
	} {
		for i, file := range files {
			s := shim.Selection(c.selection)
			if runs := s.HasFile(file) && !s.Excepts(file); runs != (c.runs[i] == '1') {
				t.Errorf("%s: in Go, %s runs: %v", c.name, file, runs)
			}
		}
		check := func(what, want string, programs [][]string) {
			for _, argv := range programs {
				t.Run(c.name+"/"+argv[0]+" "+what, func(t *testing.T) {
					t.Parallel()
					if got := runHook(t, c.selection, append(argv, files...)...); got != want {
						t.Errorf("got %s, want %s", got, want)
					}
				})
			}
		}
		check("runs", c.runs, runners)
		check("loads", c.loads, loaders)
	}
}

func TestJavaScriptHooks(t *testing.T) {
	script, err := filepath.Abs("testdata/hooks.js")
	if err != nil {
		t.Fatal(err)
	}
	runHook(t, wire.Selection{Paths: map[string][]string{"/p/a.js": {"cart > adds (1)", "cart > adds 2"}}}, "node", script)
}
