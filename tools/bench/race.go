//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gsd/spec"
	"gsd/tools/internal/lab"
)

// settle lets the engine finish removing one run's container before the next is timed.
const settle = 300 * time.Millisecond

// sample is what one run measured: seconds, and bytes.
type sample struct{ took, peak, sent float64 }

func sampleOf(r lab.Result, err error) (sample, error) {
	return sample{took: r.Took.Seconds(), peak: float64(r.PeakBytes)}, err
}

// contender is one way to do a workload. It fails unless the work was done.
type contender struct {
	name string
	edit func() error // if set, called before each run
	run  func(context.Context) (sample, error)
}

func (c contender) as(name string) contender {
	c.name = name
	return c
}

// race runs the contenders in turn, each round starting with the next. For each
// it returns the median time, and the most memory and bytes sent.
func (b *bench) race(ctx context.Context, contenders ...contender) (map[string]sample, error) {
	samples := map[string][]sample{}
	for round := range b.rounds + 1 {
		for i := range contenders {
			c := contenders[(i+round)%len(contenders)]
			if c.edit != nil {
				if err := c.edit(); err != nil {
					return nil, err
				}
				time.Sleep(settle)
			}
			s, err := c.run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 {
				samples[c.name] = append(samples[c.name], s)
			}
		}
	}
	results := map[string]sample{}
	var shown []string
	for _, c := range contenders {
		results[c.name] = summarise(samples[c.name])
		shown = append(shown, c.name+" "+seconds(results[c.name].took))
	}
	b.medians = strings.Join(shown, ", ")
	return results, nil
}

func summarise(samples []sample) (all sample) {
	var took []float64
	for _, s := range samples {
		took, all.peak, all.sent = append(took, s.took), max(all.peak, s.peak), max(all.sent, s.sent)
	}
	slices.Sort(took)
	all.took = (took[(len(took)-1)/2] + took[len(took)/2]) / 2
	return all
}

// command is a contender that runs a command in a project.
func (p project) command(name string, argv ...string) contender {
	return contender{name, p.edit, func(ctx context.Context) (sample, error) { return sampleOf(p.Run(ctx, argv...)) }}
}

// native runs the project's own command. The shell looks it up on the project's PATH, and then makes way for it.
func (p project) native() contender { return p.command("native", "sh", "-c", "exec "+p.test) }

// docker runs the project's own command in a plain container of its image.
func (p project) docker() contender { return p.inContainer("/work", "exec "+p.test) }

func (p project) inContainer(mount, script string) contender {
	return p.command("docker", "docker", "run", "--rm", "-v", p.Dir+":"+mount, "-w", "/work", "--entrypoint=sh",
		p.image, "-c", script)
}

// gsd runs `gsd run`, which must choose the command that the other contenders run.
func (p project) gsd() contender { return p.gsdThat("", func(cellFacts) bool { return true }) }

// gsdThat is gsd with flags, and with one more thing that it must do.
func (p project) gsdThat(must string, did func(cellFacts) bool, flags ...string) contender {
	return contender{"gsd", p.edit, func(ctx context.Context) (sample, error) {
		r, cell, err := p.pass(ctx, append([]string{"run"}, flags...)...)
		switch command := strings.Join(cell.Command, " "); {
		case err != nil:
		case command != p.test:
			err = r.Errorf("it ran %q, and not %q", command, p.test)
		case !did(cell):
			err = r.Errorf("it did not %s", must)
		}
		s, err := sampleOf(r, err)
		s.sent = float64(cell.Sync.BytesSent)
		return s, err
	}}
}

// cellFacts is the part of a cell's result that the benchmark reads.
// It leaves out the tests, which would swell this process.
type cellFacts struct {
	spec.CellInfo
	spec.Counts
	Legs []spec.LegTime

	cells int // of the run
}

// pass runs gsd, which must pass all of the project's tests on every target, and returns the first cell.
func (p project) pass(ctx context.Context, args ...string) (r lab.Result, first cellFacts, err error) {
	if r, err = p.Run(ctx, append([]string{p.Program}, args...)...); err != nil {
		return r, first, err
	}
	verdict, err := r.Verdict()
	if err != nil {
		return r, first, err
	}
	data, err := os.ReadFile(verdict.Artifacts.ResultJSON)
	if err != nil {
		return r, first, err
	}
	var envelope struct{ Cells []cellFacts }
	if json.Unmarshal(data, &envelope) != nil || len(envelope.Cells) == 0 || verdict.Passed != p.tests*len(verdict.PerOS) {
		return r, first, r.Errorf("it did not pass %d tests on each target", p.tests)
	}
	first = envelope.Cells[0]
	first.cells = len(envelope.Cells)
	return r, first, nil
}

// raceWithPeer is race with the peer on a project as well, if there is one.
func (b *bench) raceWithPeer(ctx context.Context, p project, contenders ...contender) (_ map[string]sample, err error) {
	if b.peer == "" {
		return b.race(ctx, contenders...)
	}
	p.Project, err = p.With("XDG_STATE_HOME=" + b.Path("peer-state")).Configured(benchEntry(spec.Local, spec.Local,
		spec.Linux))
	if err != nil {
		return nil, err
	}
	return b.race(ctx, append(contenders, p.command("peer", b.peer, "run"))...)
}

// roomy follows a bench's entry, so that no container waits its turn.
const roomy = "capacity = 64\n"

func benchEntry(name, host, target string) string {
	return fmt.Sprintf("[[benches]]\nname = %q\nhost = %q\nos = %q\n", name, host, target)
}

func (b *bench) beatsPeer(got map[string]sample, factor float64) {
	if peer, ok := got["peer"]; ok {
		b.atLeast("peer ÷ gsd", peer.took/got["gsd"].took, factor, times)
	}
}
