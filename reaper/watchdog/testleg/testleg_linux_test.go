package testleg

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

func newEvents(log io.Writer) *events {
	return &events{log: logbook.New(log, nil), runners: runners{inFlight: map[[2]string]bool{}}}
}

func TestWhatEndsTheTests(t *testing.T) {
	const long = 60_000
	const inFlight = `{"type":"test_start","runner":"r","test":{"id":"1"}}` + "\n"
	const ended = inFlight + `{"type":"test_end","runner":"r","test":{"id":"1"}}` + "\n"
	for name, c := range map[string]struct {
		job    wire.Job
		events string
		want   wire.Kill
	}{
		"the deadline":          {wire.Job{TestMs: 1}, "", wire.Kill{LimitMs: 1}},
		"silence":               {wire.Job{TestMs: long, QuietMs: 2}, "", wire.Kill{LimitMs: 2, Stalled: true}},
		"silence in a test":     {wire.Job{TestMs: long, IdleMs: 3}, inFlight, wire.Kill{LimitMs: 3, Stalled: true}},
		"not silence after one": {wire.Job{TestMs: 800, IdleMs: 3}, ended, wire.Kill{LimitMs: 800}},
	} {
		// The disk never fills, so no process is signalled.
		l := &Leg{Job: c.job, Runner: &procs.Runner{Disk: procs.NewDiskGuard(func() int64 { return -1 })}}
		events, cmd := newEvents(io.Discard), &procs.Command{}
		events.pass([]byte(c.events))
		_, kill := l.await(t.Context(), cmd, l.stallCheck(cmd, events, logbook.NewOutput(events.log, "test", true)))
		if fmt.Sprint(kill) != fmt.Sprint(&c.want) {
			t.Errorf("%s: got %+v", name, kill)
		}
	}
}

func TestAnExitOrAnInterruptIsNoKill(t *testing.T) {
	l := &Leg{Job: wire.Job{TestMs: time.Minute.Milliseconds()}, Runner: &procs.Runner{}}
	l.Runner.Disk = procs.NewDiskGuard(func() int64 { return -1 })
	never := func() *wire.Kill { return nil }
	exited := make(chan int, 1)
	exited <- 3
	if code, kill := l.await(t.Context(), &procs.Command{Exited: exited}, never); code != 3 || kill != nil {
		t.Errorf("an exit gave %d and %+v", code, kill)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, kill := l.await(ctx, &procs.Command{}, never); kill != nil {
		t.Errorf("an interrupt gave %+v", kill)
	}
}

func TestALineThatIsNoEventIsReportedAsLost(t *testing.T) {
	var log bytes.Buffer
	events := newEvents(&log)
	rest := events.pass([]byte(`{"type":"test_e` + "\n" + `{"type":"probe"}` + "\n" + `{"type":"gate"}` + "\n{"))
	if err := events.log.Close(wire.End{}); err != nil {
		t.Fatal(err)
	}
	rec, err := wire.NewReader(&log).Next()
	if got := fmt.Sprintf("%s %s", rec.Events, rest); err != nil || got != `[{"type":"lost"} {"type":"gate"}] {` {
		t.Errorf("got %s, %v", got, err)
	}
}
