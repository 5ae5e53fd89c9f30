package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// steps returns the commands of a suite's legs in a container of a system.
func (in Input) steps(p suiteRun, version, system string) (toolchain.Steps, error) {
	request := toolchain.Input{
		Source: toolchain.Source{Tree: in.Files.Tree, Dir: p.From},
		OS:     system, Version: version, Framework: in.Spec.Framework,
		Command: in.command(p.Suite, system), Select: p.selection,
		Build: in.Spec.Build, Frozen: in.Spec.Check, NoInstall: p.Config.Install != nil,
	}
	for _, call := range slices.Concat(p.Calls, p.StepCalls) {
		request.Called = append(request.Called, call.Words)
	}
	if p.Config.Build != nil {
		request.Build = new(false) // the project's own takes its place
	} else if in.Spec.Check && request.Build == nil {
		request.Build = new(true)
	}
	plan, err := p.Toolchain.Plan(request)
	if err != nil {
		return plan, err
	}
	if err := addHeadStart(&plan, p.Suite, request); err != nil {
		return plan, err
	}
	in.applySettings(&plan, p.Toolchain, system)
	for _, other := range p.Others {
		if system == spec.Windows {
			break // its images hold only Node
		}
		if err := in.addOther(&plan, p.Suite, other, request); err != nil {
			return plan, err
		}
	}
	in.addWritten(&plan, p.Suite, system)
	in.complete(&plan, p.Suite, system)
	return plan, nil
}

// addHeadStart gives an install that the project has written down a layer of third-party packages, if one can serve.
func addHeadStart(plan *toolchain.Steps, s suite.Suite, request toolchain.Input) error {
	argv := spec.Argv(s.Config.Install)
	if argv == nil || s.Toolchain.HeadStart == nil || request.OS == spec.Windows {
		return nil
	}
	request.Frozen = false // that is for the written command to say
	layer, first, err := s.Toolchain.HeadStart(request, toolchain.Commands(argv))
	if layer != nil {
		layer.Whole = slices.Concat(depsOf(*plan).Whole, first)
		plan.Deps, plan.Install = layer, slices.Concat(plan.Install, first)
	}
	return err
}

// addWritten adds the install and the set-up steps that the project has written down.
func (in Input) addWritten(plan *toolchain.Steps, s suite.Suite, system string) {
	var written toolchain.Steps
	if argv := argvOn(system, s.Config.Install); argv != nil {
		written.Install = []toolchain.Step{{Argv: argv, Dir: s.ConfigDir}}
	}
	for i, command := range s.Config.Setup {
		step := toolchain.Step{Argv: argvOn(system, command), Dir: s.ConfigDir, Origin: s.Origins[suite.SetupKey(i)]}
		// The user's shell would not have run a workflow's step, so under gsd run its failure does not stop the tests.
		step.Optional = step.Origin != "" && !in.Spec.Check
		step.Origin = cmp.Or(step.Origin, fmt.Sprintf("step %d of setup in %s", i+1, spec.ProjectFile))
		written.Setup = append(written.Setup, step)
	}
	if len(written.Setup)+len(written.Install) > 0 && system != spec.Windows {
		// The layer's steps do not get this, so that a written install has the same layer as gsd's own.
		userBin := []toolchain.Var{toolchain.PrependPath(toolchain.UserBin)}
		written.Install, written.Setup = withEnv(userBin, nil, written.Install...), withEnv(userBin, nil, written.Setup...)
		plan.Test = withEnv(userBin, nil, plan.Test)[0]
	}
	in.applySettings(&written, s.Toolchain, system)
	for _, other := range s.Others {
		in.applySettings(&written, other.Toolchain, system)
	}

	plan.Install, plan.Setup = slices.Concat(plan.Install, written.Install), written.Setup
	if plan.Deps != nil {
		plan.Deps.Whole = slices.Concat(plan.Deps.Whole, written.Install)
	}
}

