package docker

import (
	"context"
	"io"

	"gsd/executor"
	"gsd/reaper"
)

var _ executor.StandbyRuntime = (*runtime)(nil)

func (r *runtime) StartStandby(ctx context.Context, id string, content []byte) error {
	if err := r.Bench.StartStandby(ctx, id, content); err != nil {
		return err
	}
	if pending, ok := r.pending.LoadAndDelete(id); ok {
		return r.startServices(ctx, pending.(*pendingServices))
	}
	return nil
}

func (r *runtime) ClaimStandby(
	ctx context.Context, name string, sandbox executor.Sandbox,
) (io.Writer, executor.Stream, error) {
	stdin, stream, err := r.Bench.ClaimStandby(ctx, name, reaper.ClaimedName(sandbox.Name, sandbox.Claim))
	if err != nil {
		return nil, nil, err
	}
	return stdin, stream, nil
}
