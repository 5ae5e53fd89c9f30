package agent

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/agent/rewrite"
	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan"
	"gsd/internal/plan/services"
	"gsd/internal/plan/suite"
	"gsd/internal/source/pathdeps"
	"gsd/spec"
)

// inspectFrom returns an Inspect that reads the project's files. start is the agent's working folder.
func inspectFrom(start string) rewrite.Inspect {
	return func(dir string, argv []string) rewrite.Finding {
		if argv[0] == "gsd" || catalog.IsSystemTool(argv[0]) {
			return rewrite.Finding{}
		}
		if !filepath.IsAbs(dir) || !exists(dir) { // the line may be about to make the folder
			return rewrite.ByName(dir, argv)
		}
		c := newTyped(dir, argv)
		found := c.classify()
		isOfInterest := found.RunsTests || found.PreparesDatabase
		if !isOfInterest || found.Obstacle != "" {
			return found
		}
		isRepository := exists(filepath.Join(c.nearby.root, ".git"))
		if !isRepository && !toolchain.Within(filepath.ToSlash(dir), filepath.ToSlash(rootOf(start))) {
			found.Obstacle = "its folder is outside the project, and is not a git repository"
			return found
		}
		found.Obstacle, found.Serves = c.obstacle(), c.serves
		return found
	}
}

// rootOf returns the repository that a folder is in, or else the folder.
func rootOf(folder string) string { return rewrite.Nearest(folder, ".git") }

// typedCommand is a command that an agent has typed, in its project.
type typedCommand struct {
	argv   []string
	calls  []suite.Call
	nearby *nearbyFiles
	files  toolchain.Source
	config spec.ProjectConfig
}

func newTyped(folder string, argv []string) typedCommand {
	nearby := &nearbyFiles{root: rootOf(folder), listed: map[string]bool{}}
	dir, _ := filepath.Rel(nearby.root, folder) // the root is at or above the folder
	files := toolchain.Source{Tree: nearby, Dir: filepath.ToSlash(dir)}
	c := typedCommand{argv: argv, nearby: nearby, files: files}
	nearby.add(c.files.Dir)
	c.calls = nearby.follow(c.files.Dir, argv)
	if text := c.files.Text(spec.ProjectFile); text != "" {
		c.config, _ = spec.ParseProject(strings.NewReader(text)) // the run says what is wrong with it
	}
	return c
}

// classify finds out whether the command runs tests, or prepares a database.
func (c typedCommand) classify() rewrite.Finding {
	found := rewrite.ByName("", c.argv)
	inv, isKnown := catalog.Recognize(c.argv)
	name := inv.Task
	if !isKnown && inv.Args == 0 {
		name = scriptName(catalog.Launched(c.argv))
	}
	switch {
	case c.isConfigured():
		return rewrite.Finding{RunsTests: true} // no obstacle counts, since the user has asked for a container
	case found.RunsTests:
	case runsTestsInOwnContainer(c.argv):
		found.RunsTests, found.Obstacle = true, "it runs the tests in one of your own Docker containers"
	case name != "" && c.callsAny(catalog.StartsRunner):
		found.RunsTests, found.Obstacle = true, inv.Obstacle
		if !catalog.IsNamedForTests(name) && !c.isSuiteCommand() {
			found.Obstacle = catalog.NotOnlyTests
		}
	default:
		found.PreparesDatabase = c.callsAny(catalog.PreparesDatabase) || catalog.IsNamedForDatabase(inv.Task)
	}
	return found
}

// runsTestsInOwnContainer reports whether a command is like `docker compose exec api pytest`.
// It goes by names alone, since the files in that container cannot be read.
func runsTestsInOwnContainer(argv []string) bool {
	verb := slices.IndexFunc(argv, func(word string) bool { return word == "exec" || word == "run" })
	if verb < 0 || (argv[0] != "docker" && argv[0] != "docker-compose") {
		return false
	}
	for i := verb + 2; i < len(argv); i++ { // the container's name comes first
		isTestScript := path.Ext(argv[i]) == ".sh" && catalog.IsNamedForTests(path.Base(argv[i]))
		if isTestScript || rewrite.ByName("", argv[i:]).RunsTests {
			return true
		}
	}
	return false
}

// scriptName returns the words that may name a script: "run-tests.sh" for ./run-tests.sh, and "bash ci.sh" for bash -e
// tools/ci.sh.
func scriptName(argv []string) string {
	isOperand := func(word string) bool { return !strings.HasPrefix(word, "-") }
	if i := slices.IndexFunc(argv[1:], isOperand); i >= 0 {
		return path.Base(argv[0]) + " " + path.Base(argv[1+i])
	}
	return path.Base(argv[0])
}

func (c typedCommand) callsAny(matches func(argv []string) bool) bool {
	return slices.ContainsFunc(c.calls, func(call suite.Call) bool { return matches(call.Words) })
}

// isConfigured reports whether the command is the `test` that gsd.toml gives for its folder.
func (c typedCommand) isConfigured() bool {
	isIt := func(s spec.SuiteConfig) bool {
		commands := toolchain.Commands(spec.Argv(s.Test))
		return s.Dir == c.files.Dir && len(commands) > 0 && c.equals(commands[len(commands)-1]) // a build may come first
	}
	return isIt(spec.SuiteConfig{Dir: ".", Settings: c.config.Settings}) || slices.ContainsFunc(c.config.Suites, isIt)
}

