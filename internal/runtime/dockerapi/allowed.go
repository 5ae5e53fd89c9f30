package dockerapi

import (
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-connections/nat"

	"gsd/internal/lang/toolchain"
	"gsd/internal/runtime/bench"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// This file decides what a container may have. It does not touch the engine.

// Limits on one container.
const (
	maxPorts  = 100
	maxMounts = 100
)

// allowedHostFields are the fields of a HostConfig that a request may set.
var allowedHostFields = []string{
	// These are taken as they are, or lowered to the run's caps.
	"AutoRemove", "RestartPolicy", "Init", "ReadonlyRootfs", "ShmSize", "GroupAdd", "CapDrop", "ConsoleSize",
	"DNS", "DNSOptions", "DNSSearch", "ExtraHosts", "Memory", "NanoCPUs", "CPUQuota", "CPUPeriod", "PidsLimit",
	// These are checked, and then given in another way.
	"NetworkMode", "Links", "PortBindings", "PublishAllPorts", "Binds", "Mounts", "Tmpfs", "SecurityOpt", "Ulimits",
	// These concern only the client, the engine's own log, or how the bench is shared, and so have no effect.
	"ContainerIDFile", "LogConfig", "MemorySwap", "MemorySwappiness", "MemoryReservation", "CPUShares", "CPUCount",
}

// checkFields refuses a struct in which any field is set but those that are allowed.
func checkFields(value any, allowed ...string) error {
	fields := reflect.ValueOf(value)
	for _, field := range reflect.VisibleFields(fields.Type()) {
		if !field.Anonymous && !slices.Contains(allowed, field.Name) && !isEmpty(fields.FieldByIndex(field.Index)) {
			return refuseHost(field.Name)
		}
	}
	return nil
}

func refuseHost(what string) error {
	return refuse("the tests ask Docker for %.200s, and what they start gets no privilege and nothing of the host", what)
}

func refuseMore(limit int, things string) error {
	return refuse("the tests may have at most %d %s at once; remove those that are done with", limit, things)
}

func isEmpty(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Pointer:
		return value.IsNil() || isEmpty(value.Elem())
	case reflect.Slice, reflect.Map:
		return value.Len() == 0
	}
	return value.IsZero()
}

// allowedConfig returns the settings that concern only the inside of a container.
func allowedConfig(asked *container.Config) *container.Config {
	return &container.Config{
		Hostname: asked.Hostname, Domainname: asked.Domainname, User: asked.User, WorkingDir: asked.WorkingDir,
		Entrypoint: asked.Entrypoint, Cmd: asked.Cmd, Env: asked.Env, Healthcheck: asked.Healthcheck,
		AttachStdin: asked.AttachStdin, AttachStdout: asked.AttachStdout, AttachStderr: asked.AttachStderr,
		Tty: asked.Tty, OpenStdin: asked.OpenStdin, StdinOnce: asked.StdinOnce,
		ExposedPorts: asked.ExposedPorts, Volumes: asked.Volumes, NetworkDisabled: asked.NetworkDisabled,
		StopSignal: asked.StopSignal, StopTimeout: asked.StopTimeout,
	}
}

// allowedHost returns a container's settings on the engine. The caller adds networks, mounts and the process namespace.
func allowedHost(asked *container.HostConfig, limits spec.Limits) (*container.HostConfig, error) {
	if err := checkFields(*asked, allowedHostFields...); err != nil {
		return nil, err
	}
	for _, option := range asked.SecurityOpt {
		if !strings.HasPrefix(option, "no-new-privileges") {
			return nil, refuseHost("the security option " + option)
		}
	}
	for _, limit := range asked.Ulimits {
		if limit == nil {
			return nil, failure(http.StatusBadRequest, "a ulimit is null")
		}
		if !spec.IsSafeUlimit(limit.Name) {
			return nil, refuseHost("the ulimit " + limit.Name)
		}
	}

	limits.Memory = spec.LowerLimit(limits.Memory, spec.Size(max(asked.Memory, 0)))
	limits.CPUs = spec.LowerLimit(limits.CPUs, max(float64(asked.NanoCPUs)/1e9, 0))
	if asked.CPUQuota > 0 && asked.CPUPeriod > 0 {
		limits.CPUs = spec.LowerLimit(limits.CPUs, float64(asked.CPUQuota)/float64(asked.CPUPeriod))
	}
	if asked.PidsLimit != nil {
		limits.Pids = spec.LowerLimit(limits.Pids, max(*asked.PidsLimit, 0))
	}
	host := &container.HostConfig{
		AutoRemove: asked.AutoRemove, RestartPolicy: asked.RestartPolicy, Init: asked.Init,
		ReadonlyRootfs: asked.ReadonlyRootfs, ShmSize: asked.ShmSize, GroupAdd: asked.GroupAdd,
		ConsoleSize: asked.ConsoleSize, DNS: asked.DNS, DNSOptions: asked.DNSOptions, DNSSearch: asked.DNSSearch,
		ExtraHosts: slices.Clone(asked.ExtraHosts), CapDrop: slices.Concat(asked.CapDrop, bench.DroppedCapabilities),
		SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{
			"max-size": "100m", "max-file": "2",
		}},
		Tmpfs: map[string]string{},
	}
	bench.SetLimits(host, limits)
	host.Ulimits = asked.Ulimits
	for folder, options := range asked.Tmpfs {
		host.Tmpfs[folder] = spec.SafeTmpfsOptions(options)
	}
	return host, nil
}

