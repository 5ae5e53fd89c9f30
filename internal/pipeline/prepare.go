package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"gsd/executor"
	"gsd/internal/history"
	"gsd/internal/home"
	"gsd/internal/store"
	"gsd/spec"
)

// preparation takes a request as far as a session: checked, planned, stored and with its snapshot fixed.
type preparation struct {
	Request
	session
	started time.Time
	meta    store.Meta
	early   []spec.Event // from before the run had a journal
}

func (p *preparation) note(format string, args ...any) {
	p.early = append(p.early, spec.Event{Type: spec.EventNote, Text: fmt.Sprintf(format, args...)})
}

func (p *preparation) took(leg spec.Leg, since time.Time) {
	p.early = append(p.early, spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: time.Since(since).Milliseconds()})
}

func (p *preparation) prepare(ctx context.Context, view View) error {
	s := &p.Spec
	root, dir, err := Locate(ctx, cmp.Or(s.Repo, "."))
	p.meta.Tree.Root = root
	_, unset := executor.ReadSecrets(s.InstallSecrets)
	if err = cmp.Or(s.Normalise(), err, unset); err != nil {
		return err
	}
	config, err := LoadConfig(p.ConfigFile)
	if err != nil {
		return err
	}
	if p.cacheDir, err = home.Cache(); err != nil {
		return spec.WithHint(fmt.Errorf("nowhere to keep caches: %w", err), "point XDG_CACHE_HOME or TMPDIR at a folder that can be written")
	}
	project, err := openAt(ctx, root, dir, root)
	if err != nil {
		return err
	}
	p.meta.Tree, p.meta.Project = project.Tree.Options, home.Key(project.Tree.ID())
	p.work = executor.Work{
		RunID: cmp.Or(s.RunID, store.NewID()), Project: p.meta.Project, Branch: project.Tree.Branch(),
		Async: p.Async, NoCache: s.NoCache, Raw: s.Raw, Secrets: s.InstallSecrets,
	}
	p.storage = config.Storage

	var unmerged *spec.Tested
	if s.Check || s.Base != "" || s.PRBranch != "" {
		var release func()
		if project, unmerged, release, err = p.merge(ctx, project); err != nil {
			return err
		}
		defer release()
	}
	if err := p.plan(project, config); err != nil {
		return err
	}
	if err := p.open(view); err != nil {
		return err
	}
	view.Begin(p.meta.ID, p.meta.Targets, p.meta.Cells)
	if !p.Async {
		p.connect(ctx)
	}
	if err := p.capture(ctx, project); err != nil {
		return err
	}
	p.settleTested(unmerged)

	if others := p.run.Siblings(); len(others) > 0 {
		p.note("another run from this working tree is in flight: run-id=%s", strings.Join(others[:min(len(others), 4)], ", run-id="))
	}
	p.journal.Emit(p.early...)
	return nil
}

// plan fills in the work, and all of the run's description that does not need the snapshot.
func (p *preparation) plan(project Project, config spec.Config) (err error) {
	s, root := p.Spec, p.meta.Tree.Root
	planner := planner{Project: project, spec: s, config: config}
	if planner.request.Paths, err = project.selectPaths(root, s.TestPathPatterns); err != nil {
		return err
	}
	if nearest, ok := project.Files().Nearest(spec.ProjectFile); ok && nearest != spec.ProjectFile {
		p.note("%s is not read: only the %s at the project root, %s, counts", nearest, spec.ProjectFile, root)
	}
	if s.Failed {
		if planner.request.Failed, err = p.rerun(project, &s); err != nil {
			return err
		}
		planner.spec = s
	}
	if skipped := slices.DeleteFunc(slices.Clone(config.Defaults.Targets), func(target string) bool {
		return slices.Contains(config.TargetsFor(s), target)
	}); s.Check && s.Bench != "" && len(skipped) > 0 {
		p.note("bench %s does not run %s, so this check leaves that out", s.Bench, strings.Join(skipped, " or "))
	}
	p.work.Collect = slices.Clone(project.Config.Collect)
	for _, pattern := range s.Collect {
		if pattern, err = spec.CleanPattern(project.Dir, pattern); err != nil {
			return fmt.Errorf("collect: %w", err)
		}
		p.work.Collect = append(p.work.Collect, pattern)
	}
	if p.work.Cells, err = planner.cells(); err != nil {
		return err
	}
	if s.WriteBack && len(p.work.Cells) > 1 {
		return spec.WithHint(errors.New("--write-back needs a single cell, and this run has several"), "run one cell, or choose afterwards with `gsd apply --cell`")
	}

	m := &p.meta
	m.ID, m.Command, m.Targets = p.work.RunID, p.work.Cells[0].Plan.Display, config.TargetsFor(s)
	m.Rules = spec.Rules{AllowNoTests: s.AllowNoTests, Partial: s.Failed}
	m.Selection = home.Key(fmt.Sprintf("%q %q %q %q %v", project.Dir, m.Command, planner.request.Paths, s.TestNamePattern, planner.request.Failed))
	m.Conditions = conditions(s)
	m.WriteBack, m.Keep = s.WriteBack, s.Keep

	past, err := history.Load(m.Project)
	if err != nil {
		p.note("%v; %s", err, spec.HintOf(err))
	}
	budget, _, _ := spec.Settle(s, config.Limits, project.Config.Limits)
	if p.Capped {
		budget.TimeoutMs = min(budget.TimeoutMs, budget.HardCapMs)
	}
	for i, cell := range p.work.Cells {
		p.work.Cells[i].Deadlines = budget.Deadlines(past.Pace(m.Selection, cell.Name))
		m.Cells = append(m.Cells, cell.Name)
	}
	return nil
}

