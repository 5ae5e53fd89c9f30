package executor

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"gsd/images"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// fakeBench is a runtime whose sandboxes play back a script.
type fakeBench struct {
	name string
	// play writes the log of the nth sandbox.
	play func(n int, job wire.Job, write func(wire.Record))
	// createErrors are returned by the first calls of Create.
	createErrors []error
	down         bool
	openError    error
	layers       bool   // it can save one
	warm         bool   // it has the cell's images
	spare, busy  int    // its places beyond the first, and how many other runs hold
	onBusy       func() // if set, is called before it says how busy it is

	mu      sync.Mutex
	jobs    []wire.Job
	logs    map[string][]byte
	removed []string
}

type fakeBenches map[string]*fakeBench

func (f fakeBenches) Open(b spec.Bench) (Runtime, error) { return f[b.Name], f[b.Name].openError }

func (b *fakeBench) Describe() Description {
	return Description{Name: b.name, Key: b.name, Capacity: 1 + b.spare, Layers: b.layers}
}
func (b *fakeBench) Limits(limits, _ spec.Limits) spec.Limits          { return limits }
func (b *fakeBench) Now() time.Time                                    { return time.Now() }
func (b *fakeBench) Reachable(context.Context) bool                    { return !b.down }
func (b *fakeBench) Running(context.Context, string) (bool, error)     { return false, nil }
func (b *fakeBench) WhyStopped(string) string                          { return "" }
func (b *fakeBench) Await(context.Context, string, func(string)) error { return nil }
func (b *fakeBench) Images(io.Writer, func(string)) ImageSource        { return fakeImages{warm: b.warm} }

func (b *fakeBench) Busy(context.Context, string) (int, error) {
	if b.onBusy != nil {
		b.onBusy()
	}
	return b.busy, nil
}

func (b *fakeBench) Create(context.Context, Sandbox) (string, []string, error) {
	if b.down {
		return "", nil, errors.New("connection refused")
	}
	if len(b.createErrors) > 0 {
		err := b.createErrors[0]
		b.createErrors = b.createErrors[1:]
		return "", nil, err
	}
	return fmt.Sprint("sandbox", len(b.jobs)), nil, nil
}

func (b *fakeBench) Start(ctx context.Context, id string, input io.Reader) (Stream, error) {
	job, err := wire.ReadJob(bufio.NewReader(input))
	if err != nil {
		return nil, err
	}
	var log []byte
	records := 0
	b.play(len(b.jobs), job, func(rec wire.Record) {
		records++
		rec.Seq = records
		log, _ = wire.AppendRecord(log, rec)
	})
	b.jobs = append(b.jobs, job)
	if b.logs == nil {
		b.logs = map[string][]byte{}
	}
	b.logs[id] = log
	return b.Replay(ctx, id)
}

func (b *fakeBench) Replay(_ context.Context, id string) (Stream, error) {
	return fakeStream{bytes.NewReader(b.logs[id])}, nil
}

func (b *fakeBench) Remove(_ context.Context, id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removed = append(b.removed, id)
	return nil
}

type fakeStream struct{ io.Reader }

func (fakeStream) Close() {}

// fakeImages has every Tester Image, and makes every layer anew.
type fakeImages struct {
	ImageSource
	warm bool
}

func (fakeImages) Refs(images.Recipe) []string { return []string{"tester"} }
func (fakeImages) Upkeep(CacheUse) []Task      { return nil }

func (f fakeImages) LookAhead(_ context.Context, refs ...string) func() int {
	if !f.warm {
		refs = nil
	}
	return func() int { return len(refs) }
}

func (fakeImages) Layer(
	_ context.Context, _ images.Layer, _ images.Image, fill func(func(string) error) error,
) (images.Image, bool, error) {
	return images.Image{ID: "layer"}, false, fill(func(string) error { return nil })
}

func (fakeImages) Tester(context.Context, images.Recipe) (images.Image, bool, error) {
	return images.Image{ID: "tester"}, true, nil
}

// fakeJournal folds events in memory.
type fakeJournal struct {
	tally  *spec.Tally
	events []spec.Event
}

func newJournal() *fakeJournal { return &fakeJournal{tally: spec.NewTally(oneCell)} }

func (j *fakeJournal) emit(events ...spec.Event) {
	for _, ev := range events {
		j.events = append(j.events, ev)
		j.tally.Add(ev)
	}
}
