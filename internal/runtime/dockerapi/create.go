package dockerapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/go-connections/nat"

	"gsd/internal/runtime/bench"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
)

// ownContainer is a container that the tests have made.
type ownContainer struct {
	id    string
	image string // as the tests named it
	// labels stay off the engine, where another tool could take the container for one of its own.
	labels map[string]string
	asked  *container.HostConfig
	ports  []wire.Port // those to publish

	mu        sync.Mutex
	name      string
	published []wire.Port
}

// creation is all that goes into a new container.
type creation struct {
	*ownContainer
	config    *container.Config
	host      *container.HostConfig
	endpoints []endpoint
	copies    []mount.Mount // from the test container
}

func (s *Server) createContainer(r *http.Request) (any, error) {
	request := container.CreateRequest{Config: &container.Config{}}
	if err := readJSON(r.Body, &request); err != nil {
		return nil, err
	}
	c, err := s.prepare(r.Context(), request, r.URL.Query())
	if err != nil {
		return nil, err
	}
	if err := s.addContainer(c); err != nil {
		return nil, err
	}
	if err := s.complete(r.Context(), c); err != nil {
		_ = s.Bench.Remove(s.ctx, c.id) // failing that, it goes with the run
		s.containers.remove(c.ownContainer)
		return nil, err
	}
	return created{container.CreateResponse{ID: c.id, Warnings: []string{}}}, nil
}

// prepare checks a request, and works out the container that it gets.
func (s *Server) prepare(ctx context.Context, request container.CreateRequest, query url.Values) (*creation, error) {
	asked := cmp.Or(request.HostConfig, &container.HostConfig{})
	host, hostErr := allowedHost(asked, s.Limits)
	mounts, mountsErr := allowedMounts(asked)
	name := cmp.Or(strings.TrimPrefix(query.Get("name"), "/"), strings.ToLower(rand.Text()[:12]))
	if err := cmp.Or(hostErr, mountsErr, checkName(name)); err != nil {
		return nil, err
	}
	c := &creation{
		ownContainer: &ownContainer{name: name, image: request.Image, labels: map[string]string{}, asked: asked},
		config:       allowedConfig(request.Config), host: host,
	}
	if err := s.chooseNetworks(c, cmp.Or(request.NetworkingConfig, &network.NetworkingConfig{})); err != nil {
		return nil, err
	}

	image, err := s.findImage(ctx, request.Image)
	if platform := query.Get("platform"); platform != "" {
		image, err = s.provideImage(ctx, request.Image, platform)
	}
	if err != nil {
		return nil, err
	}
	exposed := slices.Collect(maps.Keys(request.ExposedPorts))
	for port := range image.Config.ExposedPorts {
		exposed = append(exposed, nat.Port(port))
	}
	if c.ports, err = allowedPorts(asked, exposed); err != nil {
		return nil, err
	}
	maps.Copy(c.labels, image.Config.Labels)
	maps.Copy(c.labels, request.Labels)
	c.config.Image, c.config.Labels = image.ID, s.Claim.Labels()
	c.host.PidMode = container.PidMode("container:" + s.keeper)
	if c.config.Healthcheck != nil && versions.LessThan(s.Bench.Docker.ClientVersion(), "1.44") {
		c.config.Healthcheck.StartInterval = 0 // an older engine does not know the field
	}
	return c, s.addMounts(ctx, c, mounts)
}

