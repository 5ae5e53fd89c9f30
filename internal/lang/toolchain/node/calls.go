package node

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/shell"
)

// script is what can be told of a script from its text. It serves to detect and
// to plan around the script, which itself always runs as it is written.
type script struct {
	commands [][]string // with those of the package's other scripts in place of the commands that run them
	runs     []string   // the names of those other scripts
}

// readScript follows a line of shell through the scripts of p that it runs.
func readScript(p *pkg, line string) script {
	var s script
	s.add(p, line)
	return s
}

func (s *script) add(p *pkg, line string) {
	for _, words := range shell.Commands(line) {
		names := p.scriptsRunBy(words)
		if len(names) == 0 {
			s.commands = append(s.commands, shell.Unwrap(words))
		}
		for _, name := range names {
			if !slices.Contains(s.runs, name) {
				s.runs = append(s.runs, name)
				s.add(p, p.scripts[name])
			}
		}
	}
}

// scriptsRunBy returns the scripts of p that a command runs.
func (p *pkg) scriptsRunBy(words []string) []string {
	if spansPackages(words) {
		return nil
	}
	for i, word := range words {
		rest := words[i+1:]
		switch {
		case isOneOf(word, "run-s run-p npm-run-all npm-run-all2"):
			return p.scriptsMatching(rest)
		case isOneOf(word, "bun deno") && len(rest) > 0 && isOneOf(rest[0], "test build lint fmt check"),
			word == "npm" && len(rest) > 0 && rest[0] == "ci":
			return nil // a command of its own, whatever scripts there are
		case isOneOf(word, "npm pnpm yarn bun deno"), word == "node" && len(rest) > 0 && rest[0] == "--run":
			for len(rest) > 0 && isOneOf(rest[0], "run task run-script --run -s --silent --if-present") {
				rest = rest[1:]
			}
			if len(rest) > 0 && p.scripts[rest[0]] != "" {
				return rest[:1]
			}
			return nil
		}
	}
	return nil
}

// scriptsMatching returns the scripts that the patterns of npm-run-all name.
func (p *pkg) scriptsMatching(patterns []string) []string {
	asPath := strings.NewReplacer(":", "/").Replace
	var names []string
	for name := range p.scripts {
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(asPath(pattern), asPath(name)) }
		if slices.ContainsFunc(patterns, matches) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// launchers are the programs that may run a runner which is named in their later arguments.
const launchers = "npm npx pnpm yarn bun bunx node tsx c8 nyc istanbul env-cmd dotenv dotenvx"

// runners lists the names of the known runners that the script starts, in order.
func (s script) runners() []string {
	var names []string
	for _, words := range s.commands {
		if spansPackages(words) {
			continue
		}
		last := 0
		if isOneOf(jsrunner.Program(words[0]), launchers) {
			last = len(words) - 1
		}
		for i := range last + 1 {
			for _, runner := range jsrunner.Runners() {
				if runner.Starts(words[i:]) {
					names = append(names, runner.Name)
				}
			}
		}
	}
	return names
}

// hasWord reports whether a command has one of the listed words, or such a flag with a value.
func hasWord(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return isOneOf(name, list)
	})
}

// spansPackages reports whether a command runs its tasks in other packages.
func spansPackages(words []string) bool {
	const elsewhere = "-r --recursive -F --filter -w --workspace --workspaces -ws --prefix --cwd -C workspace workspaces"
	program := jsrunner.Program(shell.Unwrap(words)[0])
	byManager := isOneOf(program, "npm pnpm yarn bun") && hasWord(words[:min(len(words), 4)], elsewhere)
	return byManager || hasWord(words, "turbo nx lerna")
}

// onlyChecks reports whether the script does nothing but lint, check types or print.
func (s script) onlyChecks() bool {
	return !slices.ContainsFunc(s.commands, func(words []string) bool {
		return !isOneOf(jsrunner.Program(words[0]), "eslint oxlint biome prettier standard xo tsc echo true")
	})
}

func isOneOf(text, list string) bool { return slices.Contains(strings.Fields(list), text) }
