package spec

import (
	"time"
	"unicode/utf8"
)

// EventType says which fields of an [Event] are set.
type EventType string

// Events from gsd and its watchdog.
const (
	EventCellStart  EventType = "cell_start"  // Info; forgets an earlier attempt at the cell
	EventCellInfo   EventType = "cell_info"   // Info, as more of it becomes known
	EventLegStart   EventType = "leg_start"   // Leg
	EventLegEnd     EventType = "leg_end"     // Leg, DurationMs, Cached
	EventOutput     EventType = "output"      // Leg, Stderr, Text or Bytes
	EventNote       EventType = "note"        // Text: one line for the user
	EventFile       EventType = "file"        // File: a file that came back
	EventRewrote    EventType = "rewrote"     // Files: those that were written, but are as they were
	EventExit       EventType = "exit"        // Exit: the watchdog's end record
	EventKill       EventType = "kill"        // Kill, Probes
	EventError      EventType = "error"       // Error, Reason
	EventParsed     EventType = "parsed"      // Parsed: what the runner's text said
	EventDiagnosis  EventType = "diagnosis"   // Diagnosis
	EventWroteBack  EventType = "wrote_back"  // Text
	EventRetry      EventType = "retry"       // Retry, Text: the attempt so far counts for nothing
	EventLeftBehind EventType = "left_behind" // tests may have been skipped for want of a file that stayed behind
	EventTriage     EventType = "triage"      // Triage
	EventUnsplit    EventType = "unsplit"     // Text: the shards so far count for nothing
	EventMissed     EventType = "missed"      // Text: a nested unit that has waited starts
	EventCovered    EventType = "covered"     // Text: a nested unit's attempt counts for nothing
	EventShardGate  EventType = "shard_gate"  // Text: a check that a shard skipped
	EventCellEnd    EventType = "cell_end"
)

// Events from the hooks in test runners.
const (
	EventRunnerStart EventType = "runner_start" // Runner, Framework, TestFile
	EventRunnerEnd   EventType = "runner_end"   // Runner
	EventRunnerFiles EventType = "runner_files" // Runner, Files: those that it will run under a selection
	EventLeftFiles   EventType = "left_files"   // Files: those that it found, and leaves to other shards
	EventLinger      EventType = "linger"       // Runner, Leak: its tests are over, and it has not exited
	EventUncounted   EventType = "uncounted"    // Text: the name of a runner that has no hook
	EventGate        EventType = "gate"         // Text: a check that was skipped under a selection
	EventTestStart   EventType = "test_start"   // Runner, Test
	EventTestEnd     EventType = "test_end"     // Runner, Test
	EventProgress    EventType = "progress"     // Counts: more tests whose results will come in a report; only for display
	EventLeak        EventType = "leak"         // Leak
	EventLost        EventType = "lost"         // stands in for an event that could not be read
)

// Event is one entry in a run's stream. The result is a fold of the stream (see
// [Tally]), and every display is a view of it.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time,omitzero"`
	Cell string    `json:"cell,omitempty"`
	// Seq numbers the events that come from the test container's log, so that
	// the log can be taken up again after the last one that was saved.
	Seq int `json:"seq,omitempty"`

	Leg        Leg    `json:"leg,omitempty"`
	DurationMs int64  `json:"duration_ms,omitempty"`
	Cached     bool   `json:"cached,omitempty"`
	Stderr     bool   `json:"stderr,omitempty"`
	Text       string `json:"text,omitempty"`
	Bytes      []byte `json:"bytes,omitempty"` // output that is not UTF-8

	Runner    string   `json:"runner,omitempty"`
	Framework string   `json:"framework,omitempty"`
	TestFile  string   `json:"test_file,omitempty"` // of a runner that runs only one
	Files     []string `json:"files,omitempty"`

	Test      *Test        `json:"test,omitempty"`
	Counts    *Counts      `json:"counts,omitempty"`
	Leak      *Leak        `json:"leak,omitempty"`
	Info      *CellInfo    `json:"info,omitempty"`
	File      *ChangedFile `json:"file,omitempty"`
	Exit      *Exit        `json:"exit,omitempty"`
	Kill      *Kill        `json:"kill,omitempty"`
	Probes    []Probe      `json:"probes,omitempty"`
	Error     *LegError    `json:"error,omitempty"`
	Reason    Reason       `json:"reason,omitempty"`
	Parsed    *Parsed      `json:"parsed,omitempty"`
	Diagnosis *Diagnosis   `json:"diagnosis,omitempty"`
	Retry     *Retry       `json:"retry,omitempty"`
	Triage    []Triaged    `json:"triage,omitempty"`
}

// OutputEvent returns the event for a piece of a leg's output.
func OutputEvent(leg Leg, stderr bool, data []byte) Event {
	ev := Event{Type: EventOutput, Leg: leg, Stderr: stderr}
	if utf8.Valid(data) {
		ev.Text = string(data)
	} else {
		ev.Bytes = data
	}
	return ev
}

