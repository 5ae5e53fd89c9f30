package watchdog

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

	"gsd/reaper/watchdog/wire"
)

// maxLine is where a longer line of a service's output is broken.
const maxLine = 16 << 10

// sidecar is the first process of a service's container.
type sidecar struct {
	wire.Service
	procs      *processes
	env        []string
	credential *syscall.Credential // nil to stay the container's user

	mu       sync.Mutex
	messages *json.Encoder
}

// runService runs the service that the test container's watchdog has under this
// name. The container ends with this process, and so with that watchdog.
func runService(name string) error {
	procs, err := becomeInit()
	if err != nil {
		return err
	}
	conn, err := dialPatiently(servicesSocket)
	if err != nil {
		return err
	}
	s := &sidecar{procs: procs, messages: json.NewEncoder(conn)}
	s.send(serviceMessage{Name: name})
	go func() {
		for range time.Tick(wire.BeatInterval) {
			s.send(serviceMessage{Beat: true})
		}
	}()

	in := bufio.NewReader(conn)
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &s.Service)
	}
	if err != nil {
		return fmt.Errorf("read the service's settings: %w", err)
	}
	mountsSum := sha256.New()
	files, err := unpackTree(io.TeeReader(in, mountsSum), false)
	go func() {
		if err != nil {
			err = fmt.Errorf("did not get its files: %w", err)
		} else {
			err = s.run(findSeed(s.Service, files, mountsSum.Sum(nil)))
		}
		if err != nil {
			s.send(serviceMessage{Failure: err.Error()})
		}
	}()
	_, _ = io.Copy(io.Discard, in) // returns when the watchdog is gone, however it went
	return nil
}

func (s *sidecar) send(message serviceMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.messages.Encode(message) // if the watchdog is gone, this process is about to exit
}

// run runs the service to its end. Its error completes a sentence that starts with the service's name.
func (s *sidecar) run(seed *seed) error {
	if err := s.settleUser(); err != nil {
		return fmt.Errorf("cannot run as %s: %w", s.User, err)
	}
	restored, err := seed.restore()
	if err != nil {
		return fmt.Errorf("did not get its kept data: %w", err)
	}
	server, err := s.startUntilReady()
	if err == nil && seed != nil && !restored {
		if stop(server) {
			seed.save()
		}
		server, err = s.startUntilReady()
	}
	if err != nil {
		return err
	}
	s.send(serviceMessage{Ready: true})
	if s.OneOff {
		return nil
	}
	code := <-server.exited
	if code != 0 {
		return exitFailure(server, code)
	}
	s.send(serviceMessage{Note: "has shut down"}) // a test may ask for that
	return nil
}

func exitFailure(server *command, code int) error {
	server.awaitOutput(time.Second)
	var usage wire.End
	new(processes).measure(&usage)
	if usage.OOMKills > 0 {
		return errors.New("ran out of memory")
	}
	return fmt.Errorf("exited with code %d", code)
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
	s.env = environment(os.Environ(), s.Env)
	if os.Getuid() != 0 {
		return nil
	}
	s.env = environment(os.Environ(), slices.Concat([]wire.Var{{Name: "HOME", Value: account.HomeDir}}, s.Env))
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
func (s *sidecar) start(argv []string, extra []wire.Var, onLine func(string)) (*command, error) {
	dir := cmp.Or(s.Dir, "/")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	program, err := findProgram(argv[0], dir, lookup(s.env, "PATH"))
	if err != nil {
		return nil, err
	}
	r, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	_ = pipe.Chmod(0o666) // lets a server that changes its user open /dev/stdout

	cmd := &command{drained: make(chan struct{})}
	go func() {
		defer close(cmd.drained)
		defer r.Close()
		for lines := bufio.NewReaderSize(r, maxLine); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			onLine(string(line))
		}
	}()
	cmd.pid, cmd.exited, err = s.procs.forkExec(program, argv, &syscall.ProcAttr{
		Dir: dir, Env: environment(s.env, extra), Files: []uintptr{os.Stdin.Fd(), pipe.Fd(), pipe.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: s.credential},
	})
	return cmd, err
}

// stop asks a server to shut down, and reports whether it did so cleanly.
func stop(server *command) bool {
	_ = syscall.Kill(server.pid, syscall.SIGTERM) // if it is gone, its exit code says how
	select {
	case code := <-server.exited:
		return code == 0
	case <-time.After(30 * time.Second):
		_ = syscall.Kill(everyone, syscall.SIGKILL)
		return false
	}
}
