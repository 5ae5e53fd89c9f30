//go:build linux || windows

package steps

import (
	"context"
	"os"
	"strings"
	"sync"

	"gsd/reaper/watchdog/kept"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// StaleBuild watches the tests while an out-of-date result stands in for the build.
type StaleBuild struct {
	result  *kept.Found
	tree    kept.Tree
	runner  *procs.Runner
	outputs map[string]bool

	mu      sync.Mutex
	needed  bool
	written map[string]bool // by the tests, for each other source path that they have asked about
}

func newStaleBuild(result *kept.Found, tree kept.Tree, runner *procs.Runner) *StaleBuild {
	b := &StaleBuild{result: result, tree: tree, runner: runner, outputs: map[string]bool{}, written: map[string]bool{}}
	for _, name := range result.Changed() {
		b.outputs[name] = kept.Within(name, wire.ProjectDir) // elsewhere are only the tools' own caches and logs
	}
	return b
}

// Observer returns what the tests must run under. It calls stop as soon as they need the build.
func (b *StaleBuild) Observer(stop func()) trace.Observer {
	need := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.needed = true
		stop()
	}
	return trace.Observer{Lost: need, Path: func(name string, use trace.Use) {
		if b.outputs[name] {
			need()
		} else if kept.Within(name, wire.ProjectDir) && b.tree.IsSource(name) && !b.result.Asked(name) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.written[name] = b.written[name] || use&trace.Write != 0
		}
	}}
}

// Needed reports, after the tests, whether they have used the build's output.
// An ignored path that they did not find counts too, since a new build might have made it.
func (b *StaleBuild) Needed(ctx context.Context) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	var missing strings.Builder
	for name, written := range b.written {
		if _, err := os.Lstat(name); err != nil && !written {
			missing.WriteString(name + "\x00" + name + "/\x00") // a pattern may be for folders only
		}
	}
	if b.needed || missing.Len() == 0 {
		return b.needed
	}
	// Git exits with 1 if none is ignored. Any other answer leaves that in doubt.
	argv := []string{"sh", "-c", "git check-ignore -z --stdin >/dev/null; echo $?"}
	return b.runner.Ask(ctx, argv, missing.String(), 8) != "1\n"
}
