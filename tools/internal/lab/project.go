//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gsd/spec"
)

// patience bounds every command.
const patience = 15 * time.Minute

// Files maps paths to their content. A file that starts with #! is executable.
type Files map[string]string

// NodeProject returns a project whose only test file is [TestFile].
func NodeProject(tests string) Files {
	return Files{
		"package.json":      `{"name": "app", "scripts": {"test": "node --test test/*.test.js"}}`,
		"package-lock.json": `{"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}`,
		".npmrc":            "audit=false\nfund=false\nupdate-notifier=false\n",
		".gitignore":        "node_modules\n",
		"src/sum.js":        "module.exports = (a, b) => a + b;\n",
		TestFile:            NodeTests(tests),
	}
}

// TestFile is the test file of a [NodeProject].
const TestFile = "test/sum.test.js"

// NodeTests returns a test file in which test, assert and sum are defined.
func NodeTests(tests string) string {
	return "const { test } = require('node:test'), assert = require('node:assert'), sum = require('../src/sum.js');\n" +
		tests + "\n"
}

// Project is a folder and an environment to run commands in.
type Project struct {
	Dir     string
	Program string // gsd

	scratch string
	env     []string
}

// With returns the project with more variables, each NAME=VALUE.
func (p Project) With(vars ...string) Project {
	p.env = slices.Concat(p.env, vars)
	return p
}

// Configured returns the project with a user's configuration of its own.
func (p Project) Configured(config string) (Project, error) {
	dir, err := os.MkdirTemp(p.scratch, "config")
	if err != nil {
		return p, err
	}
	return p.With("XDG_CONFIG_HOME=" + dir), Project{Dir: dir}.Write(Files{"gsd-test/config.toml": config})
}

// Write writes files in the project.
func (p Project) Write(files Files) error {
	for name, text := range files {
		name, mode := filepath.Join(p.Dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), mode)); err != nil {
			return err
		}
	}
	return nil
}

// Command returns a command to run in the project. An interrupt lets it end tidily.
func (p Project) Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Dir, p.env, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Process is a command that has started. Its output goes to files: the kernel
// counts a parent's memory into a child's peak, so this process must stay small.
type Process struct {
	*os.Process
	cmd            *exec.Cmd
	cancel         context.CancelFunc
	started        time.Time
	stdout, stderr *os.File
}

// Start starts a command with input on its stdin.
func (p Project) Start(ctx context.Context, input string, argv ...string) (*Process, error) {
	stdout, outErr := os.CreateTemp(p.scratch, "stdout")
	stderr, errErr := os.CreateTemp(p.scratch, "stderr")
	if err := errors.Join(outErr, errErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	cmd := p.Command(ctx, argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), stdout, stderr
	proc := &Process{cmd: cmd, cancel: cancel, started: time.Now(), stdout: stdout, stderr: stderr}
	if err := cmd.Start(); err != nil {
		proc.release()
		return nil, err
	}
	proc.Process = cmd.Process
	return proc, nil
}

func (proc *Process) release() {
	proc.cancel()
	for _, file := range []*os.File{proc.stdout, proc.stderr} {
		_ = errors.Join(file.Close(), os.Remove(file.Name())) // it goes with the lab otherwise
	}
}

// RunID returns the id in gsd's banner, or "" before that is out.
func (proc *Process) RunID() string { return runID(tail(proc.stderr)) }

func runID(stderr string) string {
	_, rest, _ := strings.Cut(stderr, "(run-id=")
	id, _, _ := strings.Cut(rest, ",")
	return id
}

func tail(file *os.File) string {
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	data := make([]byte, min(info.Size(), 64<<10))
	n, _ := file.ReadAt(data, info.Size()-int64(len(data))) // what is missing fails the caller's check
	return string(data[:n])
}

// Result is how a command ended.
type Result struct {
	Argv           []string
	Code           int    // -1 if it was killed
	Stdout, Stderr string // their ends
	Ended          time.Time
	Took           time.Duration
	PeakBytes      int64 // of memory
}

// Wait waits for the command to end.
func (proc *Process) Wait() Result {
	defer proc.release()
	_ = proc.cmd.Wait() // the exit code tells
	ended, state := time.Now(), proc.cmd.ProcessState
	return Result{
		Argv: proc.cmd.Args, Code: state.ExitCode(), Stdout: tail(proc.stdout), Stderr: tail(proc.stderr),
		Ended: ended, Took: ended.Sub(proc.started),
		PeakBytes: int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10, //nolint:unconvert // may be 32-bit
	}
}

// Run runs a command that must succeed.
func (p Project) Run(ctx context.Context, argv ...string) (Result, error) {
	return p.Expect(ctx, 0, "", argv...)
}

// Expect runs a command, with input on its stdin, that must exit with code.
func (p Project) Expect(ctx context.Context, code int, input string, argv ...string) (Result, error) {
	proc, err := p.Start(ctx, input, argv...)
	if err != nil {
		return Result{}, err
	}
	r := proc.Wait()
	switch {
	case r.Code == code:
		return r, nil
	case ctx.Err() != nil:
		return r, ctx.Err()
	default:
		return r, r.Errorf("exit code %d, not %d", r.Code, code)
	}
}

// Errorf returns an error that shows the command and the end of its output.
func (r Result) Errorf(format string, args ...any) error {
	end := func(text string) string { return text[max(len(text)-2000, 0):] }
	return fmt.Errorf("%s: %s\n%s%s",
		strings.Join(r.Argv, " "), fmt.Sprintf(format, args...), end(r.Stderr), end(r.Stdout))
}

// RunID returns the id in gsd's banner, or "".
func (r Result) RunID() string { return runID(r.Stderr) }

// Verdict decodes the last line of stdout.
func (r Result) Verdict() (verdict spec.Summary, err error) {
	text := strings.TrimSpace(r.Stdout)
	if json.Unmarshal([]byte(text[strings.LastIndex(text, "\n")+1:]), &verdict) != nil || verdict.Outcome == "" {
		return verdict, r.Errorf("the last line is not a verdict")
	}
	return verdict, nil
}
