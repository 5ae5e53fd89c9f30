// Command hook reports Rust's tests. It asks the test harness for JSON, which
// alone tells when a test starts, and prints the text that it would have printed.
//
//	hook cargo ARG...       stands in for cargo, and reports what does not compile
//	hook run BINARY ARG...  is cargo's runner
//	hook rustdoc ARG...     stands in for rustdoc
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gsd/reaper/watchdog/shim"
)

const framework = "cargo"

func main() {
	args := os.Args[1:]
	switch {
	case len(args) > 0 && args[0] == "cargo":
		runCargo(append([]string{shim.Real("cargo")}, args[1:]...))
	case len(args) > 1 && args[0] == "run":
		runBinary(args[1], args[2:])
	case len(args) > 0 && args[0] == "rustdoc":
		runDoctests(shim.Real("rustdoc"), args[1:])
	default:
		fmt.Fprintln(os.Stderr, "usage: hook cargo|run|rustdoc ARG...")
		os.Exit(2)
	}
}

// hooked returns the events file, and whether this process should report. One that a test started should not.
func hooked() (*os.File, bool) {
	events, err := shim.OpenEvents()
	return events, err == nil && !shim.Under("run") && !shim.Under("rustdoc")
}

func runBinary(binary string, args []string) {
	native := append([]string{binary}, args...)
	events, ok := hooked()
	opts, runs := parseOptions(args)
	if !ok || !runs || !builtForTests(binary) {
		shim.Become(native...)
	}
	dir, _ := os.Getwd()
	hideFromTests()
	selection := readSelection()
	if selection.Excepts(dir) {
		return
	}
	var sources []string
	if !selection.IsWhole() {
		sources = chosenSources(selection, binary, dir)
	}
	if !hasHarness(binary) {
		// It is one program, whose tests have no names to match.
		if selection.IsWhole() || (selection.Pattern == "" && len(sources) > 0) {
			runner := shim.Start(events, framework)
			runner.Files(sources)
			runner.Uncounted(filepath.Base(binary))
			runner.End()
			shim.Become(native...)
		}
		return
	}

	shim.NewRunner(events, framework).Files(sources)
	argv := append([]string{binary}, opts.json()...)
	// A harness that is too old to list its tests with their places still runs them.
	listing, _ := exec.Command(binary, append(opts.json(), "--list")...).Output()
	tests := parseListing(listing, dir)
	left := dropExcepted(selection, tests)
	for _, file := range left {
		if selection.Leaves(file) {
			shim.NewRunner(events, framework).Left(file)
		}
	}
	if selection.Pattern != "" || !selection.Covers(dir) || len(left) > 0 {
		argv = slices.Concat(argv, exactly(opts, pick(selection, tests)))
	}
	follow(events, argv, opts, func(name string) declared { return tests[name] })
}

// hideFromTests unsets the variables that brought the hook in.
func hideFromTests() {
	hookDir := filepath.Dir(shim.Self())
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			_ = os.Setenv(name, strings.Replace(value, hookDir+"/bin:", "", 1))
		} else if strings.HasPrefix(value, hookDir+"/") {
			_ = os.Unsetenv(name)
		}
	}
}

// exactly returns the arguments that run only the named tests.
func exactly(opts options, names []string) []string {
	if len(names) == 0 {
		names = []string{"no test"}
	}
	if slices.Contains(opts.rest, "--exact") {
		return names
	}
	return append(names, "--exact")
}

// builtForTests tells a test from a program, since cargo run uses the runner too. Only a test's name ends in a hash.
func builtForTests(binary string) bool {
	hash := binary[strings.LastIndexByte(binary, '-')+1:]
	return len(hash) == 16 && strings.Trim(hash, "0123456789abcdef") == ""
}