// isSuiteCommand reports whether a suite's test command includes this one. The suite may come from gsd.toml, a workflow
// or a manifest.
func (c typedCommand) isSuiteCommand() bool {
	return slices.ContainsFunc(c.suites(nil, path.Base(c.argv[len(c.argv)-1])), func(s suite.Suite) bool {
		return slices.ContainsFunc(toolchain.Commands(s.Command), c.equals)
	})
}

func (c typedCommand) equals(argv []string) bool {
	return slices.EqualFunc(argv, c.argv, func(a, b string) bool { return path.Clean(a) == path.Clean(b) })
}

// suites returns the project's suites. Given a command, it returns only the suite that would run it. To save time, it
// reads only the workflows that hold the text mention.
func (c typedCommand) suites(command []string, mention string) []suite.Suite {
	c.nearby.addWorkflows(mention)
	for _, s := range c.config.Suites {
		c.nearby.add(s.Dir)
	}
	in := plan.Input{Spec: spec.Spec{TestCommand: command}, Project: c.config, Files: c.files}
	found, _ := in.Suites() // the run says what is wrong
	return found.Suites
}

// serves reports whether the command's container can have a service on a port of localhost.
func (c typedCommand) serves(port int) bool {
	for _, s := range c.suites(c.argv, strconv.Itoa(port)) {
		all, _ := services.Find(c.files.In(s.From), s.Config) // the run says what is wrong
		for _, service := range all {
			isPort := func(p spec.Port) bool { return cmp.Or(p.Published, p.Target) == port }
			if service.Refusal == nil && slices.ContainsFunc(service.Ports, isPort) {
				return true
			}
		}
	}
	return false
}

// obstacle says why the command needs this machine, or returns "" if it can run in a container.
func (c typedCommand) obstacle() string {
	for _, ref := range pathdeps.Find(c.files) {
		if !filepath.IsLocal(ref.Target) && exists(filepath.Join(c.nearby.root, ref.Target)) {
			return ref.From + " depends on " + ref.Target + ", which is outside the project"
		}
	}
	for _, call := range c.calls {
		manifests := manifestsAbove(c.files, call.Dir)
		program := call.Words[0]
		if program == "docker" || program == "docker-compose" {
			if c.buildsImage(call) {
				return "it builds an image with the docker command, and the run's own Docker API lacks BuildKit"
			}
			continue
		}
		isInstalled := strings.Contains(program, "/") || strings.Contains(manifests, program)
		if !isInstalled && c.isWorkstationTool(call) && !c.providesTools() {
			return "it calls " + program + ", which the container lacks; `packages` in gsd.toml can add it"
		}
	}
	return ""
}

// buildsImage reports whether a call of the docker client builds an image, or may do so for a compose file.
func (c typedCommand) buildsImage(call suite.Call) bool {
	has := func(word string) bool { return slices.Contains(call.Words, word) }
	if !has("compose") && !has("docker-compose") {
		return has("build") || has("buildx")
	}
	all, _ := services.Find(c.files.In(call.Dir), spec.Settings{}) // Compose says what is wrong with the file
	namesService := slices.ContainsFunc(all, func(s spec.Service) bool { return has(s.Name) })
	startsAll := has("up") && !namesService
	return slices.ContainsFunc(all, func(s spec.Service) bool {
		return s.Build != nil && (startsAll || has(s.Name))
	})
}

// isWorkstationTool reports whether a call's program is installed on this machine, but would be missing in the
// container.
func (c typedCommand) isWorkstationTool(call suite.Call) bool {
	program := call.Words[0]
	if catalog.ImageHas(program) {
		return false
	}
	for dir := range toolchain.Ancestors(call.Dir) {
		for _, bin := range []string{"node_modules/.bin", "vendor/bin", ".venv/bin"} {
			if exists(filepath.Join(c.nearby.root, dir, bin, program)) {
				return false
			}
		}
	}
	_, err := exec.LookPath(program)
	return err == nil
}

// providesTools reports whether the command's suite has an image, packages or an install of its own.
func (c typedCommand) providesTools() bool {
	return slices.ContainsFunc(c.suites(c.argv, ""), func(s suite.Suite) bool {
		return s.Config.Image != "" || s.Config.Dockerfile != "" || len(s.Config.Packages) > 0 || s.Config.Install != nil
	})
}

// manifestsAbove returns the text that declares the dependencies of a folder. It leaves out the scripts of package.json
// and composer.json, since a tool that they name need not be a dependency.
func manifestsAbove(files toolchain.Source, folder string) string {
	var text strings.Builder
	for dir := range toolchain.Ancestors(folder) {
		for _, name := range []string{"go.mod", "Cargo.toml", "Gemfile", "pyproject.toml", "requirements.txt",
			"requirements-dev.txt", "Pipfile", "pom.xml", "build.gradle", "build.gradle.kts"} {
			text.WriteString(files.Text(path.Join(dir, name)))
		}
		for _, name := range []string{"package.json", "composer.json"} {
			var manifest map[string]json.RawMessage
			_ = json.Unmarshal([]byte(files.Text(path.Join(dir, name))), &manifest) // the run says what is wrong
			for _, key := range []string{"dependencies", "devDependencies", "require", "require-dev"} {
				text.Write(manifest[key])
			}
		}
	}
	return text.String()
}
