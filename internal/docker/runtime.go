// Package docker is the executor's runtime on a Docker engine.
package docker

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/bench"
	"gsd/internal/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Benches opens Docker benches through a pool of connections.
type Benches struct {
	Pool       *bench.Pool
	CacheDir   string    // on the workstation
	CacheLimit spec.Size // on each bench
}

// Open implements [executor.Benches].
func (b Benches) Open(config spec.Bench) (executor.Runtime, error) {
	engine, err := b.Pool.Get(config)
	if err != nil {
		return nil, err
	}
	return &runtime{Bench: engine, cacheDir: b.CacheDir, cacheLimit: b.CacheLimit, proxies: engine.Proxies()}, nil
}

// runtime implements [executor.Runtime]. The bench has several of its methods already.
type runtime struct {
	*bench.Bench
	cacheDir   string
	cacheLimit spec.Size
	proxies    []wire.Var
	pending    sync.Map // from a sandbox's id to its *pendingServices
}

func (r *runtime) Describe() executor.Description {
	return executor.Description{
		Name: r.Name, Key: r.Key(), Capacity: r.Capacity, Proxies: r.proxies,
		Layers: r.ContainerOS() != spec.Windows, // Windows cannot save a running container
	}
}

func (r *runtime) Images(log io.Writer, note func(string)) executor.ImageSource {
	store := &images.Store{Bench: r.Bench, Dir: r.cacheDir, Log: log, Note: note}
	return imageSource{Store: store, limit: r.cacheLimit}
}

func (r *runtime) Create(ctx context.Context, sandbox executor.Sandbox) (string, []string, error) {
	r.removeExcess(ctx)
	request := bench.ContainerConfig{Name: sandbox.Name, ImageID: sandbox.Image.ID, Claim: sandbox.Claim, Limits: sandbox.Limits}
	for _, name := range sandbox.Caches {
		request.Volumes = append(request.Volumes, images.CacheVolume(sandbox.Project, name, toolchain.CacheDir(name)))
	}
	if len(sandbox.Services) > 0 {
		request.Volumes = append(request.Volumes, r.programVolume(sandbox))
	}
	id, warnings, err := r.Bench.Create(ctx, request)
	if err == nil && len(sandbox.Services) > 0 {
		r.pending.Store(id, r.createServices(ctx, sandbox, id))
	}
	if bench.IsNotFound(err) && strings.Contains(strings.ToLower(err.Error()), "image") {
		err = errors.Join(executor.ErrImageGone, err)
	}
	return id, warnings, err
}

func (r *runtime) Start(ctx context.Context, id string, input io.Reader) (executor.Stream, error) {
	stream, err := r.Bench.Start(ctx, id, input)
	if errors.Is(err, bench.ErrNoIPv6) {
		err = errors.Join(executor.ErrCreateAgain, err)
	}
	if err != nil {
		return nil, err
	}
	if pending, ok := r.pending.LoadAndDelete(id); ok {
		if err := r.startServices(ctx, pending.(*pendingServices)); err != nil {
			stream.Close()
			return nil, err
		}
	}
	return stream, nil
}

func (r *runtime) Remove(ctx context.Context, id string) error {
	if pending, ok := r.pending.LoadAndDelete(id); ok {
		_ = pending.(*pendingServices).created.Wait() // whichever were created are removed
	}
	return errors.Join(r.Bench.Remove(ctx, id), r.RemoveServices(ctx, id))
}

func (r *runtime) Replay(ctx context.Context, id string) (executor.Stream, error) {
	stream, err := r.Bench.Replay(ctx, id)
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// imageSource implements [executor.ImageSource].
type imageSource struct {
	*images.Store
	limit spec.Size
}

func (s imageSource) Refs(recipe images.Recipe) []string { return recipe.Refs(s.Bench.Platform) }
