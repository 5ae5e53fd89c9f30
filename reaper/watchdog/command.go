//go:build linux || windows

package watchdog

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

	"gsd/reaper/watchdog/wire"
)

// command is a step that has started.
type command struct {
	pid     int
	exited  <-chan int    // gives the exit code
	drained chan struct{} // closed when nothing holds its stdout or stderr any more
}

// awaitOutput waits for the end of the output, which a process left behind can put off for ever.
func (c *command) awaitOutput(limit time.Duration) {
	select {
	case <-c.drained:
	case <-time.After(limit):
	}
}

// copier consumes one stream of a command.
type copier interface {
	copy(r io.Reader, stderr bool)
}

// start runs a step with no input.
func (w *watchdog) start(step wire.Step, out copier) (*command, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return w.startWith(step, null, out)
}

// locate returns a step's program, folder and environment.
func (w *watchdog) locate(step wire.Step) (program, dir string, env []string, err error) {
	if len(step.Argv) == 0 {
		return "", "", nil, errors.New("empty command")
	}
	dir = filepath.Join(wire.ProjectDir, step.Dir)
	// The user's folder may hold nothing that was shipped.
	if err := asUser(func() error { return os.MkdirAll(dir, 0o755) }); err != nil {
		return "", "", nil, err
	}
	env = environment(append(os.Environ(), userEnv()...), slices.Concat(w.job.Proxies, w.trusted, step.Env))
	program, err = findProgram(step.Argv[0], dir, lookup(env, "PATH"))
	return program, dir, env, err
}

func (w *watchdog) startWith(step wire.Step, stdin *os.File, out copier) (*command, error) {
	program, dir, env, err := w.locate(step)
	if err != nil {
		return nil, err
	}

	files := []*os.File{stdin}
	var copying sync.WaitGroup
	for _, stderr := range []bool{false, true} {
		r, pipe, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		files = append(files, pipe)
		copying.Go(func() {
			defer r.Close()
			out.copy(r, stderr)
		})
	}
	cmd := &command{drained: make(chan struct{})}
	if cmd.pid, cmd.exited, err = w.procs.spawn(program, step.Argv, dir, env, files); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", step.Argv[0], err)
	}
	go func() {
		copying.Wait()
		close(cmd.drained)
	}()
	return cmd, nil
}

// capture is a copier that keeps the start of stdout.
type capture struct {
	mu    sync.Mutex
	buf   bytes.Buffer
	limit int
}

func (c *capture) copy(r io.Reader, stderr bool) {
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

// ask runs a helper command and returns up to limit bytes of what it printed before it ended or ctx did.
func (w *watchdog) ask(ctx context.Context, argv []string, input string, limit int) string {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return ""
	}
	go func() {
		defer feed.Close()
		_, _ = io.WriteString(feed, input) // the helper need not read it all
	}()
	out := &capture{limit: limit}
	cmd, err := w.startWith(wire.Step{Argv: argv}, stdin, out)
	_ = stdin.Close()
	if err != nil {
		return ""
	}
	select {
	case <-cmd.drained:
	case <-ctx.Done():
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	return out.buf.String()
}

// environment applies vars to env, in order, and leaves each name in it once.
func environment(env []string, vars []wire.Var) []string {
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
		old := lookup(result, v.Name)
		if v.Sep != "" && old != "" {
			v.Value += v.Sep + old
		}
		set(v.Name, v.Value)
	}
	return result
}

func lookup(env []string, name string) string {
	i := slices.IndexFunc(env, func(entry string) bool { return hasName(entry, name) })
	if i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

func hasName(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && sameVariable(entry[:len(name)], name)
}

// describe names a step in a message.
func describe(step wire.Step) string {
	text := strings.Join(step.Argv, " ")
	if len(text) > 100 {
		text = strings.ToValidUTF8(text[:100], "") + "…"
	}
	return "`" + text + "`"
}
