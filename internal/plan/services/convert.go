package services

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"gsd/spec"
)

// convertAll returns the services of a model.
func (r *reader) convertAll(model mapping) ([]spec.Service, error) {
	raw := child(model, "services")
	definitions := map[string]definition{}
	for name := range raw {
		var d definition
		if err := decode(raw[name], &d); err != nil {
			return nil, fmt.Errorf("the service %s: %s", name, strings.Join(strings.Fields(err.Error()), " "))
		}
		definitions[name] = r.withImplied(d)
	}

	var found []spec.Service
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		d := definitions[name]
		service, err := r.convert(d, name, definitions)
		if err != nil {
			return nil, fmt.Errorf("the service %s: %w", name, err)
		}
		refusal := cmp.Or(checkKeys(child(raw, name), d), d.checkComplete(), d.checkVolumes(definitions),
			r.addEnvironment(&service, d), r.addFiles(&service, d, model))
		if refusal != nil {
			service.Refusal = spec.LegServices.Fail(fmt.Errorf("the service %s %w", name, refusal))
		}
		found = append(found, service)
	}
	return found, nil
}

// withImplied adds the dependencies that links and network_mode imply.
// A service whose profile is active is then treated like one that has none.
func (r *reader) withImplied(d definition) definition {
	implied := slices.Clone(d.Links)
	if other, ok := strings.CutPrefix(d.NetworkMode, "service:"); ok {
		implied = append(implied, other)
	}
	d.DependsOn = maps.Collect(maps.All(d.DependsOn))
	for _, link := range implied {
		other, _, _ := strings.Cut(link, ":")
		d.DependsOn[other] = cmp.Or(d.DependsOn[other], dependency{Condition: types.ServiceConditionStarted})
	}
	for active := range strings.SplitSeq(r.vars["COMPOSE_PROFILES"], ",") {
		if slices.Contains(d.Profiles, strings.TrimSpace(active)) || active == "*" {
			d.Profiles = nil
		}
	}
	return d
}

// convert returns a service without its variables and its mounts, which may need files.
func (r *reader) convert(d definition, name string, all map[string]definition) (spec.Service, error) {
	s := spec.Service{
		Name:       name,
		Aliases:    d.aliases(name, all),
		Image:      d.Image,
		Entrypoint: d.Entrypoint,
		Command:    d.Command,
		User:       d.User,
		Dir:        d.WorkingDir,
		Health:     d.health(),
		Platform:   d.Platform,
		Limits:     d.limits(),
	}
	s.Restarts, s.Retries = d.restarts()
	if b := d.Build; b != nil {
		s.Build = &spec.ServiceBuild{
			Context: b.Context, Dockerfile: path.Clean(cmp.Or(b.Dockerfile, "Dockerfile")), Target: b.Target,
			Platform: d.Platform, Args: b.Args.Resolve(r.lookUp),
		}
	}
	for _, hook := range d.PostStart {
		s.PostStart = append(s.PostStart, spec.ServiceCommand{
			Argv: hook.Command, User: hook.User, Dir: hook.WorkingDir, Env: r.resolved(hook.Environment),
		})
	}
	var err error
	s.Tuning, err = d.tuning()
	switch {
	case err != nil:
		return s, err
	case slices.ContainsFunc(s.PostStart, func(c spec.ServiceCommand) bool { return len(c.Argv) == 0 }):
		return s, errors.New("an entry of post_start has no command")
	case !spec.IsHostName(name):
		return s, errors.New("its name cannot be a host name")
	case d.Image == "" && d.Build == nil && d.Unset == "":
		return s, errors.New("it has neither image nor build")
	}
	for _, other := range slices.Sorted(maps.Keys(d.DependsOn)) {
		_, defined := all[other]
		optional := d.DependsOn[other].Required != nil && !*d.DependsOn[other].Required
		if !defined && !optional {
			return s, fmt.Errorf("it depends on %s, which is not defined", other)
		}
		if defined && (!optional || len(all[other].Profiles) == 0) {
			s.Needs = append(s.Needs, other)
		}
		if d.DependsOn[other].Condition == types.ServiceConditionStarted {
			s.NeedsStarted = append(s.NeedsStarted, other)
		}
	}
	for _, other := range all {
		s.Completes = s.Completes || other.DependsOn[name].Condition == types.ServiceConditionCompletedSuccessfully
	}
	s.Completes = s.Completes || !s.Restarts && d.isJob(name, all)
	if s.Completes {
		s.Restarts = false
		s.Prepares = len(s.Needs) > 0 && len(d.Profiles) == 0
		return s, nil
	}
	s.Ports, err = d.ports(all)
	return s, err
}

// jobWords are the starts of the words in the name or the image of a job that prepares a server.
const jobWords = "migrat init seed setup bootstrap schema fixtures create flyway liquibase dbmate goose atlas sqitch"

// isJob reports whether a service only prepares a server that it depends on. Such a job runs its own command in the
// server's image, or has a name like db-migrate. Any other service with no port may be a worker, which never exits.
func (d definition) isJob(name string, all map[string]definition) bool {
	if len(d.Ports)+len(d.Expose) > 0 || d.Healthcheck != nil || len(d.DependsOn) == 0 {
		return false
	}
	for other := range d.DependsOn {
		if d.Build == nil && all[other].Image == d.Image && (d.Command != nil || d.Entrypoint != nil) {
			return true
		}
	}
	for word := range strings.FieldsFuncSeq(name+"/"+d.Image, func(c rune) bool { return c < 'a' || c > 'z' }) {
		if slices.ContainsFunc(strings.Fields(jobWords), func(start string) bool { return strings.HasPrefix(word, start) }) {
			return true
		}
	}
	return false
}

