// Package plan works out all that a run will do: which suites, on which targets and versions, with which
// commands, deadlines and shards. Planning is a function of its [Input]. It starts nothing, and stores nothing.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/memory"
	"gsd/internal/plan/workstation"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// Input is all that a plan depends on.
type Input struct {
	Spec    spec.Spec
	User    spec.Config
	Project spec.ProjectConfig
	Files   toolchain.Source
	// Chosen holds the paths and globs of the spec, resolved.
	Chosen []spec.Expectation
	// Rerun is set for --failed.
	Rerun *Rerun
	// Run passes into the plan, which adds what the spec and the project say of the whole run.
	Run Run
	// Capped says that the hard cap bounds the spec's timeout too.
	Capped bool
	// Terminal, if set, asks for a shell in the tests' place. It is the value of TERM.
	Terminal string

	// History, if set, says how long earlier runs took.
	History History
	Memory  memory.Project
	// Room, if set, returns how many more containers each of some benches can take now.
	Room func([]spec.Bench) []int
	// Audience holds the variables that tell a runner who reads its output.
	Audience []toolchain.Var
	// TZ is the value of that variable in the user's shell, or "".
	TZ string
	// InstallSettings holds the user's own settings for installers, by toolchain.
	InstallSettings map[string]workstation.Settings

	// contexts keeps what each Dockerfile reads, so that the cells of a plan share one copy and one digest.
	contexts map[string]images.Context
}

// History knows how long a choice of tests has taken in a cell.
type History interface {
	Timings(selection, cell string) spec.Timings
}

// Plan is a run, worked out in full, so that any process can take it up.
type Plan struct {
	// Plan is the part that is stored for good, and that the judge compares the events with.
	spec.Plan `json:"-"`
	Run
	Cells []Cell
	// Selection stands for the command and the choice of tests, in the project's history.
	Selection string   `json:"-"`
	Notes     []string `json:"-"` // for the user
}

// Run is what all the cells of a plan share.
type Run struct {
	RunID   string
	Project string // a key that the project's worktrees share
	Branch  string
	Root    string // of the working tree

	// Async containers outlive the process that started them, and keep their log.
	Async   bool
	NoCache bool
	Raw     bool     // do not cap the test leg's output
	Collect []string // globs from the project root
	Outputs []string // globs like Collect, which need not match
	Secrets []string // names of the variables of this process that the install gets
	// SecretsKey stands for their values.
	SecretsKey string
	// TimeZone is the zone that the containers' systems are set to, or "" for UTC.
	TimeZone string
	// MayLeaveWork lets another process make a layer after the run.
	MayLeaveWork bool
	// Standby is how long the next run's sandboxes wait for it. With 0, none is used or started.
	Standby time.Duration
	// VariablesLeft maps each variable of an env file that stays behind to that file.
	VariablesLeft map[string]string
}

// Cell is a unit of the plan, with all that it takes to run it.
type Cell struct {
	spec.Unit
	Benches []spec.Bench // those that may run it
	Recipe  images.Recipe
	Steps   toolchain.Steps `json:"Plan"` // with the whole environment in each step
	// Services holds all that the cell may be given, whether or not it will be.
	Services []spec.Service
	Docker   DockerAPI
	// PlannedFor is the recipe's digest in the gsd that made the plan, which names that gsd's hooks.
	PlannedFor string

	TimeLimits        spec.TimeLimits
	Limits, MaxLimits spec.Limits

	// What was asked for, from which the planner makes the time limits and the shards.
	budget spec.Budget
	shards spec.Shards
}

// CellFor returns the cell that makes an attempt at one of the plan's units.
//
// A workspace may have hundreds of members, which seldom run by themselves. So such a member has no entry
// in Cells: it is the workspace's cell, with the member's test command.
func (p *Plan) CellFor(unit spec.Unit) Cell {
	if !isMember(unit) {
		cell := p.Cells[slices.IndexFunc(p.Cells, func(c Cell) bool { return c.Name == unit.Name })]
		cell.Unit = unit
		return cell
	}
	cell := p.Cells[slices.IndexFunc(p.Cells, func(c Cell) bool {
		return c.Suite.Name == unit.Nested.Workspace && c.Target == unit.Target && c.Version == unit.Version
	})]
	cell.Unit, cell.TimeLimits.Idle = unit, 0 // the workspace's history says nothing of the member
	steps := &cell.Steps
	steps.Test.Argv, steps.Test.Dir = unit.Suite.Command, unit.Suite.Dir
	steps.Display, steps.Framework = unit.Suite.Command, unit.Suite.Framework
	steps.Reports = slices.DeleteFunc(slices.Clone(steps.Reports), func(r spec.Report) bool { return r.Required })
	return cell
}

