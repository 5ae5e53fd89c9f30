package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"gsd/internal/plan/project"
	"gsd/internal/run/journal"
	"gsd/internal/run/store"
	"gsd/internal/source/merge"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/home"
	"gsd/internal/sys/userconfig"
	"gsd/spec"
)

// preparation turns a request into a session: it checks, plans and stores the run, and takes its snapshot.
type preparation struct {
	Request
	session
	started time.Time
	meta    store.Meta
	early   []spec.Event // from before the run had a journal
}

func newPreparation(req Request, view View) *preparation {
	p := &preparation{Request: req, started: time.Now()}
	p.session = session{view: view, shell: req.Shell, describe: func() {}}
	switch {
	case req.Shell != nil:
		p.meta.Purpose = "shell"
	case req.rerun != nil:
		p.meta.Purpose = "triage"
	}
	if req.ConfigFile != "" {
		p.configFile, _ = filepath.Abs(req.ConfigFile) // a worker starts in another folder
	}
	return p
}

func (p *preparation) note(format string, args ...any) {
	p.early = append(p.early, spec.Event{Type: spec.EventNote, Text: fmt.Sprintf(format, args...)})
}

func (p *preparation) noteLegTime(leg spec.Leg, since time.Time) {
	p.early = append(p.early, spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: time.Since(since).Milliseconds()})
}

func (p *preparation) prepare(ctx context.Context) error {
	s := &p.Spec
	root, dir, err := p.resolveSpec(ctx)
	if err != nil {
		return err
	}
	config, err := userconfig.Load(p.ConfigFile)
	if err != nil {
		return err
	}
	if p.cacheDir, err = home.Cache(); err != nil {
		return spec.WithHint(fmt.Errorf("nowhere to keep caches: %w", err),
			"point XDG_CACHE_HOME or TMPDIR at a folder that can be written")
	}
	p.storage = config.Storage
	p.openPool(ctx)
	if !p.Async {
		p.dialAhead(config)
	}
	opts := snapshot.Options{Root: root, Inputs: !s.Check}
	for _, folder := range s.With {
		place, err := snapshot.OutsidePath(root, dir, folder)
		if err != nil {
			return err
		}
		opts.With = append(opts.With, place)
	}
	budgeted, cancel := withSnapshotBudget(ctx, *s, config)
	defer cancel()
	tested, err := project.OpenAt(budgeted, opts, dir, root)
	if err != nil {
		return err
	}
	p.meta.Tree, p.meta.Project = tested.Tree.Options, home.Key(tested.Tree.ID())
	run, err := p.describeRun(tested, config)
	if err != nil {
		return err
	}

	leftBehind := tested.Tree.EnvLeftBehind()
	merged, err := p.merge(budgeted, tested)
	if err != nil {
		return err
	}
	var unmerged *spec.Tested
	if merged != nil {
		defer merged.Release()
		tested, unmerged = merged.Project, &merged.From
	}
	if err := tested.CheckOutside(); err != nil {
		return err
	}
	if err := p.makePlan(tested, config, run); err != nil {
		return err
	}
	p.plan.LeftBehind = leftBehind
	if err := p.open(); err != nil {
		return err
	}
	p.view.Begin(p.meta.ID, p.meta.Targets, p.meta.Cells)
	if !p.Async {
		p.connect()
	}
	if err := p.capture(budgeted, tested); err != nil {
		return err
	}
	p.describeLater(unmerged)

	if others := p.run.Siblings(); len(others) > 0 && !p.meta.Auxiliary() {
		ids := strings.Join(others[:min(len(others), 4)], ", run-id=")
		p.note("another run from this working tree is in flight: run-id=%s", ids)
	}
	p.journal.Emit(p.early...)
	return nil
}

