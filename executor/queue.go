package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// turnPoll is how often a cell that waits its turn looks for room.
const turnPoll = 25 * time.Millisecond

// queue shares the benches among the cells of one run.
type queue struct {
	lines sync.Map // by bench: the *sync.Mutex at which cells wait for room

	mu       sync.Mutex
	assigned map[Runtime]int // the number of this run's cells that are on each bench
}

// offer is what a bench has for a cell.
type offer struct {
	bench        Runtime
	warmth, free int
}

// assign gives a cell the warmest bench that has room, or nil if all are full.
func (q *queue) assign(ctx context.Context, runID string, benches []Runtime, warmth map[Runtime]int) Runtime {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.assigned == nil {
		q.assigned = map[Runtime]int{}
	}
	chosen := benches[0] // with one bench there is no choice, and the cell waits there
	if len(benches) > 1 {
		chosen = q.best(ctx, runID, benches, warmth)
	}
	if chosen != nil {
		q.assigned[chosen]++
	}
	return chosen
}

// best returns the warmest bench that has room, and of those the emptiest. If none has room but one does not answer,
// it returns that one, so that the cell finds out whether the bench is lost.
func (q *queue) best(ctx context.Context, runID string, benches []Runtime, warmth map[Runtime]int) Runtime {
	var offers []offer
	var silent Runtime
	for _, bench := range benches {
		// This run's cells are counted as assigned, since some of their containers do not exist yet.
		others, err := bench.Busy(ctx, runID)
		free := bench.Describe().Capacity - others - q.assigned[bench]
		if err != nil {
			silent = bench
		} else if free > 0 {
			offers = append(offers, offer{bench, warmth[bench], free})
		}
	}
	if len(offers) == 0 {
		return silent
	}
	return slices.MaxFunc(offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(a.warmth, b.warmth), cmp.Compare(a.free, b.free))
	}).bench
}

func (q *queue) leave(bench Runtime) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.assigned[bench]--
}

// waitForTurn returns once the caller is the first of this run's cells that wait for a bench.
func (q *queue) waitForTurn(bench Runtime) (done func()) {
	stored, _ := q.lines.LoadOrStore(bench.Describe().Key, new(sync.Mutex))
	line := stored.(*sync.Mutex)
	line.Lock()
	return line.Unlock
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
