package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/memory"
)

func TestEveryTestProjectIsAccountedFor(t *testing.T) {
	type tree = toolchain.MapTree
	const (
		usesNodeTest = "require('node:test')"
		pytestConfig = "[tool.pytest.ini_options]"
		crate        = "[package]\nname = 'a'\n"
		rustTest     = "#[test] fn t() {}"
	)
	for want, files := range map[string]tree{
		"linux-node24, linux-node24-web unless node": {
			"package.json": nodeTest, "web/package.json": nodeTest, "web/a.test.js": "",
		},
		"linux-node24, linux-node24-a unless node, linux-node24-a-b unless node a": {
			"package.json": nodeTest, "a/package.json": nodeTest, "a/a.test.js": "",
			"a/b/package.json": nodeTest, "a/b/a.test.js": "",
		},
		"linux-node24 except web, linux-node24-web": {
			"package.json": "{}", "a.test.js": usesNodeTest, "web/package.json": nodeTest,
		},
		"linux-node24, linux-node24-p-templates unless node": {
			"package.json":             `{"workspaces": ["p/*"], "scripts": {"test": "turbo run test"}}`,
			"p/templates/package.json": nodeTest, "p/templates/a.test.js": "",
			"p/no-tests/package.json": `{"scripts": {"test": "jest --passWithNoTests"}}`,
			"p/lint/package.json":     `{"scripts": {"test": "eslint ."}}`,
			"examples/a/package.json": nodeTest, "examples/a/a.test.js": "",
		},
		"linux-node24 naming e2e": {
			"package.json":     nodeTest,
			"e2e/package.json": "{}", "e2e/playwright.config.js": "", "e2e/a.spec.js": "",
		},
		"linux-node24, not .tools/a (node), not api (Elixir)": {
			"package.json": nodeTest, ".tools/a/package.json": nodeTest, ".tools/a/a.test.js": "",
			"api/mix.exs": "", "api/test/a_test.exs": "",
		},
		"linux-python, linux-python-svc unless python": {
			"pyproject.toml": pytestConfig, "test_a.py": "", "svc/pyproject.toml": pytestConfig, "svc/test_b.py": "",
		},
		"linux-python-p-a, linux-python-p-examples": {
			"pyproject.toml":     "[tool.uv.workspace]\nmembers = ['p/*']",
			"p/a/pyproject.toml": pytestConfig, "p/a/test_a.py": "",
			"p/examples/pyproject.toml": pytestConfig, "p/examples/test_a.py": "",
		},
		"linux-go naming a, linux-go-stray": {
			"go.work": "use ./a", "a/go.mod": "module a", "a/a_test.go": goTest,
			"stray/go.mod": "module stray", "stray/a_test.go": goTest,
		},
		"linux-go naming a, not .github/workflows/ci.yml:5": {
			"go.work": "use ./a", "a/go.mod": "module a", "a/a_test.go": goTest,
			".github/workflows/ci.yml": "on: push\njobs:\n  a:\n    steps:\n    - uses: actions/download-artifact@v4\n" +
				"    - {run: go test, working-directory: a}",
		},
		"linux-rust naming a, linux-rust-b": {
			"Cargo.toml":   "[workspace]\nmembers = ['a', 'b']\ndefault-members = ['a']",
			"a/Cargo.toml": crate, "a/src/lib.rs": rustTest, "b/Cargo.toml": crate, "b/src/lib.rs": rustTest,
		},
		"linux-maven naming a, linux-maven-b": {
			"pom.xml":   "<module>a</module>",
			"a/pom.xml": "", "a/src/test/ATest.java": "", "b/pom.xml": "", "b/src/test/BTest.java": "",
		},
	} {
		if got := summary(Make(input(t, files, "."))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if got := summary(Make(input(t, files, ".", "."))); got != want && !strings.Contains(want, ", not ") {
			t.Errorf("with everything chosen:\ngot  %s\nwant %s", got, want)
		}
	}
}

func TestAChosenPathStartsOnlyTheJobsThatMayRunIt(t *testing.T) {
	files := workspaceOf(2)
	files["p/1/package.json"] = `{"scripts": {"test": "node --test", "test:bun": "bun test"}}`
	files[".github/workflows/ci.yml"] = "on: push\njobs:\n" +
		"  all: {steps: [run: npm test]}\n  bun: {steps: [run: npm run -w p/1 test:bun]}"
	const want = "linux-node24-all p/0, linux-node24-p-0 unless all"
	if got := summary(Make(input(t, files, ".", "p/0"))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	plan, err := Make(input(t, files, ".", "p/1"))
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Cells[1].Steps.Deps.Steps); !strings.Contains(got, "bun@") {
		t.Errorf("the job that calls Bun installs with %s", got)
	}
}

func workspaceOf(members int) toolchain.MapTree {
	files := toolchain.MapTree{"package.json": `{"workspaces": ["p/*"], "scripts": {"test": "turbo run test"}}`}
	for i := range members {
		files[fmt.Sprintf("p/%d/package.json", i)] = nodeTest
		files[fmt.Sprintf("p/%d/a.test.js", i)] = ""
	}
	return files
}

func TestAMemberRunsInItsWorkspacesInstall(t *testing.T) {
	in := input(t, workspaceOf(2), ".")
	in.Memory = memory.Project{"p/1": {Lessons: memory.Lessons{Missed: true}}}
	plan, err := Make(in)
	if err != nil {
		t.Fatal(err)
	}
	if got := plan.CellNames(); !slices.Equal(got, []string{"linux-node24", "linux-node24-p-1"}) {
		t.Errorf("the run starts with %q", got)
	}
	member := plan.CellFor(plan.Units[1])
	test := member.Steps.Test
	sharesInstall := member.Steps.Deps == plan.Cells[0].Steps.Deps
	if len(plan.Cells) != 1 || !sharesInstall || test.Dir != "p/0" || test.Argv[0] != "npm" {
		t.Errorf("the member runs %+v", test)
	}
}

func TestAMemberThatNeedsABrowserGetsOne(t *testing.T) {
	files := workspaceOf(1)
	files["package.json"] = `{"workspaces": ["p/*"], "scripts": {"test": "node --test unit"}}`
	files["p/0/package.json"] = `{"scripts": {"test": "playwright test"}}`
	plan, err := Make(input(t, files, "."))
	if err != nil {
		t.Fatal(err)
	}
	if got := plan.CellFor(plan.Units[1]).Recipe.Packages; !slices.Contains(got, "chromium") {
		t.Errorf("the member's image has %q", got)
	}
}

// sortedTree lists its paths once, as a real tree does.
type sortedTree struct {
	toolchain.MapTree
	paths []string
}

func (s sortedTree) Paths() []string { return s.paths }

func BenchmarkPlanAWorkspaceOf300(b *testing.B) {
	files := workspaceOf(300)
	in := input(b, files, ".")
	in.Files.Tree = sortedTree{files, files.Paths()}
	for b.Loop() {
		if _, err := Make(in); err != nil {
			b.Fatal(err)
		}
	}
}
