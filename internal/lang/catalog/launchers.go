package catalog

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/framework/pytest"
)

// at returns a word of the command, or "" past its end.
func (inv *Invocation) at(i int) string {
	if i < len(inv.Argv) {
		return inv.Argv[i]
	}
	return ""
}

// found records that a runner's arguments start at the index args, and which row of optionsOf describes them.
func (inv *Invocation) found(row string, args int) bool {
	inv.runner, inv.Args = optionsOf[row], args
	return true
}

// task notes that the word at i names a task.
func (inv *Invocation) task(row string, i int) bool {
	inv.Task = inv.at(i)
	inv.InPackage = row == "script"
	return inv.Task != "" && inv.found(row, i+1)
}

// skip returns the index of the first word from i on that is no option.
// The options named in valued take a value; those in chdir name a folder to run in.
func (inv *Invocation) skip(i int, valued, chdir string) int {
	for ; strings.HasPrefix(inv.at(i), "-"); i++ {
		name, _, joined := strings.Cut(inv.Argv[i], "=")
		switch {
		case name == "--":
			return i + 1
		case isOneOf(name, "--help -h --version"):
			return len(inv.Argv)
		case !joined && (isOneOf(name, valued) || isOneOf(name, chdir)):
			i++
		}
		if isOneOf(name, chdir) && i < len(inv.Argv) {
			inv.Chdir = i
		}
	}
	return i
}

// program follows the command that starts at word i, and reports whether it leads to a runner or a task.
func (inv *Invocation) program(i int) bool {
	if i >= len(inv.Argv) {
		return false
	}
	inv.Starts = append(inv.Starts, i)
	name, _, _ := strings.Cut(jsrunner.Program(inv.Argv[i]), "@") // npx vitest@latest
	verb := inv.at(i + 1)
	if IsPython(name) {
		return inv.python(name, i)
	}
	switch name {
	case "pytest", "py.test":
		return inv.found("pytest", i+1)
	case "unittest":
		if verb == "discover" {
			i++
		}
		return inv.found("unittest", i+1)
	case "manage.py", "django-admin":
		return verb == "test" && inv.found("unittest", i+2)
	case "coverage":
		if verb != "run" {
			return false
		}
		inv.Obstacle = "coverage.py's data file would hold the container's paths"
		return inv.program(inv.skip(i+2, "--source --rcfile --omit --include", ""))
	case "tox", "nox":
		inv.Obstacle = name + " chooses interpreters of its own"
		session := inv.at(inv.skip(i+1, "", ""))
		runsTests := session == "" || strings.HasPrefix(session, "py") || IsNamedForTests(session)
		return runsTests && inv.found("make", i+1)
	case "uv":
		const valued = "--with --extra --group --package --project --python -p --env-file"
		i = inv.skip(i+1, valued, "--directory")
		return inv.at(i) == "run" && inv.program(inv.skip(i+1, valued, "--directory"))
	case "poetry", "pipenv", "pdm", "hatch":
		i = inv.skip(i+1, "", "-C --directory")
		if inv.at(i) == "run" {
			i++
			if inv.program(i) {
				return true
			}
		}
		return inv.at(i) == "test" && inv.task("make", i)

	case "go":
		i = inv.skip(i+1, "", "-C")
		if inv.at(i) == "tool" {
			return inv.program(i + 1)
		}
		return inv.at(i) == "test" && inv.found("go", i+1)
	case "gotestsum":
		return inv.found("go", i+1)
	case "cargo":
		if strings.HasPrefix(verb, "+") {
			i++
		}
		i = inv.skip(i+1, "--color --config -Z", "")
		if inv.at(i) == "nextest" && inv.at(i+1) == "run" {
			inv.Obstacle = "the container has no cargo-nextest"
			return inv.found("cargo", i+2)
		}
		return isOneOf(inv.at(i), "test t") && inv.found("cargo", i+1)
	case "mvn", "mvnw":
		return inv.buildTool("maven", i+1)
	case "gradle", "gradlew":
		return inv.buildTool("gradle", i+1)

	case "rspec":
		return inv.found("rspec", i+1)
	case "bundle":
		return verb == "exec" && inv.program(i+2)
	case "rake", "rails":
		return isOneOf(verb, "spec test") && inv.found("rspec", i+2)
	case "phpunit", "pest", "paratest":
		return inv.found("phpunit", i+1)
	case "artisan":
		return verb == "test" && inv.found("phpunit", i+2)
	case "php":
		return inv.program(inv.skip(i+1, "-d -c", ""))
	case "composer":
		i = inv.skip(i+1, "", "-d --working-dir")
		if isOneOf(inv.at(i), "run run-script exec") {
			i = inv.skip(i+1, "", "")
		}
		return inv.program(i) || inv.task("phpunit", i)

	case "make", "just", "task", "poe":
		return inv.targets(i + 1)
	case "turbo", "nx", "lerna":
		return inv.taskRunner(name, i+1)
	case "npm", "pnpm", "yarn":
		return inv.packageManager(name, i+1)
	case "npx", "pnpx", "bunx":
		return inv.program(inv.skipManagerOptions("npx", i+1))
	case "c8", "nyc":
		return inv.program(inv.skip(i+1, "-r --reporter -x --exclude -n --include", ""))
	case "cross-env":
		for i++; strings.Contains(inv.at(i), "="); {
			i++
		}
		return inv.program(i)
	case "dotenv", "dotenvx":
		end := slices.Index(inv.Argv[i:], "--")
		return end > 0 && inv.program(i+end+1)
	case "node", "tsx":
		return inv.node(i)
	case "bun", "deno":
		if isOneOf(verb, "run task") {
			return inv.task("script", inv.skipManagerOptions("pnpm", i+2))
		}
	}
	return inv.nodeRunner(name, i)
}

