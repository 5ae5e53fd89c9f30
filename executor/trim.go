package executor

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"gsd/images"
	"gsd/internal/home"
	"gsd/internal/toolchain"
)

// The executor's folders in the workstation's cache.
const (
	needsSourcesFolder = "needs-sources"
	surveysFolder      = "surveys"
)

const (
	// surveyEvery is how often a bench's volumes are measured, which is too slow for every run.
	surveyEvery = time.Hour
	// surveyOverdue is when a survey that short runs keep cutting off is waited for.
	surveyOverdue = 24 * time.Hour

	// How long a chore may go on once the cells have ended.
	briefChore = 50 * time.Millisecond
	longChore  = 10 * time.Second
)

// Prune removes the executor's outdated records from the workstation's cache.
func Prune(cacheDir string) {
	home.RemoveOlder(filepath.Join(cacheDir, needsSourcesFolder), retryLayerAfter, nil)
	home.RemoveOlder(filepath.Join(cacheDir, surveysFolder), 30*24*time.Hour, nil)
	images.ForgetOldUses(cacheDir)
}

// survey is what the workstation remembers of a bench's volumes.
type survey struct {
	Begun, Finished time.Time
	Volumes         map[string]int64
}

// trim starts to bring the bench's caches within their limit, beside the tests,
// if the cell has added to them or a survey is due. What fails is left to a later trim.
func (c *cellRun) trim(ctx context.Context) {
	file := filepath.Join(c.CacheDir, surveysFolder, home.Key(c.bench.Key()))
	last := survey{Finished: time.Now()}
	if data, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(data, &last) // a damaged one is made again
	}
	save := func() {
		data, _ := json.Marshal(last)
		_ = home.WriteFile(file, data) // without it the next run surveys again
	}

	store, bound := c.store, images.Bound{Bytes: int64(c.CacheLimit), Repository: c.Recipe.Repository, Volumes: last.Volumes}
	due := time.Since(last.Begun).Abs() > surveyEvery
	if !due && !store.Made() {
		return
	}
	bound.Spare = c.cachesOfRun()
	if store.Made() {
		c.chore(ctx, longChore, func(ctx context.Context) { _, _ = store.Prune(ctx, bound) })
	}
	if !due {
		return
	}
	patience := briefChore
	if c.Async || time.Since(last.Finished) > surveyOverdue {
		patience = longChore
	}
	last.Begun = time.Now()
	save()
	c.chore(ctx, patience, func(ctx context.Context) {
		sizes, err := store.VolumeSizes(ctx)
		if err != nil {
			return
		}
		measured := bound
		measured.Volumes, last.Volumes = sizes, sizes
		if _, _ = store.Prune(ctx, measured); ctx.Err() == nil {
			last.Finished = time.Now()
		}
		save()
	})
}

// cachesOfRun names the images and volumes that any cell of the run would use on this cell's bench.
func (c *cellRun) cachesOfRun() (names []string) {
	for _, cell := range c.Cells {
		names = append(names, (&cellRun{Executor: c.Executor, Cell: cell}).imageRefs(c.bench)...)
		names = append(names, c.volumes(cell.Plan)...)
	}
	return names
}

// volumes names the project's volumes that a plan uses.
func (e *Executor) volumes(plan toolchain.Plan) (names []string) {
	for _, cache := range plan.AllCaches() {
		names = append(names, images.CacheVolume(e.Project, cache, "").Name)
	}
	return names
}

// chore starts work, which is cut off once the cells have been over for patience.
func (e *Executor) chore(ctx context.Context, patience time.Duration, work func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	e.chores.Go(func() {
		defer cancel()
		work(ctx)
	})
	e.chores.Go(func() {
		defer cancel()
		<-e.over
		_ = sleep(ctx, patience) // it ends early when the work does
	})
}
