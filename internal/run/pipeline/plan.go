package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gsd/executor"
	"gsd/internal/plan"
	"gsd/internal/plan/memory"
	"gsd/internal/plan/project"
	"gsd/internal/plan/workstation"
	"gsd/internal/run/history"
	"gsd/internal/run/store"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// resolveSpec checks the spec and, for --failed, merges it into the spec of the run which failed.
// It returns the project's root, and the user's folder from there.
func (p *preparation) resolveSpec(ctx context.Context) (root, dir string, err error) {
	root, dir, err = project.Locate(ctx, cmp.Or(p.Spec.Repo, "."))
	p.meta.Tree.Root = root
	if invalid := p.Spec.Normalise(); invalid != nil {
		return "", "", invalid
	}
	if err != nil {
		return "", "", err
	}
	if p.Spec.Failed && p.rerun == nil {
		if p.rerun, err = lastFailures(root); err != nil {
			return "", "", err
		}
	}
	if p.rerun != nil {
		if p.Spec, err = p.rerun.Repeat(p.Spec); err != nil {
			return "", "", err
		}
		if root, dir, err = project.Locate(ctx, p.Spec.Repo); err != nil {
			return "", "", err
		}
	}
	p.Spec.Repo = filepath.Join(root, dir)
	return root, dir, nil
}

// describeRun returns what all the cells of a run of the working tree share.
func (p *preparation) describeRun(working project.Project, config spec.Config) (run plan.Run, err error) {
	run = plan.Run{
		RunID: cmp.Or(p.Spec.RunID, store.NewID()), Project: p.meta.Project, Async: p.Async,
		Root: working.Tree.Root, Branch: working.Tree.Branch(), VariablesLeft: working.Tree.VariablesLeftBehind(),
	}
	if !p.meta.Auxiliary() {
		run.Standby = config.Defaults.Standby.Duration
		run.MayLeaveWork = !p.Spec.Check && os.Getenv("CI") == "" // a CI machine may be gone at once
	}
	secrets := slices.Clone(p.Spec.InstallSecrets)
	for _, name := range config.Defaults.InstallSecrets {
		if os.Getenv(name) == "" {
			p.note("install_secrets names %s, which is not set, so the install does without it", name)
		} else {
			secrets = append(secrets, name)
		}
	}
	slices.Sort(secrets)
	run.Secrets = slices.Compact(secrets)
	run.SecretsKey, err = executor.SecretsKey(run.Secrets, p.cacheDir)
	return run, err
}

// lastFailures reads the last run of a working tree that got as far as its tests.
func lastFailures(root string) (*plan.Rerun, error) {
	last, err := store.LastTested(root)
	if err != nil {
		return nil, err
	}
	planned, err := last.Planned()
	if err != nil {
		return nil, err
	}
	if planned.Spec == nil {
		return nil, spec.WithHint(fmt.Errorf("run %s cannot be repeated, as it was stored without its conditions", last.ID),
			"run the tests once more, and then --failed works: gsd run")
	}
	result, err := last.Result()
	if err != nil {
		return nil, err
	}
	return &plan.Rerun{Spec: *planned.Spec, Plan: planned.Plan, Result: result}, nil
}

// withInherited returns the spec with the values of its inherited variables among the others.
func withInherited(s spec.Spec) (spec.Spec, error) {
	env := map[string]string{}
	maps.Copy(env, s.Env)
	for _, name := range s.InheritEnv {
		value, set := os.LookupEnv(name)
		if !set {
			return s, spec.WithHint(fmt.Errorf("the tests get %s from your environment, where it is not set", name),
				"export it, or give its value: gsd run --failed --env %s=VALUE", name)
		}
		env[name] = value
	}
	s.Env = env
	return s, nil
}

// makePlan gathers what the planner depends on, plans the run, and describes it for the store.
func (p *preparation) makePlan(tested project.Project, config spec.Config, run plan.Run) error {
	s, err := withInherited(p.Spec)
	if err != nil {
		return err
	}
	in := tested.Input(s, config)
	in.Run, in.Rerun, in.Capped = run, p.rerun, p.Capped
	if plan.AsksForLastFailures(s) {
		last, _ := lastFailures(run.Root) // with none, pytest runs every test
		in.Rerun = last.ForPytest()
	}
	if p.Shell != nil {
		in.Terminal = cmp.Or(os.Getenv("TERM"), "dumb")
	}
	if in.Chosen, err = tested.Choose(run.Root, s.TestPathPatterns); err != nil {
		return err
	}
	if in.History, err = history.Load(run.Project); err != nil {
		p.note("%v; %s", err, spec.HintOf(err))
	}
	if !s.NoCache {
		in.Memory = memory.Open(p.cacheDir, run.Project).Recall()
	}
	in.Room, in.Audience = p.pool.Room, workstation.Audience()
	if zone, fromTZ := workstation.TimeZone(); fromTZ {
		in.TZ = zone
	} else if !s.Check {
		in.Run.TimeZone = zone
	}
	in.InstallSettings = workstation.InstallSettings(workstation.Filter{
		MirrorsOnly: s.Check, Secrets: run.Secrets, MaskedTokens: tested.Tree.MaskedTokens(),
	})
	if p.plan, err = plan.Make(in); err != nil {
		return err
	}
	for _, note := range p.plan.Notes {
		p.note("%s", note)
	}

	m := &p.meta
	m.ID, m.Cells, m.Rules = run.RunID, p.plan.CellNames(), p.plan.Rules
	m.Command, m.Selection = p.plan.Units[0].Suite.Command, p.plan.Selection
	m.WriteBack, m.Keep = s.WriteBack, s.Keep
	m.KeepsSnapshots = !s.Check && s.Base == "" && s.PRBranch == "" && !m.Auxiliary()
	for _, unit := range p.plan.Units {
		if !slices.Contains(m.Targets, unit.Target) {
			m.Targets = append(m.Targets, unit.Target)
		}
	}
	m.Conditions = home.Key(tested.Dir, s.Framework,
		fmt.Sprint(s.Env, s.Check, s.Base, s.PRBranch, s.Image, s.Limits, s.TestCommand))
	return nil
}
