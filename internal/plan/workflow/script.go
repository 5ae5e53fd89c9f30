package workflow

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/internal/plan/workflow/expr"
	"gsd/internal/sys/lazy"
)

// role is what a statement of a script does for the tests.
type role int

const (
	prepares     role = iota // it runs as written
	setsState                // it changes the shell for what follows, as cd and export do
	needless                 // a gate, an upload, or something that gsd does itself
	addsPackages             // apt-get install
	addsServices             // docker compose up
	setsForLater             // it writes to $GITHUB_ENV or $GITHUB_PATH
	installsPlainly
	installsPackages
	runsTestTask // a task with a name such as test:e2e, which starts no runner that gsd knows
	runsTests
)

// statement is a command of a script, with any others that it is joined to other than by &&.
type statement struct {
	text     string
	role     role
	dir      string
	commands [][]string   // its own, as they are written
	words    []string     // of its first command, less sudo
	calls    []suite.Call // all that it is known to run
	// obstacle, if set, says why gsd cannot run it.
	obstacle string
	// isChanged says that text is not as the step has it.
	isChanged bool
}

// scripts reads the scripts of steps. Most are the same in each combination of a matrix, and are read once.
type scripts struct {
	files toolchain.Source
	read  map[[2]string][]statement
}

// statements returns the statements of a step's script.
func (s *scripts) statements(step flatStep) []statement {
	key := [2]string{step.dir, step.script}
	if known, ok := s.read[key]; ok {
		return known
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(step.script), "")
	if err != nil {
		return []statement{{text: step.script, obstacle: "its script cannot be read"}}
	}
	var all []statement
	dir := step.dir
	for _, node := range splitAnds(parsed.Stmts) {
		one := s.classify(node, dir)
		if one.role == setsState && len(one.words) == 2 && one.words[0] == "cd" {
			dir = joinFolder(dir, one.words[1])
		}
		all = append(all, one)
	}
	s.read[key] = all
	return all
}

// splitAnds splits each `a && b` in two. It leaves one such as `[ -f a ] && b`, whose first part may well fail.
func splitAnds(nodes []*syntax.Stmt) (split []*syntax.Stmt) {
	for _, node := range nodes {
		and, ok := node.Cmd.(*syntax.BinaryCmd)
		if !ok || and.Op != syntax.AndStmt || node.Background || isCondition(and.X) {
			split = append(split, node)
			continue
		}
		split = append(split, splitAnds([]*syntax.Stmt{and.X, and.Y})...)
	}
	return split
}

func isCondition(node *syntax.Stmt) bool {
	first, _, _ := strings.Cut(textOf(node), " ")
	return has("[ [[ test command which grep !", first)
}

func textOf(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // a builder takes anything
	return strings.TrimSpace(text.String())
}

func (s *scripts) classify(node *syntax.Stmt, dir string) statement {
	one := statement{text: textOf(node), dir: dir}
	one.text, one.isChanged = withoutRoot(one.text)
	one.commands = shell.Commands(one.text)
	call, isCall := node.Cmd.(*syntax.CallExpr)
	if _, declares := node.Cmd.(*syntax.DeclClause); declares || isCall && len(call.Args) == 0 || len(one.commands) == 0 {
		one.role = setsState
		return one.withObstacle()
	}
	one.words = one.commands[0]
	if one.words[0] == "sudo" && len(one.words) > 1 {
		one.words = shell.Unwrap(append([]string{"env"}, one.words[1:]...))
	}
	one.calls = suite.Calls(s.files.In(dir), []string{"sh", "-c", one.text})
	one.role = one.findRole(isCall && len(node.Redirs) == 0)
	if one.role == installsPlainly && !isOwnManager(s.files.In(dir), one.words[0]) {
		one.role = installsPackages
	}
	return one.withObstacle()
}

// systemBin matches the folders into which a job puts a program that it has downloaded.
var systemBin = lazy.Regexp(`/usr/(local/)?bin\b`)

