package dockerapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"gsd/reaper/watchdog/wire"
)

func (c *ownContainer) currentName() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.name
}

func (s *Server) startContainer(r *http.Request, c *ownContainer) (any, error) {
	started := &wire.Container{Name: c.currentName(), Image: c.image}
	if _, err := s.news.tell(wire.DockerNews{Container: c.id, Started: started}); err != nil {
		return nil, err
	}
	before, err := s.Bench.Docker.ContainerInspect(r.Context(), c.id)
	if err != nil {
		return nil, err
	}
	if before.State.Running {
		return http.StatusNotModified, nil
	}
	// Attaching first catches all the output, even of a container that is removed as soon as it exits.
	options := container.AttachOptions{Stream: true, Stdout: true, Stderr: true}
	output, err := s.Bench.Docker.ContainerAttach(s.ctx, c.id, options)
	if err != nil {
		return nil, err
	}
	if err := s.Bench.Docker.ContainerStart(s.ctx, c.id, container.StartOptions{}); err != nil {
		output.Close()
		return nil, err
	}
	go s.follow(c, output, before.Config.Tty)

	for _, n := range s.networks.all() {
		_, joinErr := n.thing.joined()
		err = cmp.Or(err, joinErr)
	}
	if err := cmp.Or(err, s.syncPorts(c)); err != nil {
		_ = s.Bench.Docker.ContainerKill(s.ctx, c.id, "KILL") // Docker would not have started it
		return nil, err
	}
	return http.StatusNoContent, nil
}

// follow logs a container's output, and closes its ports when it has exited.
func (s *Server) follow(c *ownContainer, output types.HijackedResponse, hasTerminal bool) {
	defer output.Close()
	defer context.AfterFunc(s.ctx, output.Close)()
	log := logWriter{&s.news, c.id}
	if hasTerminal {
		_, _ = output.Reader.WriteTo(log)
	} else {
		_, _ = stdcopy.StdCopy(log, log, output.Reader)
	}
	exited, failed := s.Bench.Docker.ContainerWait(s.ctx, c.id, container.WaitConditionNotRunning)
	select {
	case <-exited:
	case <-failed:
	}
	_ = s.syncPorts(c) // there is nobody to tell
}

// logWriter passes a container's output to the watchdog, which puts it in the run's log.
type logWriter struct {
	news *newsLine
	id   string
}

func (l logWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	return len(data), l.news.send(wire.DockerNews{Container: l.id, Log: data})
}

// syncPorts has the watchdog forward a container's ports to its present address, or close them if it is not running.
func (s *Server) syncPorts(c *ownContainer) error {
	if len(c.ports) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	found, err := s.Bench.Docker.ContainerInspect(s.ctx, c.id)
	if err != nil && !cerrdefs.IsNotFound(err) {
		return err
	}
	news := wire.DockerNews{Container: c.id}
	if err == nil && found.State.Running {
		news.Ports = c.ports
		for _, endpoint := range found.NetworkSettings.Networks {
			news.Address = max(news.Address, endpoint.IPAddress) // the test container is on every network
		}
	}
	reply, err := s.news.tell(news)
	c.published = reply.Ports
	return err
}

// changed answers a request that may have stopped a container, or given it another address.
func (s *Server) changed(c *ownContainer, err error) (any, error) {
	return http.StatusNoContent, cmp.Or(err, s.syncPorts(c))
}

func stopOptions(r *http.Request) container.StopOptions {
	options := container.StopOptions{Signal: r.URL.Query().Get("signal")}
	if seconds, err := strconv.Atoi(r.URL.Query().Get("t")); err == nil {
		options.Timeout = &seconds
	}
	return options
}

func (s *Server) stopContainer(r *http.Request, c *ownContainer) (any, error) {
	return s.changed(c, s.Bench.Docker.ContainerStop(r.Context(), c.id, stopOptions(r)))
}

func (s *Server) restartContainer(r *http.Request, c *ownContainer) (any, error) {
	if c.asked.AutoRemove { // a stop would remove such a container
		return s.changed(c, s.Bench.Docker.ContainerRestart(r.Context(), c.id, stopOptions(r)))
	}
	if err := s.Bench.Docker.ContainerStop(r.Context(), c.id, stopOptions(r)); err != nil {
		return nil, err
	}
	return s.startContainer(r, c)
}

func (s *Server) killContainer(r *http.Request, c *ownContainer) (any, error) {
	return s.changed(c, s.Bench.Docker.ContainerKill(r.Context(), c.id, r.URL.Query().Get("signal")))
}

func (s *Server) pauseContainer(r *http.Request, c *ownContainer) (any, error) {
	return http.StatusNoContent, s.Bench.Docker.ContainerPause(r.Context(), c.id)
}

func (s *Server) unpauseContainer(r *http.Request, c *ownContainer) (any, error) {
	return http.StatusNoContent, s.Bench.Docker.ContainerUnpause(r.Context(), c.id)
}

func (s *Server) renameContainer(r *http.Request, c *ownContainer) (any, error) {
	name := strings.TrimPrefix(r.URL.Query().Get("name"), "/")
	if err := checkName(name); err != nil {
		return nil, err
	}
	if err := s.Bench.Docker.ContainerRename(r.Context(), c.id, s.prefix+name); err != nil {
		return nil, err
	}
	s.containers.put(c.id, name, c.labels, c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = name
	return http.StatusNoContent, nil
}

func (s *Server) removeContainer(r *http.Request, c *ownContainer) (any, error) {
	// A volume with no name has no label either, so it would outlast the run if it were left now.
	options := container.RemoveOptions{Force: isSet(r, "force"), RemoveVolumes: true}
	err := s.Bench.Docker.ContainerRemove(r.Context(), c.id, options)
	if err == nil {
		s.containers.remove(c)
	}
	return s.changed(c, err)
}

func (s *Server) waitForContainer(r *http.Request, c *ownContainer) (any, error) {
	condition := container.WaitCondition(r.URL.Query().Get("condition"))
	exited, failed := s.Bench.Docker.ContainerWait(r.Context(), c.id, cmp.Or(condition, container.WaitConditionNotRunning))
	if len(failed) > 0 {
		return nil, <-failed
	}
	return stream(func(w http.ResponseWriter) {
		out := startStream(w, "application/json") // the headers tell the client that the wait has begun
		var result container.WaitResponse
		select {
		case result = <-exited:
		case err := <-failed:
			result = container.WaitResponse{StatusCode: -1, Error: &container.WaitExitError{Message: s.ownName(err.Error())}}
		}
		_ = s.syncPorts(c) // the answer has no place for an error
		_ = json.NewEncoder(out).Encode(result)
	}), nil
}
