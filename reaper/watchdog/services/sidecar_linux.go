package services

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/relay"
	"gsd/reaper/watchdog/wire"
)

// maxLine is where a longer line of a service's output is broken.
const maxLine = 16 << 10

// As in Docker, the pause before a restart doubles, unless the service has run steadily.
// Docker goes on for ever, but gsd gives up after the last pause, so that a broken service is reported.
const (
	firstPause  = 100 * time.Millisecond
	lastPause   = 64 * firstPause
	steadyAfter = 10 * time.Second
)

// sidecar is the first process of a service's container.
type sidecar struct {
	wire.Service
	procs      *procs.Supervisor
	env        []string
	credential *syscall.Credential // nil to stay the container's user
	wasReady   bool

	mu       sync.Mutex
	messages *json.Encoder
}

// Run runs the service that the test container's watchdog has under this
// name. The container ends with this process, and so with that watchdog.
func Run(name string) error {
	supervisor, err := procs.BecomeInit()
	if err != nil {
		return err
	}
	conn, err := relay.Dial(servicesSocket)
	if err != nil {
		return err
	}
	s := &sidecar{procs: supervisor, messages: json.NewEncoder(conn)}
	s.send(serviceMessage{Name: name})
	go func() {
		for range time.Tick(wire.BeatInterval) {
			s.send(serviceMessage{Beat: true})
		}
	}()

	in := bufio.NewReader(conn)
	line, err := s.nextLine(in)
	if err == nil {
		err = json.Unmarshal(line, &s.Service)
	}
	if err != nil {
		return fmt.Errorf("read the service's settings: %w", err)
	}
	mountsSum := sha256.New()
	err = unpackTree(io.TeeReader(in, mountsSum), false)
	go func() {
		if err != nil {
			err = fmt.Errorf("did not get its files: %w", err)
		} else {
			err = s.run(findDataCache(s.Service, mountsSum.Sum(nil)))
		}
		if s.wasReady && errors.Is(err, exitError{0}) {
			s.send(serviceMessage{Note: "has shut down"}) // a test may ask for that
		} else if err != nil {
			s.send(serviceMessage{Failure: err.Error()})
		}
	}()
	_, _ = s.nextLine(in) // returns when the watchdog is gone, however it went
	return nil
}

// nextLine returns the watchdog's next line that is not empty. An empty line asks for a sign of life.
func (s *sidecar) nextLine(in *bufio.Reader) ([]byte, error) {
	for {
		line, err := in.ReadBytes('\n')
		if err != nil || len(line) > 1 {
			return line, err
		}
		s.send(serviceMessage{Answer: true})
	}
}

func (s *sidecar) send(message serviceMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.messages.Encode(message) // if the watchdog is gone, this process is about to exit
}

// run runs the service to its end. Its error completes a sentence that starts with the service's name.
func (s *sidecar) run(cache *dataCache) error {
	if err := s.settleUser(); err != nil {
		return fmt.Errorf("cannot run as %s: %w", s.User, err)
	}
	if err := s.prepareData(cache); err != nil {
		return err
	}
	pause := firstPause
	for restarts := 0; ; restarts++ {
		began := time.Now()
		err := s.runOnce()
		if time.Since(began) > steadyAfter {
			pause = firstPause
		}
		exit, hasExited := errors.AsType[exitError](err)
		isRetried := hasExited && exit.code != 0 && restarts != s.Retries
		if !hasExited || !isRetried && !s.Restarts || pause > lastPause {
			return err
		}
		s.send(serviceMessage{Note: err.Error() + ", and starts again as its `restart` says"})
		if os.Getpid() == 1 {
			_ = syscall.Kill(-1, syscall.SIGKILL) // whatever it left running would end with its container
		}
		time.Sleep(pause)
		pause *= 2
	}
}

// runOnce starts the service, and returns when it has exited. Only a job that succeeds returns nil.
func (s *sidecar) runOnce() error {
	server, err := s.startUntilListening()
	if err == nil {
		err = s.postStart()
	}
	if err == nil && s.OneOff {
		err = awaitOneOff(server)
	}
	if err != nil {
		return err
	}
	s.send(serviceMessage{Started: true})
	if err := s.awaitHealth(server); err != nil {
		return err
	}
	s.send(serviceMessage{Ready: true})
	if s.OneOff {
		return nil
	}
	s.wasReady = true
	return exitOf(server, <-server.Exited)
}

// exitError says that the service's own process has exited.
type exitError struct{ code int }

func (e exitError) Error() string {
	var usage wire.End
	new(procs.Supervisor).Measure(&usage)
	if usage.OOMKills > 0 {
		return "ran out of memory"
	}
	return fmt.Sprintf("exited with code %d", e.code)
}

func exitOf(server *procs.Command, code int) error {
	server.AwaitOutput(time.Second)
	return exitError{code}
}

// settleUser works out who the service runs as, and its environment.
func (s *sidecar) settleUser() error {
	name, group, _ := strings.Cut(cmp.Or(s.User, "0"), ":")
	account, err := user.Lookup(name)
	if err != nil {
		account, err = user.LookupId(name)
	}
	if err != nil {
		account = &user.User{Uid: name, Gid: "0", HomeDir: "/"} // a number needs no entry
	}
	s.env = procs.Environment(os.Environ(), s.Env)
	if os.Getuid() != 0 {
		return nil
	}
	s.env = procs.Environment(os.Environ(), slices.Concat([]wire.Var{{Name: "HOME", Value: account.HomeDir}}, s.Env))
	if found, err := user.LookupGroup(group); err == nil {
		group = found.Gid
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(cmp.Or(group, account.Gid), 10, 32)
	if uidErr != nil || gidErr != nil {
		return errors.New("its image has no such user or group")
	}
	s.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return nil
}

// start runs a command as the service's user, and hands each line of its output to onLine.
func (s *sidecar) start(argv []string, extra []wire.Var, onLine func(string)) (*procs.Command, error) {
	dir := cmp.Or(s.Dir, "/")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	program, err := procs.FindProgram(argv[0], dir, procs.Lookup(s.env, "PATH"))
	if err != nil {
		return nil, err
	}
	r, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	_ = pipe.Chmod(0o666) // lets a server that changes its user open /dev/stdout

	cmd := &procs.Command{Drained: make(chan struct{})}
	go func() {
		defer close(cmd.Drained)
		defer r.Close()
		for lines := bufio.NewReaderSize(r, maxLine); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			onLine(string(line))
		}
	}()
	cmd.PID, cmd.Exited, err = s.procs.ForkExec(program, argv, &syscall.ProcAttr{
		Dir: dir, Env: procs.Environment(s.env, extra), Files: []uintptr{os.Stdin.Fd(), pipe.Fd(), pipe.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: s.credential},
	})
	return cmd, err
}
