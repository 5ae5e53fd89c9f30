package spec

import (
	"cmp"
	"slices"
	"time"
)

// Tally adds up a run's events into its result.
type Tally struct {
	plan  Plan
	cells []*CellTally
	// waiting holds the nested units that have not been started, or that proved to be covered.
	waiting []*CellTally

	// What happened before the cells began.
	legs    []LegTime
	failure Event

	discarded []DiscardedAttempt
	triage    []Triaged
}

// NewTally returns the tally of a run, before any event.
func NewTally(plan Plan) *Tally {
	t := &Tally{plan: plan}
	for _, unit := range plan.Units {
		if c := newCellTally(unit, plan.Rules); unit.waits() {
			t.waiting = append(t.waiting, c)
		} else {
			t.cells = append(t.cells, c)
		}
	}
	return t
}

// Cells returns the tally of each cell.
func (t *Tally) Cells() []*CellTally { return t.cells }

// Cell returns the tally of the named cell, or nil.
func (t *Tally) Cell(name string) *CellTally {
	for _, c := range t.cells {
		if c.cell.Name == name {
			return c
		}
	}
	return nil
}

// Add takes in the next event.
func (t *Tally) Add(ev Event) {
	c := t.Cell(ev.Cell)
	if ev.Type == EventRetry || ev.Type == EventUnsplit || ev.Type == EventCovered {
		t.discarded = append(t.discarded, DiscardedAttempt{Cell: ev.Cell, Why: ev.Text})
	}
	switch {
	case ev.Type == EventMissed:
		moveCell(ev.Cell, &t.waiting, &t.cells)
	case ev.Type == EventCovered:
		moveCell(ev.Cell, &t.cells, &t.waiting)
	case c != nil && ev.Type == EventUnsplit:
		t.unsplit(c)
	case c != nil:
		c.add(ev)
	case ev.Type == EventLegEnd:
		t.legs = append(t.legs, LegTime{ev.Leg, ev.DurationMs, ev.Cached})
	case ev.Type == EventTriage:
		t.triage = ev.Triage
	case ev.Type == EventError:
		t.failure = ev
	}
}

// maxTop is the most failures that a verdict lists.
const maxTop = 5

// Result judges the events so far.
func (t *Tally) Result() Result {
	r := Result{SchemaVersion: SchemaVersion, Cells: []CellResult{}}
	r.Counted = len(t.cells) > 0
	r.Partial = t.plan.Rules.Partial
	r.PerOS, r.Top = map[string]CellSummary{}, []TopFailure{}
	if t.failure.Error != nil || len(t.cells) == 0 {
		r.Outcome, r.Reason, r.Error = InfraError, cmp.Or(t.failure.Reason, LegFailed), t.failure.Error
	}
	r.NotRun = slices.Clone(t.plan.NotRun)
	r.LeftBehind, r.Attempts = t.plan.LeftBehind, t.discarded
	for _, tally := range t.cells {
		c := tally.Result()
		r.NotRun = appendNew(r.NotRun, c.NotRun, func(o Omission) string { return o.What })
		c.Legs = append(append([]LegTime{}, t.legs...), c.Legs...)
		r.Cells = append(r.Cells, c)
		r.add(c.Counts)
		r.addToGroup(c)
		r.Counted = r.Counted && c.Counted
		r.TotalFailures += len(c.Failures)
		if c.Outcome != Passed && c.Outcome.WorseThan(r.Outcome) {
			r.Outcome, r.Reason = c.Outcome, c.Reason
		}
		if r.Error == nil {
			r.Error = c.Error
		}
		r.Kill = cmp.Or(r.Kill, c.Kill)
		r.Leaks = appendNew(r.Leaks, c.Leaks, func(l Leak) string { return l.File + "\x00" + l.Process })
		r.Diagnoses = appendNew(r.Diagnoses, c.Diagnoses, func(d Diagnosis) string { return d.Kind })
	}
	leftOut := slices.Concat(t.blockedUnits(), t.plan.LeftOut)
	r.NotRun = appendNew(r.NotRun, leftOut, func(o Omission) string { return o.What })
	if r.Outcome == "" {
		r.Outcome, r.Reason = t.judgeWhole()
	}
	failures := r.Failures()
	r.UniqueFailures = len(failures)
	r.Triage = t.triage
	for i, f := range failures[:min(len(failures), maxTop)] {
		r.Top = append(r.Top, TopFailure{f.Class, f.File, f.Line, f.Name, f.Message, f.Project, r.TriageOf(i).Status})
	}
	if t.plan.Rules.Repeat > 1 {
		r.Rates = r.rates(failures)
	}
	return r
}