// withoutRoot changes a command such as `sudo mv tool /usr/local/bin` to use the user's own folder for programs,
// since nothing in the container runs as root.
func withoutRoot(text string) (changed string, isChanged bool) {
	if !systemBin().MatchString(text) {
		return text, false
	}
	changed = strings.ReplaceAll(text, "sudo ", "")
	for _, words := range shell.Commands(changed) {
		if !has("mv cp install chmod tar unzip curl wget", words[0]) {
			return text, false
		}
	}
	return "mkdir -p " + toolchain.UserBin + " && " + systemBin().ReplaceAllString(changed, toolchain.UserBin), true
}

// findRole tells a statement's role from its commands. A simple one is a single command whose output goes nowhere.
func (s statement) findRole(simple bool) role {
	words := s.words
	_, plain := isInstall(words)
	asksVersion := has("--version -version -v -V version", words[len(words)-1]) && len(withoutPython(words)) == 2
	switch {
	case slices.ContainsFunc(s.calls, startsTests):
		return runsTests
	case has("cd pushd popd set source . unset shopt ulimit umask", words[0]):
		return setsState
	case begins(words, "apt-get, apt") && slices.Contains(words, "install"):
		return addsPackages
	case begins(words, "docker compose, docker-compose") && slices.Contains(words, "up"):
		return addsServices
	case words[0] == "echo" && len(words) == 2 && sendsToLaterSteps().MatchString(s.text):
		return setsForLater
	case strings.Contains(s.text, "GITHUB_OUTPUT") || strings.Contains(s.text, "GITHUB_STEP_SUMMARY"):
		return needless
	case providesManager(words) || isGate(words) || begins(words, "apt-get, apt") || managerScript().MatchString(s.text):
		return needless
	case slices.ContainsFunc(s.commands, func(words []string) bool { return words[0] == "nvm" }):
		return needless // the image has the Node that it would provide
	case slices.ContainsFunc(s.commands, isUpload) || simple && (asksVersion || begins(withoutPython(words), printers)):
		return needless
	case plain:
		return installsPlainly
	case slices.ContainsFunc(s.calls, func(call suite.Call) bool { install, _ := isInstall(call.Words); return install }):
		return installsPackages
	case isTestTask(words):
		return runsTestTask
	}
	return prepares
}

var (
	sendsToLaterSteps = lazy.Regexp(`>> *"?\$\{?GITHUB_(ENV|PATH)\}?"?$`)
	managerScript     = lazy.Regexp(`install\.python-poetry\.org|astral\.sh/uv/|get\.pnpm\.io|sh\.rustup\.rs`)
)

func isUpload(words []string) bool {
	return begins(words, uploads) || begins(catalog.Launched(words), uploads)
}

// startsTests reports whether a call starts a runner, or the project's task named test, whatever that starts.
func startsTests(call suite.Call) bool {
	inv, ok := catalog.Recognize(call.Words)
	return ok && (inv.Task == "" || has("test tests", inv.Task) && !has("just task", call.Words[0]))
}

// isTestTask reports whether a command runs a task such as test:e2e, and not one that prepares, as test:setup does.
func isTestTask(words []string) bool {
	inv, ok := catalog.Recognize(words)
	return ok && inv.IsTestTask() && !taskHasWord(inv.Task, preparingTasks)
}

// withObstacle returns the statement with the reason why gsd cannot run it, if there is one.
func (s statement) withObstacle() statement {
	if s.role == needless || s.role == addsPackages {
		return s
	}
	if strings.Contains(s.text+s.dir, expr.Placeholder) {
		s.obstacle = "it uses a value that only GitHub knows"
	}
	for _, words := range s.commands {
		switch {
		case begins(words, runnerOnly):
			s.obstacle = "it calls " + words[0] + ", which needs GitHub's machine"
		case s.role != runsTests:
		case isUpload(words) && len(s.commands) == 1, begins(words, "mvn, mvnw") && slices.Contains(words, "deploy"):
			s.obstacle = "it also publishes"
		case begins(words, "docker, docker-compose"):
			s.obstacle = "its tests run in a container of their own"
		case has("tox nox", path.Base(catalog.Launched(words)[0])) && len(operands(catalog.Launched(words))) == 1:
			s.obstacle = "it runs every environment of tox or nox, for interpreters that the image lacks"
		case words[0] == "cargo" && len(words) > 1 && strings.HasPrefix(words[1], "+"):
			s.obstacle = "it asks for another Rust"
		}
	}
	return s
}
