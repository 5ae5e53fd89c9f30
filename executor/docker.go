package executor

import (
	"context"
	"fmt"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// DockerRuntime is a runtime on which the tests can start containers.
type DockerRuntime interface {
	// ServeDocker gives the sandbox that the claim names a Docker API, until the sandbox is removed.
	ServeDocker(ctx context.Context, claim reaper.Claim, limits spec.Limits) error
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
