package docker

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/runtime/bench"
	"gsd/internal/sys/home"
)

const (
	// scanEvery is how often a bench's volumes are measured, which is too slow for every run.
	scanEvery = time.Hour
	// scanOverdue is how long a bench may go with no finished scan. A short run cuts a scan off, until it is this late.
	scanOverdue = 24 * time.Hour

	// How long a task may go on once the cells have ended.
	shortGrace = 50 * time.Millisecond
	longGrace  = 10 * time.Second
)

// volumeScan is what the workstation remembers of a bench's volumes.
type volumeScan struct {
	Begun, Finished time.Time
	Volumes         map[string]int64 // sizes by name
	// Excess names the volumes that must go for the limit to hold, and that were in use when they were measured.
	Excess []string

	file string
}

func lastScan(cacheDir string, b *bench.Bench) volumeScan {
	scan := volumeScan{Finished: time.Now(), file: filepath.Join(cacheDir, home.VolumeScans, home.Key(b.Key()))}
	_ = home.ReadJSON(scan.file, &scan) // one that is missing or damaged is made again
	return scan
}

func (v volumeScan) save() {
	_ = home.WriteJSON(v.file, v) // without it the next run scans again
}

// Upkeep marks what a cell uses as recent. If the cell has added an image or a scan is
// due, it also brings the bench's caches within their limit. What fails is left to a later run.
func (s imageSource) Upkeep(use executor.CacheUse) []executor.Task {
	touch := func(ctx context.Context) { s.Touch(ctx, use.Images, volumeNames(use.Project, use.Caches)) }
	tasks := []executor.Task{{Run: touch, Grace: shortGrace}}

	scan := lastScan(s.Dir, s.Bench)
	limits := images.PruneLimits{
		Bytes:      int64(s.limit),
		Repository: use.Repository,
		Volumes:    scan.Volumes,
		Spare:      append(volumeNames(use.Project, use.AllCaches), use.AllRefs...),
	}
	if s.Made() {
		prune := func(ctx context.Context) { _, _ = s.Prune(ctx, limits) }
		tasks = append(tasks, executor.Task{Run: prune, Grace: longGrace})
	}
	if time.Since(scan.Begun).Abs() <= scanEvery {
		return tasks
	}
	grace := shortGrace
	if use.Async || time.Since(scan.Finished) > scanOverdue {
		grace = longGrace
	}
	scan.Begun = time.Now()
	scan.save()
	rescan := func(ctx context.Context) { s.scanAndPrune(ctx, scan, limits) }
	return append(tasks, executor.Task{Run: rescan, Grace: grace})
}

func (s imageSource) scanAndPrune(ctx context.Context, scan volumeScan, limits images.PruneLimits) {
	sizes, err := s.VolumeSizes(ctx)
	if err != nil {
		return
	}
	limits.Volumes = sizes
	scan.Volumes = sizes
	pruned, _ := s.Prune(ctx, limits)
	if ctx.Err() == nil {
		for _, removed := range pruned.Removed {
			delete(sizes, removed.Name)
		}
		scan.Finished = time.Now()
		scan.Excess = largest(sizes, pruned.UsedBytes-limits.Bytes)
	}
	scan.save()
}

// largest names the fewest volumes that together hold a number of bytes.
// If there are not enough, it names all that are not empty.
func largest(sizes map[string]int64, bytes int64) (names []string) {
	bySize := func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) }
	for _, name := range slices.SortedFunc(maps.Keys(sizes), bySize) {
		if bytes <= 0 || sizes[name] == 0 {
			break
		}
		names = append(names, name)
		bytes -= sizes[name]
	}
	return names
}

// removeExcess removes the volumes that the last scan could not. A scan runs beside the tests, when
// their project's caches are in use. Just before a sandbox is created, those caches are free.
func (r *Runtime) removeExcess(ctx context.Context) {
	scan := lastScan(r.cacheDir, r.Bench)
	if len(scan.Excess) == 0 {
		return
	}
	var left []string
	for _, name := range scan.Excess {
		err := r.Docker.VolumeRemove(ctx, name, false)
		if err == nil || bench.IsNotFound(err) {
			delete(scan.Volumes, name)
		} else {
			left = append(left, name)
		}
	}
	scan.Excess = left
	scan.save()
}

func volumeNames(project string, caches []string) []string {
	var names []string
	for _, cache := range caches {
		names = append(names, images.CacheVolume(project, cache, "").Name)
	}
	return names
}
