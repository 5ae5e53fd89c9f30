package docker

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"gsd/internal/runtime/bench"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// FreeDisk returns how many bytes a container on a bench can write. Docker's API
// does not tell, so it gives an empty job to a container of a Tester Image.
func FreeDisk(ctx context.Context, b *bench.Bench, imageID string) (int64, error) {
	const limit = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	id, _, err := b.Create(ctx, bench.ContainerConfig{
		Name:    "gsd-doctor",
		ImageID: imageID,
		Limits:  b.Limits(spec.Limits{}, spec.Limits{}),
		Claim:   reaper.Claim{RunID: "doctor", Target: b.OS, Deadline: b.Now().Add(limit)},
	})
	if err != nil {
		return 0, err
	}
	defer b.Remove(ctx, id) //nolint:errcheck // if this fails, a sweep removes it
	var job bytes.Buffer
	if err := wire.WriteJob(&job, wire.Job{SetupMs: limit.Milliseconds()}); err != nil {
		return 0, err
	}
	stream, err := b.Start(ctx, id, &job)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	stop := context.AfterFunc(ctx, stream.Close)
	defer stop()
	log := wire.NewReader(stream)
	for {
		rec, err := log.Next()
		if err != nil {
			return 0, fmt.Errorf("the watchdog did not answer: %w", err)
		}
		if rec.End != nil {
			return rec.End.DiskFree, nil
		}
	}
}
