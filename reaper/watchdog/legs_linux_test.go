package watchdog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/wire"
)

func TestNoLegRunsAfterOneHasFailed(t *testing.T) {
	outOfTime := fmt.Errorf("slow: %w", context.DeadlineExceeded)
	for failure, timedOut := range map[error]bool{errors.New("broken"): false, outOfTime: true} {
		var log bytes.Buffer
		w := &jobRun{log: logbook.New(&log, nil)}
		succeed := func() error { return nil }
		w.leg(wire.LegSync, true, succeed)
		w.leg(wire.LegInstall, false, succeed)
		w.leg(wire.LegBuild, true, func() error { return failure })
		w.leg(wire.LegTest, true, succeed)
		if err := w.log.Close(w.end); err != nil {
			t.Fatal(err)
		}

		var started []string
		records := wire.NewReader(&log)
		for rec, err := records.Next(); err == nil; rec, err = records.Next() {
			if rec.Kind == wire.KindLegStart {
				started = append(started, rec.Leg)
			}
		}
		if !slices.Equal(started, []string{wire.LegSync, wire.LegBuild}) {
			t.Errorf("%v: these legs started: %v", failure, started)
		}
		if w.end.FailedLeg != wire.LegBuild || w.end.TimedOut != timedOut {
			t.Errorf("%v: the end is %+v", failure, w.end)
		}
	}
}
