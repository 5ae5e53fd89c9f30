//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gsd/internal/run/store"
	"gsd/spec"
	"gsd/tools/internal/lab"
)

func (b *bench) async(ctx context.Context) error {
	p, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}
	// A dispatch is collected either way, so that its run is over before the next is timed.
	timed := func(name string, measure func(dispatch, wait lab.Result) (time.Duration, error)) contender {
		return contender{name, p.edit, func(ctx context.Context) (sample, error) {
			dispatch, err := p.Run(ctx, p.Program, "run", "--async")
			if err != nil {
				return sample{}, err
			}
			wait, _, err := p.pass(ctx, "wait", dispatch.RunID())
			if err != nil {
				return sample{}, err
			}
			took, err := measure(dispatch, wait)
			return sample{took: took.Seconds()}, err
		}}
	}
	got, err := b.race(ctx,
		timed("dispatch", func(dispatch, _ lab.Result) (time.Duration, error) { return dispatch.Took, nil }),
		timed("wait", func(_, wait lab.Result) (time.Duration, error) {
			verdict, _ := wait.Verdict() // pass has read it
			stored, err := os.Stat(verdict.Artifacts.ResultJSON)
			if err != nil {
				return 0, err
			}
			return wait.Ended.Sub(stored.ModTime()), nil
		}))
	if err != nil {
		return err
	}
	b.atMost("`--async` returns", got["dispatch"].took, 0.1, seconds)
	b.atMost("`wait` returns after the result", got["wait"].took, 0.05, seconds)
	return nil
}

func (b *bench) status(ctx context.Context) error {
	p, err := b.nodeProject(ctx, "status", lab.NodeProject(oneTest), 1)
	if err != nil {
		return err
	}
	r, _, err := p.pass(ctx, "run")
	if err != nil {
		return err
	}
	verdict, _ := r.Verdict() // pass has read it
	runs := b.scaled(1000)
	if err := copyRun(verdict.Artifacts.Dir, runs); err != nil {
		return err
	}
	got, err := b.race(ctx, p.prints("latest", "outcome=passed", "", "status"),
		p.prints("by prefix", "outcome=passed", "", "status", verdict.RunID[:8]))
	if err != nil {
		return err
	}
	b.atMost(fmt.Sprintf("`status` among %d runs, the slower", runs), max(got["latest"].took, got["by prefix"].took),
		0.025, seconds)
	return nil
}

// copyRun stores n copies of a run, each under an id of its own.
func copyRun(dir string, n int) error {
	names, _ := filepath.Glob(filepath.Join(dir, "*.json*"))
	for range n {
		id, files := store.NewID(), lab.Files{}
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			files[filepath.Base(name)] = strings.ReplaceAll(string(data), filepath.Base(dir), id)
		}
		if err := (lab.Project{Dir: filepath.Join(dir, "..", id)}).Write(files); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) kill(ctx context.Context) error {
	const deadline = 3 * time.Second
	p, err := b.nodeProject(ctx, "kill", lab.NodeProject("test('spins', () => { while (process.env.SPIN); });"), 1)
	if err != nil {
		return err
	}
	got, err := b.race(ctx, contender{"gsd", p.edit, func(ctx context.Context) (sample, error) {
		r, err := p.Expect(ctx, spec.Reaped.ExitCode(), "", p.Program, "run", "--env=SPIN=1", "--timeout="+deadline.String())
		if err != nil {
			return sample{}, err
		}
		verdict, err := r.Verdict()
		if err != nil || verdict.Kill == nil || verdict.Kill.Stack == "" {
			return sample{}, errors.Join(err, r.Errorf("there is no kill with a stack"))
		}
		var began time.Time
		err = (&store.Run{Dir: verdict.Artifacts.Dir}).Events().Drain(func(ev spec.Event) {
			if ev.Type == spec.EventLegStart && ev.Leg == spec.LegTest {
				began = ev.Time
			}
		})
		return sample{took: r.Ended.Sub(began.Add(deadline)).Seconds()}, err
	}})
	if err != nil {
		return err
	}
	b.atMost("verdict with a stack, after the deadline", got["gsd"].took, 2, seconds)
	return nil
}

