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
	"gsd/internal/lang/toolchain"
	"gsd/internal/runtime/bench"
	"gsd/internal/runtime/dockerapi"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Runtime implements [executor.Runtime]. Several of its methods are those of the embedded bench.
type Runtime struct {
	*bench.Bench
	cacheDir   string    // on the workstation
	cacheLimit spec.Size // on the bench
	proxies    []wire.Var
	pending    sync.Map // from a sandbox's id to its *pendingServices
	apis       sync.Map // from a sandbox's id to its *dockerapi.Server
}

// NewRuntime returns the runtime of an engine.
func NewRuntime(engine *bench.Bench, cacheDir string, cacheLimit spec.Size) *Runtime {
	return &Runtime{Bench: engine, cacheDir: cacheDir, cacheLimit: cacheLimit, proxies: engine.Proxies()}
}

// Sweep reaps the containers that are overdue, or that the policy gives up.
func (r *Runtime) Sweep(ctx context.Context, policy reaper.Policy) ([]reaper.Reaped, error) {
	return reaper.Sweep(ctx, r.Docker, r.Now(), policy)
}

// Await implements [executor.Runtime]. An engine has no queue.
func (r *Runtime) Await(context.Context, string, func(string)) error { return nil }

// WhyStopped implements [executor.Runtime]. An engine does not say who ended a container.
func (r *Runtime) WhyStopped(string) string { return "" }

// Describe implements [executor.Runtime].
func (r *Runtime) Describe() executor.Description {
	return executor.Description{
		Name: r.Name, Key: r.Key(), Capacity: r.Capacity, Proxies: r.proxies, Caches: true,
		Layers: r.ContainerOS() != spec.Windows, // Windows cannot save a running container
	}
}

// Images implements [executor.Runtime].
func (r *Runtime) Images(log io.Writer, note func(string)) executor.ImageSource {
	store := &images.Store{Bench: r.Bench, Dir: r.cacheDir, Log: log, Note: note}
	return imageSource{Store: store, limit: r.cacheLimit}
}

// Create implements [executor.Runtime].
func (r *Runtime) Create(ctx context.Context, sandbox executor.Sandbox) (string, []string, error) {
	r.removeExcess(ctx)
	config := bench.ContainerConfig{
		Name:    sandbox.Name,
		ImageID: sandbox.Image.ID,
		Claim:   sandbox.Claim,
		Limits:  sandbox.Limits,
	}
	for _, name := range sandbox.Caches {
		config.Volumes = append(config.Volumes, images.CacheVolume(sandbox.Project, name, toolchain.CacheDir(name)))
	}
	if len(sandbox.Services) > 0 {
		config.Volumes = append(config.Volumes, r.programVolume(sandbox))
	}
	id, warnings, err := r.Bench.Create(ctx, config)
	if err == nil && len(sandbox.Services) > 0 {
		r.pending.Store(id, r.createServices(ctx, sandbox, id))
	}
	if bench.IsNotFound(err) && strings.Contains(strings.ToLower(err.Error()), "image") {
		err = errors.Join(executor.ErrImageGone, err)
	}
	return id, warnings, err
}

// Start implements [executor.Runtime].
func (r *Runtime) Start(ctx context.Context, id string, input io.Reader) (executor.Stream, error) {
	stream, err := r.Bench.Start(ctx, id, input)
	if errors.Is(err, bench.ErrNoIPv6) {
		err = errors.Join(executor.ErrCreateAgain, err)
	}
	if err != nil {
		return nil, err
	}
	if err := r.startServices(ctx, id); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// Remove implements [executor.Runtime].
func (r *Runtime) Remove(ctx context.Context, id string) error {
	if pending, ok := r.pending.LoadAndDelete(id); ok {
		_ = pending.(*pendingServices).created.Wait() // whichever were created are removed
	}
	r.EndDocker(id)
	return errors.Join(r.Bench.Remove(ctx, id), reaper.RemoveServices(ctx, r.Docker, id))
}

// ServeDocker implements [executor.DockerRuntime].
func (r *Runtime) ServeDocker(ctx context.Context, claim reaper.Claim, limits spec.Limits) error {
	pull := r.Images(io.Discard, func(string) {}).Service
	config := dockerapi.Config{Bench: r.Bench, Claim: claim, Limits: limits, Pull: pull}
	api, err := dockerapi.Start(ctx, config)
	if err == nil {
		r.apis.Store(claim.ServiceOf, api)
	}
	return err
}

// EndDocker implements [executor.DockerRuntime].
func (r *Runtime) EndDocker(id string) {
	if api, ok := r.apis.LoadAndDelete(id); ok {
		api.(*dockerapi.Server).Close()
	}
}

// Replay implements [executor.Runtime].
func (r *Runtime) Replay(ctx context.Context, id string) (executor.Stream, error) {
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

// Sidecar returns the service's own image. Its watchdog comes in a volume, and starts as root.
func (imageSource) Sidecar(
	_ context.Context, service, _ images.Image, _ string, _ []wire.Mount, _ string,
) (string, error) {
	return service.ID, nil
}
