package spec

import (
	"cmp"
	"slices"
	"time"
)

// Defaults of the budget.
const (
	DefaultOverrunFactor = 1.5
	DefaultMinDeadline   = 30 * time.Second
	DefaultHardCap       = time.Hour
	DefaultSetupTimeout  = 15 * time.Minute
	DefaultStallTimeout  = 10 * time.Minute
	DefaultPids          = 4096

	minIdleLimit = time.Minute
)

// Budget is the time that a run asks for. Zero fields take their defaults.
type Budget struct {
	EstimateMs     int64   `json:"estimateMs,omitempty"`
	OverrunFactor  float64 `json:"overrunFactor,omitempty"`
	HardCapMs      int64   `json:"hardCapMs,omitempty"`
	MinDeadlineMs  int64   `json:"minDeadlineMs,omitempty"`
	TimeoutMs      int64   `json:"timeoutMs,omitempty"`
	SetupTimeoutMs int64   `json:"setupTimeoutMs,omitempty"`
	StallTimeoutMs int64   `json:"stallTimeoutMs,omitempty"`
}

// WithDefaults fills the fields that have a default.
func (b Budget) WithDefaults() Budget {
	b.OverrunFactor = cmp.Or(b.OverrunFactor, DefaultOverrunFactor)
	b.HardCapMs = cmp.Or(b.HardCapMs, DefaultHardCap.Milliseconds())
	b.MinDeadlineMs = cmp.Or(b.MinDeadlineMs, DefaultMinDeadline.Milliseconds())
	b.SetupTimeoutMs = cmp.Or(b.SetupTimeoutMs, DefaultSetupTimeout.Milliseconds())
	b.StallTimeoutMs = cmp.Or(b.StallTimeoutMs, DefaultStallTimeout.Milliseconds())
	return b
}

// Timings is what history knows of one project, command, selection and cell.
type Timings struct {
	PassedMs []int64 `json:"passed_ms"`       // test legs of recent passing runs
	Stalls   int     `json:"stalls"`          // runs in a row that the idle limit has reaped
	Tests    int     `json:"tests,omitempty"` // in the latest passing run
}

// Usual returns the size of a typical run.
func (p Timings) Usual() Usual {
	if len(p.PassedMs) == 0 {
		return Usual{}
	}
	return Usual{Tests: p.Tests, Ms: slices.Sorted(slices.Values(p.PassedMs))[len(p.PassedMs)/2]}
}

// TimeLimits are the limits that hold for one cell.
type TimeLimits struct {
	Setup  time.Duration
	Test   time.Duration
	Reason Reason        // the reason for a kill when the Test limit is reached
	Quiet  time.Duration // longest time with no output and no test event; 0 for no limit
	Idle   time.Duration // the same, while a test is in flight
}

// TimeLimits works out a cell's limits. The stall limits apply only when the
// user has said nothing of how long the tests take.
func (b Budget) TimeLimits(timings Timings) TimeLimits {
	b = b.WithDefaults()
	ms := func(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
	d := TimeLimits{Setup: ms(b.SetupTimeoutMs), Test: ms(b.HardCapMs), Reason: HardCap}
	switch {
	case b.TimeoutMs > 0:
		d.Test, d.Reason = ms(b.TimeoutMs), Timeout
	case b.EstimateMs > 0:
		limit := max(float64(b.EstimateMs)*b.OverrunFactor, float64(b.MinDeadlineMs))
		if limit <= float64(b.HardCapMs) {
			d.Test, d.Reason = ms(int64(limit)), EstimateOverrun
		}
	default:
		d.Quiet = ms(b.StallTimeoutMs)
		if len(timings.PassedMs) > 0 {
			median := ms(timings.Usual().Ms)
			idle := max(3*median, minIdleLimit)
			d.Idle = min(idle<<min(timings.Stalls, 10), d.Test) // it doubles after each stall
		}
	}
	return d
}

// Limits are the caps on a container. Zero fields take the bench's defaults.
type Limits struct {
	Memory  Size    `json:"memory,omitempty"`
	CPUs    float64 `json:"cpus,omitempty"`
	Pids    int64   `json:"pids,omitempty"`
	Network string  `json:"network,omitempty"`
}
