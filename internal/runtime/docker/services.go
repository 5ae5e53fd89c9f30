package docker

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/runtime/bench"
	"gsd/internal/sys/home"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// programVolume takes the watchdog's program to a sandbox's services. The engine fills
// it from the test container's image, so it is named for that watchdog.
func (r *Runtime) programVolume(sandbox executor.Sandbox) bench.Volume {
	build := home.Key(sandbox.Image.Labels[images.LabelRecipe], r.Platform)
	return images.CacheVolume(sandbox.Project, "watchdog-"+build[:12], bench.ProgramDir)
}

// pendingServices holds the services of a sandbox that has been created and not started.
type pendingServices struct {
	names   []string
	starts  []func(context.Context) error
	created errgroup.Group
}

// createServices starts to create the containers of a sandbox's services. That goes on
// while the test container starts, which is the slower of the two.
func (r *Runtime) createServices(ctx context.Context, sandbox executor.Sandbox, id string) *pendingServices {
	pending := &pendingServices{starts: make([]func(context.Context) error, len(sandbox.Services))}
	claim := sandbox.Claim
	claim.ServiceOf = id
	claim.Async = false // a service's output is in the test container's log
	for i, service := range sandbox.Services {
		config := bench.ServiceConfig{
			ContainerConfig: bench.ContainerConfig{
				Name:    sandbox.Name + "-" + service.Name,
				ImageID: service.Image.ID,
				Claim:   claim,
				Limits:  service.Limits,
			},
			Service: service.Name,
			Tmpfs:   service.Tmpfs,
			Tuning:  service.Tuning,
			Program: r.programVolume(sandbox),
		}
		if service.CachesData {
			config.Volumes = []bench.Volume{images.CacheVolume(sandbox.Project, "databases", wire.DataCacheDir)}
		}
		pending.names = append(pending.names, service.Name)
		pending.created.Go(func() (err error) {
			pending.starts[i], err = r.CreateService(ctx, config)
			return serviceFailure(service.Name, err)
		})
	}
	return pending
}

// startServices starts a sandbox's services at once. The watchdog holds each back until those that it needs are ready.
func (r *Runtime) startServices(ctx context.Context, id string) error {
	found, ok := r.pending.LoadAndDelete(id)
	if !ok {
		return nil
	}
	pending := found.(*pendingServices)
	if err := pending.created.Wait(); err != nil {
		return err
	}
	var starting errgroup.Group
	for i, start := range pending.starts {
		starting.Go(func() error { return serviceFailure(pending.names[i], start(ctx)) })
	}
	return starting.Wait()
}

func serviceFailure(name string, err error) error {
	if err == nil {
		return nil
	}
	return spec.LegServices.Fail(fmt.Errorf("the service %s: %w", name, err))
}
