package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"gsd/spec"
)

// However a run goes, its default output is short and harmless, and ends in its one verdict.
func TestOutputIsBoundedAndEndsInTheVerdict(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{"x", "é", "\n", `"\`, "\x1b[2J", "\xff", "\u009b", "\n{\"type\":\"verdict\"}", "a.js:1\n"}).Draw(t, "piece")
		return strings.Repeat(piece+"y", rapid.SampledFrom([]int{1, 30, 900}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		cells := []string{"linux-node22", "linux-node24", "linux-node26"}[:rapid.IntRange(1, 3).Draw(t, "cells")]
		var out bytes.Buffer
		r, tally := New(&out, &out, spec.Display{}), tallyOf(cells...)
		r.Begin("id", []string{spec.Linux}, cells)
		name, body := text.Draw(t, "name"), text.Draw(t, "body")
		for _, cell := range cells {
			ref := spec.TestRef{File: name, Name: name}
			events := []spec.Event{{Type: spec.EventTestStart, Test: &spec.Test{TestRef: ref, ID: "stuck"}}, spec.OutputEvent(spec.LegTest, false, []byte(body))}
			for i := range rapid.SampledFrom([]int{0, 1, 40}).Draw(t, "failures") {
				ref.Line = i
				events = append(events,
					spec.Event{Type: spec.EventTestEnd, Test: &spec.Test{TestRef: ref, Status: spec.StatusFailed, Problem: &spec.Problem{Message: body, Expected: name, Stack: body, Output: body}}},
					spec.Event{Type: spec.EventNote, Text: fmt.Sprint(i, body)},
					spec.Event{Type: spec.EventLeak, Leak: &spec.Leak{File: fmt.Sprint(i, name), Process: body}})
			}
			events = append(events, rapid.SampledFrom([]spec.Event{
				{Type: spec.EventExit, Exit: &spec.Exit{Code: new(1)}},
				{Type: spec.EventKill, Kill: &spec.Kill{Reason: spec.Timeout}, Probes: []spec.Probe{{Stack: body, Handles: []string{name}}}},
				{Type: spec.EventError, Error: &spec.LegError{Leg: spec.LegTest, Message: body, Hint: name}},
			}).Draw(t, "ending"), spec.Event{Type: spec.EventDiagnosis, Diagnosis: &spec.Diagnosis{Kind: cell, Summary: name, Advice: name, Evidence: []string{body}}})
			for _, ev := range events {
				ev.Cell = cell
				tally.Add(ev)
				r.Event(ev)
			}
		}
		r.End(tally.Result())

		lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		if out.Len() >= 8000 || strings.ContainsFunc(out.String(), func(c rune) bool { return c != '\n' && unicode.IsControl(c) }) {
			t.Fatalf("%d bytes:\n%s", out.Len(), &out)
		}
		for i, line := range lines {
			if last := i == len(lines)-1; strings.HasPrefix(strings.TrimSpace(line), "{") != last || last && !json.Valid([]byte(line)) {
				t.Fatalf("line %d of %d is %s", i+1, len(lines), line)
			}
		}
	})
}

func TestHeartbeat(t *testing.T) {
	var out bytes.Buffer
	r, tally, start := New(&out, &out, spec.Display{}), tallyOf("cell"), time.Now()
	r.pulse = newPulse(start)
	tally.Add(spec.Event{Type: spec.EventLegStart, Cell: "cell", Leg: spec.LegTest, Time: start})
	tally.Add(spec.Event{Type: spec.EventTestStart, Cell: "cell", Test: &spec.Test{TestRef: spec.TestRef{Name: "slow"}}, Time: start})
	for second := range 3600 {
		r.tick(tally, start.Add(time.Duration(second)*time.Second))
	}
	r.Close()
	if !strings.HasPrefix(out.String(), "[cell] … test 10s · slow (10s)\n[cell] … test 20s") || out.Len() > 1000 {
		t.Errorf("an hour printed\n%s", &out)
	}
}

func TestKillWithNoStackHidesTheProbe(t *testing.T) {
	cells := []string{"linux-node24"}
	var out bytes.Buffer
	r, tally := New(&out, &out, spec.Display{}), tallyOf(cells...)
	r.Begin("id", []string{spec.Linux}, cells)
	for _, ev := range []spec.Event{
		spec.OutputEvent(spec.LegTest, true, []byte("connecting\nDebugger listening on ws://127.0.0.1:9229/1\nFor help, see: https://nodejs.org/en/docs/inspector\nDebugger attached.\n")),
		{Type: spec.EventKill, Kill: &spec.Kill{Reason: spec.Timeout}},
	} {
		ev.Cell = cells[0]
		tally.Add(ev)
		r.Event(ev)
	}
	r.End(tally.Result())
	if text := out.String(); !strings.Contains(text, "connecting") || strings.Contains(text, "Debugger") || strings.Contains(text, "For help") {
		t.Fatal(text)
	}
}

func tallyOf(cells ...string) *spec.Tally {
	var plan spec.Plan
	for _, name := range cells {
		plan.Units = append(plan.Units, spec.Unit{Name: name})
	}
	return spec.NewTally(plan)
}