func isMember(unit spec.Unit) bool { return unit.Nested != nil && unit.Nested.Workspace != "" }

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Make plans a run.
func Make(in Input) (*Plan, error) {
	in.contexts = map[string]images.Context{}
	plan, err := in.newPlan()
	if err != nil {
		return nil, err
	}
	found, err := in.Suites()
	if err != nil {
		return nil, err
	}
	var runs []suiteRun
	if runs, plan.NotRun, err = in.suiteRuns(found); err != nil {
		return nil, err
	}
	if !plan.Rules.Partial {
		plan.LeftOut = found.LeftOut
	}
	hasMatrix := func(p suiteRun) bool { return p.Toolchain.Matrix != nil }
	if len(in.Spec.Node) > 0 && in.Rerun == nil && !slices.ContainsFunc(runs, hasMatrix) {
		return nil, spec.WithHint(fmt.Errorf("--node does not apply to a %s project", runs[0].Toolchain.Name),
			"leave it out")
	}
	for _, p := range runs {
		plan.Notes = append(plan.Notes, in.turboNotes(p)...)
		if err := in.addCells(plan, p); err != nil {
			return nil, err
		}
	}
	in.planTyped(plan, runs[0].Suite)
	plan.repeat(in.Spec.Repeat)
	isOuter := func(c Cell) bool { return c.Nested == nil }
	first := slices.IndexFunc(plan.Cells, isOuter)
	if in.Spec.WriteBack && slices.ContainsFunc(plan.Cells[first+1:], isOuter) {
		return nil, spec.WithHint(errors.New("--write-back needs a single cell, and this run has several"),
			"choose one with --suite, --node or --target, or afterwards with `gsd apply --cell`")
	}
	if in.Terminal != "" {
		if err := in.planShell(plan); err != nil {
			return nil, err
		}
	}
	in.setTimeLimits(plan)
	in.split(plan)
	for _, cell := range plan.Cells {
		plan.Units = append(plan.Units, cell.Unit)
	}
	plan.Cells = slices.DeleteFunc(plan.Cells, func(c Cell) bool { return isMember(c.Unit) })
	return plan, nil
}

// newPlan returns a plan that has no cells yet.
func (in Input) newPlan() (*Plan, error) {
	s := in.Spec
	plan := &Plan{Run: in.Run}
	plan.NoCache, plan.Raw = s.NoCache, s.Raw
	plan.Rules = spec.Rules{
		AllowNoTests: s.AllowNoTests, Repeat: s.Repeat, WriteBack: s.WriteBack, Shell: in.Terminal != "",
		Partial: len(in.Chosen)+len(s.Suites) > 0 || s.TestNamePattern != "" || in.Rerun != nil,
	}
	plan.Collect = slices.Clone(in.Project.Collect)
	for _, pattern := range s.Collect {
		pattern, err := spec.CleanPattern(in.Files.Dir, pattern)
		if err != nil {
			return nil, fmt.Errorf("collect: %w", err)
		}
		plan.Collect = append(plan.Collect, pattern)
	}

	if nearest, ok := in.Files.Nearest(spec.ProjectFile); ok && nearest != spec.ProjectFile {
		plan.note("%s is not read: only the %s at the project root, %s, counts", nearest, spec.ProjectFile, plan.Root)
	}
	skipped := slices.DeleteFunc(slices.Clone(in.User.Defaults.Targets), func(target string) bool {
		return slices.Contains(in.User.TargetsFor(s), target)
	})
	if s.Check && s.Bench != "" && len(skipped) > 0 {
		plan.note("bench %s does not run %s, so this check leaves that out", s.Bench, strings.Join(skipped, " or "))
	}
	return plan, nil
}

// repeat makes n cells of each one.
func (p *Plan) repeat(n int) {
	if n < 2 {
		return
	}
	cells := p.Cells
	p.Cells = nil
	for round := 1; round <= n; round++ {
		for _, cell := range cells {
			cell.Group, cell.Name = cell.Name, fmt.Sprintf("%s-run%d", cell.Name, round)
			cell.shards = 1
			p.Cells = append(p.Cells, cell)
		}
	}
}

// setTimeLimits gives each cell the limits that its budget and its history make.
func (in Input) setTimeLimits(plan *Plan) {
	var selections []spec.Selection
	for _, cell := range plan.Cells {
		if cell.Nested == nil {
			selections = append(selections, cell.Select)
		}
	}
	plan.Selection = home.Key(fmt.Sprintf("%q %q %q", in.Files.Dir, plan.Cells[0].Suite.Command, selections))
	for i := range plan.Cells {
		cell := &plan.Cells[i]
		var timings spec.Timings
		if in.History != nil {
			timings = in.History.Timings(plan.Selection, cmp.Or(cell.Group, cell.Name))
		}
		if in.Capped {
			cell.budget.TimeoutMs = min(cell.budget.TimeoutMs, cell.budget.HardCapMs)
		}
		cell.TimeLimits, cell.Usual = cell.budget.TimeLimits(timings), timings.Usual()
	}
}
