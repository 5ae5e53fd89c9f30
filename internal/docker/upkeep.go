package docker

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/home"
)

// scansFolder, in the workstation's cache, holds the last volumeScan of each bench.
const scansFolder = "surveys"

const (
	// scanEvery is how often a bench's volumes are measured, which is too slow for every run.
	scanEvery = time.Hour
	// scanOverdue is when a scan that short runs keep cutting off is waited for.
	scanOverdue = 24 * time.Hour

	// How long a task may go on once the cells have ended.
	shortGrace = 50 * time.Millisecond
	longGrace  = 10 * time.Second
)

// Prune removes outdated records of the benches from the workstation's cache.
func Prune(cacheDir string) {
	home.RemoveOlder(filepath.Join(cacheDir, scansFolder), 30*24*time.Hour, nil)
	images.ForgetOldUses(cacheDir)
}

// volumeScan is what the workstation remembers of a bench's volumes.
type volumeScan struct {
	Begun, Finished time.Time
	Volumes         map[string]int64 // sizes by name

	file string
}

func (s imageSource) lastScan() volumeScan {
	scan := volumeScan{Finished: time.Now(), file: filepath.Join(s.Dir, scansFolder, home.Key(s.Bench.Key()))}
	if data, err := os.ReadFile(scan.file); err == nil {
		_ = json.Unmarshal(data, &scan) // a damaged one is made again
	}
	return scan
}

func (v volumeScan) save() {
	data, _ := json.Marshal(v)
	_ = home.WriteFile(v.file, data) // without it the next run scans again
}

// Upkeep marks what a cell uses as recent. If the cell has added an image or a scan is
// due, it also brings the bench's caches within their limit. What fails is left to a later run.
func (s imageSource) Upkeep(use executor.CacheUse) []executor.Task {
	touch := func(ctx context.Context) { s.Touch(ctx, use.Images, volumeNames(use.Project, use.Caches)) }
	tasks := []executor.Task{{Run: touch, Grace: shortGrace}}

	scan := s.lastScan()
	bound := images.Bound{
		Bytes: int64(s.limit), Repository: use.Repository, Volumes: scan.Volumes,
		Spare: append(volumeNames(use.Project, use.AllCaches), use.AllRefs...),
	}
	if s.Made() {
		prune := func(ctx context.Context) { _, _ = s.Prune(ctx, bound) }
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
	rescan := func(ctx context.Context) { s.scanAndPrune(ctx, scan, bound) }
	return append(tasks, executor.Task{Run: rescan, Grace: grace})
}

func (s imageSource) scanAndPrune(ctx context.Context, scan volumeScan, bound images.Bound) {
	sizes, err := s.VolumeSizes(ctx)
	if err != nil {
		return
	}
	bound.Volumes, scan.Volumes = sizes, sizes
	_, _ = s.Prune(ctx, bound)
	if ctx.Err() == nil {
		scan.Finished = time.Now()
	}
	scan.save()
}

func volumeNames(project string, caches []string) []string {
	var names []string
	for _, cache := range caches {
		names = append(names, images.CacheVolume(project, cache, "").Name)
	}
	return names
}
