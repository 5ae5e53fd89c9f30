package services

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

const (
	// listenLimit is how long a service may take to listen, on top of what its health check allows.
	listenLimit = time.Minute
	// otherPortsLimit is how long its other ports are waited for once one is open. Some are never used.
	otherPortsLimit = 3 * time.Second
	// oneOffLimit is how long a one-off job, such as a migration, may take.
	oneOffLimit = 5 * time.Minute
)

// errNotYet means that a wait has reached its limit.
var errNotYet = errors.New("not ready")

// startUntilListening starts the service and waits until it listens, if it has a port.
func (s *sidecar) startUntilListening() (*procs.Command, error) {
	server, err := s.start(s.Argv, nil, s.log)
	if err != nil {
		return nil, fmt.Errorf("cannot be started: %w", err)
	}
	return server, s.awaitPorts(server)
}

func (s *sidecar) log(line string) { s.send(serviceMessage{Line: line}) }

// postStart runs the service's further commands, each to its end. As in Compose, a restart does not repeat them.
func (s *sidecar) postStart() error {
	for _, command := range s.PostStart {
		one := &sidecar{procs: s.procs, Service: wire.Service{User: command.User, Dir: command.Dir, Env: s.Env}}
		err := one.settleUser()
		var running *procs.Command
		if err == nil {
			running, err = one.start(command.Argv, command.Env, s.log)
		}
		if err != nil {
			return fmt.Errorf("cannot run its post_start: %w", err)
		}
		if code := <-running.Exited; code != 0 {
			running.AwaitOutput(time.Second)
			return fmt.Errorf("has a post_start that exited with code %d", code)
		}
	}
	s.PostStart = nil
	return nil
}

func awaitOneOff(job *procs.Command) error {
	select {
	case code := <-job.Exited:
		if code != 0 {
			return exitOf(job, code)
		}
		job.AwaitOutput(time.Second)
		return nil
	case <-time.After(oneOffLimit):
		return fmt.Errorf("has no port and no health check, and did not finish within %s", oneOffLimit)
	}
}

// awaitPorts comes before the health check, since a database's image first runs a server for its init scripts.
// That server passes such a check, but listens only on localhost or not on TCP at all.
func (s *sidecar) awaitPorts(server *procs.Command) error {
	if len(s.Ports) == 0 || s.OneOff {
		return nil
	}
	limit := listenLimit
	if s.Health != nil {
		limit += wire.Millis(s.Health.LimitMs)
	}
	isOpen := func(port wire.Port) bool { return accepts(at(s.Address, port.Target)) }
	err := poll(server, limit, 10*time.Millisecond, func() bool { return slices.ContainsFunc(s.Ports, isOpen) })
	if errors.Is(err, errNotYet) {
		return fmt.Errorf("did not listen on the port %d within %s", s.Ports[0].Target, limit)
	}
	if err != nil || len(s.Ports) == 1 || s.Health != nil {
		return err
	}
	isAwaited := func(port wire.Port) bool { return port.Published != 0 && !isOpen(port) }
	allOpen := func() bool { return !slices.ContainsFunc(s.Ports, isAwaited) }
	err = poll(server, otherPortsLimit, 50*time.Millisecond, allOpen)
	if errors.Is(err, errNotYet) {
		return nil
	}
	return err
}

func (s *sidecar) awaitHealth(server *procs.Command) error {
	if s.Health == nil || s.OneOff {
		return nil
	}
	var said string
	limit := wire.Millis(s.Health.LimitMs)
	err := poll(server, limit, 100*time.Millisecond, func() (healthy bool) {
		healthy, said = s.checkHealth()
		return healthy
	})
	if errors.Is(err, errNotYet) {
		return fmt.Errorf("did not pass its health check within %s (%s)", limit, said)
	}
	return err
}

// checkHealth runs the health check once. If it fails, the text says how.
func (s *sidecar) checkHealth() (healthy bool, said string) {
	firstLine := make(chan string, 1)
	check, err := s.start(s.Health.Argv, s.Health.Env, func(line string) {
		select {
		case firstLine <- line:
		default:
		}
	})
	if err != nil {
		return false, err.Error()
	}
	name := procs.Describe(wire.Step{Argv: s.Health.Argv})
	select {
	case code := <-check.Exited:
		if code == 0 {
			return true, ""
		}
		said = fmt.Sprintf("%s exited with code %d", name, code)
	case <-time.After(wire.Millis(s.Health.TimeoutMs)):
		_ = syscall.Kill(-check.PID, syscall.SIGKILL) // it may have just exited
		said = name + " timed out"
	}
	check.AwaitOutput(100 * time.Millisecond)
	if len(firstLine) > 0 {
		said += fmt.Sprintf(": %.200s", strings.TrimSpace(<-firstLine))
	}
	return false, said
}

// poll calls done until it is true, the server exits, or the limit passes.
func poll(server *procs.Command, limit, pause time.Duration, done func() bool) error {
	for deadline := time.Now().Add(limit); !done(); {
		if time.Now().After(deadline) {
			return errNotYet
		}
		select {
		case code := <-server.Exited:
			return exitOf(server, code)
		case <-time.After(pause):
		}
	}
	return nil
}
