package executor

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"gsd/internal/evidence"
	"gsd/internal/lang/toolchain"
	"gsd/internal/run/returned"
	"gsd/internal/source/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// reader turns the log of a test container into events.
type reader struct {
	site     *site
	box      *container
	steps    toolchain.Steps
	sources  *snapshot.Snapshot
	results  *results
	filesDir string

	seq   int // the number of the last event of the current reading
	saved int // the number of the last event that any reading has saved
}

// reader returns a reader that leaves out the events which are saved already.
func (a *attempt) reader(site *site, box *container, saved int) *reader {
	return &reader{
		site: site, box: box, steps: a.cell.Steps, sources: a.executor.Sources, results: a.executor.resultsOf(a.cell),
		filesDir: filepath.Join(a.executor.FilesDir, a.cell.Name), saved: saved,
	}
}

// readToEnd reads the whole log, and disposes of the container.
func (r *reader) readToEnd(ctx context.Context) error {
	err := r.read(ctx)
	// An async container's log can be read again, for as long as each reading gets further than the last.
	for heard := -1; err != nil && r.canReadAgain(ctx) && r.box.records > heard; {
		heard = r.box.records
		err = r.read(ctx)
	}
	if err != nil && !errors.Is(err, errNeverBegan) {
		err = r.explain(ctx, err)
	}
	if _, outOfReach := errors.AsType[outOfReachError](err); !outOfReach {
		r.site.dispose(ctx, r.box)
	}
	return err
}

func (r *reader) canReadAgain(ctx context.Context) bool {
	return r.box.async && !r.box.ended && ctx.Err() == nil
}

// explain finds out why a log could not be read to its end.
func (r *reader) explain(ctx context.Context, cause error) error {
	beforeTests := r.box.resumed && !r.site.log.testsBegan()
	if beforeTests && ctx.Err() == nil && !errors.Is(cause, errWedged) {
		if running, err := r.site.bench.Running(ctx, r.box.id); err == nil && !running {
			return errNeverBegan
		}
	}
	return r.site.lost(ctx, r.box, cause)
}

// emit numbers events, and saves those that no earlier reading has saved.
func (r *reader) emit(events ...spec.Event) {
	for i := range events {
		r.seq++
		events[i].Seq = r.seq
	}
	if unsaved := min(len(events), r.seq-r.saved); unsaved > 0 {
		r.site.log.emit(events[len(events)-unsaved:]...)
		r.saved = r.seq
	}
}

// open opens the log of an async container from its beginning, unless it is open.
func (r *reader) open(ctx context.Context) (err error) {
	if r.box.stream == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer time.AfterFunc(30*time.Second, cancel).Stop()
		r.box.stream, err = r.site.bench.Replay(ctx, r.box.id)
	}
	return err
}

// read reads the log once, from its beginning.
func (r *reader) read(ctx context.Context) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	r.seq = 0
	files := returned.New(r.filesDir)
	defer files.Close()
	translator := evidence.Translator{Private: r.steps.Private}
	reports := evidence.Reports{
		Translator: translator, Wanted: r.steps.Reports, Dir: r.steps.Test.Dir, Files: r.sources.Paths,
	}
	end, err := r.site.follow(ctx, r.box, func(rec wire.Record) error {
		if r.results.add(rec) {
			return nil
		}
		events, isReport := reports.Events(rec)
		r.emit(events...)
		if rec.Kind == wire.KindFile && !isReport {
			return files.Add(rec)
		}
		return nil
	})
	if err != nil {
		if r.box.async {
			r.box.stream.Close()
			r.box.stream = nil
		}
		return err
	}
	if r.box.resumed && r.lostItsClient(end) {
		return errNeverBegan
	}

	if err := files.RespellReports(r.site.run.Root); err != nil {
		return spec.LegCollect.Fail(err)
	}
	if end.ExitCode != nil {
		files.NoteUnmatched(r.site.run.Collect)
	}
	closing, err := files.Changes(r.sources)
	if err != nil {
		return err
	}
	closing = append(closing, reports.Close(end)...)
	if end.FailedLeg != "" {
		closing = append(closing, spec.Event{Type: spec.EventError, Error: r.site.legFailure(end)})
	}
	if end.Kill != nil {
		closing = append(closing, translator.KillEvent(end.Kill, r.site.timeLimits.Reason))
	}
	r.emit(append(closing, evidence.ExitEvent(end))...)
	return nil
}

// lostItsClient reports whether the container failed only because gsd's earlier process died,
// before it had sent all the sources or had started the services.
func (r *reader) lostItsClient(end *wire.End) bool {
	if end.FailedLeg == wire.LegServices {
		return end.ServiceStuck && !r.site.log.testsBegan()
	}
	return end.FailedLeg == wire.LegSync
}
