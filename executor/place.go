package executor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gsd/spec"
)

// place picks the cell's bench: one with room, and of those one whose caches are warm.
func (a *attempt) place(ctx context.Context, candidates []spec.Bench) (Runtime, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	benches, failures := openAny(a.executor.Pool, candidates)
	if len(benches) == 0 {
		return nil, failures[0]
	}
	for _, err := range failures {
		a.log.note("%v; the other benches take its work", err)
	}
	warmth := a.warmth(ctx, benches)
	for waited := false; ; waited = true {
		if bench := a.executor.queue.assign(ctx, a.executor.Plan.RunID, benches, warmth); bench != nil {
			return bench, nil
		}
		if !waited {
			a.log.note("every %s bench is full; %s waits its turn", a.cell.Target, cmp.Or(a.cell.Group, a.cell.Name))
		}
		if err := sleep(ctx, 8*turnPoll); err != nil {
			return nil, err
		}
	}
}

// warmth counts how many of the cell's images each bench has. A standby counts as one more.
func (a *attempt) warmth(ctx context.Context, benches []Runtime) map[Runtime]int {
	if len(benches) == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // a bench that is slow to say counts as cold
	defer cancel()
	e := a.executor
	warmth := map[Runtime]int{}
	for _, bench := range benches {
		source := a.log.imagesOn(bench)
		warmth[bench] = source.LookAhead(ctx, e.imageRefs(a.cell, source)...)()
		if e.Plan.Standby > 0 && e.Standbys.hasOneFor(bench.Describe().Name, e.Plan.Root, a.cell.Name) {
			warmth[bench]++
		}
	}
	return warmth
}

// slowBench is how long the other benches are waited for once one has answered.
const slowBench = 3 * time.Second

// openAny connects to benches side by side. It returns those that answer, and why the others did not.
func openAny(pool Benches, configs []spec.Bench) (benches []Runtime, failures []error) {
	type answer struct {
		index int
		bench Runtime
		err   error
	}
	answers := make(chan answer, len(configs))
	for i, config := range configs {
		go func() {
			b, err := pool.Open(config)
			answers <- answer{i, b, err}
		}()
	}
	got := make([]answer, len(configs))
	var enough <-chan time.Time
collect:
	for range configs {
		select {
		case a := <-answers:
			got[a.index] = a
			if a.err == nil && enough == nil {
				enough = time.After(slowBench)
			}
		case <-enough:
			break collect
		}
	}
	for i, a := range got {
		switch {
		case a.err != nil:
			failures = append(failures, a.err)
		case a.bench == nil:
			failures = append(failures, fmt.Errorf("bench %s is slow to answer", configs[i].Name))
		default:
			benches = append(benches, a.bench)
		}
	}
	return benches, failures
}
