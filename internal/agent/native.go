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

// inspectFrom returns the function that finds out about the commands of an agent which stands in the folder start.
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
		if !found.RunsTests && !found.PreparesDatabase || found.Obstacle != "" {
			return found
		}
		isRepository := exists(filepath.Join(c.glance.root, ".git"))
		if !isRepository && !toolchain.Within(filepath.ToSlash(dir), filepath.ToSlash(rootOf(start))) {
			found.Obstacle = "its folder is outside the project, and is no repository"
			return found
		}
		found.Obstacle, found.Serves = c.obstacle(), c.serves
		return found
	}
}

// rootOf returns the repository that a folder is in, or else the folder.
func rootOf(folder string) string {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return folder
}

// typed is a command that an agent has typed, in its project.
type typed struct {
	argv   []string
	calls  []suite.Call
	glance *glance
	files  toolchain.Source
	config spec.ProjectConfig
}

func newTyped(folder string, argv []string) typed {
	g := &glance{root: rootOf(folder), listed: map[string]bool{}}
	dir, _ := filepath.Rel(g.root, folder) // one is above the other
	c := typed{argv: argv, glance: g, files: toolchain.Source{Tree: g, Dir: filepath.ToSlash(dir)}}
	g.add(c.files.Dir)
	c.calls = g.follow(c.files.Dir, argv)
	if text := c.files.Text(spec.ProjectFile); text != "" {
		c.config, _ = spec.ParseProject(strings.NewReader(text)) // the run says what is wrong with it
	}
	return c
}

// classify finds out whether the command runs tests, or prepares a database.
func (c typed) classify() rewrite.Finding {
	found := rewrite.ByName("", c.argv)
	inv, isKnown := catalog.Recognize(c.argv)
	name := inv.Task
	if !isKnown && inv.Args == 0 {
		name = scriptName(catalog.Launched(c.argv))
	}
	startsRunner := name != "" && c.callsAny(catalog.StartsRunner)
	switch {
	case found.RunsTests:
	case c.isConfigured():
		found.RunsTests = true
	case startsRunner:
		found.RunsTests, found.Obstacle = true, inv.Obstacle
		if !catalog.IsNamedForTests(name) && !c.isSuiteCommand() {
			found.Obstacle = catalog.NotOnlyTests
		}
	default:
		found.PreparesDatabase = c.callsAny(catalog.PreparesDatabase) || catalog.IsNamedForDatabase(inv.Task)
	}
	if found.Obstacle != "" && c.isConfigured() {
		found.Obstacle = "" // the user has said that it runs in a container
	}
	return found
}

// scriptName returns the name of the script that a command may run, by itself or behind its shell.
func scriptName(argv []string) string {
	isOperand := func(word string) bool { return !strings.HasPrefix(word, "-") }
	if i := slices.IndexFunc(argv[1:], isOperand); i >= 0 {
		return path.Base(argv[0]) + " " + path.Base(argv[1+i])
	}
	return path.Base(argv[0])
}

func (c typed) callsAny(matches func(argv []string) bool) bool {
	return slices.ContainsFunc(c.calls, func(call suite.Call) bool { return matches(call.Words) })
}

// isConfigured reports whether gsd.toml names the command as that of the tests in its folder.
func (c typed) isConfigured() bool {
	isIt := func(s spec.SuiteConfig) bool {
		commands := toolchain.Commands(spec.Argv(s.Test))
		return s.Dir == c.files.Dir && len(commands) > 0 && c.equals(commands[len(commands)-1]) // a build may come first
	}
	return isIt(spec.SuiteConfig{Dir: ".", Settings: c.config.Settings}) || slices.ContainsFunc(c.config.Suites, isIt)
}

// isSuiteCommand reports whether the command is part of a suite's test command, wherever that is written down.
func (c typed) isSuiteCommand() bool {
	return slices.ContainsFunc(c.suites(nil, path.Base(c.argv[len(c.argv)-1])), func(s suite.Suite) bool {
		return slices.ContainsFunc(toolchain.Commands(s.Command), c.equals)
	})
}

func (c typed) equals(argv []string) bool {
	return slices.EqualFunc(argv, c.argv, func(a, b string) bool { return path.Clean(a) == path.Clean(b) })
}

// suites returns the project's suites or, given a command, the one that would run it.
// Of the workflows it reads those that mention a text.
func (c typed) suites(command []string, mention string) []suite.Suite {
	c.glance.addWorkflows(mention)
	for _, s := range c.config.Suites {
		c.glance.add(s.Dir)
	}
	in := plan.Input{Spec: spec.Spec{TestCommand: command}, Project: c.config, Files: c.files}
	found, _ := in.Suites() // the run says what is wrong
	return found.Suites
}

// serves reports whether the command's container can have a service on a port of localhost.
func (c typed) serves(port int) bool {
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

// obstacle says what the command needs of the workstation, or returns "".
func (c typed) obstacle() string {
	for _, ref := range pathdeps.Find(c.files) {
		if !filepath.IsLocal(ref.Target) && exists(filepath.Join(c.glance.root, ref.Target)) {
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
func (c typed) buildsImage(call suite.Call) bool {
	has := func(word string) bool { return slices.Contains(call.Words, word) }
	if !has("compose") && !has("docker-compose") {
		return has("build") || has("buildx")
	}
	all, _ := services.Find(c.files.In(call.Dir), spec.Settings{}) // Compose says what is wrong with the file
	namesService := slices.ContainsFunc(all, func(s spec.Service) bool { return has(s.Name) })
	return slices.ContainsFunc(all, func(s spec.Service) bool {
		return s.Build != nil && (has(s.Name) || !namesService && has("up"))
	})
}

// isWorkstationTool reports whether a call's program is one that the workstation has installed, and no image has.
func (c typed) isWorkstationTool(call suite.Call) bool {
	program := call.Words[0]
	if catalog.ImageHas(program) {
		return false
	}
	for dir := range toolchain.Ancestors(call.Dir) {
		for _, bin := range []string{"node_modules/.bin", "vendor/bin", ".venv/bin"} {
			if exists(filepath.Join(c.glance.root, dir, bin, program)) {
				return false
			}
		}
	}
	_, err := exec.LookPath(program)
	return err == nil
}

// providesTools reports whether the command's suite has an image, packages or an install of its own.
func (c typed) providesTools() bool {
	return slices.ContainsFunc(c.suites(c.argv, ""), func(s suite.Suite) bool {
		return s.Config.Image != "" || s.Config.Dockerfile != "" || len(s.Config.Packages) > 0 || s.Config.Install != nil
	})
}

// manifestsAbove returns the text of the files that declare the dependencies of a folder, less any scripts.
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