// prints is a contender that runs gsd with input, and expects a text on its stdout.
func (p project) prints(name, text, input string, args ...string) contender {
	return contender{name: name, run: func(ctx context.Context) (sample, error) {
		r, err := p.Expect(ctx, 0, input, append([]string{p.Program}, args...)...)
		if err == nil && !strings.Contains(r.Stdout, text) {
			err = r.Errorf("the output lacks %q", text)
		}
		return sampleOf(r, err)
	}}
}

// dockerless returns a project for the commands that must do without an engine, and without the user's settings.
func (b *bench) dockerless(ctx context.Context) (project, error) {
	p, err := b.NewProject(ctx, b.workload, lab.NodeProject(oneTest))
	return project{Project: p.With("HOME="+b.Dir, "DOCKER_HOST=unix://"+b.Path("no-engine"))}, err
}

func (b *bench) detect(ctx context.Context) error {
	p, err := b.dockerless(ctx)
	if err != nil {
		return err
	}
	got, err := b.race(ctx, p.prints("gsd", `"framework":"node"`, "", "detect", "--json"))
	if err != nil {
		return err
	}
	b.atMost("`detect`", got["gsd"].took, 0.025, seconds)
	return nil
}

func (b *bench) parse(ctx context.Context) error {
	p, err := b.dockerless(ctx)
	if err != nil {
		return err
	}
	tests := b.scaled(1_000_000)
	// Each test takes about 100 bytes.
	const write = `BEGIN {
		print "TAP version 13"
		for (i = 1; i <= n; i++) {
		printf "# Subtest: adds %d\nok %d - adds %d\n", i, i, i
		printf "  ---\n  duration_ms: 0.123456\n  type: 'test'\n  ...\n"
	}
		printf "1..%d\n# tests %d\n# suites 0\n# pass %d\n", n, n, n
	printf "# fail 0\n# cancelled 0\n# skipped 0\n# todo 0\n# duration_ms 1000\n"
	}`
	if _, err := p.Run(ctx, "sh", "-c", `awk -v "n=$0" "$1" >output.txt`, fmt.Sprint(tests), write); err != nil {
		return err
	}
	got, err := b.race(ctx, p.prints("gsd", fmt.Sprintf(`"passed":%d,`, tests), "", "parse", "--json", "output.txt"))
	if err != nil {
		return err
	}
	b.atMost(fmt.Sprintf("`parse` of %d MB", tests/10_000), got["gsd"].took, 2, seconds)
	b.row("its memory", megabytes(got["gsd"].peak), "", "")
	return nil
}

// hookWorkflow is the workflow of one package in the monorepo that the hook is timed in.
const hookWorkflow = `on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {node: [22, 24]}}
    defaults: {run: {working-directory: packages/p%d}}
    services:
      db: {image: "postgres:17", ports: ["5432:5432"]}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: "${{ matrix.node }}"}
      - run: npm ci
      - run: npm test
`

func (b *bench) hook(ctx context.Context) error {
	p, err := b.dockerless(ctx)
	if err != nil {
		return err
	}
	monorepo := lab.Files{}
	for i := range 200 {
		for name, text := range lab.NodeProject(oneTest) {
			monorepo[fmt.Sprintf("packages/p%d/%s", i, name)] = text
		}
	}
	for i := range 20 {
		monorepo[fmt.Sprintf(".github/workflows/p%d.yml", i)] = fmt.Sprintf(hookWorkflow, i)
	}
	if err := p.Write(monorepo); err != nil {
		return err
	}
	p.Project = p.With("PATH=" + b.Dir + ":" + os.Getenv("PATH"))
	hook := func(name, reply, command string) contender {
		const payload = `{"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": %q, "tool_input": {"command": %q}}`
		return p.prints(name, reply, fmt.Sprintf(payload, p.Dir, command), "hook", "claude")
	}
	got, err := b.race(ctx,
		hook("other", "", "git status"),
		hook("test", "gsd run", "cd packages/p1 && CI=1 npm test 2>&1 | tail"),
		// The hook must read every workflow to learn whether gsd serves this port.
		hook("port", "gsd run", "cd packages/p1 && DB=localhost:5432 npm test"))
	if err != nil {
		return err
	}
	b.atMost("`hook` on another command", got["other"].took, 0.006, seconds)
	b.atMost("`hook` on a test", got["test"].took, 0.02, seconds)
	b.atMost("`hook` on a test that names a service", got["port"].took, 0.02, seconds)
	return nil
}
