// Package upkeep does the work between runs: it prunes the workstation, and starts standbys.
package upkeep

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"gsd/executor"
	"gsd/internal/run/store"
	"gsd/internal/runtime/pool"
	"gsd/internal/sys/home"
	"gsd/internal/sys/proc"
	"gsd/reaper"
	"gsd/spec"
)

// Command is the hidden command of gsd's that calls [CarryOut].
const Command = "prepare-next-run"

// standbysLimit is how long that command may take to start standbys.
const standbysLimit = 2 * time.Minute

// Prune removes from the workstation the runs that storage no longer keeps, and returns their number.
// It also removes the caches that are old or, with all, merely unused.
func Prune(storage spec.Storage, cacheDir string, all bool) int {
	home.PruneCache(cacheDir, all)
	return store.Prune(storage, time.Now())
}

// SweepPolicy returns the policy of a sweep that knows this workstation's runs.
func SweepPolicy() reaper.Policy { return reaper.Policy{Over: store.IsDone, Awaited: store.IsPending} }

// Standbys returns this user's standbys. Where gsd can keep no state, there are none.
func Standbys() executor.Standbys {
	state, err := home.State()
	if err != nil {
		return executor.Standbys{Dir: os.DevNull}
	}
	return executor.Standbys{Dir: filepath.Join(state, "standbys")}
}

// Requests is the work that a run leaves behind, so that its caller need not wait.
type Requests struct {
	Standbys []executor.StandbyRequest
	Layers   []executor.LayerRequest
	Removals []executor.Removal
}

// Leave has another process carry out requests, so that this run's caller does not wait
// for them. If that fails, the next run does the work itself.
func Leave(cacheDir string, run *store.Run, requests Requests) {
	if len(requests.Standbys)+len(requests.Layers)+len(requests.Removals) == 0 {
		return
	}
	file := filepath.Join(cacheDir, home.Requests, home.Key(run.Dir))
	if home.WriteJSON(file, requests) == nil {
		_, _ = proc.StartSelf(cacheDir, Command, file)
	}
}

// CarryOut carries out the requests that a run has left in a file.
func CarryOut(ctx context.Context, file string) error {
	var requests Requests
	if err := errors.Join(home.ReadJSON(file, &requests), os.Remove(file)); err != nil {
		return err
	}
	cacheDir, err := home.Cache()
	if err != nil {
		return err
	}
	benches := pool.New(ctx, pool.Options{CacheDir: cacheDir, Policy: SweepPolicy()})
	defer benches.Close()

	for _, removal := range requests.Removals {
		err = errors.Join(err, removal.CarryOut(ctx, benches))
	}
	starting, cancel := context.WithTimeout(ctx, standbysLimit)
	defer cancel()
	err = errors.Join(err, Standbys().Start(starting, benches, requests.Standbys))
	for _, request := range requests.Layers {
		err = errors.Join(err, request.CarryOut(ctx, benches, cacheDir))
	}
	return err
}
