package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

const (
	goTest   = "package a"
	nodeTest = `{"scripts": {"test": "node --test"}}`
)

func input(t testing.TB, files toolchain.MapTree, dir string, paths ...string) Input {
	t.Helper()
	user, err := spec.ParseConfig("config.toml", strings.NewReader(""))
	if err != nil {
		t.Fatal(err)
	}
	project, err := spec.ParseProject(strings.NewReader(files[spec.ProjectFile]))
	if err != nil {
		t.Fatal(err)
	}
	in := Input{User: user, Project: project, Files: toolchain.Source{Tree: files, Dir: dir}}
	for _, name := range paths {
		in.Chosen = append(in.Chosen, spec.Expectation{What: name, Paths: []string{name}})
	}
	return in
}

// summary gives each cell's name, with what was chosen in it and its image if that is not the usual one.
func summary(plan *Plan, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var cells []string
	for _, unit := range plan.Units {
		cell := plan.CellFor(unit)
		words := []string{cell.Name}
		for _, name := range slices.Sorted(maps.Keys(cell.Select.Paths)) {
			words = append(words, strings.Join(append([]string{name}, cell.Select.Paths[name]...), ":"))
		}
		text := strings.Join(words, " ")
		if len(cell.Recipe.Added) > 0 {
			text += fmt.Sprintf(" on %s with %s", cell.Recipe.Toolchain, cell.Recipe.Added[0].Toolchain)
		}
		if len(cell.Except) > 0 {
			text += " except " + strings.Join(cell.Except, " ")
		}
		if cell.Nested != nil {
			text += " unless " + strings.Join(cell.Nested.Outer, " ")
		}
		runs := []string{text}
		for _, expected := range cell.Expect {
			if expected.Optional {
				runs = append(runs, expected.What)
			}
		}
		cells = append(cells, strings.Join(runs, " naming "))
	}
	for _, omitted := range slices.Concat(plan.NotRun, plan.LeftOut) {
		cells = append(cells, "not "+omitted.What)
	}
	return strings.Join(cells, ", ")
}

