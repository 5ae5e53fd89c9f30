package dockerapi

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"runtime"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/go-connections/nat"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
)

// This file shows the engine and the containers as the tests have named them, and without the host's paths.

// anyAddress is where Docker says that a port is published by default. Libraries take it to mean localhost.
const anyAddress = "0.0.0.0"

func ping(*http.Request) (any, error) {
	return stream(func(w http.ResponseWriter) { _, _ = io.WriteString(w, "OK") }), nil
}

func (s *Server) version(*http.Request) (any, error) {
	_, arch, _ := strings.Cut(s.Bench.NativePlatform(), "/")
	return types.Version{
		Version: s.Bench.Info.ServerVersion, APIVersion: apiVersion, MinAPIVersion: "1.24",
		Os: "linux", Arch: arch, KernelVersion: s.Bench.Info.KernelVersion, GoVersion: runtime.Version(),
	}, nil
}

func (s *Server) info(*http.Request) (any, error) {
	engine := s.Bench.Info
	return system.Info{
		ID: s.keeper, Name: "gsd", OperatingSystem: "gsd", OSType: "linux", Architecture: engine.Architecture,
		ServerVersion: engine.ServerVersion, KernelVersion: engine.KernelVersion, Driver: engine.Driver,
		NCPU: engine.NCPU, MemTotal: int64(s.Limits.Memory), Containers: len(s.containers.all()),
		IndexServerAddress: engine.IndexServerAddress, Labels: []string{}, SecurityOptions: []string{},
		Runtimes: map[string]system.RuntimeWithStatus{},
	}, nil
}

func (c *ownContainer) publishedPorts() []wire.Port {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.published
}

func (s *Server) inspectContainer(r *http.Request, c *ownContainer) (any, error) {
	found, err := s.Bench.Docker.ContainerInspect(r.Context(), c.id)
	if err != nil {
		return nil, err
	}
	found.Config.Image, found.Config.Labels = c.image, c.labels
	settings := found.NetworkSettings
	settings.Networks, settings.SandboxKey = s.ownEndpoints(settings.Networks), ""
	if endpoint := settings.Networks[defaultNetwork]; endpoint != nil {
		settings.IPAddress, settings.Gateway = endpoint.IPAddress, endpoint.Gateway //nolint:staticcheck // clients read them
	}
	settings.Ports = nat.PortMap{}
	for port := range found.Config.ExposedPorts {
		settings.Ports[port] = nil
	}
	for _, port := range c.publishedPorts() {
		key := nat.Port(strconv.Itoa(port.Target) + "/tcp")
		place := nat.PortBinding{HostIP: anyAddress, HostPort: strconv.Itoa(port.Published)}
		settings.Ports[key] = append(settings.Ports[key], place)
	}
	return container.InspectResponse{
		ContainerJSONBase: &container.ContainerJSONBase{
			ID: c.id, Name: "/" + c.currentName(), Created: found.Created, Path: found.Path, Args: found.Args,
			State: found.State, Image: found.Image, RestartCount: found.RestartCount, Platform: found.Platform,
			HostConfig: c.asked,
		},
		Config: found.Config, NetworkSettings: settings, Mounts: s.ownMounts(found.Mounts),
	}, nil
}

func (s *Server) ownEndpoints(all map[string]*network.EndpointSettings) map[string]*network.EndpointSettings {
	own := map[string]*network.EndpointSettings{}
	for name, endpoint := range all {
		own[s.ownName(name)] = endpoint
	}
	return own
}

// ownMounts returns the mounts of the volumes that the tests have named.
func (s *Server) ownMounts(all []container.MountPoint) []container.MountPoint {
	own := []container.MountPoint{}
	for _, m := range all {
		if name, ok := strings.CutPrefix(m.Name, s.prefix); ok {
			m.Name, m.Source = name, ""
			own = append(own, m)
		}
	}
	return own
}

func (s *Server) listContainers(r *http.Request) (any, error) {
	wanted, err := readFilters(r, "label", "name", "id", "status", "ancestor", "network")
	if err != nil {
		return nil, err
	}
	listed, err := reaper.ListServices(r.Context(), s.Bench.Docker, s.Claim.ServiceOf)
	if err != nil {
		return nil, err
	}
	showsAll := isSet(r, "all") || wanted.Contains("status")
	answer := []container.Summary{}
	for _, one := range listed {
		c, err := s.containers.find(one.ID)
		isLive := one.State == container.StateRunning || one.State == container.StatePaused
		if err != nil || !showsAll && !isLive {
			continue
		}
		one.Names, one.Image, one.Labels = []string{"/" + c.currentName()}, c.image, c.labels
		one.Mounts, one.HostConfig.NetworkMode = s.ownMounts(one.Mounts), string(c.asked.NetworkMode)
		one.NetworkSettings.Networks = s.ownEndpoints(one.NetworkSettings.Networks)
		one.Ports = []container.Port{}
		for _, port := range c.publishedPorts() {
			one.Ports = append(one.Ports, container.Port{
				IP: anyAddress, PrivatePort: uint16(port.Target), PublicPort: uint16(port.Published), Type: "tcp",
			})
		}
		if matches(wanted, one) {
			answer = append(answer, one)
		}
	}
	return answer, nil
}

func matches(wanted filters.Args, c container.Summary) bool {
	isOnNetwork := !wanted.Contains("network")
	for name, endpoint := range c.NetworkSettings.Networks {
		isOnNetwork = isOnNetwork || wanted.ExactMatch("network", name) || wanted.ExactMatch("network", endpoint.NetworkID)
	}
	hasName := wanted.Match("name", c.Names[0]) || wanted.Match("name", c.Names[0][1:])
	return isOnNetwork && hasName && wanted.MatchKVList("label", c.Labels) && wanted.FuzzyMatch("id", c.ID) &&
		wanted.ExactMatch("status", c.State) && wanted.ExactMatch("ancestor", c.Image)
}

// events passes on what happens to the tests' containers from now on.
func (s *Server) events(r *http.Request) (any, error) {
	wanted, err := readFilters(r, "type", "label", "container", "event")
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	messages, failed := s.Bench.Docker.Events(r.Context(), events.ListOptions{
		Since: query.Get("since"), Until: query.Get("until"),
		Filters: filters.NewArgs(filters.Arg("type", "container"), reaper.ServicesOf(s.Claim.ServiceOf)),
	})
	return stream(func(w http.ResponseWriter) {
		out := json.NewEncoder(startStream(w, "application/json"))
		for {
			select {
			case message := <-messages:
				if s.rewriteEvent(&message, wanted) {
					_ = out.Encode(message) // if the client has gone, the request's context ends
				}
			case <-failed:
				return
			}
		}
	}), nil
}

// rewriteEvent gives an event the tests' names and labels, and reports whether they want it.
func (s *Server) rewriteEvent(message *events.Message, wanted filters.Args) bool {
	c, err := s.containers.find(message.Actor.ID)
	if err != nil {
		return false
	}
	attributes := maps.Clone(c.labels)
	attributes["name"], attributes["image"] = c.currentName(), c.image
	if code, ok := message.Actor.Attributes["exitCode"]; ok {
		attributes["exitCode"] = code
	}
	message.Actor.Attributes = attributes
	action, _, _ := strings.Cut(string(message.Action), ":")
	isContainer := wanted.ExactMatch("container", c.id) || wanted.ExactMatch("container", c.currentName())
	return isContainer && wanted.ExactMatch("type", "container") && wanted.ExactMatch("event", action) &&
		wanted.MatchKVList("label", attributes)
}
