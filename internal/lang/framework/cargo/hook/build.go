package main

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gsd/reaper/watchdog/shim"
)

func runCargo(argv []string) {
	events, ok := hooked()
	selection := readSelection()
	if ok && !selection.IsWhole() && isGate(argv[1:]) {
		shim.NewRunner(events, framework).Gate("cargo " + argv[1])
		return
	}
	runsTests := slices.Contains(argv, "test") || slices.Contains(argv, "t")
	if !ok || !runsTests {
		shim.Become(argv...)
	}
	if len(selection.Paths) > 0 && argv[1] == "test" {
		argv = slices.Insert(argv, 2, targetFlags(argv, selection)...)
	}
	dir, _ := os.Getwd()
	log := buildLog{dir: dir}
	state := shim.Tee(argv, func(string) {}, log.line)
	if !state.Success() && len(log.failures) > 0 {
		runner := shim.Start(events, framework)
		for _, failure := range log.failures {
			runner.TestEnd(failure)
		}
		runner.End()
	}
	shim.Exit(state)
}

// isGate reports whether cargo's arguments only check the code.
func isGate(args []string) bool {
	if len(args) == 0 {
		return false
	}
	isLint := args[0] == "clippy" && !slices.Contains(args, "--fix")
	return isLint || (args[0] == "fmt" && slices.Contains(args, "--check"))
}

// buildLog gathers the first error of each crate that does not compile.
type buildLog struct {
	dir      string
	testing  bool // the build is over, so the rest is the tests' own
	first    shim.Text
	inFirst  bool
	failures []shim.Test
}

func (l *buildLog) line(line string) {
	if l.testing {
		return
	}
	if strings.Contains(line, "\x1b") {
		line = regexp.MustCompile(`\x1b\[[0-9;]*m`).ReplaceAllString(line, "")
	}
	crate, failed := strings.CutPrefix(line, "error: could not compile `")
	switch {
	case failed:
		crate, _, _ = strings.Cut(crate, "`")
		l.fail(crate)
	case strings.HasPrefix(line, "    Finished "):
		l.testing = true
	case len(l.first) == 0 && strings.HasPrefix(line, "error"), l.inFirst && line != "\n":
		l.inFirst = true
		l.first.Add(line)
	default:
		l.inFirst = false
	}
}

func (l *buildLog) fail(crate string) {
	if len(l.first) == 0 {
		return // cargo prints an error once, though a crate is compiled both as itself and as a test
	}
	p := &shim.Problem{Class: "setup", Message: strings.TrimSpace(string(l.first))}
	_, place, _ := strings.Cut(p.Message, "--> ")
	if parts := strings.SplitN(place, ":", 3); len(parts) == 3 {
		p.File = locate(l.dir, parts[0])
		p.Line, _ = strconv.Atoi(parts[1])
	}
	l.failures = append(l.failures, shim.Test{
		File: p.File, Name: crate, Scope: shim.ScopeSuite, Status: shim.Failed, Problem: p,
	})
	l.first, l.inFirst = nil, false
}
