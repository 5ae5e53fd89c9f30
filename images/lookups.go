package images

import (
	"context"
	"sync"
	"sync/atomic"
)

// InspectFunc looks up an image. One that does not exist has no ID, and is not an error.
type InspectFunc func(ctx context.Context, ref string) (Image, error)

// Lookups holds the look-ups that were started ahead of time. The zero value is ready to use.
type Lookups struct {
	pending sync.Map // from a reference to its *lookup
}

type lookup struct {
	done  chan struct{}
	image Image
	err   error
}

// Start looks up images in parallel, so that using them one after the other costs a single round trip.
// It returns a function that waits for the answers, and counts the images that exist.
func (l *Lookups) Start(ctx context.Context, inspect InspectFunc, refs ...string) (count func() int) {
	var all sync.WaitGroup
	var found atomic.Int32
	for _, ref := range refs {
		one := &lookup{done: make(chan struct{})}
		l.pending.Store(ref, one)
		all.Go(func() {
			defer close(one.done)
			if one.image, one.err = inspect(ctx, ref); one.image.ID != "" {
				found.Add(1)
			}
		})
	}
	return func() int {
		all.Wait()
		return int(found.Load())
	}
}

// Find returns the result of the look-up that was started for ref, once. Otherwise it calls inspect.
func (l *Lookups) Find(ctx context.Context, inspect InspectFunc, ref string) (Image, error) {
	started, ok := l.pending.LoadAndDelete(ref)
	if !ok {
		return inspect(ctx, ref)
	}
	select {
	case <-started.(*lookup).done:
		return started.(*lookup).image, started.(*lookup).err
	case <-ctx.Done():
		return Image{}, ctx.Err()
	}
}
