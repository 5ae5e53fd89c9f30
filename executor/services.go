package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gsd/images"
	"gsd/internal/plan/services"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// prepareServices provides the images of the chosen services. It returns their
// containers, and what the watchdog must know of them and of those that are not started.
func (s *setup) prepareServices(
	ctx context.Context, tester images.Image,
) (containers []Service, told []wire.Service, err error) {
	if len(s.services) > 0 {
		err = s.log.leg(spec.LegServices, func() (bool, error) {
			containers, told, err = s.provideServices(ctx, tester)
			return false, err
		})
	}
	if err != nil {
		return nil, nil, spec.LegServices.Fail(err)
	}
	for _, service := range s.cell.Services {
		switch {
		case service.Prepares && service.Refusal != nil && services.IsDue(service, s.services):
			s.log.note("%s, so it has not run", service.Refusal.Message)
		case slices.Contains(s.log.info.Services, service.Name): // it is started
		case len(service.Ports) == 0 || slices.Contains(s.cell.Needs.Replaced, service.Name): // it has no port to watch
		case s.executor.Shell != nil: // a shell cannot start again with the service
			s.log.note("the service %s is not started, as no test has been seen to use it; "+
				"[services.%[1]s] in gsd.toml starts it", service.Name)
		default:
			told = append(told, services.Unstarted(service))
		}
	}
	return containers, told, nil
}

func (s *setup) provideServices(
	ctx context.Context, tester images.Image,
) (containers []Service, told []wire.Service, err error) {
	ctx, cancel := context.WithDeadline(ctx, s.site.budget.end)
	defer cancel()
	onTrial := s.cell.Needs.ServicesWith(s.cell.Remembered)
	var complete []spec.Service
	for _, service := range s.services {
		image, err := s.serviceImage(ctx, service)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, nil, s.site.budget.exceeded(spec.LegServices, "the image of the service "+service.Name+" was not ready")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the service %s: %w", service.Name, err)
		}
		service = services.WithImage(service, image)
		launch, err := services.Launch(service, image)
		if err != nil {
			return nil, nil, err
		}
		launch.OnTrial = slices.Contains(onTrial, service.Name) && !service.Always && s.executor.Shell == nil
		if launch.OnTrial && services.MayBeOwn(service) {
			s.log.note("each run must see that the tests do not serve the port of %s themselves; "+
				"[services.%[1]s] in gsd.toml starts it at once", service.Name)
		}
		if launch.DataCache != nil {
			launch.DataCache.Renew = s.site.run.NoCache
		}
		image.ID, err = s.images.Sidecar(ctx, image, tester, launch.User, writable(service, launch), launch.Dir)
		if err != nil {
			return nil, nil, fmt.Errorf("the service %s: %w", service.Name, err)
		}
		limits := s.log.info.Limits
		limits.Memory = spec.LowerLimit(limits.Memory, service.Limits.Memory)
		limits.CPUs = spec.LowerLimit(limits.CPUs, service.Limits.CPUs)
		limits.Pids = spec.LowerLimit(limits.Pids, service.Limits.Pids)
		complete, told = append(complete, service), append(told, launch)
		containers = append(containers, Service{
			Name: service.Name, Image: image, Limits: limits, Tmpfs: service.Tmpfs, CachesData: launch.DataCache != nil,
			Tuning: service.Tuning,
		})
	}
	return containers, told, services.CheckPorts(complete)
}

// writable returns the places where a service gets its files, and its folders in memory.
func writable(service spec.Service, launch wire.Service) []wire.Mount {
	mounts := slices.Clone(launch.Mounts)
	for _, tmpfs := range service.Tmpfs {
		folder, _, _ := strings.Cut(tmpfs, ":")
		mounts = append(mounts, wire.Mount{Target: folder})
	}
	return mounts
}

// exemptServices keeps connections to the services away from the proxies, if there are any.
func exemptServices(proxies []wire.Var, all []wire.Service) []wire.Var {
	var names []string
	for _, service := range all {
		names = append(append(names, service.Name), service.Aliases...)
	}
	if len(proxies) == 0 || len(names) == 0 {
		return proxies
	}
	list := strings.Join(names, ",")
	return slices.Concat(proxies, []wire.Var{
		{Name: "NO_PROXY", Value: list, Sep: ","}, {Name: "no_proxy", Value: list, Sep: ","},
	})
}
