package spec

import "slices"

// Plan is what a run sets out to do. It is stored with the run, and the judge
// compares what ran with it, so that nothing can be skipped unnoticed.
type Plan struct {
	// LeftBehind lists the ignored env files that are not sent.
	LeftBehind []string `json:"left_behind,omitempty"`

	Units []Unit `json:"units"`
	// NotRun lists what was asked for and has no unit. A run with any cannot pass.
	NotRun []Omission `json:"not_run,omitempty"`
	// LeftOut lists the test projects that have no unit. The verdict names them, and the run may pass.
	LeftOut []Omission `json:"left_out,omitempty"`
	Rules   Rules      `json:"rules"`
}

// Rules are the choices that change how every cell of a run is judged.
type Rules struct {
	// AllowNoTests lets a run in which no test ran pass.
	AllowNoTests bool `json:"allow_no_tests,omitempty"`
	// Partial says that only some of the tests were chosen.
	Partial bool `json:"partial,omitempty"`
	// Repeat is how many cells run each selection, if that is more than one.
	Repeat int `json:"repeat,omitempty"`
	// WriteBack says that the files which come back are written to the working tree.
	WriteBack bool `json:"write_back,omitempty"`
	// Shell says that a shell takes the tests' place, so its output is no evidence.
	Shell bool `json:"shell,omitempty"`
}

// CellNames returns the names of the units that start with the run.
func (p Plan) CellNames() []string {
	var names []string
	for _, unit := range p.Units {
		if !unit.waits() {
			names = append(names, unit.Name)
		}
	}
	return names
}

// Suite is one test command of a project.
type Suite struct {
	Name      string   `json:"name"`
	Dir       string   `json:"dir"` // from the project root
	Toolchain string   `json:"toolchain"`
	Command   []string `json:"command"`
	Framework string   `json:"framework,omitempty"`
}

// Unit is the work of one cell: a suite, or some of its tests, on one target with one version of its toolchain.
type Unit struct {
	Name string `json:"name"` // of its cell
	// Group, if set, is the name that several cells have together, as repeats and shards do.
	Group   string    `json:"group,omitempty"`
	Suite   Suite     `json:"suite"`
	Target  string    `json:"target"`
	Version string    `json:"version"`
	Select  Selection `json:"select,omitzero"`
	Shard   *Shard    `json:"shard,omitempty"`
	// Except lists folders whose tests are other suites' to run.
	Except []string `json:"except,omitempty"`
	Nested *Nested  `json:"nested,omitempty"`
	// Expect lists what must give a result for the cell to pass.
	Expect []Expectation `json:"expect,omitempty"`
	// Needs is what earlier attempts of this run have shown, and Remembered what earlier runs have.
	Needs      Needs `json:"needs,omitzero"`
	Remembered Needs `json:"remembered,omitzero"`
	// Usual is what history knows of the cell.
	Usual Usual `json:"usual,omitzero"`
	// MayBeEmpty lets the cell pass with no test, provided that another cell has some.
	MayBeEmpty bool `json:"may_be_empty,omitempty"`
}

// Usual is the size of a cell's recent passing runs.
type Usual struct {
	Tests int   `json:"tests"`
	Ms    int64 `json:"ms"`
}

// Expectation is a path, a glob or a package that must give a result.
type Expectation struct {
	What string `json:"what"`
	// Paths holds its files and folders. A result from any one of them is enough.
	Paths []string `json:"paths"`
	// Optional says that nobody asked for it: it is named if it gives no result, but the run may pass.
	Optional bool `json:"optional,omitempty"`
	// Earlier is set for a file whose failures are run again. None of them may be skipped in a pass.
	Earlier *Earlier `json:"earlier,omitempty"`
}

// Report says where a test command writes JUnit XML or TAP.
type Report struct {
	// Glob is from the project root. What matches a folder matches all below it.
	Glob string
	// Framework is the runner that writes there, or [AnyRunner].
	Framework string
	// Required says that a run which writes nothing there cannot pass.
	Required bool
}

// AnyRunner is the framework of the reports that gsd.toml names.
const AnyRunner = "reports"

// Omission is something that was asked for and gave no result.
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Retry says how a cell's next attempt differs from its plan.
type Retry struct {
	Select Selection `json:"select"`
	Needs  Needs     `json:"needs,omitzero"`
}

// Needs is what a suite's tests have shown that they need.
type Needs struct {
	Services []string `json:"services,omitempty"`
	// Replaced names the services whose place a server of the tests' own takes. They are not started.
	Replaced []string `json:"replaced,omitempty"`
	// Build says that the tests use the output of the guessed build, which is therefore never left out.
	Build bool `json:"build,omitempty"`
}

// ServicesWith returns the services that this run or earlier ones have needed, less those that have been replaced.
func (n Needs) ServicesWith(remembered Needs) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.Services, remembered.Services))))
	return without(all, n.Replaced)
}
