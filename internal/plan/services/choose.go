package services

import (
	"fmt"
	"slices"

	"gsd/spec"
)

// Choose returns the services to start, each after those that it depends on.
//
// It must provide those that gsd.toml names and those that this run's tests have connected to. It then adds, where
// it can, those that earlier runs connected to, and the jobs that prepare any of them, such as a migration.
func Choose(all []spec.Service, needs, remembered spec.Needs) ([]spec.Service, error) {
	names := needs.ServicesWith(spec.Needs{})
	for _, service := range all {
		if service.Always {
			names = append(names, service.Name)
		}
	}
	chosen, err := withNeeds(all, names)
	if err != nil {
		return nil, err
	}
	tryAdding := func(name string) {
		if more, err := withNeeds(all, append(slices.Clone(names), name)); err == nil {
			names, chosen = append(names, name), more
		}
	}
	for _, name := range needs.ServicesWith(remembered) {
		if !slices.ContainsFunc(all, func(s spec.Service) bool { return s.Name == name && MayBeOwn(s) }) {
			tryAdding(name)
		}
	}
	for before := -1; before != len(chosen); {
		before = len(chosen)
		for _, job := range all {
			if job.Prepares && IsDue(job, chosen) {
				tryAdding(job.Name)
			}
		}
	}
	return chosen, nil
}

// IsDue reports whether a job is not among the chosen services, though all that it needs are.
func IsDue(job spec.Service, chosen []spec.Service) bool {
	isMissing := func(name string) bool {
		return !slices.ContainsFunc(chosen, func(s spec.Service) bool { return s.Name == name })
	}
	return isMissing(job.Name) && !slices.ContainsFunc(job.Needs, isMissing)
}

// withNeeds returns the named services and those that they need, each after its own needs.
func withNeeds(all []spec.Service, names []string) ([]spec.Service, error) {
	var chosen []spec.Service
	var add func(name string, neededBy []string) error
	add = func(name string, neededBy []string) error {
		isIt := func(s spec.Service) bool { return s.Name == name }
		i := slices.IndexFunc(all, isIt)
		switch {
		case i < 0 || slices.ContainsFunc(chosen, isIt):
			return nil
		case all[i].Refusal != nil:
			return all[i].Refusal
		case slices.Contains(neededBy, name):
			return spec.LegServices.Fail(spec.WithHint(
				fmt.Errorf("the service %s depends on itself", name), "break the circle in depends_on"))
		}
		for _, need := range all[i].Needs {
			if err := add(need, append(neededBy, name)); err != nil {
				return err
			}
		}
		chosen = append(chosen, all[i])
		return nil
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if err := add(name, nil); err != nil {
			return nil, err
		}
	}
	return chosen, CheckPorts(chosen)
}

// CheckPorts refuses two services that want one port. They share the tests'
// network, so that goes for the ports that they listen on as for the published ones.
func CheckPorts(chosen []spec.Service) error {
	owners := map[int]string{}
	for _, service := range chosen {
		for _, port := range service.Ports {
			for _, number := range []int{port.Published, port.Target} {
				owner := owners[number]
				if number != 0 && owner != "" && owner != service.Name {
					return spec.LegServices.Fail(spec.WithHint(
						fmt.Errorf("the services %s and %s both use the port %d", owner, service.Name, number),
						"services share one network, so have one of them listen on another port and publish that"))
				}
				owners[number] = service.Name
			}
		}
	}
	return nil
}