// IsPython reports whether a program's name is that of Python, with or without a version.
func IsPython(name string) bool {
	version, ok := strings.CutPrefix(name, "python")
	return ok && strings.Trim(version, "0123456789.") == ""
}

const runsTestFile = "it starts a test file as a program, and not with its runner"

func (inv *Invocation) python(name string, i int) bool {
	if !isOneOf(name, "python python3") {
		inv.Obstacle = "it names a version of Python"
	}
	for i++; strings.HasPrefix(inv.at(i), "-") && !isOneOf(inv.at(i), "-c -V --version -h --help"); i++ {
		switch inv.Argv[i] {
		case "-m":
			return inv.program(i + 1)
		case "-W", "-X":
			i++
		}
	}
	if pytest.IsTestFile(inv.at(i)) {
		inv.Obstacle = runsTestFile
		return inv.found("unittest", i)
	}
	return inv.program(i)
}

func (inv *Invocation) node(i int) bool {
	end := inv.skip(i+1, "-r --require --import --loader --env-file -C --conditions -e --eval -p --print "+
		"--test-name-pattern --test-reporter --test-reporter-destination", "")
	options := inv.Argv[i+1 : min(end, len(inv.Argv))]
	switch {
	case slices.Contains(options, "--test"):
		return inv.nodeRunner("node", i)
	case slices.Contains(options, "--run"):
		return inv.task("script", end)
	case strings.Contains(path.Base(inv.at(end)), ".test."):
		inv.Obstacle = runsTestFile
		return inv.found("node", end)
	}
	return strings.Contains(inv.at(end), "node_modules/") && inv.program(end)
}

// nodeRunner accepts a call of any runner that the Node toolchain lists.
func (inv *Invocation) nodeRunner(name string, i int) bool {
	for _, r := range jsrunner.Runners() {
		if !r.Starts(append([]string{name}, inv.Argv[i+1:]...)) {
			continue
		}
		inv.runner, inv.Args = javaScript(optionsOf[r.Name]), i+1
		// As in `playwright test` and `react-scripts test`, but not in `mocha test`.
		if inv.at(inv.Args) == "test" && !r.Starts([]string{name}) {
			inv.Args++
		}
		if isOneOf(inv.at(inv.Args), inv.runner.waits) {
			inv.Obstacle = waitsForPerson
		}
		return !isOneOf(inv.at(inv.Args), inv.runner.noRun)
	}
	return false
}