func TestSuitesAndPaths(t *testing.T) {
	both := toolchain.MapTree{"package.json": nodeTest, "t/a.test.js": "", "go.mod": "module a", "t/a_test.go": goTest}
	workspace := func(root string) toolchain.MapTree {
		return toolchain.MapTree{
			"package.json":     `{"workspaces": ["p/*"], "scripts": {"test": "` + root + `"}}`,
			"p/a/package.json": nodeTest, "p/a/a.test.js": "",
			"p/b/package.json": nodeTest, "p/b/b.test.js": "",
		}
	}
	for name, c := range map[string]struct {
		files toolchain.MapTree
		dir   string
		paths []string
		want  string
	}{
		"two languages":         {both, ".", nil, "linux-node24, linux-go"},
		"a file of one":         {both, ".", []string{"t/a_test.go"}, "linux-go t/a_test.go"},
		"a folder of both":      {both, ".", []string{"t"}, "linux-node24 t, linux-go t"},
		"everything is no path": {both, ".", []string{"."}, "linux-node24, linux-go"},
		"a root script covers": {
			workspace("turbo run test"), ".", []string{"p/a"}, "linux-node24 p/a, linux-node24-p-a unless node",
		},
		"no root script":         {workspace(""), ".", nil, "linux-node24-p-a, linux-node24-p-b"},
		"a root that only lints": {workspace("eslint ."), ".", []string{"p/b/b.test.js"}, "linux-node24-p-b p/b/b.test.js"},
		"standing in a package":  {workspace("turbo run test"), "p/a", nil, "linux-node24"},
		"a path next door":       {workspace(""), "p/a", []string{"p/b/b.test.js"}, "linux-node24-p-b p/b/b.test.js"},
		"nested modules": {toolchain.MapTree{
			"go.mod": "module a", "a_test.go": goTest,
			"x/go.mod": "module x", "x/a_test.go": goTest,
			"tools/go.mod":      "module tools",
			"testdata/m/go.mod": "module m", "testdata/m/a_test.go": goTest,
		}, ".", nil, "linux-go, linux-go-x"},
		"a chosen example": {toolchain.MapTree{
			"go.mod": "module a", "a_test.go": goTest, "examples/go.mod": "module x", "examples/a_test.go": goTest,
		}, ".", []string{"examples/a_test.go"}, "linux-go-examples examples/a_test.go"},
		"a script that tests Go": {toolchain.MapTree{
			"package.json": `{"scripts": {"test": "jest && npm run test:go", "test:go": "cd api && go test ./..."}}`,
			"api/go.mod":   "module a", "api/a_test.go": goTest,
		}, ".", nil, "linux-node24 on node with go, linux-go-api unless node"},
		"a script that only builds Go": {toolchain.MapTree{
			"package.json": `{"scripts": {"pretest": "go build", "test": "jest"}}`, "go.mod": "module a", "a_test.go": goTest,
		}, ".", nil, "linux-node24 on node with go, linux-go unless node"},
		"Python is the base": {
			toolchain.MapTree{"package.json": `{"scripts": {"test": "jest && pytest"}}`},
			".",
			nil,
			"linux-node24 on python with node",
		},
		"a shell line names its language": {toolchain.MapTree{
			"gsd.toml": `test = "cd . && go test ./..."`, "package.json": nodeTest, "go.mod": "module a",
		}, ".", nil, "linux-go"},
	} {
		if got := summary(Make(input(t, c.files, c.dir, c.paths...))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRerun(t *testing.T) {
	files := toolchain.MapTree{"package.json": nodeTest, "a.test.js": "", "lib.js": ""}
	for want, failures := range map[string][]spec.Failure{
		"linux-node22 a.test.js:x:y": {
			{TestFile: "a.test.js", Name: "x"}, {TestFile: "a.test.js", Name: "y"},
		},
		"linux-node22 a.test.js": {
			{TestFile: "a.test.js", Name: "x"}, {TestFile: "a.test.js", Scope: spec.ScopeFile},
		},
		"linux-node22": {
			{TestFile: "a.test.js", Name: "x"}, {TestFile: "lib.js", Scope: spec.ScopeSuite},
		},
		"linux-node22 a.test.js:x, not gone.js": {
			{TestFile: "a.test.js", Name: "x"}, {TestFile: "gone.js", Name: "y"},
		},
		"error: the last run, r, has no failed test to run again": nil,
	} {
		in := input(t, files, ".")
		in.Spec = spec.Spec{Repo: ".", Node: []string{"22", "24"}, Env: map[string]string{"A": "1"}}
		first, err := Make(in)
		if err != nil {
			t.Fatal(err)
		}
		result := spec.Result{Summary: spec.Summary{RunID: "r"}, Cells: []spec.CellResult{
			{Name: "linux-node22", Outcome: spec.Failed, Failures: failures},
			{Name: "linux-node24", Outcome: spec.Passed},
		}}
		in.Rerun = &Rerun{Spec: in.Spec, Plan: first.Plan, Result: result}
		in.Spec, err = in.Rerun.Repeat(spec.Spec{Failed: true, Env: map[string]string{"B": "2"}})
		if err != nil || len(in.Spec.Env) != 2 {
			t.Fatalf("the spec is %+v: %v", in.Spec, err)
		}
		if got := summary(Make(in)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVariablesThatTurboKeepsBackAreNamed(t *testing.T) {
	in := input(t, toolchain.MapTree{
		"package.json": `{"scripts": {"test": "turbo run test"}}`,
		"turbo.json":   `{"globalPassThroughEnv": ["APP_*"]}`,
	}, ".")
	in.Spec.Env = map[string]string{"APP_MODE": "1", "DEBUG": "1", "CI": "1"}
	plan, err := Make(in)
	if err != nil || len(plan.Notes) != 1 || !strings.Contains(plan.Notes[0], "DEBUG") {
		t.Errorf("got %q, %v", plan.Notes, err)
	}
}