// allowedMounts returns a container's mounts in one form. The source of a bind is a path in the test container.
func allowedMounts(asked *container.HostConfig) ([]mount.Mount, error) {
	all := slices.Clone(asked.Mounts)
	for _, bind := range asked.Binds {
		source, rest, hasSource := strings.Cut(bind, ":")
		target, options, _ := strings.Cut(rest, ":")
		m := mount.Mount{Type: mount.TypeVolume, Source: source, Target: target}
		m.ReadOnly = slices.Contains(strings.Split(options, ","), "ro")
		if !hasSource {
			m.Source, m.Target = "", bind
		} else if path.IsAbs(source) {
			m.Type = mount.TypeBind
		}
		all = append(all, m)
	}
	if len(all) > maxMounts {
		return nil, refuse("a container may have at most %d mounts", maxMounts)
	}

	var allowed []mount.Mount
	for _, m := range all {
		kept := mount.Mount{Type: m.Type, Target: path.Join("/", m.Target), ReadOnly: m.ReadOnly}
		switch {
		case m.Type == mount.TypeTmpfs:
			if m.TmpfsOptions != nil {
				kept.TmpfsOptions = &mount.TmpfsOptions{SizeBytes: m.TmpfsOptions.SizeBytes, Mode: m.TmpfsOptions.Mode}
			}
		case m.Type == mount.TypeVolume:
			kept.Source = m.Source
			if options := m.VolumeOptions; options != nil {
				if err := checkFields(*options, "NoCopy", "Labels"); err != nil {
					return nil, err
				}
				kept.VolumeOptions = &mount.VolumeOptions{NoCopy: options.NoCopy}
			}
		case m.Type != mount.TypeBind:
			return nil, refuseHost("a mount of the type " + string(m.Type))
		case m.Source == "/etc/localtime" || m.Source == "/etc/timezone":
			continue // like a service, the container does without the host's time zone
		case !isTestsOwn(m.Source):
			return nil, refuseHost("a mount of " + m.Source)
		default:
			kept.Source = path.Clean(m.Source)
		}
		allowed = append(allowed, kept)
	}
	return allowed, nil
}

// isTestsOwn reports whether a path is in one of the folders that hold the tests' own files.
func isTestsOwn(name string) bool {
	return slices.ContainsFunc([]string{path.Dir(wire.ProjectDir), wire.HomeDir, "/tmp"}, func(dir string) bool {
		return toolchain.Within(path.Clean(name), dir)
	})
}

// allowedPorts returns the ports to publish on the tests' localhost. Exposed are those of the container and its image.
func allowedPorts(asked *container.HostConfig, exposed []nat.Port) ([]wire.Port, error) {
	bindings := nat.PortMap{}
	for _, port := range exposed {
		if asked.PublishAllPorts && port.Proto() == "tcp" {
			bindings[port] = nil
		}
	}
	maps.Copy(bindings, asked.PortBindings)
	if len(bindings) > maxPorts {
		return nil, refuse("a container may publish at most %d ports", maxPorts)
	}

	var ports []wire.Port
	for _, port := range slices.Sorted(maps.Keys(bindings)) {
		if port.Proto() != "tcp" {
			return nil, refuse("the tests ask Docker to publish %.20s, and only TCP ports can be published", port)
		}
		places := bindings[port]
		if len(places) == 0 {
			places = []nat.PortBinding{{}}
		}
		for _, place := range places[:min(len(places), maxPorts)] {
			first, _, _ := strings.Cut(place.HostPort, "-")
			published, publishedErr := nat.ParsePort(first)
			target, err := strconv.ParseUint(port.Port(), 10, 16)
			if err != nil || publishedErr != nil {
				return nil, failure(http.StatusBadRequest, "invalid port specification: %.20q", place.HostPort+":"+port.Port())
			}
			if one := (wire.Port{Target: int(target), Published: published}); !slices.Contains(ports, one) {
				ports = append(ports, one)
			}
		}
	}
	return ports, nil
}
