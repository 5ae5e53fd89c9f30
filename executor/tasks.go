package executor

import (
	"context"
	"sync"
	"time"
)

// Task is work that the result does not wait for.
type Task struct {
	Run func(context.Context)
	// Grace is how long it may go on once the run has its result.
	Grace time.Duration
}

// tasks holds the work that goes on beside the cells.
type tasks struct {
	running  sync.WaitGroup
	removals sync.Map // the bench's name for the id of each sandbox that is being removed

	mu     sync.Mutex
	graces []func() // each starts the grace of one task
}

func (t *tasks) start(ctx context.Context, task Task) {
	ctx, cancel := context.WithCancel(ctx)
	t.running.Go(func() {
		defer cancel()
		task.Run(ctx)
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.graces = append(t.graces, func() { time.AfterFunc(task.Grace, cancel) })
}

// finish waits for each task, for no longer than its grace.
func (t *tasks) finish() {
	for _, startGrace := range t.graces {
		startGrace()
	}
	t.running.Wait()
}