// addMounts gives a container the run's own volumes, and notes what must be copied into it.
func (s *Server) addMounts(ctx context.Context, c *creation, mounts []mount.Mount) error {
	for _, m := range mounts {
		switch {
		case m.Type == mount.TypeBind:
			isFile, err := s.addCopy(ctx, c, m)
			if err != nil {
				return err
			}
			if isFile {
				continue
			}
			// An empty volume hides what the image has in the folder, as the mount would.
			m = mount.Mount{Type: mount.TypeVolume, Target: m.Target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
		case m.Type == mount.TypeVolume && m.Source != "":
			if _, err := s.addVolume(m.Source, nil); err != nil {
				return err
			}
			m.Source = s.prefix + m.Source
		}
		c.host.Mounts = append(c.host.Mounts, m)
	}
	slices.SortFunc(c.copies, func(a, b mount.Mount) int { return strings.Compare(a.Target, b.Target) })
	return nil
}

// addCopy notes that a container gets a copy of what it mounts from the test container.
func (s *Server) addCopy(ctx context.Context, c *creation, m mount.Mount) (isFile bool, err error) {
	info, err := s.Bench.Docker.ContainerStatPath(ctx, s.Claim.ServiceOf, m.Source)
	if err == nil && info.LinkTarget != "" {
		if m.Source = info.LinkTarget; !isTestsOwn(m.Source) {
			return false, refuseHost("a mount of " + m.Source)
		}
		info, err = s.Bench.Docker.ContainerStatPath(ctx, s.Claim.ServiceOf, m.Source)
	}
	if cerrdefs.IsNotFound(err) {
		return false, nil // Docker mounts an empty folder
	}
	c.copies = append(c.copies, m)
	return !info.Mode.IsDir(), err
}

// addContainer creates a container on the engine, if the run has room for it.
func (s *Server) addContainer(c *creation) error {
	return s.create(func(ctx context.Context) error {
		if len(s.containers.all()) >= maxContainers {
			s.forgetRemoved(ctx)
		}
		if len(s.containers.all()) >= maxContainers {
			return refuseMore(maxContainers, "containers")
		}
		networks := &network.NetworkingConfig{}
		if len(c.endpoints) > 0 { // an older engine takes only one network here
			networks.EndpointsConfig = map[string]*network.EndpointSettings{string(c.host.NetworkMode): c.endpoints[0].settings}
		}
		made, err := s.Bench.Docker.ContainerCreate(ctx, c.config, c.host, networks, nil, s.prefix+c.name)
		if err == nil {
			c.id = made.ID
			s.containers.put(c.id, c.name, c.labels, c.ownContainer)
		}
		return err
	})
}

// forgetRemoved drops the containers that the engine has removed by itself.
func (s *Server) forgetRemoved(ctx context.Context) {
	listed, err := reaper.ListServices(ctx, s.Bench.Docker, s.Claim.ServiceOf)
	for _, c := range s.containers.all() {
		if err == nil && !slices.ContainsFunc(listed, func(one container.Summary) bool { return one.ID == c.id }) {
			s.containers.remove(c.thing)
		}
	}
}

// complete gives a new container its further networks, and its copies of the tests' files.
func (s *Server) complete(ctx context.Context, c *creation) error {
	for _, e := range c.endpoints[min(len(c.endpoints), 1):] {
		if err := s.Bench.Docker.NetworkConnect(ctx, e.network.id, c.id, e.settings); err != nil {
			return err
		}
	}
	for _, m := range c.copies {
		if err := s.copyBetween(ctx, s.Claim.ServiceOf, m.Source, c.id, m.Target); err != nil {
			return err
		}
	}
	return nil
}

// clientImage holds the docker client and its compose plugin.
const clientImage = "docker:28-cli"

func (s *Server) client(*http.Request) (any, error) {
	if err := s.provideClient(); err != nil {
		return nil, refuse("the docker client cannot be had from the image %s (%v); "+
			"pull it on the bench, or give gsd the rest of the script: gsd run -- COMMAND", clientImage, err)
	}
	return http.StatusNoContent, nil
}

// copyClient copies the client's programs into the test container, from a container that is never started.
func (s *Server) copyClient() error {
	image, err := s.Pull(s.ctx, clientImage, "")
	if err != nil {
		return err
	}
	var id string
	err = s.create(func(ctx context.Context) (err error) {
		id, _, err = s.Bench.Create(ctx, bench.ContainerConfig{
			Name: s.prefix + "_client", ImageID: image.ID, Claim: s.Claim, Limits: s.Limits,
		})
		return err
	})
	if err != nil {
		return err
	}
	if err := s.copyBetween(s.ctx, id, wire.ComposeProgram, s.Claim.ServiceOf, wire.ComposeProgram); err != nil {
		return err
	}
	return s.copyBetween(s.ctx, id, "/usr/local/bin/docker", s.Claim.ServiceOf, wire.DockerProgram)
}
