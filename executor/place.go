package executor

import (
	"context"
	"time"

	"gsd/internal/bench"
	"gsd/internal/home"
	"gsd/spec"
)

// turnPoll is how often a cell that waits its turn looks for room.
const turnPoll = 25 * time.Millisecond

// place picks the cell's bench: one with room, and of those one whose caches are warm.
func (c *cellRun) place(ctx context.Context, candidates []spec.Bench) error {
	benches, err := c.reach(candidates)
	if err != nil {
		return err
	}
	warmth := map[*bench.Bench]int{}
	counting, cancel := context.WithTimeout(ctx, 5*time.Second) // a bench that is slow to say counts as cold
	defer cancel()
	for _, b := range benches {
		if len(benches) > 1 {
			warmth[b] = c.storeOn(b).Count(counting, c.imageRefs(b)...)
		}
	}
	for waited := false; !c.take(ctx, benches, warmth); waited = true {
		if !waited {
			c.note("every %s bench is full; %s waits its turn", c.Target, c.Name)
		}
		if err := sleep(ctx, 8*turnPoll); err != nil {
			return err
		}
	}
	return nil
}

// reach returns those of the candidates that answer.
func (c *cellRun) reach(candidates []spec.Bench) ([]*bench.Bench, error) {
	benches, failures := c.Pool.GetAny(candidates)
	if len(benches) == 0 {
		return nil, failures[0]
	}
	for _, err := range failures {
		c.note("%v; the other benches take its work", err)
	}
	return benches, nil
}

// take assigns the cell to the best bench that has room. With only one bench
// there is no choice to make, and the cell waits there.
func (c *cellRun) take(ctx context.Context, benches []*bench.Bench, warmth map[*bench.Bench]int) bool {
	c.placing.Lock()
	defer c.placing.Unlock()
	bestFree := 0
	for _, b := range benches {
		free := 1
		if len(benches) > 1 {
			// Containers of this run are counted as assigned, since some do not exist yet.
			others, err := b.Busy(ctx, c.RunID)
			if free = b.Capacity - others - c.assigned[b.Name]; err != nil && c.bench == nil {
				c.bench, warmth[b] = b, -1 // its failure is dealt with when it is used
				continue
			}
		}
		if free > 0 && (c.bench == nil || warmth[b] > warmth[c.bench] || warmth[b] == warmth[c.bench] && free > bestFree) {
			c.bench, bestFree = b, free
		}
	}
	if c.bench != nil {
		c.assigned[c.bench.Name]++
	}
	return c.bench != nil
}

func (c *cellRun) leave() {
	c.placing.Lock()
	defer c.placing.Unlock()
	c.assigned[c.bench.Name]--
}

// admit calls create once the bench has room for one more container. The wait
// is charged to no budget. This workstation's clients go one at a time, so that
// no two take the last place.
func (c *cellRun) admit(ctx context.Context, create func() error) error {
	slow := time.AfterFunc(2*time.Second, func() {
		c.note("bench %s is at its capacity of %d containers; %s waits its turn", c.bench.Name, c.bench.Capacity, c.Name)
	})
	defer slow.Stop()
	try := func() (admitted bool, err error) {
		unlock, err := home.Lock(ctx, c.CacheDir, "admit", c.bench.Key(), nil)
		if err != nil {
			return false, err
		}
		defer unlock()
		if busy, err := c.bench.Busy(ctx, ""); err != nil || busy >= c.bench.Capacity {
			return false, err
		}
		slow.Stop()
		return true, create()
	}
	for {
		start := time.Now()
		if admitted, err := try(); admitted || err != nil {
			return err
		}
		if err := sleep(ctx, turnPoll); err != nil {
			return err
		}
		c.setupEnd = c.setupEnd.Add(time.Since(start))
		c.setupTimer.Reset(time.Until(c.setupEnd) + setupSlack)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
