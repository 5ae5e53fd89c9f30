package pipeline

import (
	"context"
	"slices"
	"time"

	"gsd/internal/merge"
	"gsd/internal/project"
	"gsd/internal/snapshot"
	"gsd/spec"
)

// merge returns the project to test in place of the working tree, and what it was made from.
func (p *preparation) merge(ctx context.Context, working project.Project) (_ project.Project, from *spec.Tested, release func(), err error) {
	start := time.Now()
	plan, err := merge.Resolve(ctx, working.Tree.Root, p.Spec.Base, p.Spec.PRBranch, p.Spec.Check)
	if err != nil {
		return working, nil, nil, err
	}
	p.meta.Tested.Base = plan.Base
	if plan.BaseName == "" && p.Spec.Check {
		p.note("found no base branch to merge onto, so the work is tested as it is; --base names one")
	}
	if !plan.Needed() {
		return working, nil, func() {}, nil
	}
	merged, from, release, err := p.applyMerge(ctx, plan, working)
	if err != nil {
		return working, nil, nil, err
	}
	// The copy lacks what the work excludes, which the other branch may have stopped excluding.
	wider := working.Tree.Options
	wider.Exclude = slices.DeleteFunc(slices.Clone(wider.Exclude), func(glob string) bool { return !slices.Contains(merged.Config.Exclude, glob) })
	if len(wider.Exclude) < len(working.Tree.Exclude) {
		release()
		if working.Tree, err = snapshot.List(ctx, wider); err != nil {
			return working, nil, nil, spec.LegSnapshot.Fail(err)
		}
		p.meta.Tree = wider
		if merged, from, release, err = p.applyMerge(ctx, plan, working); err != nil {
			return working, nil, nil, err
		}
	}
	if plan.BaseName != "" {
		p.note("testing the work merged onto %s (%.8s)", plan.BaseName, plan.Base)
	}
	p.took(spec.LegMerge, start)
	return merged, from, release, nil
}

// applyMerge opens a merged copy of the working tree, which lasts until release is called.
func (p *preparation) applyMerge(ctx context.Context, plan merge.Refs, working project.Project) (merged project.Project, from *spec.Tested, release func(), err error) {
	work, err := working.Tree.Capture(ctx, p.cacheDir)
	if err != nil {
		return merged, nil, nil, spec.LegSnapshot.Fail(err)
	}
	defer work.Close() //nolint:errcheck // only read
	from = new(work.Tested())
	if plan.Head != "" {
		from = &spec.Tested{Commit: plan.Head}
	}
	dir, release, err := plan.Apply(ctx, work, working.Tree.Repositories(), p.cacheDir)
	if err != nil {
		return merged, nil, nil, spec.LegMerge.Fail(err)
	}
	configured := dir
	if working.Tree.LeftBehind(spec.ProjectFile) {
		configured = working.Tree.Root // an ignored gsd.toml holds all the same
	}
	opts := working.Tree.Options
	opts.Root, opts.Origin = dir, working.Tree.Root
	if merged, err = project.OpenAt(ctx, opts, working.Dir, configured); err != nil {
		release()
		return merged, nil, nil, err
	}
	return merged, from, release, nil
}
