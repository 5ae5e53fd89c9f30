package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gsd/reaper"
	"gsd/spec"
)

// nodeProject is a project whose one test file holds body from its second line on.
func nodeProject(body string) files {
	return files{"package.json": `{"scripts": {"test": "node --test"}}`, "a.test.js": nodeTest(body)}
}

func nodeTest(body string) string {
	const imports = "const { test, describe, before, after } = require('node:test'), " +
		"assert = require('node:assert'), fs = require('node:fs'), cp = require('node:child_process');\n"
	return imports + body
}

const (
	passes = `test('passes', () => {});`
	// waits runs until something stops it.
	waits = `test('waits', () => new Promise(() => setInterval(() => {}, 1000)));`
)

// containers returns the ids of a run's containers, running or not.
func (p *project) containers(runID string) []string {
	p.t.Helper()
	return strings.Fields(p.sh(fmt.Sprintf("docker ps -aq --filter label=%s=%s", reaper.LabelRunID, runID)))
}

func (p *project) awaitNoContainer(runID string) {
	p.t.Helper()
	eventually(p.t, "the containers are gone", func() bool { return len(p.containers(runID)) == 0 })
}

// state is what `gsd status --json` says.
type state struct {
	State string
	RunID string `json:"run_id"`
	PID   int
	Leg   spec.Leg
}

// awaitLeg waits until this working tree's latest run is in a leg, in a running container.
func (p *project) awaitLeg(leg spec.Leg) (s state) {
	p.t.Helper()
	eventually(p.t, "the run is in its "+string(leg)+" leg", func() bool {
		r := p.gsd("status", "--json")
		if r.code != 0 || json.Unmarshal([]byte(r.stdout), &s) != nil {
			return false
		}
		if slices.Contains(p.env, noDocker) {
			return s.Leg == leg
		}
		return s.Leg == leg && p.sh(fmt.Sprintf("docker ps -q --filter label=%s=%s", reaper.LabelRunID, s.RunID)) != ""
	})
	return s
}

// awaitTest waits until the latest run has a test in flight.
func (p *project) awaitTest() state {
	p.t.Helper()
	s := p.awaitLeg(spec.LegTest)
	eventually(p.t, "a test has started", func() bool {
		return strings.Contains(readFile(p.t, p.runFile(s.RunID, "events.jsonl")), `"test_start"`)
	})
	return s
}

func (p *project) runFile(runID, name string) string {
	return p.home + "/state/gsd-test/runs/" + runID + "/" + name
}

// dispatch starts an async run and returns its id.
func (p *project) dispatch(args ...string) string {
	p.t.Helper()
	r := p.gsd(append([]string{"run", "--async"}, args...)...).wantCode(0)
	rest, ok := strings.CutPrefix(r.stdout, "dispatched run-id=")
	r.require(ok, "no run was dispatched")
	return strings.Fields(rest)[0]
}
