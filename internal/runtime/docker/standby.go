package docker

import (
	"context"
	"io"

	"gsd/executor"
	"gsd/reaper"
)

var _ executor.StandbyRuntime = (*Runtime)(nil)

// StartStandby implements [executor.StandbyRuntime].
func (r *Runtime) StartStandby(ctx context.Context, id string, content []byte) error {
	if err := r.Bench.StartStandby(ctx, id, content); err != nil {
		return err
	}
	return r.startServices(ctx, id)
}

// ClaimStandby implements [executor.StandbyRuntime].
func (r *Runtime) ClaimStandby(
	ctx context.Context, name string, sandbox executor.Sandbox,
) (io.Writer, executor.Stream, error) {
	stdin, stream, err := r.Bench.ClaimStandby(ctx, name, reaper.ClaimedName(sandbox.Name, sandbox.Claim))
	if err != nil {
		return nil, nil, err
	}
	return stdin, stream, nil
}
