package spec

import "slices"

// Failure is one failed test, suite or hook.
type Failure struct {
	Name    string `json:"name"`
	Project string `json:"project,omitempty"` // of a runner that has several
	Problem
	TestFile string   `json:"test_file"` // where the test is declared; File may be code that it calls
	Scope    Scope    `json:"scope,omitempty"`
	Cells    []string `json:"cells,omitempty"`
}

// FailureOf returns the failure that a test's end stands for, if it has one of its own.
func FailureOf(t Test) (Failure, bool) {
	if t.Status != StatusFailed || t.Inherited {
		return Failure{}, false
	}
	f := Failure{Name: t.Name, Project: t.Project, TestFile: t.File, Scope: t.Scope}
	if t.Problem != nil {
		f.Problem = *t.Problem
	}
	if f.File == "" {
		f.File, f.Line = t.File, t.Line
	}
	if !slices.Contains([]Class{ClassAssertion, ClassThrow, ClassTimeout, ClassSetup, ClassTeardown}, f.Class) {
		f.Class = ClassUnknown
	}
	return f, true
}

// Title returns the failure's name, after that of its project if it has one.
func (f Failure) Title() string {
	if f.Project == "" {
		return f.Name
	}
	return "[" + f.Project + "] " + f.Name
}

// FailureKey is equal for the same failure in different cells. It leaves out
// the message, whose wording changes between toolchain versions.
type FailureKey struct {
	project, testFile, name, file string
	line                          int
	class                         Class
}

// Key returns the failure's identity.
func (f Failure) Key() FailureKey {
	return FailureKey{f.Project, f.TestFile, f.Name, f.File, f.Line, f.Class}
}

// Failures lists each distinct failure once, with the cells that it was seen in.
func (r *Result) Failures() []Failure {
	distinct := []Failure{}
	index := map[FailureKey][]int{}
	for _, cell := range r.Cells {
		// Tests may share a name and a line, so the nth of a key in one cell pairs with the nth in another.
		seen := map[FailureKey]int{}
		for _, f := range cell.Failures {
			key := f.Key()
			if seen[key] == len(index[key]) {
				index[key] = append(index[key], len(distinct))
				distinct = append(distinct, f)
			}
			first := &distinct[index[key][seen[key]]]
			first.Cells = append(first.Cells, cell.Name)
			seen[key]++
		}
	}
	return distinct
}
