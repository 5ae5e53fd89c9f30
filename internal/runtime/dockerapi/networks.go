package dockerapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
)

// defaultNetwork is the tests' name for the network of a container that asks for none. It too is the run's own.
const defaultNetwork = "bridge"

// ownNetwork is a network of the run. The test container is on each, as a host can reach each of its networks.
type ownNetwork struct {
	id, name string
	labels   map[string]string
	// joined waits until the test container is on the network, and returns its address.
	// Joining is slow, so it goes on while the first container starts.
	joined func() (address string, err error)
}

// endpoint is a container's place on a network.
type endpoint struct {
	network  *ownNetwork
	settings *network.EndpointSettings
}

func (s *Server) findNetwork(ref string) (*ownNetwork, error) {
	if ref == network.NetworkHost {
		return nil, refuseHost("the host's network")
	}
	if ref == network.NetworkDefault || ref == "" {
		ref = defaultNetwork
	}
	return s.networks.find(ref)
}

// chooseNetworks works out the networks of a new container.
func (s *Server) chooseNetworks(c *creation, config *network.NetworkingConfig) error {
	mode := c.asked.NetworkMode
	if mode == network.NetworkNone {
		c.host.NetworkMode = mode
		return nil
	}
	if ref, ok := strings.CutPrefix(string(mode), "container:"); ok {
		other, err := s.containers.find(ref)
		if err == nil {
			c.host.NetworkMode = container.NetworkMode("container:" + other.id)
		}
		return err
	}

	refs := slices.Sorted(maps.Keys(config.EndpointsConfig))
	if len(refs) == 0 || mode != "" && mode != network.NetworkDefault {
		refs = append(refs, string(mode))
	}
	for _, ref := range refs {
		asked := cmp.Or(config.EndpointsConfig[ref], &network.EndpointSettings{})
		asked.Links = append(asked.Links, c.asked.Links...)
		e, err := s.allowedEndpoint(ref, c.name, asked)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(c.endpoints, func(other endpoint) bool { return other.network == e.network }) {
			c.endpoints = append(c.endpoints, e)
		}
	}
	first := c.endpoints[0].network
	c.host.NetworkMode = container.NetworkMode(s.prefix + first.name)
	for i, line := range c.host.ExtraHosts {
		if name, ok := strings.CutSuffix(line, "host-gateway"); ok {
			address, err := first.joined()
			if err != nil {
				return err
			}
			c.host.ExtraHosts[i] = name + address // the tests' own servers are there
		}
	}
	return nil
}

// allowedEndpoint checks a request to put the container called name on the network ref.
func (s *Server) allowedEndpoint(ref, name string, asked *network.EndpointSettings) (endpoint, error) {
	n, err := s.findNetwork(ref)
	if err != nil {
		return endpoint{}, err
	}
	hasFixedAddress := asked.IPAMConfig != nil && asked.IPAMConfig.IPv4Address+asked.IPAMConfig.IPv6Address != ""
	if hasFixedAddress || len(asked.DriverOpts) > 0 {
		return endpoint{}, refuseHost("a fixed address or an option of the network's driver")
	}
	settings := &network.EndpointSettings{Aliases: append(asked.Aliases, name)}
	for _, link := range asked.Links {
		ref, alias, _ := strings.Cut(link, ":")
		settings.Links = append(settings.Links, s.prefix+strings.TrimPrefix(ref, "/")+":"+cmp.Or(alias, ref))
	}
	return endpoint{n, settings}, nil
}

func (s *Server) createNetwork(r *http.Request) (any, error) {
	var asked network.CreateRequest
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	fields := checkFields(asked,
		"Name", "Labels", "Driver", "Internal", "Attachable", "IPAM", "EnableIPv4", "CheckDuplicate")
	if err := cmp.Or(fields, checkName(asked.Name)); err != nil {
		return nil, err
	}
	hasOwnAddresses := asked.IPAM != nil && len(asked.IPAM.Config) > 0
	if hasOwnAddresses || cmp.Or(asked.Driver, "bridge") != "bridge" {
		return nil, refuseHost("a network with a driver or addresses of their choice")
	}
	n := &ownNetwork{name: asked.Name, labels: asked.Labels}
	err := s.addNetwork(n, asked.Internal)
	return created{network.CreateResponse{ID: n.id}}, err
}

