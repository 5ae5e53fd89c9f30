package catalog

import (
	"slices"
	"strings"
)

// Invocation is a command, followed through its launchers to a test runner or to a task of the project.
type Invocation struct {
	Argv []string
	// Starts holds the index in Argv of each launcher and of the runner, and Args that of the runner's first argument.
	Starts []int
	Args   int
	// Task names the package script or the target that runs, if the command starts no runner itself.
	Task string
	// InPackage says that it runs in the folder of the nearest package.json.
	InPackage bool
	// Chdir is the index of the word that names the folder to run in, or 0.
	Chdir int
	// Anywhere says that it runs in workspace folders that it does not name.
	Anywhere bool
	// Obstacle, if set, says why the command would not do its job in a container.
	Obstacle string

	runner  runnerOptions
	filters bool // a launcher chooses among the workspace's packages
}

// NotOnlyTests is the obstacle of a command that may have other work, such as a release, besides its tests.
const NotOnlyTests = "it does more than run tests"

const waitsForPerson = "it waits for a person"

// Recognize follows a command to a test runner or a task. It reports false for any other
// command, and for one that only lists or explains. The invocation's Starts are valid either way.
func Recognize(argv []string) (*Invocation, bool) {
	inv := &Invocation{Argv: argv}
	if !inv.program(0) || inv.has(inv.runner.noRun+" --help -h --version") {
		return inv, false
	}
	if inv.has(inv.runner.waits) || hasWord(inv.Task, "watch ui debug open") {
		inv.Obstacle = waitsForPerson
	}
	return inv, !hasWord(inv.Task, "list")
}

// StartsRunner reports whether a command runs tests itself, and not by way of a task.
func StartsRunner(argv []string) bool {
	inv, ok := Recognize(argv)
	return ok && inv.Task == ""
}

// Launched returns the command that launchers such as npx and `uv run` start, or else the whole command.
func Launched(argv []string) []string {
	inv, _ := Recognize(argv)
	return argv[inv.Starts[len(inv.Starts)-1]:]
}

// IsTestTask reports whether the task is called test, or test:unit and the like.
func (inv *Invocation) IsTestTask() bool {
	words := wordsOf(inv.Task)
	return len(words) > 0 && words[0] == "test"
}

// IsNamedForTests reports whether the name of a task or a script suggests that its job is to test.
func IsNamedForTests(name string) bool {
	return hasWord(name, "test tests runtests pytest spec specs e2e unit integration check cov cover coverage")
}

// Prints reports whether the command asks for the runner's own output.
func (inv *Invocation) Prints() bool { return inv.has(inv.runner.prints) }

// MayBeEmpty reports whether the command allows for running no test.
func (inv *Invocation) MayBeEmpty() bool { return inv.has(inv.runner.noTests) }

// Reports returns where the runner puts its reports unless it is told otherwise.
func (inv *Invocation) Reports() []string { return strings.Fields(inv.runner.reports) }

// Outputs returns the files and folders that the command's options have it write.
// A path follows its option either directly or after a key, as in --cov-report=xml:PATH.
func (inv *Invocation) Outputs() []string {
	var paths []string
	for _, o := range inv.options() {
		keyEnd := strings.IndexAny(o.value, ":=")
		if isOneOf(o.name, inv.runner.writes) {
			paths = append(paths, o.value)
		} else if keyEnd >= 0 && isOneOf(o.name+"="+o.value[:keyEnd], inv.runner.writes) {
			paths = append(paths, o.value[keyEnd+1:])
		}
	}
	return slices.DeleteFunc(paths, func(p string) bool {
		return p == "" || isOneOf(p, "stdout stderr /dev/null /dev/stdout /dev/stderr")
	})
}

// Filters reports whether an option narrows the tests.
func (inv *Invocation) Filters() bool { return inv.filters || inv.has(inv.runner.filters) }

// Operands returns the runner's arguments that choose tests: those that are neither an option nor an option's value.
// The value of an option that gsd does not know is wrongly among them.
func (inv *Invocation) Operands() []string {
	if inv.Args == 0 || inv.runner.takesTasks {
		return nil
	}
	var operands []string
	for i := inv.Args; i < len(inv.Argv); i++ {
		word := inv.Argv[i]
		isValue := isOneOf(inv.Argv[i-1], inv.runner.valued+" "+inv.runner.writes)
		if !isValue && !strings.HasPrefix(word, "-") && word != "run" {
			operands = append(operands, word)
		}
	}
	return operands
}

// option is one option of a command. Its value may be the next word,
// which only matters for an option that is known to take one.
type option struct{ name, value string }

func (inv *Invocation) options() []option {
	var all []option
	for i := inv.Args; i < len(inv.Argv); i++ {
		name, value, joined := strings.Cut(inv.Argv[i], "=")
		if !strings.HasPrefix(name, "-") || value == "false" {
			continue
		}
		if !joined {
			value = inv.at(i + 1)
		}
		if inv.runner.oneDash && strings.HasPrefix(name, "--") {
			name = name[1:]
		}
		all = append(all, option{name, value})
	}
	return all
}

// has reports whether the runner is given one of the listed options.
func (inv *Invocation) has(list string) bool {
	return slices.ContainsFunc(inv.options(), func(o option) bool {
		return isOneOf(o.name, list) || isOneOf(o.name+"="+o.value, list)
	})
}

// isOneOf reports whether s is one of the space-separated names.
func isOneOf(s, names string) bool { return slices.Contains(strings.Fields(names), s) }

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":-_./ ", r) })
}

// hasWord reports whether a name such as test:watch holds one of the space-separated words.
func hasWord(name, words string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return isOneOf(word, words) })
}
