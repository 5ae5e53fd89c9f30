package executor

import (
	"context"
	"fmt"
	"time"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// DockerRuntime is a runtime on which the tests can start containers.
type DockerRuntime interface {
	// ServeDocker gives the sandbox that the claim names a Docker API, until the sandbox is removed.
	ServeDocker(ctx context.Context, claim reaper.Claim, limits spec.Limits) error
	// EndDocker ends a sandbox's Docker API. The API creates nothing after that.
	EndDocker(id string)
}

// docker describes the test container's Docker API. Where there can be none, each call gets a refusal, which is noted.
func (s *setup) docker() *wire.Docker {
	_, isAble := s.site.bench.(DockerRuntime)
	network := s.log.info.Limits.Network
	api := s.cell.Docker
	switch {
	case s.cell.Recipe.OS == spec.Windows:
		return nil
	case api.Refusal != "":
	case !isAble:
		api.Refusal = "the tests have no Docker on a cluster; run them on a bench with a Docker engine"
	case network != "" && network != "bridge":
		api.Refusal = "the tests have no Docker on the network " + network + "; leave the network out"
	}
	return &api
}

// serveDocker answers the record by which a test container asks for its Docker API.
func (s *site) serveDocker(ctx context.Context, box *container) error {
	runtime, isAble := s.bench.(DockerRuntime)
	if !isAble || box.hasDocker {
		return nil
	}
	box.hasDocker = true
	claim := s.claim(&wire.Job{TestMs: s.timeLimits.Test.Milliseconds()})
	claim.ServiceOf = box.id
	err := runtime.ServeDocker(ctx, claim, s.log.info.Limits)
	if err == nil || box.resumed { // an earlier process may have answered, and the log tells what came of that
		return nil
	}
	box.async = false // so that its log is not read again
	return spec.LegServices.Fail(fmt.Errorf("start the tests' Docker API: %w", err))
}

// removeInBackground starts to remove a sandbox that has had a Docker API. An engine is slow to remove a network,
// so the run does not wait for that. [Executor.Removals] lists what is unfinished.
func (s *site) removeInBackground(ctx context.Context, id string) {
	s.bench.(DockerRuntime).EndDocker(id)
	s.tasks.removals.Store(id, s.bench.Describe().Name)
	go func() {
		if s.bench.Remove(ctx, id) == nil {
			s.tasks.removals.Delete(id)
		}
	}()
}

// Removal asks for a sandbox to be removed. Any process can carry it out.
type Removal struct {
	Bench spec.Bench
	ID    string
}

// Removals returns, once the cells have ended, the removals that have not finished.
func (e *Executor) Removals() (removals []Removal) {
	benches := map[any]spec.Bench{}
	for _, cell := range e.Plan.Cells {
		for _, bench := range cell.Benches {
			benches[bench.Name] = bench
		}
	}
	for id, name := range e.tasks.removals.Range {
		removals = append(removals, Removal{benches[name], id.(string)})
	}
	return removals
}

// CarryOut removes the sandbox. If that fails, the next sweep does.
func (r Removal) CarryOut(ctx context.Context, pool Benches) error {
	bench, err := pool.Open(r.Bench)
	if err != nil || bench.Remove(ctx, r.ID) == nil {
		return err
	}
	time.Sleep(2 * time.Second) // the engine may still be removing a container for the run's own process
	return bench.Remove(ctx, r.ID)
}