// conditions stands for what a spec sets, besides the choice of tests, that could change their results.
func conditions(s spec.Spec) string {
	return home.Key(fmt.Sprint(s.Env, s.Check, s.Base, s.PRBranch, s.Image, s.Limits, s.TestCommand))
}

// rerun returns the last run's failures and, unless s names cells, points it at the cells that they were in.
func (p *preparation) rerun(project Project, s *spec.Spec) ([]spec.TestRef, error) {
	last, err := store.LastTested(p.meta.Tree.Root)
	if err != nil {
		return nil, err
	}
	result, err := last.Result()
	if err != nil {
		return nil, err
	}
	if last.Conditions != conditions(*s) {
		p.note("run %s had another command, environment, image, limit or base; its failures may depend on that", last.ID)
	}
	var targets, majors []string
	for _, cell := range result.Cells {
		if cell.Outcome == spec.Passed {
			continue
		}
		targets = append(targets, cell.OS)
		if major, ok := strings.CutPrefix(cell.Name, cell.OS+"-node"); ok && s.Image == "" && !project.hasOwnImage() {
			majors = append(majors, major)
		}
	}
	if s.Target == "" && len(s.Targets) == 0 && s.Bench == "" {
		s.Targets = targets
	}
	if len(s.Node) == 0 {
		s.Node = majors
	}
	tests, err := project.failuresOf(result)
	return tests, cmp.Or(err, s.Normalise())
}

// open stores the run and starts its journal.
func (p *preparation) open(view View) (err error) {
	// A run becomes async when it is dispatched. Until then it dies with this process, as a blocking one does.
	p.meta.Created, p.meta.Display = p.started, p.Display
	if p.run, err = store.Create(p.meta); err != nil {
		return err
	}
	if usual := home.UsualState(); usual != "" && !strings.HasPrefix(p.run.Dir, usual+string(filepath.Separator)) {
		p.note("%s cannot be written, so this run is kept in %s", usual, p.run.Dir)
	}
	p.journal, err = openJournal(p.run, view)
	return err
}

func (p *preparation) capture(ctx context.Context, project Project) (err error) {
	if p.sources, err = project.Tree.Capture(ctx, p.cacheDir); err != nil {
		return spec.LegSnapshot.Fail(err)
	}
	if p.sources.BaseDigest != "" {
		// Otherwise the heap may grow to twice what the capture of a large tree needed.
		go runtime.GC()
	}
	for _, text := range p.sources.Notes {
		p.note("%s", text)
	}
	p.took(spec.LegSnapshot, p.started)
	return nil
}

// settleTested says where the run's description of its snapshot comes from.
// That of a plain snapshot is not ready yet, and nothing needs it before the result.
func (p *preparation) settleTested(unmerged *spec.Tested) {
	describe := p.sources.Tested
	if unmerged != nil {
		p.sources.Tested() // it reads the merged tree, which is about to go
		describe = func() spec.Tested { return *unmerged }
	}
	p.journal.describe = func() {
		from := describe()
		p.run.TreeDigest = from.Digest
		p.run.Tested = spec.Tested{Commit: from.Commit, Dirty: from.Dirty, Digest: p.sources.Digest, Base: p.meta.Tested.Base}
	}
}
