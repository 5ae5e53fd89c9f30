package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// errWedged means that the client's timer gave up on a container.
var errWedged = errors.New("the container's watchdog has stopped answering")

// follow hands the records of a container's log to handle, and returns its end record.
func (s *site) follow(ctx context.Context, box *container, handle func(wire.Record) error) (*wire.End, error) {
	defer context.AfterFunc(ctx, box.stream.Close)()
	timer := reaper.NewTimer(s.budget.left(), box.stream.Close)
	log := wire.NewReader(box.stream)
	for worked := true; ; {
		timer.Start(worked)
		rec, err := log.Next()
		if timer.Stop() {
			return nil, errWedged
		}
		if err != nil {
			return nil, err
		}
		box.records, worked = max(box.records, rec.Seq), rec.Kind != wire.KindBeat
		switch {
		case rec.Kind == wire.KindEnd && rec.End != nil:
			box.ended, box.stuck = true, rec.End.ServiceStuck
			return rec.End, nil
		case rec.Kind == wire.KindDocker:
			if err := s.serveDocker(ctx, box); err != nil {
				return nil, err
			}
		case rec.Kind == wire.KindLegStart && rec.Leg == wire.LegTest:
			if box.testStart.IsZero() {
				box.testStart = time.Now()
			}
			timer.SetDeadline(box.testStart.Add(s.timeLimits.Test))
		case rec.Kind == wire.KindLegStart && rec.Leg == wire.LegCollect:
			timer.SetDeadline(time.Now().Add(time.Minute))
		}
		if err := handle(rec); err != nil {
			return nil, err
		}
	}
}

// lost finds out why a log has stopped short of its end record.
func (s *site) lost(ctx context.Context, box *container, cause error) error {
	_, ours := errors.AsType[*spec.LegError](cause)
	if ours || ctx.Err() != nil || errors.Is(cause, wire.ErrDamaged) {
		return cause
	}
	running, err := s.bench.Running(ctx, box.id)
	wedged := errors.Is(cause, errWedged)
	if err != nil || running && !wedged {
		err = spec.WithHint(fmt.Errorf("lost the connection to bench %s", s.bench.Describe().Name),
			"check the link and the bench with `gsd doctor`; an --async run survives a lost link")
		if box.async {
			return outOfReachError{err}
		}
		box.ended = true // its stdin has closed, so it ends by itself; it cannot be reached to be removed
		return spec.LegConnect.Fail(err)
	}

	kill := &spec.Kill{
		Reason: spec.ExternalReaper, ReapedBy: spec.External, SignalChain: []string{"SIGKILL"},
		EffectiveDeadlineMs: s.timeLimits.Test.Milliseconds(),
	}
	if !box.testStart.IsZero() {
		kill.ElapsedMs = time.Since(box.testStart).Milliseconds()
	}
	if wedged {
		s.log.note("%v, so gsd removed the container", cause)
	} else {
		kill.Cause = s.bench.WhyStopped(box.id)
		s.log.note("%s", cmp.Or(kill.Cause, "the container was stopped from outside before it had finished"))
	}
	s.log.emit(spec.Event{Type: spec.EventKill, Kill: kill})
	return errReaped
}

// legFailure returns the failure that an end record tells of.
func (s *site) legFailure(end *wire.End) *spec.LegError {
	leg := spec.Leg(end.FailedLeg)
	if end.TimedOut {
		return s.budget.exceeded(leg, strings.TrimSuffix(end.Message, ": "+context.DeadlineExceeded.Error()))
	}
	return leg.Fail(errors.New(end.Message))
}
