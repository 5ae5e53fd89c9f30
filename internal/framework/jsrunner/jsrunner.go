// Package jsrunner describes the command lines of JavaScript test runners, so
// that one can be found in a project's script and made to run only some tests.
// Its hook holds the preload, and what the hooks of those runners share.
package jsrunner

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Runner is one framework's command line.
type Runner struct {
	Name string
	// Command runs the tests of a project that has no script for it.
	Command []string
	// Configs are the prefixes of the names of its configuration files.
	Configs []string
	// Starts returns how many of a command's first words name the runner, or 0.
	Starts func(words []string) int
	// Valued lists, with spaces between, the flags that take the next word as their value.
	Valued string
	// Variadic lists the flags that take every word up to the next flag.
	Variadic string
	// WholeSuite lists the flags, or their prefixes with a "*", that make no sense for part of the tests.
	WholeSuite string
	// NameFlags lists the flags that select by name. The first is the one to use.
	NameFlags string
	// ByName holds the flags that keep the script or the configuration from changing what a name selects.
	ByName []string
	// Partial holds the flags that switch off what the configuration asks of the whole suite.
	Partial []string
	// PassIfEmpty holds the flags that make it no error to find no test file.
	PassIfEmpty []string
	// IsTestFile, if set, picks the test files of a folder, for a runner that takes only files.
	IsTestFile func(name string) bool
	// Operand spells the absolute path of a file or folder as an argument.
	Operand func(name string) string
	// HookSelectsFiles says that the hook leaves out the files that were not chosen, so that
	// the script's own operands can stay to say which files of a chosen folder are tests.
	HookSelectsFiles bool
	// HookSelectsNames says that the hook picks tests by their exact names, so that no pattern is needed.
	HookSelectsNames bool
}

// Word is a word of a script.
type Word struct {
	Source string // as written, with its quotes and expansions
	Text   string // without its quotes
}

// Split sorts a runner's arguments into the operands, which choose files, and
// the flags that still apply when only some tests are run.
func (r Runner) Split(args []Word, byName bool) (flags, operands []Word) {
	for len(args) > 0 {
		text, n := args[0].Text, 1
		name, _, joined := strings.Cut(text, "=")
		isFlag := strings.HasPrefix(text, "-")
		valueFollows := func() bool { return n < len(args) && !strings.HasPrefix(args[n].Text, "-") }
		if isFlag && !joined && valueFollows() && (lists(r.Valued, name) || lists(r.NameFlags, name) || isScalar(args[1].Text)) {
			n = 2
		}
		for lists(r.Variadic, name) && valueFollows() {
			n++
		}
		switch {
		case !isFlag:
			operands = append(operands, args[0])
		case text == "--", lists(r.WholeSuite, name), byName && lists(r.NameFlags, name):
		default:
			flags = append(flags, args[:n]...)
		}
		args = args[n:]
	}
	return flags, operands
}

// Named returns the arguments that select tests by a pattern.
func (r Runner) Named(pattern string) []string {
	return append(slices.Clone(r.ByName), strings.Fields(r.NameFlags)[0]+"="+pattern)
}

func lists(list, flag string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(entry string) bool {
		prefix, open := strings.CutSuffix(entry, "*")
		return flag == entry || open && strings.HasPrefix(flag, prefix)
	})
}

func isScalar(text string) bool {
	_, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
	return err == nil || text == "true" || text == "false"
}

// Program returns the name of the program that a word runs, without its folder and extension.
func Program(word string) string {
	name := path.Base(word)
	if IsSource(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// IsSource reports whether a file holds JavaScript or TypeScript that Node can run.
func IsSource(name string) bool {
	return lists(".js .cjs .mjs .ts .cts .mts", path.Ext(name)) && !strings.HasSuffix(name, ".d.ts")
}

// ExactNames returns a pattern for the tests of these names, however a runner joins them to their suites.
func ExactNames(names []string) string {
	escape := strings.NewReplacer(" > ", "(?: > | )", "\n", `\n`, "\r", `\r`, "\x00", `\x00`)
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = escape.Replace(regexp.QuoteMeta(name))
	}
	return "^ ?(?:" + strings.Join(patterns, "|") + ")$"
}
