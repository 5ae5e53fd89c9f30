// Package shell reads and quotes POSIX shell commands. gsd reads a project's
// scripts only to learn what they need; it never runs anything in their place.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Commands returns the words of each simple command in a script, without their
// quotes and leading assignments. A script that cannot be parsed has none.
func Commands(script string) [][]string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	unquote := strings.NewReplacer(`"`, "", `'`, "", `\`, "")
	var commands [][]string
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		var words []string
		for _, arg := range call.Args {
			words = append(words, unquote.Replace(script[arg.Pos().Offset():arg.End().Offset()]))
		}
		commands = append(commands, words)
		return true
	})
	return commands
}

// Script returns the text of a command: the line that it hands to a shell, or else its words, quoted.
func Script(argv []string) string {
	if len(argv) == 3 {
		posix := (argv[0] == "sh" || argv[0] == "bash") && argv[1] == "-c"
		if posix || argv[0] == "cmd" && argv[1] == "/c" {
			return argv[2]
		}
	}
	return Join(argv...)
}

// wrappers are the programs that run the command in their later arguments.
var wrappers = []string{"env", "exec", "time", "timeout", "nice", "xvfb-run", "cross-env"}

// Unwrap returns a command without the wrappers, and their options, that stand before its program.
func Unwrap(words []string) []string {
	for i, word := range words {
		option := strings.HasPrefix(word, "-") || strings.Contains(word, "=") || strings.IndexAny(word, "0123456789") == 0
		option = option || i > 0 && words[i-1] == "-u" // as in `env -u NAME`
		if !slices.Contains(wrappers, path.Base(word)) && (i == 0 || !option) {
			return words[i:]
		}
	}
	return words
}

// Join quotes words so that a shell takes each as it is.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Quote makes any text one word in a POSIX shell. Unlike syntax.Quote, it accepts
// control characters, and leaves K=V bare, which is how people write it in an argument.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Fields splits a text into words as a shell does, without their quotes. A malformed text has none.
func Fields(text string) []string {
	commands := Commands("program " + strings.ReplaceAll(text, "\n", " "))
	if len(commands) == 0 {
		return nil
	}
	return commands[0][1:]
}
