package toolchain

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Call is a command that starts a test runner.
type Call struct {
	Head []string // its assignments and wrappers, and the runner's name
	Args []string
}

// Calls finds the plain commands that run a program in a command, which may be
// `sh -c TEXT`. It looks no further than one that changes the shell's state.
func Calls(command []string, program string) []Call {
	commands := [][]string{command}
	if len(command) == 3 && command[0] == "sh" && command[1] == "-c" {
		commands = simpleCommands(command[2])
	}
	var calls []Call
	for _, words := range commands {
		for i, word := range words {
			if path.Base(word) == program {
				calls = append(calls, Call{slices.Clip(words[:i+1]), words[i+1:]})
				break
			}
			if !strings.Contains(word, "=") && !strings.HasPrefix(word, "-") && !slices.Contains(wrappers, path.Base(word)) {
				break
			}
		}
	}
	return calls
}

// wrappers are the words that may stand before a runner's name, besides options and assignments.
var wrappers = []string{"env", "php", "phpdbg", "ruby", "bundle", "exec", "xvfb-run"}

func simpleCommands(script string) (commands [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.DeclClause:
			plain = false
		case *syntax.CallExpr:
			if len(n.Args) == 0 || slices.Contains([]string{"cd", ".", "source"}, n.Args[0].Lit()) {
				plain = false
			}
			source := script[n.Pos().Offset():n.End().Offset()]
			if len(n.Assigns) > 0 {
				source = "env " + source
			}
			if plain {
				commands = append(commands, Words([]string{"sh", "-c", source}))
			}
			return false
		}
		return plain
	})
	return commands
}

// WithoutPaths drops the operands that name the project's files or folders from
// dir. Options lists those of the runner's options whose value may name one too.
func (c Call) WithoutPaths(p Project, dir string, options ...string) Call {
	kept := Call{Head: c.Head}
	for i, arg := range c.Args {
		name := path.Join(dir, arg)
		if i > 0 && slices.Contains(options, c.Args[i-1]) || !p.Has(name) && len(p.Under(name)) == 0 {
			kept.Args = append(kept.Args, arg)
		}
	}
	return kept
}

// With returns the call's command, with more arguments.
func (c Call) With(args ...string) []string { return slices.Concat(c.Head, c.Args, args) }

// Sequence returns one command that runs all of these, and fails if any does.
// Their words are arguments of the shell, so none is ever read as its code.
func Sequence(commands [][]string) []string {
	if len(commands) == 1 {
		return commands[0]
	}
	var script strings.Builder
	var words []string
	for _, command := range commands {
		for _, word := range command {
			words = append(words, word)
			script.WriteString(`"${` + strconv.Itoa(len(words)) + `}" `)
		}
		script.WriteString("|| status=$?; ")
	}
	return append([]string{"sh", "-c", "status=0; " + script.String() + "exit $status", "sh"}, words...)
}
