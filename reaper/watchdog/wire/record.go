package wire

import (
	"encoding/json"
	"time"
)

// BeatInterval is the longest that a working watchdog stays silent.
const BeatInterval = 2 * time.Second

// LingerLimit is how long a runner whose tests are over may take to exit.
const LingerLimit = 30 * time.Second

// Limits on the size of a report, and of all that one test leg writes.
const (
	MaxReport     = 64 << 20
	MaxAllReports = 128 << 20
)

// MaxSentResults bounds the results of steps that travel with a job, or in its log.
const MaxSentResults = 32 << 20

// Blank stands in the log for a secret, or for several that touch or overlap.
const Blank = "[secret]"

// Kind says which fields of a [Record] are set.
type Kind string

// The kinds of record.
const (
	KindBeat     Kind = "beat"
	KindLegStart Kind = "leg_start" // Leg
	KindLegEnd   Kind = "leg_end"   // Leg, Ms, Cached
	KindOutput   Kind = "output"    // Leg, Stderr, Data
	KindEvents   Kind = "events"    // Events
	KindLeak     Kind = "leak"      // Path, Text: a process that a test left behind
	KindFile     Kind = "file"      // Path, File, Data: the next piece of a file sent back
	KindNote     Kind = "note"      // Text
	KindAccepted Kind = "accepted"  // Text: the Claim of the job that a standby has taken on
	KindDocker   Kind = "docker"    // the tests have called their Docker API, and wait for it
	KindEnd      Kind = "end"       // End
)

// Record is one entry in a container's log.
type Record struct {
	Seq    int               `json:"-"` // from 1, with no gaps
	Kind   Kind              `json:"kind"`
	Leg    string            `json:"leg,omitempty"`
	Ms     int64             `json:"ms,omitempty"`
	Cached bool              `json:"cached,omitempty"`
	Stderr bool              `json:"stderr,omitempty"`
	Data   []byte            `json:"data,omitempty"`
	Events []json.RawMessage `json:"events,omitempty"` // as the hooks wrote them
	Path   string            `json:"path,omitempty"`
	Text   string            `json:"text,omitempty"`
	File   *File             `json:"file,omitempty"`
	End    *End              `json:"end,omitempty"`
}

// File opens a file that is sent back. Records with only Data continue it.
type File struct {
	Collected  bool   `json:"collected,omitempty"`  // matched Job.Collect, rather than changed by the tests
	Ignored    bool   `json:"ignored,omitempty"`    // git ignores it, but it may have been moved there
	Executable *bool  `json:"executable,omitempty"` // nil on a system with no such mode
	Link       string `json:"link,omitempty"`       // the target, if it is a link
	Result     bool   `json:"result,omitempty"`     // the result of a step, whose path is its name in ResultsCache
	// Report marks JUnit XML or TAP, whose path is absolute. One that is TooLarge has no content, and is the last.
	Report   bool `json:"report,omitempty"`
	TooLarge bool `json:"tooLarge,omitempty"`
	// Folder makes the content a list of the names in a folder.
	// Each ends in a NUL, and a folder's in a slash before that.
	Folder bool `json:"folder,omitempty"`
}

// End closes the log. Without it nothing in the log is evidence of a pass.
type End struct {
	FailedLeg string `json:"failedLeg,omitempty"`
	Message   string `json:"message,omitempty"`  // why FailedLeg failed
	TimedOut  bool   `json:"timedOut,omitempty"` // it failed by using up the set-up budget

	ExitCode *int  `json:"exitCode,omitempty"` // of the test command; 128+N for signal N
	Kill     *Kill `json:"kill,omitempty"`

	// Wanted names the unstarted services that something connected to, which ended the job early.
	Wanted []string `json:"wanted,omitempty"`
	// Replaced names the services on trial whose port the tests have tried to listen on, which ended the job early.
	Replaced []string `json:"replaced,omitempty"`
	// NeededBuild says that the build was left out, and that the tests then used its output.
	NeededBuild bool `json:"neededBuild,omitempty"`
	// FailedSteps lists the optional steps that failed.
	FailedSteps []FailedStep `json:"failedSteps,omitempty"`
	// ServiceStuck says that a service's container has not exited, and must be removed from outside.
	ServiceStuck bool `json:"serviceStuck,omitempty"`

	Docker *DockerUse `json:"docker,omitempty"`

	// SecretIn names the file that kept a layer from being packed.
	SecretIn string `json:"secretIn,omitempty"`

	Toolchains []string `json:"toolchains,omitempty"`

	LackedHistory bool `json:"lackedHistory,omitempty"` // git wanted something that was not sent

	PeakMemory int64 `json:"peakMemory,omitempty"`
	OOMKills   int   `json:"oomKills,omitempty"`
	PidsHits   int   `json:"pidsHits,omitempty"`
	DiskFree   int64 `json:"diskFree,omitempty"`
	DiskFull   bool  `json:"diskFull,omitempty"`
}

// FailedStep names a step, and says how it failed.
type FailedStep struct {
	Step string `json:"step"`
	How  string `json:"how"`
}

// Kill describes how the watchdog ended the test leg.
type Kill struct {
	Stalled   bool     `json:"stalled,omitempty"`
	Lingered  bool     `json:"lingered,omitempty"` // a runner did not exit; with neither, the deadline passed
	LimitMs   int64    `json:"limitMs"`
	ElapsedMs int64    `json:"elapsedMs"`
	Probes    []Probe  `json:"probes,omitempty"`
	Signals   []string `json:"signals"`
}

// Probe is what a runner's probe command printed just before the kill.
type Probe struct {
	Runner string `json:"runner"`
	Output string `json:"output"`
}
