// Package evidence turns what comes out of a container into events: the
// watchdog's records, the hooks' reports and a runner's text. None of it is trusted.
package evidence

import (
	"cmp"
	"encoding/json"
	"strings"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Translator turns a container's records into events, and its paths into the project's.
type Translator struct {
	Private []string // names of folders that hold other people's code
}

// Events returns the events that a record stands for.
func (m Translator) Events(rec wire.Record) []spec.Event {
	var ev spec.Event
	leg := spec.Leg(rec.Leg)
	switch rec.Kind {
	case wire.KindLegStart:
		ev = spec.Event{Type: spec.EventLegStart, Leg: leg}
	case wire.KindLegEnd:
		ev = spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: rec.Ms, Cached: rec.Cached}
	case wire.KindOutput:
		ev = spec.OutputEvent(leg, rec.Stderr, rec.Data)
	case wire.KindNote:
		ev = spec.Event{Type: spec.EventNote, Text: rec.Text}
	case wire.KindLeak:
		leak := spec.Leak{File: Relative(rec.Path), Process: cmp.Or(rec.Text, "unknown")}
		ev = spec.Event{Type: spec.EventLeak, Leak: &leak}
	case wire.KindEvents:
		events := make([]spec.Event, len(rec.Events))
		for i, raw := range rec.Events {
			events[i] = m.fromHook(raw)
		}
		return events
	default:
		return nil
	}
	return []spec.Event{ev}
}

// fromHook reads a hook's event. Any test can write one, so only the types and fields that hooks use are accepted.
func (m Translator) fromHook(raw []byte) spec.Event {
	var sent struct {
		Type      spec.EventType `json:"type"`
		Runner    string         `json:"runner"`
		Framework string         `json:"framework"`
		TestFile  string         `json:"test_file"`
		Test      *spec.Test     `json:"test"`
		Leak      *spec.Leak     `json:"leak"`
		Counts    *spec.Counts   `json:"counts"`
		Files     []string       `json:"files"`
		Text      string         `json:"text"`
	}
	if json.Unmarshal(raw, &sent) != nil {
		return spec.Event{Type: spec.EventLost}
	}
	ev := spec.Event{Type: sent.Type, Runner: sent.Runner}
	switch {
	case sent.Type == spec.EventRunnerStart || sent.Type == spec.EventRunnerEnd:
		ev.Framework, ev.TestFile = sent.Framework, Relative(sent.TestFile)
	case sent.Type == spec.EventRunnerFiles || sent.Type == spec.EventLeftFiles:
		for _, file := range sent.Files {
			ev.Files = append(ev.Files, Relative(file))
		}
	case sent.Type == spec.EventProgress:
		ev.Counts = sent.Counts
	case sent.Type == spec.EventGate || sent.Type == spec.EventUncounted:
		ev.Text = sent.Text
	case (sent.Type == spec.EventLeak || sent.Type == spec.EventLinger) && sent.Leak != nil:
		ev.Leak = sent.Leak
		ev.Leak.File = Relative(ev.Leak.File)
	case (sent.Type == spec.EventTestStart || sent.Type == spec.EventTestEnd) && sent.Test != nil:
		ev.Test = sent.Test
		ev.Test.File = Relative(ev.Test.File)
		if ev.Test.Scope != spec.ScopeTest {
			ev.Test.Name = Relative(ev.Test.Name) // often a file's path
		}
		if p := ev.Test.Problem; p != nil {
			stack, frames := m.stack(p.Stack)
			p.Stack, p.File = stack, Relative(p.File)
			if p.File == "" && len(frames) > 0 {
				p.File, p.Line = frames[0].File, frames[0].Line
			}
		}
	default:
		return spec.Event{Type: spec.EventLost}
	}
	return ev
}

// ExitEvent returns the event for an end record.
func ExitEvent(end *wire.End) spec.Event {
	var failedSteps []spec.Omission
	for _, failed := range end.FailedSteps {
		failedSteps = append(failedSteps, spec.Omission{What: "the step " + failed.Step, Why: "it " + failed.How})
	}
	return spec.Event{Type: spec.EventExit, Exit: &spec.Exit{
		Toolchains: end.Toolchains, LackedHistory: end.LackedHistory, FailedSteps: failedSteps, Docker: dockerUse(end.Docker),
		Wanted: end.Wanted, Replaced: end.Replaced, NeededBuild: end.NeededBuild,
		Code: end.ExitCode, PeakMemoryBytes: end.PeakMemory,
		OOMKills: end.OOMKills, PidsLimitHits: end.PidsHits, DiskFull: end.DiskFull,
	}}
}

func dockerUse(told *wire.DockerUse) (use spec.DockerUse) {
	if told == nil {
		return use
	}
	use.Images, use.Refusals = told.Images, told.Refusals
	for _, c := range told.Last {
		use.Last = append(use.Last, spec.StartedContainer(c))
	}
	return use
}

// KillEvent returns the event for a kill by the watchdog. atDeadline is the reason to give if the time ran out.
func (m Translator) KillEvent(kill *wire.Kill, atDeadline spec.Reason) spec.Event {
	ev := spec.Event{Type: spec.EventKill, Kill: &spec.Kill{
		Reason:              atDeadline,
		ReapedBy:            spec.InContainer,
		EffectiveDeadlineMs: kill.LimitMs,
		ElapsedMs:           kill.ElapsedMs,
		SignalChain:         kill.Signals,
	}}
	switch {
	case kill.Stalled:
		ev.Kill.Reason = spec.Stalled
	case kill.Lingered:
		ev.Kill.Reason = spec.Leaked
	}
	for _, answer := range kill.Probes {
		probe := spec.Probe{Runner: answer.Runner}
		var stack strings.Builder
		for line := range strings.Lines(answer.Output) {
			label, value, _ := strings.Cut(line, ":")
			value = strings.TrimSpace(value)
			var test spec.TestRef
			switch {
			case label == "test" && json.Unmarshal([]byte(value), &test) == nil:
				test.File = Relative(test.File)
				probe.Test = &test
			case label != "handles":
				stack.WriteString(line)
			case value != "":
				probe.Handles = strings.Split(value, ", ")
			}
		}
		probe.Stack, probe.Frames = m.stack(strings.TrimRight(stack.String(), "\n"))
		ev.Probes = append(ev.Probes, probe)
	}
	return ev
}
