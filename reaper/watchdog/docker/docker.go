//go:build linux || windows

// Package docker is the containers' side of the tests' Docker API, which [wire.Docker] describes.
package docker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/tunnel"
	"gsd/reaper/watchdog/wire"
)

const (
	// keeperSocket has no file: it belongs to the network that the keeper shares with the test container.
	keeperSocket = "@gsd-keeper"
	// programsDir holds the scripts that stand for docker and docker-compose until those are wanted.
	programsDir = wire.RunDir + "/docker"
)

var errLost = errors.New("the tests lost their Docker API and their containers, " +
	"because the gsd process that serves them was stopped or cut off; run the tests again")

// API takes the connections to a job's Docker API.
type API struct {
	Log *logbook.Log
	// Bound is told of each port on localhost that a container has taken.
	Bound func(port int)
	// GiveUp is called if the API is lost, which makes further work pointless.
	GiveUp func()

	called atomic.Bool
	output *logbook.Output

	mu         sync.Mutex
	lost       bool
	use        wire.DockerUse
	containers map[string]*container
	last       []*container // the latest to start
}

// Listen opens the API, and returns the variables that lead the tests to it. A nil config gives them none.
func (a *API) Listen(config *wire.Docker) ([]wire.Var, error) {
	if config == nil {
		return nil, nil
	}
	a.output, a.containers = logbook.NewOutput(a.Log, wire.LegServices, true), map[string]*container{}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: wire.DockerSocket})
	if err != nil {
		return nil, err
	}
	go a.accept(listener, config.Refusal)
	if config.AtUsualSocket {
		_ = os.Symlink(wire.DockerSocket, "/var/run/docker.sock") // in a Pod nothing may write there
	}

	vars := []wire.Var{
		{Name: "DOCKER_HOST", Value: "unix://" + wire.DockerSocket},
		{Name: "TESTCONTAINERS_HOST_OVERRIDE", Value: "localhost"},
		{Name: "TC_HOST", Value: "localhost"}, // the older name
		{Name: "TESTCONTAINERS_CONNECTION_MODE", Value: "docker_host"},
		{Name: "TESTCONTAINERS_RYUK_DISABLED", Value: "true"},
		{Name: "TESTCONTAINERS_CHECKS_DISABLE", Value: "true"},
	}
	if _, err := procs.FindProgram("docker", "/", os.Getenv("PATH")); err != nil {
		vars = append(vars, wire.Var{Name: "PATH", Value: programsDir, Sep: ":"})
	}
	return vars, errors.Join(os.Chmod(wire.DockerSocket, 0o666), os.Mkdir(programsDir, 0o755),
		writeScript("docker", wire.DockerProgram), writeScript("docker-compose", wire.ComposeProgram))
}

func writeScript(name, program string) error {
	script := fmt.Appendf(nil, "#!/bin/sh\nexec %s %s %s \"$@\"\n", wire.Program, wire.DockerClientArg, program)
	return os.WriteFile(programsDir+"/"+name, script, 0o755)
}

func (a *API) accept(listener *net.UnixListener, refusal string) {
	connect := sync.OnceValues(a.connect)
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			time.Sleep(procs.Tick) // there may be no file descriptor to spare just now
			continue
		}
		a.called.Store(true)
		if refusal != "" {
			a.take(wire.DockerNews{Refusal: refusal})
			go refuse(conn, refusal)
		} else if link, err := connect(); err == nil {
			link.Open(conn)
		} else {
			a.lose()
			go refuse(conn, errLost.Error())
		}
	}
}

// refuse answers a request with an error, as the engine would.
func refuse(conn *net.UnixConn, why string) {
	defer conn.Close()
	_, _ = conn.Read(make([]byte, 1)) // a client takes an answer that comes before its request for a fault

	body, _ := json.Marshal(map[string]string{"message": "gsd: " + why})
	fmt.Fprintf(conn, "HTTP/1.1 403 Forbidden\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"+
		"Connection: close\r\n\r\n%s", len(body), body)
	_ = conn.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

// connect asks gsd for the keeper, and returns the tunnel through it.
func (a *API) connect() (*tunnel.Tunnel, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: keeperSocket})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(wire.ArrivalLimit)) // it fails only once the listener is closed
	a.Log.Write(wire.Record{Kind: wire.KindDocker})
	data, dataErr := listener.Accept()
	lifeline, err := listener.Accept()
	if err = cmp.Or(dataErr, err); err != nil {
		return nil, err
	}

	link := tunnel.New(data)
	near, far := tunnel.Pipe()
	link.Open(far)
	go a.followNews(near)
	go func() {
		defer lifeline.Close()
		_ = link.Run(nil) // whatever ended it, the containers are gone
		a.lose()
	}()
	return link, nil
}

func (a *API) lose() {
	a.mu.Lock()
	a.lost = true
	a.mu.Unlock()
	a.GiveUp()
}

// Finish adds what came of the API to the end record.
func (a *API) Finish(end *wire.End) {
	if !a.called.Load() {
		return
	}
	a.output.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	end.Docker = new(a.use)
	for _, c := range a.last {
		end.Docker.Last = append(end.Docker.Last, c.Container)
	}
	if a.lost {
		end.FailedLeg, end.Message, end.TimedOut, end.ExitCode = wire.LegServices, errLost.Error(), false, nil
	}
}