// appendNew appends the items whose key the list does not have yet.
func appendNew[T any](list, items []T, key func(T) string) []T {
	seen := map[string]bool{}
	for _, item := range list {
		seen[key(item)] = true
	}
	for _, item := range items {
		if !seen[key(item)] {
			seen[key(item)] = true
			list = append(list, item)
		}
	}
	return list
}

// CellTally is the state of one cell.
type CellTally struct {
	unit  Unit
	rules Rules
	cell  CellResult

	leg      Leg
	legSince time.Time
	seq      int
	done     bool

	exit       *Exit
	errReason  Reason
	parsed     *Parsed
	reached    reached
	leftBehind bool // a file that stayed behind may be why tests were skipped
	uncounted  bool // a runner that has no hook was started

	left        map[string]bool // the files that this shard leaves to the others
	skippedGate string          // a check that this shard skipped

	runners     map[string]string // those that have not ended, with their test file
	sawRunner   bool
	hooked      []string // the frameworks whose hooks have reported
	inFlight    map[runningKey]runningTest
	announced   Counts // of the tests whose results will come later, in a report
	starts      int
	ran         int // tests, rather than files or suites, that passed or failed
	testEvents  int
	testFailed  bool // a test, rather than a file or a suite
	suiteFailed bool
	lost        bool
}

type runningKey struct{ runner, id string }

// runningTest is a test that has started and not ended.
type runningTest struct {
	TestRef
	runner string
	number int // counts the starts of tests
	since  time.Time
}

func newCellTally(unit Unit, rules Rules) *CellTally {
	return &CellTally{
		unit: unit, rules: rules, reached: newReached(), left: map[string]bool{},
		runners: map[string]string{}, inFlight: map[runningKey]runningTest{},
		cell: CellResult{
			Name: unit.Name, Group: unit.Group, Suite: unit.Suite.Name, Shard: unit.Shard.index(),
			Legs: []LegTime{}, Failures: []Failure{}, PerTest: []TestResult{},
			Leaks: []Leak{}, ChangedFiles: []ChangedFile{}, Diagnoses: []Diagnosis{},
		},
	}
}

func (c *CellTally) add(ev Event) {
	c.seq = max(c.seq, ev.Seq)
	switch ev.Type {
	case EventRetry:
		c.unit.Select, c.unit.Needs = value(ev.Retry).Select, value(ev.Retry).Needs
		c.reset()
	case EventCellStart:
		c.reset()
		c.cell.StartedAt = ev.Time
		fallthrough
	case EventCellInfo:
		c.cell.CellInfo = value(ev.Info)
	case EventLegStart:
		c.leg, c.legSince = ev.Leg, ev.Time
	case EventLegEnd:
		c.addLegTime(LegTime{ev.Leg, ev.DurationMs, ev.Cached})
	case EventRunnerStart:
		c.runners[ev.Runner] = ev.TestFile
		c.sawRunner = true
		c.cell.Framework = cmp.Or(c.cell.Framework, ev.Framework)
		if ev.Framework == AnyRunner {
			c.uncounted = false // the reports that gsd.toml names count the runner that has no hook
		}
		if !slices.Contains(c.hooked, ev.Framework) {
			c.hooked = append(c.hooked, ev.Framework)
		}
	case EventRunnerFiles:
		for _, file := range ev.Files {
			c.reached.addPath(file)
		}
	case EventLeftFiles:
		for _, file := range ev.Files {
			c.left[file] = true
			c.reached.addPath(file) // splitFault checks that another shard ran it
		}
	case EventShardGate:
		c.skippedGate = ev.Text
	case EventUncounted:
		c.uncounted = true
	case EventRunnerEnd:
		delete(c.runners, ev.Runner)
	case EventTestStart:
		test := value(ev.Test)
		c.starts++
		c.inFlight[runningKey{ev.Runner, test.ID}] = runningTest{test.TestRef, ev.Runner, c.starts, ev.Time}
	case EventTestEnd:
		test := value(ev.Test)
		delete(c.inFlight, runningKey{ev.Runner, test.ID})
		c.addTest(test)
	case EventProgress:
		c.announced.add(value(ev.Counts))
	case EventLost:
		c.lost = true
	case EventLeak:
		c.cell.Leaks = append(c.cell.Leaks, value(ev.Leak))
	case EventFile:
		c.cell.ChangedFiles = append(c.cell.ChangedFiles, value(ev.File))
	case EventRewrote:
		if c.unit.Shard != nil {
			c.cell.RewrittenFiles = append(c.cell.RewrittenFiles, ev.Files...)
		}
	case EventExit:
		c.exit = ev.Exit
	case EventKill:
		c.cell.Kill = c.blame(value(ev.Kill), ev.Probes)
	case EventError:
		c.cell.Error, c.errReason = ev.Error, cmp.Or(ev.Reason, LegFailed)
	case EventLeftBehind:
		c.leftBehind = true
	case EventParsed:
		c.parsed = ev.Parsed
	case EventDiagnosis:
		c.cell.Diagnoses = append(c.cell.Diagnoses, value(ev.Diagnosis))
		c.cell.Error = c.cell.Error.withAdvice(value(ev.Diagnosis).Advice)
	case EventCellEnd:
		c.done = true
		c.cell.DurationMs = ev.Time.Sub(c.cell.StartedAt).Milliseconds()
	}
}