// merge returns the work merged onto its base branch, or nil if the working tree is to be tested as it is.
func (p *preparation) merge(ctx context.Context, working project.Project) (*project.Merged, error) {
	s, start := p.Spec, time.Now()
	if !s.Check && s.Base == "" && s.PRBranch == "" {
		return nil, nil
	}
	refs, err := merge.Resolve(ctx, working.Tree.Root, s.Base, s.PRBranch, s.Check)
	if err != nil {
		return nil, err
	}
	p.meta.Tested.Base = refs.Base
	if refs.BaseName == "" && s.Check {
		p.note("found no base branch to merge onto, so the work is tested as it is; --base names one")
	}
	if !refs.Needed() {
		return nil, nil
	}
	merged, err := working.Merge(ctx, refs, p.cacheDir)
	if err != nil {
		return nil, err
	}
	p.meta.Tree = merged.Listed
	if refs.BaseName != "" {
		p.note("testing the work merged onto %s (%.8s)", refs.BaseName, refs.Base)
	}
	p.noteLegTime(spec.LegMerge, start)
	return &merged, nil
}

// dialAhead starts to reach the benches that the run may use, which takes about as long as listing a project's files.
func (p *preparation) dialAhead(config spec.Config) {
	for _, target := range config.TargetsFor(p.Spec) {
		benches, _ := config.BenchesFor(p.Spec, target) // the planner reports a target that has none
		for _, bench := range benches {
			p.pool.Dial(bench)
		}
	}
}

// withSnapshotBudget gives listing, merging and reading the files as long as a cell's set-up may take.
func withSnapshotBudget(ctx context.Context, s spec.Spec, config spec.Config) (context.Context, context.CancelFunc) {
	budget, _, _ := spec.ResolveLimits(s, config.Limits, spec.LimitsConfig{})
	limit := time.Duration(budget.SetupTimeoutMs) * time.Millisecond
	return context.WithTimeoutCause(ctx, limit, spec.WithHint(
		fmt.Errorf("the snapshot was not taken within the set-up budget of %s", limit),
		"list large folders under `exclude` in gsd.toml, or raise --setup-timeout"))
}

// open stores the run and starts its journal.
func (p *preparation) open() (err error) {
	// A run becomes async when it is dispatched. Until then it dies with this process, as a blocking one does.
	p.meta.Created, p.meta.Display = p.started, p.Display
	if p.run, err = store.Create(p.meta); err != nil {
		return err
	}
	if p.plan != nil {
		if err := p.run.SavePlan(store.Planned{Spec: &p.Spec, Plan: p.plan.Plan}); err != nil {
			return err
		}
	}
	if p.Async {
		if err := p.run.MarkUncollected(); err != nil {
			return err
		}
	}
	if usual := home.UsualState(); usual != "" && !strings.HasPrefix(p.run.Dir, usual+string(filepath.Separator)) {
		p.note("%s cannot be written, so this run is kept in %s", usual, p.run.Dir)
	}
	p.journal, err = journal.Open(p.run, p.view.Event)
	return err
}

func (p *preparation) capture(ctx context.Context, tested project.Project) (err error) {
	if p.sources, err = tested.Tree.Capture(ctx, p.cacheDir); err != nil {
		return spec.LegSnapshot.Fail(err)
	}
	if p.sources.BaseDigest != "" {
		// Otherwise the heap may grow to twice what the capture of a large tree needed.
		go runtime.GC()
	}
	for _, text := range p.sources.Notes {
		p.note("%s", text)
	}
	p.noteLegTime(spec.LegSnapshot, p.started)
	return nil
}

// describeLater tells the session how to describe the run's snapshot.
// The description is still being worked out, and nothing needs it before the result.
func (p *preparation) describeLater(unmerged *spec.Tested) {
	describe := p.sources.Tested
	if unmerged != nil {
		p.sources.Tested() // wait for it now, since it reads the merged tree, which is about to be removed
		describe = func() spec.Tested { return *unmerged }
	}
	p.describe = sync.OnceFunc(func() {
		from := describe()
		p.run.TreeDigest = from.Digest
		p.run.Tested = spec.Tested{Commit: from.Commit, Dirty: from.Dirty, Digest: p.sources.Digest, Base: p.meta.Tested.Base}
	})
}
