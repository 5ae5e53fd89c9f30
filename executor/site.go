package executor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"gsd/internal/plan"
	"gsd/internal/plan/workstation"
	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// labelGrace is the time past its budgets that a healthy container may take to start, report and be saved.
const labelGrace = 45 * time.Second

// site is a cell's place on a bench, where it starts containers and follows them.
type site struct {
	bench      Runtime
	run        plan.Run
	unit       spec.Unit
	timeLimits spec.TimeLimits
	budget     *setupBudget
	log        *cellLog
	queue      *queue
	tasks      *tasks
	lockDir    string
	shell      *Shell
}

// container is one of a cell's containers, and what its log has shown so far.
type container struct {
	id      string
	async   bool
	resumed bool   // an earlier process started it
	stream  Stream // nil until its log is opened

	records   int
	testStart time.Time // zero before the test leg
	ended     bool
	hasDocker bool // it has asked for its Docker API
	stuck     bool // one of its services has not exited
}

// launch creates and starts a sandbox, once the bench has room, and hands it a job.
func (s *site) launch(
	ctx context.Context, sandbox Sandbox, job wire.Job, archive []*io.SectionReader, created func(id string),
) (*container, error) {
	sandbox = s.named(sandbox)
	box := &container{async: job.Detached}
	var warnings []string
	err := s.admit(ctx, func() (err error) {
		sandbox.Claim = s.claim(&job)
		box.id, warnings, err = s.bench.Create(ctx, sandbox)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.warn(warnings)
	if err := s.start(ctx, box, job, archive, created); err != nil {
		s.dispose(ctx, box)
		return nil, err
	}
	return box, nil
}

// admit calls create once the bench has room for one more container. The wait is charged to no budget.
func (s *site) admit(ctx context.Context, create func() error) error {
	bench := s.bench.Describe()
	slow := time.AfterFunc(2*time.Second, func() {
		s.log.note("bench %s is at its capacity of %d containers; %s waits its turn",
			bench.Name, bench.Capacity, cmp.Or(s.unit.Group, s.unit.Name))
	})
	defer slow.Stop()
	resume := s.budget.pause()
	done := s.queue.waitForTurn(s.bench)
	defer done()
	resume()

	try := func() (admitted bool, err error) {
		// This workstation's clients go one at a time, so that no two take the last place.
		unlock, err := home.Lock(ctx, s.lockDir, "admit", bench.Key, nil)
		if err != nil {
			return false, err
		}
		defer unlock()
		if busy, err := s.bench.Busy(ctx, ""); err != nil || busy >= bench.Capacity {
			return false, err
		}
		slow.Stop()
		return true, create()
	}
	for {
		start := time.Now()
		if admitted, err := try(); admitted || err != nil {
			return err
		}
		if err := sleep(ctx, turnPoll); err != nil {
			return err
		}
		s.budget.refund(start)
	}
}

// start waits until the bench lets a created sandbox run, and then hands it its job.
func (s *site) start(
	ctx context.Context, box *container, job wire.Job, archive []*io.SectionReader, created func(id string),
) error {
	resume := s.budget.pause()
	queued := time.Now()
	waited := false
	err := s.bench.Await(ctx, box.id, func(reason string) {
		waited = true
		s.log.note("%s waits for bench %s: %s", s.unit.Name, s.bench.Describe().Name, reason)
	})
	resume()
	if err != nil {
		return err
	}
	if waited {
		s.log.note("%s has waited %s, which is charged to no budget", s.unit.Name, time.Since(queued).Round(time.Second))
	}
	input, err := s.input(job, archive)
	if err != nil {
		return err
	}
	created(box.id)
	box.stream, err = s.bench.Start(ctx, box.id, input)
	return err
}

// warn passes on what the bench has said of the limits that it cannot keep.
func (s *site) warn(warnings []string) {
	for _, warning := range warnings {
		s.log.note("bench %s: %s", s.bench.Describe().Name, warning)
	}
}

// named puts the cell's name in front of a sandbox's, and fills in the limits and the project.
func (s *site) named(sandbox Sandbox) Sandbox {
	sandbox.Name = containerName(s.run.Branch, s.unit.Name, s.run.RunID) + sandbox.Name
	sandbox.Limits, sandbox.Project = s.log.info.Limits, s.run.Project
	return sandbox
}

// claim gives a job what is left of the set-up budget, and returns the claim of a sandbox that starts it now.
func (s *site) claim(job *wire.Job) reaper.Claim {
	job.SetupMs = max(s.budget.left().Milliseconds(), 1)
	life := time.Duration(job.SetupMs+job.TestMs)*time.Millisecond + labelGrace
	return reaper.Claim{
		RunID: s.run.RunID, Target: s.unit.Target, Branch: s.run.Branch,
		Deadline: s.bench.Now().Add(life), Async: job.Detached,
	}
}

// input completes a job, and returns all that its watchdog is to read.
func (s *site) input(job wire.Job, archive []*io.SectionReader) (io.Reader, error) {
	job.Proxies = exemptServices(s.bench.Describe().Proxies, job.Services)
	job.Redact = slices.Concat(job.Redact, loginsIn(job.Proxies))
	if s.log.info.ContainerOS != spec.Windows {
		job.Authorities = workstation.Authorities()
	}

	var line bytes.Buffer
	input := []io.Reader{&line}
	for _, section := range archive {
		job.ArchiveBytes += section.Size()
		input = append(input, io.NewSectionReader(section, 0, section.Size())) // a standby may have read it before
	}
	if job.Shell != nil {
		input = append(input, s.shell.Input)
	}
	s.log.info.Sync.BytesSent += job.ArchiveBytes
	err := wire.WriteJob(&line, job)
	return io.MultiReader(input...), err
}

// containerName returns gsd-<branch>-<cell>-<id8>, in the characters that Docker allows.
func containerName(branch, cell, runID string) string {
	branch = regexp.MustCompile(`\W`).ReplaceAllString(strings.ToLower(branch), "-")
	return fmt.Sprintf("gsd-%.40s-%s-%.8s", cmp.Or(strings.Trim(branch, "-"), "nobranch"), cell, runID)
}

// dispose closes a container's log, and removes the container unless it is about to exit by itself.
func (s *site) dispose(ctx context.Context, box *container) {
	if box.stream != nil {
		box.stream.Close()
	}
	remove := func() { _ = s.bench.Remove(ctx, box.id) } // failing that, a sweep does
	switch {
	case !box.ended || box.stuck:
		remove()
	case box.async:
		s.tasks.running.Go(remove)
	case box.hasDocker:
		s.removeInBackground(ctx, box.id)
	} // any other container exits as its stdin closes, and the engine removes it
}
