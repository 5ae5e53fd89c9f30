package node

import (
	"fmt"
	"slices"

	"gsd/internal/framework/jsrunner"
	"gsd/internal/toolchain"
	"gsd/spec"
)

func plan(r toolchain.Request) (toolchain.Plan, error) {
	w, err := load(r.Project)
	if err != nil {
		return toolchain.Plan{}, err
	}
	w.windows = r.OS == spec.Windows
	p := toolchain.Plan{Env: w.env(), Private: []string{"node_modules", ".nyc_output", ".tap", ".turbo", ".nx", ".yarn"}}
	if err := w.planInstall(&p, r); err != nil {
		return p, err
	}
	selfBuilt, err := w.planTest(r, &p)
	if err != nil {
		return p, err
	}
	p.Build = append(w.buildSteps(r.Build, selfBuilt), p.Build...)

	hook := toolchain.HookDir("jsrunner")
	p.Test.Env = append(p.Test.Env,
		toolchain.Var{Name: "NODE_OPTIONS", Value: "--require " + hook + "/preload.js", Sep: " "},
		toolchain.PrependPath(hook+"/bin"))
	return p, nil
}

// env keeps package managers quiet, and keeps them and task runners from replaying or storing anything.
func (w *workspace) env() []toolchain.Var {
	env := []toolchain.Var{
		{Name: "npm_config_update_notifier", Value: "false"},
		{Name: "npm_config_audit", Value: "false"},
		{Name: "npm_config_fund", Value: "false"},
		{Name: "npm_config_logs_max", Value: "0"}, // a log could hold a token
		{Name: "TURBO_FORCE", Value: "true"},
		{Name: "TURBO_TELEMETRY_DISABLED", Value: "1"},
		{Name: "NX_SKIP_NX_CACHE", Value: "true"},
		{Name: "NX_DAEMON", Value: "false"},
		{Name: "WIREIT_CACHE", Value: "none"},
	}
	if w.manager.source != "" {
		env = append(env, toolchain.PrependPath(w.toolsBin()))
	}
	switch {
	case w.manager.name == "pnpm":
		// It would install again, since the manifests are newer than the layer.
		env = append(env, toolchain.Var{Name: "pnpm_config_verify_deps_before_run", Value: "false"})
		// Its version is settled already. Checking it, pnpm 12 writes to the lockfile on every command.
		env = append(env, toolchain.Var{Name: "pnpm_config_pm_on_fail", Value: "ignore"})
	case w.manager.berry:
		env = append(env, toolchain.Var{Name: "YARN_ENABLE_TELEMETRY", Value: "0"})
	}
	return append(env, binPath(w.root.dir)...) // not the user's folder, which would be part of the layer's key
}

// planTest fills in the test command, and reports whether what it planned runs the package's build script.
func (w *workspace) planTest(r toolchain.Request, p *toolchain.Plan) (bool, error) {
	script := w.here.testScript()
	if r.Command != nil {
		script = scriptOf(r.Command)
	}
	calls := findCalls(w.here, script)
	if len(calls) > 0 {
		p.Framework = calls[0].runner.Name
	}
	wanted := func(c call) bool { return r.Framework == "" || c.runner.Name == r.Framework }
	switch {
	case r.Selects():
		selfBuilt := r.Command == nil && !w.windows && runsBuild(w.here, w.preparation(w.here))
		return selfBuilt, w.planSelection(r, slices.DeleteFunc(calls, func(c call) bool { return !wanted(c) }), p)
	case r.Command != nil:
		p.Test = toolchain.Step{Argv: r.Command, Dir: r.Dir, Env: binPath(r.Dir)}
		return false, nil
	case script != "" && (len(calls) == 0 || slices.ContainsFunc(calls, wanted)):
		if r.Framework != "" {
			p.Framework = r.Framework
		}
		p.Test, p.Display = w.runScript(w.here, "test"), []string{w.manager.name, "test"}
		return runsBuild(w.here, w.here.scripts["pretest"], script), nil
	}
	runner, ok := w.runnerOf(w.here, r.Framework)
	if !ok {
		return false, spec.WithHint(fmt.Errorf("found no tests to run: %s has no test script, and no known framework is in use", w.here.file()),
			`add a "test" script, choose with --framework, or give the command: gsd run -- COMMAND`)
	}
	p.Framework, p.Test = runner.Name, toolchain.Step{Argv: w.manager.exec(runner.Command), Dir: w.here.dir, Env: binPath(w.here.dir)}
	return false, nil
}

// runnerOf returns the framework that the user chose, or else the one that a package implies.
func (w *workspace) runnerOf(p *pkg, chosen string) (jsrunner.Runner, bool) {
	if chosen != "" {
		return runnerNamed(chosen)
	}
	runner, reason := w.impliedRunner(p)
	return runner, reason != ""
}