// restarts returns whether the service is started again whenever it exits, and how often after an error.
func (d definition) restarts() (always bool, retries int) {
	when, limit, _ := strings.Cut(d.Restart, ":")
	retries, _ = strconv.Atoi(limit) // with no number there is no limit
	if policy := d.Deploy.RestartPolicy; policy != nil {
		when, retries = cmp.Or(policy.Condition, "any"), int(valueOf(policy.MaxAttempts))
	}
	if when == "on-failure" {
		return false, cmp.Or(retries, -1)
	}
	return slices.Contains([]string{"always", "unless-stopped", "any"}, when), 0
}

func (d definition) limits() spec.Limits {
	deploy := valueOf(d.Deploy.Resources.Limits)
	return spec.Limits{
		Memory: spec.Size(max(cmp.Or(d.MemLimit, deploy.MemoryBytes), 0)),
		CPUs:   max(cmp.Or(d.CPUs, float64(deploy.NanoCPUs)), 0),
		Pids:   max(cmp.Or(d.PidsLimit, deploy.Pids), 0),
	}
}

func (d definition) tuning() (spec.Tuning, error) {
	tuning := spec.Tuning{ShmSize: spec.Size(max(d.ShmSize, 0))}
	limits := mapping{}
	for name, value := range d.Ulimits {
		if limits[name] = value; child(limits, name) == nil {
			limits[name] = mapping{"soft": value, "hard": value}
		}
	}
	if len(limits) == 0 {
		return tuning, nil
	}
	err := decode(limits, &tuning.Ulimits)
	return tuning, err
}

func (d definition) aliases(name string, all map[string]definition) []string {
	names := slices.AppendSeq([]string{d.Hostname, d.ContainerName}, maps.Keys(d.ExtraHosts))
	for _, network := range d.Networks {
		names = append(names, network.Aliases...)
	}
	for _, other := range all {
		for _, link := range other.Links {
			if alias, ok := strings.CutPrefix(link, name+":"); ok {
				names = append(names, alias)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(alias string) bool {
		return alias == name || !spec.IsHostName(alias)
	})
}

func (d definition) health() *spec.Health {
	check := d.Healthcheck
	switch {
	case check == nil:
		return nil
	case check.Disable:
		return &spec.Health{Test: []string{"NONE"}}
	}
	return &spec.Health{
		Test: check.Test, Retries: int(min(valueOf(check.Retries), 10000)),
		Interval: time.Duration(valueOf(check.Interval)), Timeout: time.Duration(valueOf(check.Timeout)),
		StartPeriod: time.Duration(valueOf(check.StartPeriod)),
	}
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// ports returns the TCP ports at which the tests may look for the service.
func (d definition) ports(all map[string]definition) ([]spec.Port, error) {
	var ports []spec.Port
	for _, p := range d.Ports {
		if p.Protocol != "" && p.Protocol != "tcp" {
			continue
		}
		published, _ := strconv.Atoi(p.Published) // with none, or a range, no test can know the port
		if p.Target < 1 || p.Target > 65535 || published < 0 || published > 65535 {
			return nil, fmt.Errorf("%s:%d is not a pair of ports", p.Published, p.Target)
		}
		if len(d.Profiles) > 0 && publishedByDefault(all, p.Published) {
			published = 0
		}
		ports = append(ports, spec.Port{Target: p.Target, Published: published})
	}
	for _, text := range d.Expose {
		if target, err := strconv.ParseUint(strings.TrimSuffix(text, "/tcp"), 10, 16); err == nil {
			ports = append(ports, spec.Port{Target: int(target)})
		}
	}
	if usual := usualPort(d.Image); len(ports) == 0 && usual != 0 {
		ports = append(ports, spec.Port{Target: usual})
		if d.Unset != "" {
			ports[0].Published = usual // its own ports may have been lost for want of the variable
		}
	}
	if d.Build != nil {
		// What a project builds is mostly its own application, which the tests start themselves.
		ports = slices.DeleteFunc(ports, func(p spec.Port) bool { return !IsUsualPort(p.Target) })
	}
	if len(ports) > maxPorts {
		return nil, fmt.Errorf("it has more than %d ports", maxPorts)
	}
	return ports, nil
}

// publishedByDefault reports whether a service that is in no profile publishes a port.
func publishedByDefault(all map[string]definition, published string) bool {
	for _, d := range all {
		if len(d.Profiles) == 0 && slices.ContainsFunc(d.Ports, func(p port) bool { return p.Published == published }) {
			return true
		}
	}
	return false
}

// checkComplete refuses a service for which gsd lacks a variable.
func (d definition) checkComplete() error {
	if d.Unset != "" {
		return spec.WithHint(fmt.Errorf("needs the variable %s, and gets none of the workstation's", d.Unset),
			"set it under [env] in %s, or list the .env file that has it under `include`", spec.ProjectFile)
	}
	return nil
}
