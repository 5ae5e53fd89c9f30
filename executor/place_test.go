package executor

import (
	"errors"
	"strings"
	"testing"

	"gsd/spec"
)

func TestACellGoesToTheWarmestBenchThatHasRoom(t *testing.T) {
	unreachable := errors.New("no route")
	for name, c := range map[string]struct {
		a, b *fakeBench
		want string
	}{
		"the warmer":          {&fakeBench{spare: 3}, &fakeBench{warm: true}, "b"},
		"the emptier":         {&fakeBench{spare: 3, busy: 3}, &fakeBench{spare: 1}, "b"},
		"the first of equals": {&fakeBench{}, &fakeBench{}, "a"},
		"not a full one":      {&fakeBench{warm: true, busy: 1}, &fakeBench{}, "b"},
		"one that answers":    {&fakeBench{warm: true, openError: unreachable}, &fakeBench{}, "b"},
	} {
		c.a.name, c.a.play, c.b.name, c.b.play = "a", passes, "b", passes
		result := execute(t, newJournal(), c.a, c.b)
		if result.Outcome != spec.Passed || result.Cells[0].Bench != c.want {
			t.Errorf("%s: got %s on %q", name, result.Outcome, result.Cells[0].Bench)
		}
	}
}

func TestWithNoBenchInReachTheConnectLegFails(t *testing.T) {
	result := execute(t, newJournal(), &fakeBench{name: "a", openError: errors.New("no route")})
	if result.Error == nil || result.Error.Leg != spec.LegConnect || !strings.Contains(result.Error.Message, "no route") {
		t.Errorf("got %s with %+v", result.Outcome, result.Error)
	}
}

func TestARunsOwnCellsTakeUpPlacesUntilTheyLeave(t *testing.T) {
	a, b := &fakeBench{name: "a"}, &fakeBench{name: "b"}
	var q queue
	assign := func() Runtime { return q.assign(t.Context(), "run", []Runtime{a, b}, map[Runtime]int{b: 1}) }
	if first, second, third := assign(), assign(), assign(); first != b || second != a || third != nil {
		t.Fatalf("three cells got %v, %v and %v", first, second, third)
	}
	q.leave(a)
	if got := assign(); got != a {
		t.Errorf("the place that was left went to %v", got)
	}
}

func TestNoContainerIsCreatedOnAFullBench(t *testing.T) {
	b := &fakeBench{name: "a", busy: 1, play: passes}
	asked := 0
	b.onBusy = func() {
		if asked++; asked == 3 {
			b.busy = 0
		}
	}
	if result := execute(t, newJournal(), b); result.Outcome != spec.Passed || asked != 3 {
		t.Errorf("got %s after asking %d times", result.Outcome, asked)
	}
}
