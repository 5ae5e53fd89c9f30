// Command hook stands first on PATH as bin/deno. It has `deno test` write a JUnit
// report and keeps it to the chosen tests. Any other command goes straight to Deno.
package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gsd/reaper/watchdog/shim"
)

var (
	// lastIsTest matches a task that ends in `deno test` and its options.
	lastIsTest  = regexp.MustCompile(`(?:^|[&;|]\s*)(?:\w+=\S*\s+)*deno test(?:\s[^&;|>]*)?$`)
	fileHeading = regexp.MustCompile(`^running \d+ tests? from (.+)`)
	uncaught    = regexp.MustCompile(`^Uncaught error from (.+) FAILED$`)
	exited      = regexp.MustCompile(`^\w+:? (.+) called .Deno\.exit\(\d+\). from outside any test`)
	ownReport   = regexp.MustCompile(`--junit-path[= ](\S+)`)
)

func main() {
	deno, args := shim.Real("deno"), os.Args[2:]
	command := testCommand(deno, args)
	events, err := shim.OpenEvents()
	if err != nil || !strings.Contains(command, "deno test") {
		shim.Become(append([]string{deno}, args...)...)
	}
	if args[0] == "task" && !takesOptions(command) {
		shim.NewRunner(events, "deno").Uncounted("deno")
		shim.Become(append([]string{deno}, args...)...)
	}

	runner := shim.Start(events, "deno")
	dir, _ := os.Getwd()
	if config := findConfig(dir); args[0] == "task" && config != "" {
		dir = filepath.Dir(config)
	}
	selection := shim.ReadSelection()
	if selection.IsWhole() {
		runner.Files([]string{dir})
	}
	report := runner.PromiseReport("deno", dir)
	added := narrow(selection, dir, command)
	own := ownReport.FindStringSubmatch(command)
	if own == nil {
		added = append(added, "--junit-path="+report)
	}
	end := slices.Index(append(args, "--"), "--")

	shim.HideHooks()
	state, foundNone := follow(slices.Concat([]string{deno}, args[:end], added, args[end:]), runner, dir)
	runner.End()
	if own != nil {
		shim.CopyReport(resolve(dir, own[1]), report)
	}
	if _, err := os.Stat(report); err != nil && !state.Success() && !foundNone {
		runner.Broke("") // as for an error of syntax or of types
	}
	shim.Exit(state)
}

// takesOptions reports whether options that are added to the end of a task reach its only `deno test`.
// There is no other way in, since a task starts Deno by its full path and not through this hook.
func takesOptions(task string) bool {
	return lastIsTest.MatchString(task) && strings.Count(task, "deno test") == 1 &&
		!strings.Contains(task, " -- ") && !strings.HasPrefix(task, "cd ")
}

// testCommand returns the line of shell that Deno's arguments come to, if they name a test run or a task.
func testCommand(deno string, args []string) string {
	if len(args) > 0 && args[0] == "test" {
		return "deno " + strings.Join(args, " ")
	}
	if len(args) < 2 || args[0] != "task" {
		return ""
	}
	name := slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) + 1
	list, _ := exec.Command(deno, "task").CombinedOutput() // without the list, the task runs as it is
	entry := regexp.MustCompile(`(?m)^- ` + regexp.QuoteMeta(args[name]) + `(?: \(.*\))?\n(?:\s*//.*\n)*\s*(.*)`)
	if found := entry.FindStringSubmatch(shim.Plain(string(list))); found != nil {
		return strings.Join(append(found[1:], args[name+1:]...), " ")
	}
	return ""
}

// follow runs the tests, and tells which is running: Deno prints a test's name before it starts, and ends
// the line after. It also reports whether Deno found no test file.
func follow(argv []string, runner *shim.Runner, dir string) (state *os.ProcessState, foundNone bool) {
	file := ""
	output := &shim.Stream{
		Line: func(line string) {
			_, _ = os.Stdout.WriteString(line) // as for Deno, a reader that has gone changes nothing
			if heading := fileHeading.FindStringSubmatch(shim.Plain(line)); heading != nil {
				file = filepath.Join(dir, heading[1])
				runner.Files([]string{file})
			}
			if broken := uncaught.FindStringSubmatch(shim.Plain(line)); broken != nil {
				runner.Broke(filepath.Join(dir, broken[1]))
			}
			// Deno skips a file that exits as it loads, and passes. A test that starts and never ends makes the run
			// incomplete.
			if left := exited.FindStringSubmatch(shim.Plain(line)); left != nil {
				runner.TestStart(shim.Test{ID: left[1], File: filepath.Join(dir, left[1]), Name: "Deno.exit() outside any test"})
			}
			runner.Running(file, "")
		},
		Unfinished: func(text string) {
			if name, started := strings.CutSuffix(shim.Plain(text), " ..."); started {
				runner.Running(file, name)
			}
		},
	}
	errors := &shim.Stream{Line: func(line string) {
		_, _ = os.Stderr.WriteString(line) // likewise
		foundNone = foundNone || strings.Contains(line, "No test modules found")
	}}
	state = shim.Child{Argv: argv, Stdout: output, Stderr: errors}.Run()
	runner.Running("", "")
	return state, foundNone
}
