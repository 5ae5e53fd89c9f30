// Command hook reports what go test does, and leaves its output as it is.
//
//	hook go ARG...          stands in for the go command, and reports what does not build
//	hook exec BINARY ARG... is go test's -exec program, and reports one package's tests
//	hook probe PID          prints the goroutines of a stuck test binary
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gsd/reaper/watchdog/shim"
)

const framework = "go"

func main() {
	args := os.Args[1:]
	switch {
	case len(args) > 0 && args[0] == "go":
		runGo(args[1:])
	case len(args) > 1 && args[0] == "exec":
		runBinary(args[1:])
	case len(args) == 2 && args[0] == "probe":
		pid, _ := strconv.Atoi(args[1])
		probe(pid)
	default:
		fmt.Fprintln(os.Stderr, "usage: hook go|exec|probe ARG...")
		os.Exit(2)
	}
}

func runGo(args []string) {
	program := shim.Real("go")
	dir, at, isTest := testCommand(args)
	events, err := shim.OpenEvents()
	// A go test that is started by `go run` or `go tool` finds the real go on PATH, and not this hook. Go's own
	// configuration file covers that case, unless GOFLAGS is set. So the same flags are added to GOFLAGS.
	if flags := os.Getenv("GOFLAGS"); flags != "" && !isTest && err == nil {
		_ = os.Setenv("GOFLAGS", "-count=1 '-exec="+shim.Self()+" exec' "+flags)
	}
	isVet := len(args) > 0 && args[0] == "vet"
	selection := shim.ReadSelection()
	if isVet && !selection.IsWhole() && !shim.Under("exec") {
		shim.NewRunner(events, framework).Gate("go vet")
		return
	}
	if !isTest || err != nil || shim.Under("exec") {
		shim.Become(append([]string{program}, args...)...)
	}
	dir, _ = filepath.Abs(dir)
	runner := shim.Start(events, framework)
	if len(selection.Paths) > 0 {
		rest, files, some := choosePackages(program, dir, args[at:], selection)
		if !some {
			runner.End()
			return
		}
		runner.Files(files)
		args = slices.Concat(args[:at], rest)
	}
	// These flags go before the command's own, which therefore win. A flag that GOFLAGS sets is not added.
	for name, value := range map[string]string{"-count": "1", "-exec": shim.Self() + " exec"} {
		if !strings.Contains(os.Getenv("GOFLAGS"), name+"=") {
			args = slices.Insert(args, at, name+"="+value)
		}
	}

	var log buildLog
	state := shim.Tee(append([]string{program}, args...), log.stdout, log.stderr)
	if state.Exited() {
		if !state.Success() {
			for _, failure := range log.failures(dir) {
				runner.TestEnd(failure)
			}
		}
		runner.End()
	}
	shim.Exit(state)
}

// testCommand reports whether go's arguments run tests, in which folder, and where flags can go.
func testCommand(args []string) (dir string, at int, ok bool) {
	for ; at < len(args); at++ {
		arg := args[at]
		switch {
		case arg == "test" && !ok:
			ok = true
		case arg == "-C" && at+1 < len(args):
			at++
			dir = args[at]
		case strings.HasPrefix(arg, "-C="):
			dir = arg[len("-C="):]
		default:
			return dir, at, ok && !slices.Contains(args, "-c")
		}
	}
	return dir, at, ok
}

func runBinary(argv []string) {
	if emulator, err := exec.LookPath("go_" + os.Getenv("GOOS") + "_" + os.Getenv("GOARCH") + "_exec"); err == nil {
		shim.Become(append([]string{emulator}, argv...)...)
	}
	events, err := shim.OpenEvents()
	// go run takes -exec too, and only go test passes this flag.
	isTest := slices.Contains(argv, "-test.paniconexit0") && flagValue(argv, "-test.list") == ""
	if err != nil || !isTest || shim.Under("exec") {
		shim.Become(argv...)
	}
	dir, _ := os.Getwd()
	source := newPackage(dir)
	selection := shim.ReadSelection()
	if selection.Excepts(dir) {
		return
	}
	if isOfAnotherShard(source, selection) {
		shim.NewRunner(events, framework).Left(dir)
		return
	}
	argv, some := chooseTests(argv, source, selection)
	if !some {
		return
	}
	root := goRoot()
	if !canFrame(root) {
		shim.Become(argv...)
	}

	argv, style := framed(argv, root)
	runner := shim.Start(events, framework)
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	b := newBinary(runner, source, &printer{out: out, style: style})
	stream := &shim.Stream{Line: b.line, Idle: b.idle, Flush: func() { _ = out.Flush() }}
	state := shim.Child{Argv: argv, Stdout: stream, Stderr: stream, Started: func(pid int) {
		b.pid = pid
		runner.Probe(pid, shim.Self(), "probe", strconv.Itoa(pid))
	}}.Run()
	if stack := b.quitStack(); stack != "" {
		if file := stackFile(state.Pid()); os.WriteFile(file+"~", []byte(stack), 0o600) == nil {
			_ = os.Rename(file+"~", file) // without it the probe prints nothing
		}
	}
	b.exited(state.Success(), state.String())
	_ = out.Flush()
	shim.Exit(state)
}

// goRoot returns the folder of the Go that built a test binary, which go test puts first on PATH.
func goRoot() string {
	program, _ := filepath.EvalSymlinks(shim.Real("go"))
	return filepath.Join(program, "../..")
}

// canFrame reports whether test binaries know -test.v=test2json, which came with Go 1.20.
func canFrame(root string) bool {
	version, _ := os.ReadFile(filepath.Join(root, "VERSION"))
	var minor int
	_, err := fmt.Sscanf(string(version), "go1.%d", &minor)
	return err != nil || minor >= 20
}

// framed makes a test binary mark the lines that tell of its tests, and returns the style that was asked for.
func framed(argv []string, root string) ([]string, style) {
	const flag = "-test.v=test2json"
	asked := quiet
	for _, arg := range argv {
		switch arg {
		case "-test.v", "-test.v=true":
			asked = verbose
		case "-test.v=false":
			asked = quiet
		case flag:
			asked = marked
		}
	}
	if asked == marked {
		return argv, asked
	}
	// Tests can see the flag. A Tester Image's testing package marks its lines without it.
	if _, err := os.Stat(filepath.Join(root, "src/testing/gsd.go")); err == nil {
		_ = os.Setenv("GSD_GO_FRAMES", "1")
		return argv, asked
	}
	isStyle := func(arg string) bool { return arg == "-test.v" || strings.HasPrefix(arg, "-test.v=") }
	return slices.Insert(slices.DeleteFunc(slices.Clone(argv), isStyle), 1, flag), asked
}

// stackFile is where the hook leaves a binary's goroutines for the probe, which does not share its TMPDIR.
func stackFile(pid int) string { return "/tmp/gsd-go-stack-" + strconv.Itoa(pid) }

func probe(pid int) {
	if process, err := os.FindProcess(pid); err != nil || pid <= 0 || process.Signal(syscall.SIGQUIT) != nil {
		return
	}
	for range 90 {
		time.Sleep(10 * time.Millisecond)
		if stack, err := os.ReadFile(stackFile(pid)); err == nil {
			fmt.Print(string(stack))
			return
		}
	}
}
