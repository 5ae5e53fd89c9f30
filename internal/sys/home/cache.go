package home

import (
	"path/filepath"
	"time"
)

// The folders of [Cache].
const (
	Bases       = "bases"        // the archive of each large working tree
	Searches    = "searches"     // what searches of a tree's files have found
	Merges      = "merges"       // copies of the work, merged onto its base branch
	Scratch     = "scratch"      // git's temporary files
	Memory      = "memory"       // what earlier runs have shown about each project
	Requests    = "requests"     // work that a run has left to another process
	StepResults = "step-results" // the results of steps, for benches whose caches do not last
	VolumeScans = "surveys"      // the sizes of each bench's volumes
	Uses        = "uses"         // an empty file for each image and volume, dated by its last use
	Registry    = "registry"     // descriptions of a registry's images, and recipes that wait for a build
)

// PruneCache removes what has lain unused in the cache for too long. With all, it also removes every idle base.
func PruneCache(cacheDir string, all bool) {
	const day = 24 * time.Hour
	lives := map[string]time.Duration{
		Bases: 14 * day, Searches: 14 * day, Merges: time.Hour, Scratch: time.Hour, Memory: 30 * day,
		Requests: 2 * time.Minute, StepResults: 7 * day, VolumeScans: 30 * day, Uses: 90 * day, Registry: 7 * day,
	}
	if all { // a run may be reading or writing a younger one
		lives[Bases], lives[Searches] = time.Minute, time.Minute
	}
	for folder, life := range lives {
		RemoveOlder(filepath.Join(cacheDir, folder), life, nil)
	}
}