// taskRunner accepts a call of turbo, nx or lerna.
func (inv *Invocation) taskRunner(name string, args int) bool {
	i := args
	if isOneOf(inv.at(i), "run run-many affected") {
		i++
	}
	option, task, joined := strings.Cut(inv.at(i), "=")
	isTarget := isOneOf(option, "-t --target --targets")
	switch {
	case isTarget && joined:
		inv.Task = task
	case isTarget:
		i++
		inv.Task = inv.at(i)
	case inv.at(i-1) == "run" && strings.HasSuffix(inv.at(i), ":test"):
		inv.Task, inv.filters = "test", true // nx run PROJECT:test
	default:
		inv.Task = inv.at(i)
	}
	// A further word is a project in `nx test web`, and otherwise one more task.
	if next := inv.at(i + 1); next != "" && !strings.HasPrefix(next, "-") {
		inv.filters = true
		if name != "nx" || i != args {
			inv.Obstacle = NotOnlyTests
		}
	}
	inv.Anywhere = true
	return inv.Task != "" && inv.found("turbo", min(i+1, len(inv.Argv)))
}

// targets accepts a call of make, or of a tool like it. Of several targets, one for tests is its task.
func (inv *Invocation) targets(args int) bool {
	var targets []string
	for i := inv.skip(args, "-j -f", "-C"); i < len(inv.Argv); i = inv.skip(i+1, "-j -f", "-C") {
		if !strings.Contains(inv.Argv[i], "=") {
			targets = append(targets, inv.Argv[i])
		}
	}
	tests := slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return !IsNamedForTests(target) })
	if len(tests) < len(targets) && len(tests) > 0 {
		inv.Obstacle = NotOnlyTests
	}
	inv.Task = slices.Concat(tests, targets, []string{"default"})[0]
	return inv.found("make", args)
}

// buildTool accepts a call of Maven or Gradle that runs tests.
func (inv *Invocation) buildTool(row string, args int) bool {
	runsTests, valued := false, optionsOf[row].valued
	for i := inv.skip(args, valued, ""); i < len(inv.Argv); i = inv.skip(i+1, valued, "") {
		project, task := path.Split(strings.ReplaceAll(inv.Argv[i], ":", "/")) // as in :cart:test
		switch {
		case isOneOf(task, "clean cleanTest compile report jacocoTestReport"):
		case isOneOf(task, "test verify integration-test integrationTest"), task == "check" && row == "gradle":
			runsTests = true
			inv.filters = inv.filters || (row == "gradle" && len(project) > 1)
		default:
			runsTests = runsTests || isOneOf(task, "package install deploy build")
			inv.Obstacle = "it also builds files that you may want to keep"
		}
	}
	return runsTests && inv.found(row, args)
}

// skipManagerOptions skips a package manager's own options, and notes those that make it run in other workspaces.
func (inv *Invocation) skipManagerOptions(manager string, i int) int {
	selectors := "--filter -F --workspace"
	if manager != "pnpm" { // There -w takes no value.
		selectors += " -w"
	}
	end := inv.skip(i, selectors+" --loglevel --reporter --package -p", "--prefix -C --dir --cwd")
	for _, option := range inv.Argv[min(i, len(inv.Argv)):min(end, len(inv.Argv))] {
		name, _, _ := strings.Cut(option, "=")
		inv.filters = inv.filters || isOneOf(name, selectors)
		inv.Anywhere = inv.Anywhere || isOneOf(name, selectors+" -w -r --recursive -ws --workspaces")
	}
	return end
}

func (inv *Invocation) packageManager(manager string, i int) bool {
	i = inv.skipManagerOptions(manager, i)
	verb := inv.at(i)
	switch {
	case verb == "workspace" && manager == "yarn":
		inv.Anywhere, inv.filters = true, true
		return inv.packageManager(manager, i+2)
	case isOneOf(verb, "exec x dlx"):
		return inv.program(inv.skipManagerOptions(manager, i+1))
	case isOneOf(verb, "run run-script"):
		i = inv.skipManagerOptions(manager, i+1)
	case manager == "npm" && !isOneOf(verb, "test t tst"):
		return false
	}
	if manager == "npm" {
		inv.skipManagerOptions(manager, i+1) // It reads options after the script's name too.
	} else if inv.program(i) { // pnpm and Yarn run an installed tool by its name.
		return true
	}
	isTask := inv.task("script", i)
	if isOneOf(verb, "t tst") {
		inv.Task = "test"
	}
	return isTask
}
