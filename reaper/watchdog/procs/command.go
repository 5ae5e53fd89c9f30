//go:build linux || windows

// Package procs starts, finds and ends the processes of a container, as the user that the legs run as.
package procs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// Tick is how often a running command's limits are checked.
const Tick = 250 * time.Millisecond

// Runner starts a job's commands in the project.
type Runner struct {
	*Supervisor
	Disk *DiskGuard
	Env  []wire.Var // for every command
}

// Command is a step that has started.
type Command struct {
	PID     int
	Exited  <-chan int    // gives the exit code
	Drained chan struct{} // closed when nothing holds its stdout or stderr any more
}

// AwaitOutput waits for the end of the output, which a process left behind can put off for ever.
func (c *Command) AwaitOutput(limit time.Duration) {
	select {
	case <-c.Drained:
	case <-time.After(limit):
	}
}

// Await waits for a command's exit code, or for ctx to end, and calls onTick at each [Tick].
// If the disk is nearly full it kills every process, as the kernel does at the memory cap, and returns [ErrDiskFull].
func (r *Runner) Await(ctx context.Context, cmd *Command, onTick func()) (code int, err error) {
	for ticks := time.Tick(Tick); ; {
		select {
		case code := <-cmd.Exited:
			return code, err
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-ticks:
		}
		if r.Disk.Exceeded() {
			r.KillAll()
			err = ErrDiskFull
		}
		onTick()
	}
}

// Copier consumes one stream of a command.
type Copier interface {
	Copy(r io.Reader, stderr bool)
}

// Start runs a step with no input, under any observers.
func (r *Runner) Start(step wire.Step, out Copier, observers ...trace.Observer) (*Command, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return r.startWith(step, null, out, observers...)
}

// locate returns a step's program, folder and environment.
func (r *Runner) locate(step wire.Step) (program, dir string, env []string, err error) {
	if len(step.Argv) == 0 {
		return "", "", nil, errors.New("empty command")
	}
	dir = filepath.Join(wire.ProjectDir, step.Dir)
	// The user's folder may hold nothing that was shipped.
	if err := AsUser(func() error { return os.MkdirAll(dir, 0o755) }); err != nil {
		return "", "", nil, err
	}
	env = Environment(append(os.Environ(), userEnv()...), slices.Concat(r.Env, step.Env))
	program, err = FindProgram(step.Argv[0], dir, Lookup(env, "PATH"))
	return program, dir, env, err
}

func (r *Runner) startWith(step wire.Step, stdin *os.File, out Copier, observers ...trace.Observer) (*Command, error) {
	program, dir, env, err := r.locate(step)
	if err != nil {
		return nil, err
	}

	files := []*os.File{stdin}
	var copying sync.WaitGroup
	for _, stderr := range []bool{false, true} {
		reader, pipe, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		files = append(files, pipe)
		copying.Go(func() {
			defer reader.Close()
			out.Copy(reader, stderr)
		})
	}
	cmd := &Command{Drained: make(chan struct{})}
	if cmd.PID, cmd.Exited, err = r.spawn(program, step.Argv, dir, env, files, observers); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", step.Argv[0], err)
	}
	go func() {
		copying.Wait()
		close(cmd.Drained)
	}()
	return cmd, nil
}

// capture is a copier that keeps the start of stdout.
type capture struct {
	mu    sync.Mutex
	buf   bytes.Buffer
	limit int
}

func (c *capture) Copy(r io.Reader, stderr bool) {
	if !stderr {
		_, _ = io.CopyN(c, r, int64(c.limit))
	}
	_, _ = io.Copy(io.Discard, r)
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.buf.Write(p)
}

// Ask runs a helper command and returns up to limit bytes of what it printed before it ended or ctx did.
func (r *Runner) Ask(ctx context.Context, argv []string, input string, limit int) string {
	out := &capture{limit: limit}
	cmd, feed, err := r.StartOnPipes(wire.Step{Argv: argv}, out)
	go func() {
		defer feed.Close()
		_, _ = io.WriteString(feed, input) // the helper need not read it all
	}()
	if err != nil {
		return ""
	}
	select {
	case <-cmd.Drained:
	case <-ctx.Done():
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	return out.buf.String()
}

// Environment applies vars to env, in order, and leaves each name in it once.
func Environment(env []string, vars []wire.Var) []string {
	var result []string
	set := func(name, value string) {
		result = slices.DeleteFunc(result, func(entry string) bool { return hasName(entry, name) })
		result = append(result, name+"="+value)
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		set(name, value)
	}
	for _, v := range vars {
		old := Lookup(result, v.Name)
		if v.Sep != "" && old != "" {
			v.Value += v.Sep + old
		}
		set(v.Name, v.Value)
	}
	return result
}

// Lookup returns the value of a variable in env.
func Lookup(env []string, name string) string {
	i := slices.IndexFunc(env, func(entry string) bool { return hasName(entry, name) })
	if i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

func hasName(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && sameVariable(entry[:len(name)], name)
}

// Describe names a step in a message.
func Describe(step wire.Step) string {
	if step.Name != "" {
		return step.Name
	}
	text := strings.Join(step.Argv, " ")
	if len(step.Argv) == 3 {
		text = strings.TrimPrefix(text, "sh -c ")
	}
	if len(text) > 100 {
		text = strings.ToValidUTF8(text[:100], "") + "…"
	}
	if step.Origin != "" {
		return "`" + text + "` (" + step.Origin + ")"
	}
	return "`" + text + "`"
}

// Orphans waits up to patience for the processes with no parent but the watchdog to end, and returns those that remain.
func (p *Supervisor) Orphans(except []Process, patience time.Duration) []Process {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		all := p.List()
		left := slices.DeleteFunc(slices.Clone(all), func(proc Process) bool {
			return !proc.orphaned(all) || slices.ContainsFunc(except, func(e Process) bool { return e.PID == proc.PID })
		})
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

// StartOnPipes runs a step, and returns it with the file that feeds its input.
func (r *Runner) StartOnPipes(step wire.Step, out Copier) (*Command, *os.File, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	cmd, err := r.startWith(step, stdin, out)
	return cmd, feed, err
}