// CancelEvent returns the event that ends a cancelled run or cell.
func CancelEvent() Event {
	failure := &LegError{Message: "the run was cancelled", Hint: "run it again for a result"}
	return Event{Type: EventError, Reason: Cancelled, Error: failure}
}

// Output returns the bytes of an output event.
func (e Event) Output() []byte {
	if e.Bytes != nil {
		return e.Bytes
	}
	return []byte(e.Text)
}

// Status is how a test ended.
type Status string

// The statuses. Todo, expected failures and incomplete tests count as skipped.
const (
	StatusPassed  Status = "passed"
	StatusFailed  Status = "failed"
	StatusSkipped Status = "skipped"
)

// Scope tells a test from the other things that a runner reports on.
type Scope string

// The scopes.
const (
	// ScopeTest is a test: it is counted, and is evidence that tests ran.
	ScopeTest Scope = ""
	// ScopeFile is a file that the framework counts as a test of its own, as
	// node:test does with one that holds none or that fails to load.
	ScopeFile Scope = "file"
	// ScopeSuite is a suite, hook, package or file that the framework does not
	// count. It matters only if it fails.
	ScopeSuite Scope = "suite"
)

// TestRef names a test and the place where it is declared.
type TestRef struct {
	File string `json:"file"`
	Name string `json:"name"`
	Line int    `json:"line,omitempty"`
}

// Test is a test that starts or ends.
type Test struct {
	TestRef
	ID         string   `json:"id,omitempty"`      // pairs a start with its end, within a runner
	Project    string   `json:"project,omitempty"` // of a runner that has several, as jest and vitest may
	Scope      Scope    `json:"scope,omitempty"`
	Status     Status   `json:"status,omitempty"`
	DurationMs float64  `json:"duration_ms,omitempty"`
	Problem    *Problem `json:"problem,omitempty"`
	// Inherited marks a test that failed only because another reported failure
	// did, such as a subtest. It is counted but not shown.
	Inherited bool `json:"inherited,omitempty"`
}

// Class is a kind of failure.
type Class string

// The classes of failure.
const (
	ClassAssertion Class = "assertion"
	ClassThrow     Class = "throw"
	ClassTimeout   Class = "timeout"
	ClassSetup     Class = "setup"
	ClassTeardown  Class = "teardown"
	ClassUnknown   Class = "unknown"
)

// Problem is what went wrong in a test.
type Problem struct {
	Class    Class  `json:"class"`
	File     string `json:"file"` // of the failing statement in the project's own code
	Line     int    `json:"line"`
	Message  string `json:"message"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Stack    string `json:"stack,omitempty"`  // innermost frame first
	Output   string `json:"output,omitempty"` // what the test printed
}

// Exit is the watchdog's report of how a container's work ended.
type Exit struct {
	Toolchains []string `json:"toolchains,omitempty"`

	LackedHistory bool `json:"lacked_history,omitempty"` // git wanted something that was not sent

	// Wanted names the services that were not started and that the tests tried to connect to.
	Wanted []string `json:"wanted,omitempty"`
	// Replaced names the services that the tests were given unasked, and on whose port they tried to listen.
	Replaced []string `json:"replaced,omitempty"`
	// NeededBuild says that a guessed build was left out, and that the tests then used its output.
	NeededBuild bool `json:"needed_build,omitempty"`
	// FailedSteps lists the set-up steps that failed, and that did not stop the tests.
	FailedSteps []Omission `json:"failed_steps,omitempty"`

	Docker DockerUse `json:"docker,omitzero"`

	Code            *int  `json:"code"` // of the test command, if it ran to its end
	PeakMemoryBytes int64 `json:"peak_memory_bytes,omitempty"`
	OOMKills        int   `json:"oom_kills,omitempty"`
	PidsLimitHits   int   `json:"pids_limit_hits,omitempty"`
	DiskFull        bool  `json:"disk_full,omitempty"`
}

// Parsed is the result that a runner gave in its text output.
type Parsed struct {
	Framework string `json:"framework"`
	Counts
	Failures []Test `json:"failures"`
	Complete bool   `json:"complete"`
	// Uncounted says that tests passed which the text does not count, as with plain `go test`.
	Uncounted bool `json:"uncounted,omitempty"`
}

// Probe is where one process of a runner was when it was reaped.
type Probe struct {
	Runner  string   `json:"runner"`
	Stack   string   `json:"stack"`
	Frames  []Frame  `json:"frames"` // those of Stack in the project's own code
	Handles []string `json:"handles,omitempty"`
	// Test is the one that is running, from a runner that does not report their starts.
	Test *TestRef `json:"test,omitempty"`
}

// Frame is a place in the project's code.
type Frame struct {
	File string `json:"file"`
	Line int    `json:"line"`
}
