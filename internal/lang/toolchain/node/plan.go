package node

import (
	"cmp"
	"fmt"
	"slices"

	"gsd/internal/lang/framework"
	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// compileCache takes the place of the temporary folder in which Node keeps compiled
// code for the programs that ask. Node checks each entry against its source's content.
// jest's hook keeps Babel's output there too.
const compileCache = "node-compile-cache"

func plan(r toolchain.Input) (toolchain.Steps, error) {
	w, err := load(r.Source)
	if err != nil {
		return toolchain.Steps{}, err
	}
	w.windows = r.OS == spec.Windows
	p := toolchain.Steps{Env: w.env(), Private: []string{"node_modules", ".nyc_output", ".tap", ".turbo", ".nx", ".yarn"}}
	test, err := w.planTest(r, &p)
	if err != nil {
		return p, err
	}
	if err := w.planInstall(&p, r, w.planRuntimes(&p, test, r.Called)); err != nil {
		return p, err
	}
	w.planBrowsers(&p, test)
	if !w.windows && slices.ContainsFunc(r.Called, installsGlobally) {
		// The image's own folder for global packages is root's.
		p.Env = append(p.Env, toolchain.PrependPath(w.toolsBin()),
			toolchain.Var{Name: "npm_config_prefix", Value: toolsDir},
			toolchain.Var{Name: "BUN_INSTALL_BIN", Value: w.toolsBin()},
			toolchain.Var{Name: "PNPM_HOME", Value: w.toolsBin()})
	}
	p.Build, p.BuildGuessed = w.buildSteps(r.Build, test), r.Build == nil

	hook := framework.HookDir("jsrunner")
	if w.windows {
		// No program can stand in for node.exe there.
		preload := toolchain.Var{Name: "NODE_OPTIONS", Value: "--require " + hook + "/preload.js", Sep: " "}
		p.Test.Env = append(p.Test.Env, preload)
	} else {
		p.Test.Env = append(p.Test.Env, toolchain.PrependPath(hook+"/bin"))
		p.Caches = append(p.Caches, compileCache)
	}
	return p, nil
}

func installsGlobally(words []string) bool {
	return isOneOf(words[0], "npm pnpm bun") && hasWord(words, "-g --global")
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

// planTest fills in the test command, and returns what can be told of it.
func (w *workspace) planTest(r toolchain.Input, p *toolchain.Steps) (script, error) {
	line := w.here.testScript()
	if r.Command != nil {
		line = shell.Script(r.Command)
	} else if line != "" {
		line = w.here.scripts["pretest"] + "\n" + line
	}
	test := readScript(w.here, line)
	started := test.runners()
	if len(started) > 0 {
		p.Framework = started[0]
	}
	switch {
	case r.Command != nil:
		p.Test = toolchain.Step{Argv: r.Command, Dir: r.Dir, Env: binPath(r.Dir)}
		return test, nil
	case line != "" && (r.Framework == "" || len(started) == 0 || slices.Contains(started, r.Framework)):
		p.Framework = cmp.Or(r.Framework, p.Framework)
		p.Test, p.Display = w.runScript(w.here, "test"), w.manager.testCommand()
		return test, nil
	}
	runner, ok := w.runnerOf(w.here, r.Framework)
	if !ok {
		return test, spec.WithHint(
			fmt.Errorf("found no tests to run: %s has no test script, and no known framework is in use", w.here.file()),
			`add a "test" script, choose with --framework, or give the command: gsd run -- COMMAND`)
	}
	p.Framework = runner.Name
	p.Test = toolchain.Step{Argv: w.manager.exec(runner.Command), Dir: w.here.dir, Env: binPath(w.here.dir)}
	return script{commands: [][]string{runner.Command}}, nil
}

// runnerOf returns the framework that the user chose, or else the one that a package implies.
func (w *workspace) runnerOf(p *pkg, chosen string) (jsrunner.Runner, bool) {
	if chosen != "" {
		return runnerNamed(chosen)
	}
	runner, reason := w.impliedRunner(p)
	return runner, reason != ""
}

// toolsBin returns where npm puts the programs that it installs in toolsDir.
func (w *workspace) toolsBin() string {
	if w.windows {
		return toolsDir
	}
	return toolsDir + "/bin"
}
