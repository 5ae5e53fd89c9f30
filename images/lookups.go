package images

import (
	"context"
	"sync"
)

// InspectFunc looks up an image. One that does not exist has no ID, and is not an error.
type InspectFunc func(ctx context.Context, ref string) (Image, error)

// Lookups holds the look-ups that were started ahead of time. The zero value is ready to use.
type Lookups struct {
	pending sync.Map // from a reference to a chan lookupResult
}

type lookupResult struct {
	image Image
	err   error
}

// Start looks up images in parallel, so that using them one after the other costs a single round trip.
func (l *Lookups) Start(ctx context.Context, inspect InspectFunc, refs ...string) {
	for _, ref := range refs {
		result := make(chan lookupResult, 1)
		l.pending.Store(ref, result)
		go func() {
			image, err := inspect(ctx, ref)
			result <- lookupResult{image, err}
		}()
	}
}

// Find returns the result of the look-up that was started for ref, once. Otherwise it calls inspect.
func (l *Lookups) Find(ctx context.Context, inspect InspectFunc, ref string) (Image, error) {
	result, ok := l.pending.LoadAndDelete(ref)
	if !ok {
		return inspect(ctx, ref)
	}
	select {
	case found := <-result.(chan lookupResult):
		return found.image, found.err
	case <-ctx.Done():
		return Image{}, ctx.Err()
	}
}

// Count returns how many of the images exist.
func (l *Lookups) Count(ctx context.Context, inspect InspectFunc, refs ...string) int {
	l.Start(ctx, inspect, refs...)
	count := 0
	for _, ref := range refs {
		image, err := l.Find(ctx, inspect, ref)
		if err == nil && image.ID != "" {
			count++
		}
	}
	return count
}
