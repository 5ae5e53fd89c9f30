package shim

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gsd/reaper/watchdog/wire"
)

// PromiseReport returns the file in which the runner must write its JUnit XML or TAP, whose paths start from dir.
func (r *Runner) PromiseReport(framework, dir string) string {
	file := path.Join(wire.ReportsDir, r.id)
	r.write(Event{Type: "report", Framework: framework, Path: file, Dir: dir})
	return file
}

// CopyReport serves a command that wants a report of its own, where the runner can write only one.
// With no name to copy it to, or no report, it does nothing.
func CopyReport(from, to string) {
	data, err := os.ReadFile(from)
	if err != nil || to == "" {
		return
	}
	if err := os.WriteFile(to, data, 0o644); err != nil {
		fmt.Fprintln(os.Stderr, "gsd:", err)
	}
}

// Running says which file and test to blame for a hang from now on, in a runner
// whose results come in a report. The name may be empty, and with no file nothing is running.
func (r *Runner) Running(file, name string) {
	next := Test{ID: "running", File: file, Name: name}
	if r.running == next {
		return
	}
	if r.running.File != "" {
		r.TestEnd(Test{ID: next.ID, Scope: ScopeSuite, Status: Passed})
	}
	if file != "" {
		r.TestStart(next)
	}
	r.running = next
}

// Broke reports a failure that is in no report. The file may be empty. The runner's output has the cause.
func (r *Runner) Broke(file string) {
	r.TestEnd(Test{File: file, Name: cmp.Or(file, "the test files did not load"), Scope: ScopeSuite, Status: Failed})
}

// HideHooks takes the hooks off PATH, so that a runner which a test starts is left alone.
func HideHooks() {
	isHook := func(dir string) bool { return strings.HasPrefix(dir, wire.HooksDir+"/") }
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isHook)
	must(os.Setenv("PATH", strings.Join(dirs, string(os.PathListSeparator))))
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// Plain returns a runner's output without its colours, and without the space around it.
func Plain(text string) string { return strings.TrimSpace(colours().ReplaceAllString(text, "")) }
