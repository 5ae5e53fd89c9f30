package node

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"gsd/internal/framework/jsrunner"
)

type word = jsrunner.Word

// command is a simple command of a script.
type command struct {
	setup []string // the source of the `cd` and `export` commands before it
	words []word   // from its first assignment on
}

// call is a command that starts a known runner.
type call struct {
	runner jsrunner.Runner
	setup  []string
	head   []word // its assignments and wrappers, and the runner's name
	args   []word
}

// findCalls returns the calls of runners in a script of p, and in the scripts that it runs.
func findCalls(p *pkg, script string) []call {
	var calls []call
	for _, c := range expand(p, script, nil, func(string) {}) {
		if found, ok := callIn(c); ok {
			calls = append(calls, found)
		}
	}
	return calls
}

// runsBuild reports whether any of these lines runs p's build script.
func runsBuild(p *pkg, lines ...string) (runs bool) {
	expand(p, strings.Join(lines, "\n"), nil, func(name string) { runs = runs || name == "build" })
	return runs
}

func callIn(c command) (call, bool) {
	words := texts(c.words)
	for i, text := range words {
		for _, runner := range runners() {
			if n := runner.Starts(words[i:]); n > 0 {
				return call{runner, c.setup, withoutCoverage(c.words[:i+n], i), c.words[i+n:]}, true
			}
		}
		if !isAssignment(text) {
			if !isWrapper(text) && !slices.ContainsFunc(words[:i], isWrapper) {
				break
			}
			// What a package manager is given to run may be a script of that name, or in other packages.
			if isManager(text) && slices.ContainsFunc(words[i:], spansPackages) {
				break
			}
		}
	}
	return call{}, false
}

func isAssignment(text string) bool { return strings.Index(text, "=") > 0 && text[0] != '-' }

func isManager(text string) bool { return text == "npm" || text == "pnpm" || text == "yarn" }

func isCoverage(text string) bool { return among(jsrunner.Program(text), "c8 nyc istanbul") }

// isWrapper reports whether a program runs the command in its later arguments.
func isWrapper(text string) bool {
	return isManager(text) || isCoverage(text) ||
		among(jsrunner.Program(text), "node tsx npx env exec time timeout cross-env env-cmd dotenv dotenvx xvfb-run")
}

func spansPackages(text string) bool {
	name, _, _ := strings.Cut(text, "=")
	return among(name, "--recursive --filter --workspace --workspaces -ws --prefix --cwd workspace workspaces install add")
}

func among(text, list string) bool { return slices.Contains(strings.Fields(list), text) }

// withoutCoverage removes a coverage tool and its flags from the words before a runner's name, which starts at index runner.
func withoutCoverage(head []word, runner int) []word {
	words := texts(head[:runner])
	from := slices.IndexFunc(words, isCoverage)
	if from < 0 {
		return head
	}
	to := runner
	if i := slices.IndexFunc(words[from+1:], isWrapper); i >= 0 {
		to = from + 1 + i
	}
	return slices.Concat(head[:from], head[to:])
}

// These bound the work on scripts that run each other many times over.
const (
	maxCommands = 200
	maxDepth    = 4
)

// expand lists a script's commands, with those of p's other scripts in place
// of the commands that run them. It calls visit with each such script's name.
func expand(p *pkg, script string, open []string, visit func(name string)) []command {
	var all []command
	for _, c := range commands(script) {
		before, names, args := scriptsRunBy(p, c.words)
		if len(names) == 0 {
			all = append(all, c)
		}
		for _, name := range names {
			visit(name)
			if slices.Contains(open, name) || len(all) > maxCommands || len(open) > maxDepth {
				continue
			}
			for _, inner := range expand(p, p.scripts[name]+" "+source(args), append(slices.Clip(open), name), visit) {
				// The shell takes assignments only before a command's first word.
				n := max(0, slices.IndexFunc(inner.words, func(w word) bool { return !isAssignment(w.Source) }))
				all = append(all, command{slices.Concat(c.setup, inner.setup), slices.Concat(inner.words[:n], before, inner.words[n:])})
			}
		}
	}
	return all
}

// scriptsRunBy returns the scripts of p that a command runs, the words that wrap them, and the arguments that they get.
func scriptsRunBy(p *pkg, words []word) (before []word, names []string, args []word) {
	for i, w := range words {
		rest := words[i+1:]
		switch {
		case among(w.Text, "run-s run-p npm-run-all npm-run-all2"):
			for _, pattern := range texts(rest) {
				names = append(names, p.scriptsMatching(pattern)...)
			}
			return words[:i], names, nil
		case isManager(w.Text), w.Text == "node" && len(rest) > 0 && rest[0].Text == "--run":
			for len(rest) > 0 && among(rest[0].Text, "run run-script --run -s --silent --if-present") {
				rest = rest[1:]
			}
			if len(rest) == 0 || p.scripts[rest[0].Text] == "" || slices.ContainsFunc(texts(rest), spansPackages) {
				return nil, nil, nil
			}
			args = rest[1:]
			if dashes := slices.Index(texts(args), "--"); dashes >= 0 {
				args = args[dashes+1:]
			} else if w.Text == "npm" {
				args = nil // they are npm's own
			}
			return words[:i], []string{rest[0].Text}, args
		}
	}
	return nil, nil, nil
}

// scriptsMatching returns the scripts that a pattern of npm-run-all names.
func (p *pkg) scriptsMatching(pattern string) []string {
	var names []string
	for name := range p.scripts {
		if doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, ":", "/"), strings.ReplaceAll(name, ":", "/")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// parse reads a script. One that cannot be parsed is empty.
func parse(script string) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return &syntax.File{}
	}
	return file
}

// commands lists the simple commands of a script.
func commands(script string) []command {
	sourceOf := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	var all []command
	var setup []string
	var walk func(syntax.Node) bool
	walk = func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Subshell:
			outer := setup
			for _, stmt := range n.Stmts {
				syntax.Walk(stmt, walk)
			}
			setup = outer
		case *syntax.DeclClause:
			setup = append(slices.Clip(setup), sourceOf(n))
		case *syntax.CallExpr:
			c := command{setup: setup}
			for _, assign := range n.Assigns {
				c.words = append(c.words, word{Source: sourceOf(assign), Text: sourceOf(assign)})
			}
			for _, arg := range n.Args {
				c.words = append(c.words, word{Source: sourceOf(arg), Text: strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(sourceOf(arg))})
			}
			if len(n.Args) == 0 || among(n.Args[0].Lit(), "cd .") {
				setup = append(slices.Clip(setup), sourceOf(n))
			} else {
				all = append(all, c)
			}
		default:
			return true
		}
		return false
	}
	syntax.Walk(parse(script), walk)
	return all
}

func texts(words []word) []string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.Text
	}
	return list
}

func source(words []word) string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.Source
	}
	return strings.Join(list, " ")
}

// literal returns words that the shell takes as they are.
func literal(argv ...string) []word {
	words := make([]word, len(argv))
	for i, arg := range argv {
		words[i] = word{Source: quote(arg), Text: arg}
	}
	return words
}

// quote spells any text for a POSIX shell, even the control characters that syntax.Quote refuses.
func quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// scriptOf returns the shell's spelling of a command.
func scriptOf(argv []string) string {
	if len(argv) == 3 && (among(argv[0], "sh bash") && argv[1] == "-c" || argv[0] == "cmd" && argv[1] == "/c") {
		return argv[2]
	}
	return source(literal(argv...))
}