// applySettings has a toolchain's install see the user's settings for its installers.
func (in Input) applySettings(plan *toolchain.Steps, t toolchain.Toolchain, system string) {
	if system != spec.Windows {
		in.InstallSettings[t.Name].Apply(plan)
	}
}

// command returns the test command that the user gave or configured, or nil for the toolchain's own.
func (in Input) command(s suite.Suite, system string) []string {
	switch {
	case len(in.Spec.TestCommand) > 0:
		return in.Spec.TestCommand
	case s.Config.Test != nil || in.Project.Test != nil || len(in.Project.Suites) > 0:
		return argvOn(system, s.Config.Test)
	default:
		return argvOn(system, in.User.Testing.Command)
	}
}

// complete adds the project's own build and the user's environment to a toolchain's steps.
func (in Input) complete(plan *toolchain.Steps, s suite.Suite, system string) {
	if plan.Display == nil {
		plan.Display = plan.Test.Argv
	}
	if argv := argvOn(system, s.Config.Build); argv != nil && (in.Spec.Build == nil || *in.Spec.Build) {
		plan.Build = []toolchain.Step{{Argv: argv, Dir: s.ConfigDir}}
	}

	for _, glob := range s.Config.Reports {
		// A command that the user typed need not be one that writes them.
		required := len(in.Spec.TestCommand) == 0
		plan.Reports = append(plan.Reports, spec.Report{Glob: glob, Framework: spec.AnyRunner, Required: required})
	}

	env := map[string]string{}
	if in.Spec.Check {
		env["CI"] = "true"
	} else if in.TZ != "" && system != spec.Windows {
		env["TZ"] = in.TZ
	}
	maps.Copy(env, s.Config.Env)
	maps.Copy(env, in.Spec.Env)
	installing := slices.Concat(plan.Env, plan.DownloadEnv)
	plan.Install = withEnv(installing, env, plan.Install...)
	plan.Build = withEnv(plan.Env, env, plan.Build...)
	plan.Setup = withEnv(installing, env, plan.Setup...)
	plan.Test = withEnv(plan.Env, env, plan.Test)[0]
	if deps := plan.Deps; deps != nil {
		// As in a shell, `X=1 npm test` does not install again for the sake of X.
		installEnv := map[string]string{}
		maps.Copy(installEnv, s.Config.Env)
		for name, value := range in.Spec.Env {
			upper := strings.ToUpper(name)
			isSetting := slices.ContainsFunc(deps.Settings, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
			if isSetting || strings.HasSuffix(upper, "_PROXY") {
				installEnv[name] = value
			}
		}
		deps.Steps = withEnv(installing, installEnv, deps.Steps...)
		deps.Whole = withEnv(installing, env, deps.Whole...)
	}
	if system == spec.Windows {
		respellPathLists(plan)
	} else {
		plan.Keep = in.keep(plan.Private)
	}
}

// keep returns what the watchdog must know of the project to keep the results of steps.
func (in Input) keep(private []string) *wire.Keep {
	keep := &wire.Keep{}
	for _, name := range in.Files.Paths() {
		folder, isOutside := "", strings.HasPrefix(name, "../")
		for step := range strings.SplitSeq(name, "/") {
			folder = name[:len(folder)+len(step)]
			if isOutside && step != ".." {
				keep.Outside, isOutside = append(keep.Outside, folder), false
			}
			if slices.Contains(private, step) {
				keep.Tracked = append(keep.Tracked, folder)
				break
			}
			folder = name[:min(len(folder)+1, len(name))]
		}
	}
	keep.Outside, keep.Tracked = slices.Compact(keep.Outside), slices.Compact(keep.Tracked)

	const shortestSecret = 8 // a shorter value would be found in any output
	for _, name := range in.Spec.InheritEnv {
		if value := in.Spec.Env[name]; len(value) >= shortestSecret {
			keep.Secrets = append(keep.Secrets, value)
		}
	}
	return keep
}

// withEnv gives steps their whole environment. The user's variables replace
// the toolchain's, except those that add to a list, as the hooks' variables do.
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