// hasHarness reports whether a binary is linked with the standard test harness,
// by looking for the name of a variable that only the harness reads.
func hasHarness(binary string) bool {
	file, err := os.Open(binary)
	if err != nil {
		return false
	}
	defer file.Close()
	mark := []byte("RUST_TEST_TIME_INTEGRATION")
	buf := make([]byte, 256<<10)
	for offset := int64(0); ; offset += int64(len(buf) - len(mark)) {
		n, err := file.ReadAt(buf, offset)
		found := bytes.Contains(buf[:n], mark)
		if found || err != nil {
			return found
		}
	}
}

func runDoctests(rustdoc string, args []string) {
	// If rustdoc is given a runner, it runs merged doctests in one process. So this hook's own runner is taken out.
	for _, flag := range []string{"--test-runtool", "--runtool"} {
		if i := slices.Index(args, flag); i >= 0 && i+3 < len(args) && args[i+1] == shim.Self() {
			args = slices.Delete(args, i, i+4) // with its argument, "run"
		}
	}
	var own, harness []string
	for i := 0; i < len(args); i++ {
		if args[i] == "--test-args" && i+1 < len(args) {
			i++
			harness = append(harness, strings.Fields(args[i])...)
		} else {
			own = append(own, args[i])
		}
	}
	events, ok := hooked()
	opts, runs := parseOptions(harness)
	root := slices.IndexFunc(own, func(arg string) bool { return strings.HasSuffix(arg, ".rs") })
	if !ok || !runs || !slices.Contains(own, "--test") || root < 0 {
		shim.Become(append([]string{rustdoc}, args...)...)
	}

	dir, _ := os.Getwd()
	filters, some := docFilters(readSelection(), dir, filepath.Dir(locate(dir, own[root])))
	if !some {
		return
	}
	for _, arg := range append(opts.json(), filters...) {
		own = append(own, "--test-args", arg)
	}
	hideFromTests()
	follow(events, append([]string{rustdoc}, own...), opts, func(name string) declared { return doctest(dir, name) })
}

// follow runs a harness to its end, and ends as it did.
func follow(events io.Writer, argv []string, opts options, find func(name string) declared) {
	runner := shim.Start(events, framework)
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	dir, _ := os.Getwd()
	h := &harness{runner: runner, dir: dir, find: find, print: &printer{out: out, options: opts}}
	state := shim.Child{Argv: argv, Stdout: &shim.Stream{Line: h.line, Flush: func() { _ = out.Flush() }}}.Run()
	if h.open == 0 && (h.suites > 0 || !state.Success()) {
		runner.End()
	}
	shim.Exit(state)
}

// options are the arguments of a harness.
type options struct {
	terse      bool
	showOutput bool
	rest       []string // all but those that choose a format
}

// parseOptions also reports whether the arguments run tests, with text for output.
func parseOptions(args []string) (o options, runs bool) {
	format := "pretty"
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--list", arg == "--bench", arg == "--help", arg == "-h":
			return o, false
		case arg == "-q", arg == "--quiet":
			format = "terse"
		case arg == "--format" && i+1 < len(args):
			i++
			format = args[i]
		case strings.HasPrefix(arg, "--format="):
			format = arg[len("--format="):]
		case arg == "-Z":
			i++
		case !strings.HasPrefix(arg, "-Z") && arg != "--report-time":
			o.showOutput = o.showOutput || arg == "--show-output"
			o.rest = append(o.rest, arg)
		}
	}
	o.terse = format == "terse"
	return o, o.terse || format == "pretty"
}

// json returns the arguments with JSON as the format, and permits that on stable Rust.
func (o options) json() []string {
	// The harness accepts any value. The compiler reads it as a crate's name, so the project gains no unstable features.
	if _, set := os.LookupEnv("RUSTC_BOOTSTRAP"); !set {
		_ = os.Setenv("RUSTC_BOOTSTRAP", "gsd_hook")
	}
	return append([]string{"-Zunstable-options", "--format=json", "--report-time"}, o.rest...)
}
