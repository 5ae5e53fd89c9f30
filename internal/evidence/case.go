package evidence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

// Limits on what is read from reports.
const (
	maxCases = 500_000
	maxDepth = 50
	maxText  = 64 << 10
	maxName  = 1000
)

var errTooComplex = fmt.Errorf("it has more than %d tests or %d levels", maxCases, maxDepth)

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

// reportCase is a test as a report describes it.
type reportCase struct {
	spec.Test
	suites []string // around it, outermost first
	class  string   // JUnit's classname, which may be a class, a module, a file or a title
	kind   string   // the type of what was thrown
	output string
}

func (c reportCase) failed() bool { return c.Status == spec.StatusFailed }

// sourceIndex finds the project's files by the end of their path. Its keys are file names with no extension.
type sourceIndex map[string][]string

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func newSourceIndex(files []string) sourceIndex {
	index := sourceIndex{}
	for _, file := range files {
		stem := withoutExtension(path.Base(file))
		index[stem] = append(index[stem], file)
	}
	return index
}

// find returns the file whose path ends in name, with or without its extension. If several do, it prefers the one that
// shares the most folders with near, and then the shortest.
func (s sourceIndex) find(name, near string) string {
	name = "/" + strings.TrimPrefix(path.Clean(name), "/")
	best, bestShared := "", -1
	for _, file := range s[withoutExtension(path.Base(name))] {
		if !strings.HasSuffix("/"+file, name) && !strings.HasSuffix("/"+withoutExtension(file), name) {
			continue
		}
		shared := 0
		for dir := path.Dir(file); dir != "." && shared == 0; dir = path.Dir(dir) {
			if strings.HasPrefix(near+"/", dir+"/") {
				shared = len(dir)
			}
		}
		if shared > bestShared || (shared == bestShared && len(file) < len(best)) {
			best, bestShared = file, shared
		}
	}
	return best
}

// place turns a file name from a report into a path from the project root. The runner ran in dir.
func (s sourceIndex) place(name, dir string) string {
	if inProject := Relative(name); inProject != name || name == "" || path.IsAbs(name) {
		return inProject
	}
	joined := path.Join(dir, name)
	if slices.Contains(s[withoutExtension(path.Base(name))], joined) {
		return joined
	}
	return cmp.Or(s.find(name, dir), joined)
}

// findClass returns the file of a class such as com.shop.CartTest$Empty or tests.test_cart.TestEmpty.
func (s sourceIndex) findClass(class, near string) string {
	if strings.ContainsAny(class, " /") {
		return ""
	}
	class, _, _ = strings.Cut(class, "$")
	name := strings.NewReplacer(".", "/", `\`, "/").Replace(class)
	if file := s.find(name, near); file != "" || !strings.Contains(name, "/") {
		return file
	}
	return s.find(path.Dir(name), near)
}

// test makes an ordinary test of a case in a report.
func (r *Reports) test(c reportCase, from origin) spec.Test {
	t, sources := c.Test, r.sources()
	t.File = sources.place(cmp.Or(t.File, from.testFile), from.dir)
	class := c.class
	file := sources.find(class, from.dir)
	if path.Ext(class) != "" && path.Ext(file) == path.Ext(class) { // the class is a file's name
		t.File, class = cmp.Or(t.File, sources.place(class, from.dir)), ""
	} else if t.File == "" && class != "" {
		t.File = sources.findClass(class, Relative(from.path))
	}
	names := c.suites
	if len(names) == 0 && class != "" && !strings.HasPrefix(t.Name, class) {
		names = []string{class}
	}
	var parts []string
	for _, name := range append(slices.Clip(names), t.Name) {
		parts = append(parts, plain.Line(name, maxName))
	}
	t.Name = plain.Line(strings.Join(parts, " > "), maxName)
	if c.failed() {
		t.Problem = r.problem(c, t.File, from.dir)
		t.File = cmp.Or(t.File, t.Problem.File)
	}
	return t
}

// looseFrame matches a file and a line as most languages print them.
var looseFrame = lazy.Regexp(`([\w./@+-]*[\w-]\.[A-Za-z]\w{0,5})(?::|"?,? line )(\d+)`)

// problem completes a failure with a message, and with the line in the project's own code at which it happened.
func (r *Reports) problem(c reportCase, testFile, dir string) *spec.Problem {
	p := *cmp.Or(c.Problem, &spec.Problem{})
	clean := func(text string) string {
		return strings.TrimSpace(plain.Text(strings.ReplaceAll(text, escapeMark, "\x1b")))
	}
	p.Stack, _ = r.Translator.stack(clean(p.Stack))
	p.Message, p.Output = clean(p.Message), clean(c.output)
	if p.Message == "" && c.class+c.kind != "" { // JUnit often has all of it in the failure's text
		p.Message, _, _ = strings.Cut(strings.ReplaceAll(p.Stack, "\tat ", "    at "), "\n    at ")
	}
	if p.Stack+p.Expected != "" {
		p.Message = cmp.Or(p.Message, c.kind, c.Name)
	}
	p.File = r.sources().place(p.File, dir)
	if p.File != "" {
		return &p
	}

	var first *spec.Frame
	for _, match := range looseFrame().FindAllStringSubmatch(p.Stack+"\n"+p.Message, 200) {
		name, line := Relative(match[1]), int(number(match[2]))
		if testFile != "" && strings.HasSuffix("/"+testFile, "/"+path.Clean(name)) {
			p.File, p.Line = testFile, line
			return &p
		}
		if file := r.sources().find(name, dir); first == nil && file != "" {
			first = &spec.Frame{File: file, Line: line}
		}
	}
	if first != nil && (testFile == "" || c.Line == 0) {
		p.File, p.Line = first.File, first.Line
	}
	return &p
}
