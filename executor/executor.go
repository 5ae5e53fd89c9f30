// Package executor runs one attempt at a cell. It finds a bench, provides the images,
// starts a container, and turns the container's log into events.
package executor

import (
	"context"
	"errors"
	"io"
	"sync"

	"gsd/internal/plan"
	"gsd/internal/source/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Executor runs the cells of one plan. Run may be called concurrently, and Close comes last.
type Executor struct {
	Plan     *plan.Plan
	Sources  *snapshot.Snapshot
	Pool     Benches
	Standbys Standbys
	// Shell, if set, joins the test command to the user's input.
	Shell *Shell
	// Emit saves events, in order, before it returns.
	Emit     func(...spec.Event)
	CacheDir string
	FilesDir string // takes the files that come back, in a folder for each cell

	queue           queue
	tasks           tasks
	layerRequests   sync.Map // by cell
	standbyRequests sync.Map // by cell: the function that writes its StandbyRequest
}

// Shell is an interactive command's terminal, and its input as lines of [wire.Input].
type Shell struct {
	wire.Shell
	Input io.Reader
}

// outOfReachError is the failure to hear from an async container that may well be healthy.
type outOfReachError struct{ error }

func (e outOfReachError) Unwrap() error { return e.error }

// Run makes an attempt at a cell. If earlier shows that another process has started its container, Run takes that up.
//
// However the attempt ends, its events say so. Run fails only if an async container
// is out of reach while it may still be at work. A later Run then takes it up.
func (e *Executor) Run(ctx context.Context, cell plan.Cell, earlier spec.Progress) error {
	a := &attempt{executor: e, cell: cell, log: &cellLog{cell: cell.Name, save: e.Emit, current: earlier.Leg}}
	err := errNeverBegan
	if earlier.Container != "" {
		err = a.resume(ctx, earlier)
	}
	if errors.Is(err, errNeverBegan) {
		err = a.run(ctx)
	}

	_, outOfReach := errors.AsType[outOfReachError](err)
	switch {
	case err == nil || errors.Is(err, errReaped):
	case ctx.Err() != nil:
		a.log.emit(spec.CancelEvent())
	case outOfReach:
		return spec.LegConnect.Fail(err)
	default:
		a.log.emit(spec.Event{Type: spec.EventError, Error: a.log.current.Fail(err)})
	}
	return nil
}

// Close waits for the tidying up that the attempts left for after the result.
func (e *Executor) Close() { e.tasks.finish() }
