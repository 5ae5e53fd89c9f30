package workflow

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/lang/toolchain/python"
	"gsd/internal/plan/suite"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// testCalls returns all that the statements which start the tests are known to run.
func (r *recipe) testCalls() (calls []suite.Call) {
	for _, b := range r.tests {
		for _, s := range b.statements {
			if s.role == runsTests {
				calls = append(calls, s.calls...)
			}
		}
	}
	return calls
}

// findToolchain returns the name of the tests' own toolchain, or "" if nothing shows it.
func (r *recipe) findToolchain() string {
	if t, ok := suite.ToolchainOf(r.testCalls()); ok {
		return t.Name
	}
	if len(r.versions) == 1 {
		return slices.Collect(maps.Keys(r.versions))[0]
	}
	return ""
}

// version returns the release line of a toolchain that the job asks for, and whether it has been released.
func (r *recipe) version(toolchain string) (line string, released bool) {
	if toolchain == "gradle" {
		toolchain = java
	}
	return catalog.Release(toolchain, r.versions[toolchain])
}

// dir returns the deepest folder that holds those of all the statements that start tests.
func (r *recipe) dir() (dir string) {
	for _, b := range r.tests {
		for _, s := range b.statements {
			if s.role != runsTests {
				continue
			}
			for dir = cmp.Or(dir, s.dir); !toolchain.Within(s.dir, dir) && dir != path.Dir(dir); {
				dir = path.Dir(dir)
			}
		}
	}
	return dir
}

// githubVariables are those of GitHub's machine that a suite gets if its steps name them.
var githubVariables = map[string]string{
	"GITHUB_WORKSPACE": wire.ProjectDir, "RUNNER_TEMP": "/tmp", "RUNNER_OS": "Linux",
	"GITHUB_ENV": "/dev/null", "GITHUB_PATH": "/dev/null", "GITHUB_OUTPUT": "/dev/null",
	"GITHUB_STEP_SUMMARY": "/dev/null",
}

// suiteEnv returns the variables that all the test steps have.
func (r *recipe) suiteEnv() map[string]string {
	env := merged(r.env, r.tests[0].env)
	for _, b := range r.tests {
		own := merged(r.env, b.env)
		maps.DeleteFunc(env, func(name, value string) bool {
			other, isSet := own[name]
			return !isSet || other != value
		})
	}
	for _, b := range slices.Concat(r.before, r.tests) {
		for name, value := range githubVariables {
			if slices.ContainsFunc(b.statements, func(s statement) bool { return strings.Contains(s.text, name) }) {
				env[name] = value
			}
		}
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return !syntax.ValidName(name) })
	return env
}

// written returns the recipe as a suite. If it has an obstacle, the suite has only facts, and no steps.
func (r *recipe) written(files toolchain.Source, usePins bool) suite.Written {
	w := suite.Written{FromCI: true, Origins: map[string]string{"env": r.place, "services": r.place}}
	maps.Copy(w.Origins, r.origins)
	w.Dir, w.Env, w.Packages = r.dir(), r.suiteEnv(), r.packages
	if !files.Exists(w.Dir) {
		w.Dir = "."
	}
	w.Toolchains, w.Origins["toolchains"] = r.toolchains(files.In(w.Dir), usePins)
	w.Compose, w.Services = r.compose.Compose, merged(r.compose.Services, nil)
	for name, s := range r.services {
		w.Services[name] = s.config()
	}
	if len(r.services) > 0 && r.compose.Services == nil {
		w.Compose, w.Origins["compose"] = false, r.place // the job's services take the place of a compose file's
	}
	if r.obstacle.Why != "" {
		return w
	}

	writer := writer{dir: w.Dir, env: w.Env, jobEnv: r.env}
	install, setup := r.splitInstall(w.Dir)
	if len(install) > 0 {
		w.Install, w.Origins["install"] = writer.command(install...), install[0].place
	}
	for _, b := range setup {
		w.Origins[suite.SetupKey(len(w.Setup))] = b.place
		w.Setup = append(w.Setup, writer.command(b))
	}
	if r.toolchain == "node" { // for which gsd would guess at a build
		w.Build, w.Origins["build"] = false, r.place
	}
	w.Test, w.Origins["test"] = writer.command(r.tests...), r.tests[0].place
	return w
}

// toolchains lists the tests' own toolchain, and then the others that the job sets up.
// With usePins, a toolchain whose version the project pins is left without one.
func (r *recipe) toolchains(files toolchain.Source, usePins bool) (list []string, origin string) {
	own := r.toolchain
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(r.versions)), func(name string) bool {
		return name == own || name == java && own == "gradle"
	})
	for _, name := range append([]string{own}, others...) {
		origin = cmp.Or(origin, r.origins["toolchains."+name])
		if line, _ := r.version(name); line != "" && (!usePins || catalog.Pin(files, name) == "") {
			name += "@" + line
		}
		list = append(list, name)
	}
	return list, cmp.Or(origin, r.place)
}

