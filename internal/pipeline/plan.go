package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/catalog"
	"gsd/internal/toolchain"
	"gsd/spec"
)

// planner works out a run's cells from the spec, the two configuration files and the project's own.
type planner struct {
	Project
	spec    spec.Spec
	config  spec.Config
	request toolchain.Request // with the selection filled in
}

func (p planner) cells() ([]executor.Cell, error) {
	request := p.request
	request.Project, request.Framework, request.Name = p.Files(), p.spec.Framework, p.spec.TestNamePattern
	request.Command, request.Build, request.NoInstall = p.spec.TestCommand, p.spec.Build, p.Config.Install != nil
	request.Select, request.Frozen = spec.Selection{Pattern: request.Name, Paths: map[string][]string{}}, p.spec.Check
	for _, name := range request.Paths {
		request.Select.Paths[name] = nil
	}
	for _, test := range request.Failed {
		request.Select.Add(test.File, test.Name)
	}
	var configured spec.Command
	switch {
	case len(request.Command) > 0:
	case p.Config.Test != nil:
		configured, request.Dir = p.Config.Test, "."
	default:
		configured = p.config.Testing.Command
	}
	if configured != nil {
		request.Command = spec.Argv(configured)
	}
	if p.Config.Build != nil {
		request.Build = new(false) // the project's own takes its place
	} else if p.spec.Check && request.Build == nil {
		request.Build = new(true)
	}
	choice, err := catalog.Choose(request.Project, request.Framework, request.Command)
	if err != nil {
		return nil, err
	}

	var cells []executor.Cell
	_, limits, ceiling := spec.Settle(p.spec, p.config.Limits, p.Config.Limits)
	for _, target := range p.config.TargetsFor(p.spec) {
		benches, err := p.config.BenchesFor(p.spec, target)
		if err != nil {
			return nil, err
		}
		versions, err := p.versions(choice.Toolchain, request.Project, target)
		if err != nil {
			return nil, err
		}
		if request.OS = spec.ContainerOS(target); configured != nil {
			request.Command = argvOn(request.OS, configured)
		}
		for _, request.Version = range versions {
			cell := executor.Cell{Name: target + "-" + choice.Toolchain.Name, Target: target, Benches: benches, Limits: limits, Ceiling: ceiling, Select: request.Select}
			if choice.Toolchain.Matrix != nil {
				cell.Name += request.Version
			}
			if cell.Recipe, err = p.recipe(choice.Toolchain, request.Version, target); err != nil {
				return nil, err
			}
			if err := cell.Recipe.Buildable(); err != nil {
				return nil, err
			}
			if cell.Plan, err = choice.Toolchain.Plan(request); err != nil {
				return nil, err
			}
			p.complete(&cell.Plan, request.OS)
			cell.PlannedFor = cell.Recipe.Digest()
			cells = append(cells, cell)
		}
	}
	return cells, nil
}

func (p Project) hasOwnImage() bool { return p.Config.Image != "" || p.Config.Dockerfile != "" }

func (p planner) ownImage() bool { return p.spec.Image != "" || p.hasOwnImage() }

func (p planner) versions(t toolchain.Toolchain, files toolchain.Project, target string) ([]string, error) {
	switch {
	case len(p.spec.Node) > 0 && t.Matrix == nil:
		return nil, spec.WithHint(fmt.Errorf("--node does not apply to a %s project", t.Name), "leave it out")
	case len(p.spec.Node) > 0 && p.ownImage():
		return nil, spec.WithHint(errors.New("--node cannot change the Node in an image of your own"), "give one of the two")
	case len(p.spec.Node) > 0:
		return p.spec.Node, nil
	case !p.spec.Check || t.Matrix == nil || p.ownImage():
		pinned, err := t.Version(files)
		return []string{pinned}, err
	case len(p.config.Node[target]) > 0:
		return p.config.Node[target], nil
	default:
		return t.Matrix(files)
	}
}

func (p planner) recipe(t toolchain.Toolchain, toolVersion, target string) (images.Recipe, error) {
	r := stockRecipe(p.config, t, toolVersion, target)
	r.Packages = p.Config.Packages
	if !p.ownImage() {
		return r, nil
	}
	r.Name, r.Custom = "custom", true
	if r.Base = cmp.Or(p.spec.Image, p.Config.Image); r.Base != "" {
		return r, nil
	}
	var err error
	r.Dockerfile = p.Config.Dockerfile
	r.Context, err = images.ReadContext(p.Files(), r.Dockerfile)
	return r, err
}

// complete lays the project's own commands and the user's environment over a toolchain's plan.
func (p planner) complete(plan *toolchain.Plan, system string) {
	if plan.Display == nil {
		plan.Display = plan.Test.Argv
	}
	if argv := argvOn(system, p.Config.Install); argv != nil {
		plan.Install = append(plan.Install, toolchain.Step{Argv: argv})
		if plan.Deps != nil {
			plan.Deps.Whole = append(slices.Clip(plan.Deps.Whole), toolchain.Step{Argv: argv})
		}
	}
	if argv := argvOn(system, p.Config.Build); argv != nil && (p.spec.Build == nil || *p.spec.Build) {
		plan.Build = []toolchain.Step{{Argv: argv}}
	}

	env := map[string]string{}
	if p.spec.Check {
		env["CI"] = "true"
	}
	maps.Copy(env, p.Config.Env)
	maps.Copy(env, p.spec.Env)
	plan.Install, plan.Build = withEnv(plan.Env, env, plan.Install...), withEnv(plan.Env, env, plan.Build...)
	plan.Test = withEnv(plan.Env, env, plan.Test)[0]
	if deps := plan.Deps; deps != nil {
		// As in a shell, `X=1 npm test` does not install again for the sake of X.
		installEnv := map[string]string{}
		maps.Copy(installEnv, p.Config.Env)
		for name, value := range p.spec.Env {
			upper := strings.ToUpper(name)
			if strings.HasSuffix(upper, "_PROXY") || slices.ContainsFunc(deps.Settings, func(prefix string) bool { return strings.HasPrefix(upper, prefix) }) {
				installEnv[name] = value
			}
		}
		deps.Steps, deps.Whole = withEnv(plan.Env, installEnv, deps.Steps...), withEnv(plan.Env, env, deps.Whole...)
	}
	if system == spec.Windows {
		respellPathLists(plan)
	}
}

// withEnv gives steps their whole environment. The user's variables replace
// the toolchain's, but for those that add to a list, as hooks do.
func withEnv(common []toolchain.Var, user map[string]string, steps ...toolchain.Step) []toolchain.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		var sets, additions []toolchain.Var
		for _, v := range slices.Concat(common, steps[i].Env) {
			if v.Sep == "" {
				sets = append(sets, v)
			} else {
				additions = append(additions, v)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(user)) {
			sets = append(sets, toolchain.Var{Name: name, Value: user[name]})
		}
		steps[i].Env = slices.Concat(sets, additions)
	}
	return steps
}
