// Command hook stands first on PATH as bin/bun. It has `bun test` write a JUnit
// report and keeps it to the chosen tests. Any other command goes straight to Bun.
package main

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gsd/reaper/watchdog/shim"
)

var takeAValue = strings.Fields(`-t --test-name-pattern --grep --timeout --rerun-each --retry --seed --reporter
	--reporter-outfile --coverage-reporter --coverage-dir --max-concurrency --path-ignore-patterns --shard -r --preload
	--require --import --env-file --conditions --tsconfig-override -d --define -l --loader --cwd --environment`)

var testFile = regexp.MustCompile(`[._](test|spec)\.[cm]?[jt]sx?$`)

func main() {
	bun, args := shim.Real("bun"), os.Args[2:]
	verb := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	events, err := shim.OpenEvents()
	if err != nil || verb < 0 || args[verb] != "test" {
		shim.Become(append([]string{bun}, args...)...)
	}
	runner := shim.Start(events, "bun")
	options, filters, values := splitArguments(args[verb+1:])
	dir, _ := os.Getwd()

	selection := shim.ReadSelection()
	if selection.IsWhole() {
		runner.Files([]string{dir})
	} else {
		options = append(options, "--pass-with-no-tests")
	}
	if len(selection.Paths)+len(selection.Except) > 0 {
		if filters = chosenFiles(selection, dir, filters); len(filters) == 0 {
			runner.End()
			return
		}
	}
	if pattern := namePattern(selection, values["-t"]+values["--test-name-pattern"]+values["--grep"]); pattern != "" {
		options = append(options, "--test-name-pattern="+pattern)
	}
	report := runner.PromiseReport("bun", dir)
	options = append(options, "--reporter=junit", "--reporter-outfile="+report)

	shim.HideHooks()
	state, broken := follow(slices.Concat([]string{bun}, args[:verb+1], options, filters), runner, dir)
	written, _ := os.ReadFile(report) // gsd notices one that is missing
	// Older versions leave an error outside any test out of the report.
	if !state.Success() && !bytes.Contains(written, []byte(`name="(unhandled error)"`)) {
		for _, file := range broken {
			runner.Broke(file)
		}
	}
	runner.End()
	shim.CopyReport(report, values["--reporter-outfile"])
	shim.Exit(state)
}

// follow runs the tests, and returns the files that failed outside any test.
// Bun tells of no test before it has ended, but it heads each file with its name.
func follow(argv []string, runner *shim.Runner, dir string) (state *os.ProcessState, broken []string) {
	file := ""
	state = shim.Tee(argv, func(string) {}, func(line string) {
		line = shim.Plain(line)
		name, isHeading := strings.CutSuffix(strings.TrimPrefix(line, "::group::"), ":")
		if isHeading && testFile.MatchString(name) {
			file = filepath.Join(dir, name)
			runner.Files([]string{file})
			runner.Running(file, "")
		} else if line == "# Unhandled error between tests" {
			broken = append(broken, file)
		}
	})
	runner.Running("", "")
	return state, slices.Compact(broken)
}

// splitArguments tells the options of `bun test` from its filters, and gives the value of each option that has one.
func splitArguments(args []string) (options, filters []string, values map[string]string) {
	values = map[string]string{}
	for i, arg := range args {
		switch {
		case i > 0 && slices.Contains(takeAValue, args[i-1]):
			options, values[args[i-1]] = append(options, arg), arg
		case arg == "--watch": // a test script runs once
		case arg == "--" && i+1 < len(args): // all that follows is a filter
			return options, append(filters, args[i:]...), values
		case arg == "--":
		case strings.HasPrefix(arg, "-"):
			name, value, _ := strings.Cut(arg, "=")
			options, values[name] = append(options, arg), value
		default:
			filters = append(filters, arg)
		}
	}
	return options, filters, values
}

// chosenFiles returns a filter for each chosen file that the command's own filters match.
// Unlike a path, a filter leaves in force what bunfig.toml says of where tests are.
func chosenFiles(selection shim.Selection, dir string, own []string) []string {
	paths := slices.Sorted(maps.Keys(selection.Paths))
	if len(paths) == 0 {
		paths = []string{dir}
	}
	var filters, elsewhere []string
	for _, chosen := range paths {
		// What cannot be read gives no result, and the judge says so.
		_ = filepath.WalkDir(chosen, func(file string, _ fs.DirEntry, _ error) error {
			name, inside := strings.CutPrefix(file, dir+"/")
			matches := func(filter string) bool { return strings.Contains("./"+name, filter) || filter == "." }
			switch {
			case filepath.Base(file) == "node_modules":
				return filepath.SkipDir
			case selection.Excepts(file):
				elsewhere = append(elsewhere, name)
			case inside && slices.Contains(own, "./"+name):
				filters = append(filters, "./"+name)
			case inside && testFile.MatchString(name) && (len(own) == 0 || slices.ContainsFunc(own, matches)):
				filters = append(filters, name)
			}
			return nil
		})
	}
	// A filter matches any piece of a path. If one would also match another suite's file, exact paths are used instead.
	others := strings.Join(elsewhere, "\n")
	if slices.ContainsFunc(filters, func(filter string) bool { return strings.Contains(others, filter) }) {
		for i, filter := range filters {
			filters[i] = "./" + filter
		}
	}
	return filters
}

// namePattern returns the pattern of the tests that both the command and the user want, if the user chose by name.
func namePattern(selection shim.Selection, own string) string {
	var exact []string
	for _, name := range selection.Names() {
		exact = append(exact, strings.ReplaceAll(regexp.QuoteMeta(name), " > ", "(?: > | )"))
	}
	if selection.Pattern == "" && len(exact) == 0 {
		return ""
	}
	pattern := "^(?=.*(?:" + own + "))(?=.*(?:" + selection.Pattern + "))"
	if len(exact) > 0 {
		pattern += " ?(?:" + strings.Join(exact, "|") + ")$"
	}
	return pattern
}