// splitInstall divides the steps before the tests into the install and the set-up.
//
// If the job installs plainly, gsd's own install takes the place of that command. If it installs with options,
// the steps up to the last such command are the install, as they are written.
func (r *recipe) splitInstall(dir string) (install, setup []block) {
	own := r.toolchain
	isOwn := func(s statement) bool {
		t, _ := suite.ToolchainOf(s.calls)
		return t.Name == own && toolchain.Within(dir, s.dir)
	}
	isPlain := func(s statement) bool { return s.role == installsPlainly && isOwn(s) }
	isInstall := func(s statement) bool { return isPlain(s) || s.role == installsPackages && isOwn(s) }
	makesVenv := func(s statement) bool {
		return slices.ContainsFunc(s.calls, func(call suite.Call) bool { return python.MakesVenv(call.Words) })
	}
	hasPlain, hasVenv, end := false, false, 0
	for i, b := range r.before {
		hasPlain = hasPlain || slices.ContainsFunc(b.statements, isPlain)
		hasVenv = hasVenv || slices.ContainsFunc(b.statements, makesVenv)
		if slices.ContainsFunc(b.statements, isInstall) {
			end = i + 1
		}
	}
	// The own install of the other toolchains only fetches, and is always of use.
	// That of Python would not fill a virtual environment that the job makes.
	if own == "node" && !hasPlain || own == "python" && (!hasPlain || hasVenv) {
		return r.before[:end], r.before[end:]
	}
	for _, b := range r.before {
		b.whole = b.whole && !slices.ContainsFunc(b.statements, isPlain)
		b.statements = slices.DeleteFunc(slices.Clone(b.statements), isPlain)
		if slices.ContainsFunc(b.statements, func(s statement) bool { return s.role != setsState }) {
			setup = append(setup, b)
		}
	}
	return nil, setup
}

// writer writes steps as the commands of a suite that has a folder and some variables.
type writer struct {
	dir         string
	env, jobEnv map[string]string
}

// command returns a line for sh if the steps are simple, or else a script for bash. Each step has a shell of its own.
func (w writer) command(blocks ...block) spec.Command {
	var lines, scripts []string
	for _, b := range blocks {
		prelude, body := w.script(b)
		script := strings.Join(slices.Concat(prelude, body), "\n")
		if len(blocks) > 1 || b.mayFail {
			script = "(\n" + script + "\n)"
		}
		if b.mayFail {
			script += " || true"
		}
		scripts = append(scripts, script)

		isSimple := !b.mayFail && !slices.ContainsFunc(body, needsBash) && !slices.ContainsFunc(prelude, needsBash)
		line := strings.Join(slices.Concat(prelude, body), " && ")
		if isSimple && len(blocks) > 1 && len(prelude)+len(body) > 1 {
			lines = append(lines, "("+line+")")
		} else if isSimple {
			lines = append(lines, line)
		}
	}
	if len(lines) == len(blocks) {
		return strings.Join(lines, " && ")
	}
	return []any{"bash", "-c", "set -e\n" + strings.Join(scripts, "\n")}
}

// needsBash reports whether a line is more than a command that sh reads as bash does.
func needsBash(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	return strings.ContainsAny(line, "\n;&|#{<") || has("source set shopt pushd popd declare [[ ! if for", first)
}

// script returns the lines that give a step its folder and variables, and the step's own.
func (w writer) script(b block) (prelude, body []string) {
	statements, dir := b.statements, b.dir
	for len(statements) > 1 && statements[1].dir == w.dir && strings.HasPrefix(statements[0].text, "cd ") {
		statements, dir, b.whole = statements[1:], w.dir, false // the suite is there already
	}
	if path.IsAbs(dir) {
		prelude = append(prelude, "cd "+shell.Quote(dir))
	} else if dir != w.dir {
		prelude = append(prelude, "cd "+shell.Quote(strings.TrimPrefix(toolchain.Arg(w.dir, dir), "./")))
	}
	env := merged(w.jobEnv, b.env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if value, isSet := w.env[name]; (!isSet || value != env[name]) && syntax.ValidName(name) {
			prelude = append(prelude, "export "+name+"="+shell.Quote(env[name]))
		}
	}
	prelude = append(prelude, b.carried...)
	if strings.HasPrefix(b.shell, "bash") && strings.Contains(b.script, "|") {
		prelude = append(prelude, "set -o pipefail") // which GitHub sets only where bash is named
	}
	if b.whole && !strings.Contains(strings.TrimSpace(b.script), "\n") {
		return prelude, []string{strings.TrimSpace(b.script)}
	}
	for _, s := range statements {
		body = append(body, s.text)
	}
	return prelude, body
}