// addNetwork creates a network on the engine, and starts to put the test container on it.
func (s *Server) addNetwork(n *ownNetwork, internal bool) error {
	return s.create(func(ctx context.Context) error {
		if other, _ := s.networks.find(n.name); other != nil && other.name == n.name {
			return failure(http.StatusConflict, "network with name %s already exists", n.name)
		}
		if len(s.networks.all()) > maxNetworks { // the default one does not count
			return refuseMore(maxNetworks, "networks")
		}
		options := network.CreateOptions{Driver: "bridge", Internal: internal, Labels: s.Claim.Labels()}
		made, err := s.Bench.Docker.NetworkCreate(ctx, s.prefix+n.name, options)
		if err != nil {
			return err
		}
		n.id = made.ID
		n.joined = sync.OnceValues(func() (string, error) { return s.joinTests(n) })
		s.joining.Go(func() { _, _ = n.joined() }) // whoever needs it gets the error
		s.networks.put(n.id, n.name, n.labels, n)
		return nil
	})
}

// joinTests puts the test container on a network, and returns its address there.
func (s *Server) joinTests(n *ownNetwork) (string, error) {
	ctx, cancel := s.lastingContext()
	defer cancel()
	if err := s.Bench.Docker.NetworkConnect(ctx, n.id, s.Claim.ServiceOf, nil); err != nil {
		return "", err
	}
	found, err := s.Bench.Docker.NetworkInspect(ctx, n.id, network.InspectOptions{})
	address, _, _ := strings.Cut(found.Containers[s.Claim.ServiceOf].IPv4Address, "/")
	return address, err
}

// describe returns a network as the tests see it.
func (s *Server) describe(ctx context.Context, n *ownNetwork) (network.Inspect, error) {
	found, err := s.Bench.Docker.NetworkInspect(ctx, n.id, network.InspectOptions{})
	found.Name, found.Labels = n.name, n.labels
	delete(found.Containers, s.Claim.ServiceOf)
	for id, member := range found.Containers {
		member.Name = s.ownName(member.Name)
		found.Containers[id] = member
	}
	return found, err
}

func (s *Server) inspectNetwork(r *http.Request, n *ownNetwork) (any, error) {
	return s.describe(r.Context(), n)
}

func (s *Server) listNetworks(r *http.Request) (any, error) {
	wanted, err := readFilters(r, "label", "name", "id")
	if err != nil {
		return nil, err
	}
	answer := []network.Inspect{}
	for _, n := range s.networks.all() {
		if !wanted.MatchKVList("label", n.labels) || !wanted.Match("name", n.name) || !wanted.FuzzyMatch("id", n.id) {
			continue
		}
		if found, err := s.describe(r.Context(), n.thing); err == nil { // it may just have been removed
			answer = append(answer, found)
		}
	}
	return answer, nil
}

func (s *Server) connect(r *http.Request) (any, error) {
	var asked network.ConnectOptions
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	c, err := s.containers.find(asked.Container)
	if err != nil {
		return nil, err
	}
	settings := cmp.Or(asked.EndpointConfig, &network.EndpointSettings{})
	e, err := s.allowedEndpoint(r.PathValue("id"), c.currentName(), settings)
	if err != nil {
		return nil, err
	}
	err = s.Bench.Docker.NetworkConnect(r.Context(), e.network.id, c.id, e.settings)
	_, joinErr := e.network.joined()
	return http.StatusOK, cmp.Or(err, joinErr, s.syncPorts(c))
}

func (s *Server) disconnect(r *http.Request, n *ownNetwork) (any, error) {
	var asked network.DisconnectOptions
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	c, err := s.containers.find(asked.Container)
	if err != nil {
		return nil, err
	}
	err = s.Bench.Docker.NetworkDisconnect(r.Context(), n.id, c.id, asked.Force)
	return http.StatusOK, cmp.Or(err, s.syncPorts(c))
}

func (s *Server) removeNetwork(r *http.Request, n *ownNetwork) (any, error) {
	_, _ = n.joined() // if that has failed, there is less to undo
	found, err := s.describe(r.Context(), n)
	if err != nil {
		return nil, err
	}
	if n.name == defaultNetwork || len(found.Containers) > 0 {
		return nil, failure(http.StatusConflict, "network %s has active endpoints", n.name)
	}
	_ = s.Bench.Docker.NetworkDisconnect(r.Context(), n.id, s.Claim.ServiceOf, true) // if this fails, so does the removal
	if err = s.Bench.Docker.NetworkRemove(r.Context(), n.id); err == nil {
		s.networks.remove(n)
	}
	return http.StatusNoContent, err
}
