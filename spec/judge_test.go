package spec

import "testing"

func TestWhatKeepsPassingTestsFromAPass(t *testing.T) {
	for name, c := range map[string]struct {
		event Event
		want  Reason
	}{
		"git lacked history":  {Event{Type: EventExit, Exit: &Exit{Code: new(0), LackedHistory: true}}, LeftBehind},
		"an env file stayed":  {Event{Type: EventLeftBehind}, LeftBehind},
		"they were reaped":    {Event{Type: EventKill, Kill: &Kill{Reason: Timeout}}, Timeout},
		"the run was stopped": {CancelEvent(), Cancelled},
	} {
		if got := judged(Rules{}, onePass, exited(0), c.event); got.Outcome == Passed || got.Reason != c.want {
			t.Errorf("%s: got %s (%s)", name, got.Outcome, got.Reason)
		}
	}
}

func TestARunCannotPassWhileANestedSuiteIsUndecided(t *testing.T) {
	plan := Plan{Units: []Unit{
		{Name: "outer", Suite: Suite{Name: "outer"}}, {Name: "inner", Nested: &Nested{Outer: []string{"outer"}, Waits: true}},
	}}
	if got := tallyOf(plan, []Event{onePass, exited(0)}).Result(); got.Reason != NotRun {
		t.Errorf("got %s (%s)", got.Outcome, got.Reason)
	}
}

func TestACellMayBeEmptyOnlyBesideOneWithTests(t *testing.T) {
	empty := func(code int) []Event {
		return []Event{{Type: EventRunnerStart, Runner: "r", Framework: "pytest"}, runnerEnd, exited(code), cellEnd}
	}
	full := []Event{onePass, exited(0), cellEnd}
	chosen := Selection{Paths: map[string][]string{"a.py": nil}}
	for name, c := range map[string]struct {
		selection     Selection
		first, second []Event
		want          Reason
	}{
		"beside tests":               {Selection{}, empty(0), full, ""},
		"beside none":                {Selection{}, empty(0), empty(0), NoTests},
		"pytest's code for no tests": {Selection{}, empty(5), full, ""},
		"another code":               {Selection{}, empty(4), full, CommandFailed},
		"that code for chosen paths": {chosen, empty(5), full, CommandFailed},
	} {
		plan := Plan{Units: []Unit{{Name: "a", MayBeEmpty: true, Select: c.selection}, {Name: "b", MayBeEmpty: true}}}
		if got := tallyOf(plan, c.first, c.second).Result(); got.Reason != c.want {
			t.Errorf("%s: got %s (%s)", name, got.Outcome, got.Reason)
		}
	}
}
