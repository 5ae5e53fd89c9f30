package e2e

import (
	"strings"
	"testing"

	"gsd/spec"
)

// goTests returns a test file whose body starts on line 2.
func goTests(body string, imports ...string) string {
	return `package m; import ("` + strings.Join(append(imports, "testing"), `"; "`) + "\")\n" + body + "\n"
}

func TestGo(t *testing.T) {
	frameworkCases{
		name:    "go",
		path:    "b_test.go",
		pattern: "Adds",
		failure: place{"a_test.go", 9, "TestFails"},
		broken:  place{file: "sub/b_test.go", line: 7},
		stuck:   place{"a_test.go", 12, "TestWaits > long"},
	}.withFiles(fixture(t, "frameworks/go")).run(t)
}

func TestGoWorkspace(t *testing.T) {
	p := newProject(t, files{
		"go.work":     "// " + unique() + "\ngo 1.22\nuse ./a\nuse ./b\n",
		"a/go.mod":    "module a\ngo 1.22\nrequire lib v0.0.0\nreplace lib => ../lib\n",
		"a/a_test.go": goTests("func TestValue(t *testing.T) {\nif lib.Value != 1 { panic(`changed`) }\n}", "lib"),
		"b/go.mod":    "module b\ngo 1.22\n",
		"b/b_test.go": goTests("func TestB(t *testing.T) {}"),
		"lib/go.mod":  "module lib\n",
		"lib/lib.go":  "package lib\nconst Value = 1\n",
		"Makefile": "GO := $(shell go env GOROOT)/bin/go\ntest:\n\tgo vet $(GOFLAGS) ./b\n\tgo test ./b\n\t$(GO) test ./b\n" +
			"\tGOFLAGS=-v $(GO) test ./b\n\tGOFLAGS=-v $(GO) test ./b\n",
	})
	p.gsd("run").wantPass(2).wantCached(false)
	r := p.gsd("run", "--", "make", "test").wantPass(2).wantCached(true)
	r.require(!strings.Contains(r.log(spec.LegTest), "(cached)"), "a result was replayed")

	p.write(files{
		"lib/lib.go":  "package lib\nconst Value = 2\n",
		"b/b_test.go": goTests(`func TestB(t *testing.T) { t.Logf("%d", "") }`),
	})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCached(true).
		wantFailure("a/a_test.go", 3, "panic: changed").wantFailure("b/b_test.go", 2, "wrong type")

	p.write(files{"lib/go.mod": "module lib\ngo 1.22\n"})
	p.in("a").gsd("run").wantCounts(0, 1, 0).wantCached(false)
}

func TestCgoSeesAHeaderInAnotherFolderChange(t *testing.T) {
	p := newProject(t, files{
		"go.mod":      "module m\ngo 1.22\n",
		"a.go":        "package m\n// #include \"include/n.h\"\nimport \"C\"\nconst N = C.N\n",
		"include/n.h": "#define N 1\n",
		"a_test.go":   goTests("func TestN(t *testing.T) { if N != 1 { t.Fatal(N) } }"),
	})
	p.gsd("run").wantPass(1)
	p.write(files{"include/n.h": "#define N 2\n"})
	p.gsd("run").wantCounts(0, 1, 0).wantCached(true)
}

func TestGoVendor(t *testing.T) {
	newProject(t, files{
		"go.mod":                        "module m\ngo 1.22\nrequire example.com/lib v1.0.0\n",
		"vendor/modules.txt":            "# example.com/lib v1.0.0\n## explicit\nexample.com/lib\n",
		"vendor/example.com/lib/lib.go": "package lib\nconst Value = 1\n",
		"a_test.go":                     goTests("func TestValue(t *testing.T) { t.Log(lib.Value) }", "example.com/lib"),
	}).gsd("run", "--network", "none").wantPass(1)
}
