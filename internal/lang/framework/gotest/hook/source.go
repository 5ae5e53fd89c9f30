package main

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// place is a line of a source file.
type place struct {
	file string
	line int
}

// pkg is the source of the package under test.
type pkg struct {
	dir   string
	first string              // of its test files
	funcs map[string]place    // those that its test files declare
	tests map[string][]string // the names of each test file's tests, examples and fuzz targets
	nests bool                // its tests may run tests of their own, as with testing.RunTests
}

func newPackage(dir string) *pkg {
	p := &pkg{dir: dir, funcs: map[string]place{}, tests: map[string][]string{}}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		if p.first == "" {
			p.first = file
		}
		p.read(file)
	}
	return p
}

// read notes what a test file declares.
func (p *pkg) read(file string) {
	source, _ := os.ReadFile(file)
	p.nests = p.nests || bytes.Contains(source, []byte("testing.InternalTest"))
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, source, parser.SkipObjectResolution)
	if err != nil {
		return // the binary was built without it
	}
	for _, declaration := range parsed.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Recv != nil {
			continue
		}
		name := function.Name.Name
		if strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Example") || strings.HasPrefix(name, "Fuzz") {
			p.tests[file] = append(p.tests[file], name)
		}
		// Of two declarations that build constraints keep apart, take the one that is built by default.
		if _, taken := p.funcs[name]; taken {
			if built, _ := build.Default.MatchFile(p.dir, filepath.Base(file)); !built {
				continue
			}
		}
		p.funcs[name] = place{file, positions.PositionFor(function.Pos(), false).Line}
	}
}

func sourceLines(file string) []string {
	data, _ := os.ReadFile(file) // a missing file has no lines
	return strings.Split(string(data), "\n")
}

// entry is what one call of t.Log, t.Error or the like wrote.
type entry struct {
	place
	text string
}

// firstError returns the first entry of a test's log that is an error, or else the last entry. The log looks the same
// for t.Log and t.Error, so each entry's source line is read to tell which was called.
func (p *pkg) firstError(log string) (last entry, isError bool) {
	sources := map[string][]string{}
	for _, e := range entries(log) {
		if !filepath.IsAbs(e.file) {
			e.file = filepath.Join(p.dir, filepath.Base(e.file))
		}
		if sources[e.file] == nil {
			sources[e.file] = sourceLines(e.file)
		}
		lines := sources[e.file]
		if e.line > len(lines) || len(lines) == 1 { // in another package, whose folder the log does not name
			return entry{text: e.text}, true
		}
		if !onlyLogs(lines[e.line-1]) {
			return e, true
		}
		last = e
	}
	return last, false
}

func onlyLogs(source string) bool {
	calls := func(method string) bool {
		return strings.Contains(source, method+"(") || strings.Contains(source, method+"f(")
	}
	return calls(".Log") && !calls("t.Error") && !calls("t.Fatal")
}

func entries(log string) []entry {
	var all []entry
	for part := range strings.Lines(strings.ReplaceAll(log, "\n"+indent+indent, "\x00")) {
		if file, line, text, ok := cutPlace(strings.TrimPrefix(part, indent)); ok {
			all = append(all, entry{place{file, line}, strings.TrimSpace(strings.ReplaceAll(text, "\x00", "\n"))})
		}
	}
	return all
}

// cutPlace splits "file.go:12: text".
func cutPlace(s string) (file string, line int, text string, ok bool) {
	file, rest, _ := strings.Cut(s, ".go:")
	number, text, _ := strings.Cut(rest, ":")
	line, err := strconv.Atoi(number)
	isFile := file != "" && file[0] != ' ' && file[0] != '\t' && !strings.Contains(file, ": ")
	return file + ".go", line, text, isFile && err == nil && line > 0
}