// reset forgets an attempt at the cell.
func (c *CellTally) reset() { *c = *newCellTally(c.unit, c.rules) }

// value returns what p points to, or the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// addLegTime sums the times of a leg that runs twice, as an install does in its layer and in the test container.
func (c *CellTally) addLegTime(t LegTime) {
	i := slices.IndexFunc(c.cell.Legs, func(l LegTime) bool { return l.Name == t.Name })
	if i < 0 {
		c.cell.Legs = append(c.cell.Legs, t)
		return
	}
	c.cell.Legs[i].DurationMs += t.DurationMs
}

func (c *CellTally) addTest(t Test) {
	c.testEvents++
	c.reached.addTest(t)
	if t.Status != StatusPassed && t.Status != StatusSkipped {
		t.Status = StatusFailed
	}
	if f, ok := FailureOf(t); ok {
		c.cell.Failures = append(c.cell.Failures, f)
	}
	if t.Scope == ScopeSuite {
		c.suiteFailed = c.suiteFailed || t.Status == StatusFailed
		return
	}
	c.cell.PerTest = append(c.cell.PerTest, TestResult{t.File, t.Name, t.Status, t.DurationMs})
	c.cell.Total++
	switch t.Status {
	case StatusPassed:
		c.cell.Passed++
	case StatusSkipped:
		c.cell.Skipped++
		return
	default:
		c.cell.Failed++
		c.testFailed = c.testFailed || t.Scope == ScopeTest
	}
	if t.Scope == ScopeTest {
		c.ran++
	}
}

// Progress is a cell's state while it runs.
type Progress struct {
	Cell string
	CellInfo
	Counts
	Done     bool
	Leg      Leg
	LegSince time.Time
	// Seq is that of the last event from the container's log.
	Seq int
	// Exited says that the end record was among them.
	Exited bool
	// SawTests says that live events have told of a test, file or suite.
	SawTests bool
	// Hooked lists the frameworks whose hooks have reported.
	Hooked []string
	// Unit is the work of the current attempt.
	Unit Unit
}

// Exit returns the watchdog's report of the end, which is empty if there is none.
func (c *CellTally) Exit() Exit { return value(c.exit) }

// Progress returns the cell's state.
func (c *CellTally) Progress() Progress {
	counts := c.cell.Counts
	if !c.done && c.announced.Total > counts.Total {
		counts = c.announced
	}
	return Progress{
		Cell: c.cell.Name, CellInfo: c.cell.CellInfo, Counts: counts, Done: c.done,
		Leg: c.leg, LegSince: c.legSince, Seq: c.seq, Exited: c.exit != nil, SawTests: c.testEvents+c.starts > 0,
		Hooked: c.hooked, Unit: c.unit,
	}
}
