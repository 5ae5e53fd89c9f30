// Package review reads what an attempt at a cell has left, for what its events do not say: the results of a runner
// that has no hook, and the cause of a failure. It looks at the logs and the snapshot, and never at the working tree.
package review

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"gsd/internal/evidence"
	"gsd/internal/evidence/diagnose"
	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/lang/toolchain/python"
	"gsd/internal/plan"
	"gsd/internal/run/store"
	"gsd/internal/source/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Attempt is an attempt at a cell whose container has ended.
type Attempt struct {
	Cell     plan.Cell
	Progress spec.Progress
	Exit     spec.Exit
	Result   spec.CellResult
}

// Reviewer reviews the attempts of one run. It is safe for concurrent use.
type Reviewer struct {
	run     *store.Run
	sources *snapshot.Snapshot
	left    *leftBehind
}

// New returns the reviewer of a run.
func New(run *store.Run, planned *plan.Plan, sources *snapshot.Snapshot) *Reviewer {
	return &Reviewer{run: run, sources: sources, left: newLeftBehind(planned.VariablesLeft, sources, run.Tree.Inputs)}
}

// ReadText returns what the test leg's text adds to the hooks' events.
func (r *Reviewer) ReadText(a Attempt) (events []spec.Event) {
	log, err := os.Open(r.run.LogPath(a.Cell.Name, spec.LegTest))
	if err != nil {
		return nil
	}
	defer log.Close()
	if a.Exit.Code == nil {
		return nil
	}
	fromStart := func() io.Reader { return io.NewSectionReader(log, 0, math.MaxInt64) }
	if parsed := evidence.FromText(fromStart(), a.Cell.Suite.Toolchain, a.Progress, *a.Exit.Code); parsed != nil {
		events = append(events, spec.Event{Type: spec.EventParsed, Cell: a.Cell.Name, Parsed: parsed})
	}
	if evidence.HasUnreportedTests(fromStart(), a.Progress) {
		events = append(events, spec.Event{Type: spec.EventUncounted, Cell: a.Cell.Name, Text: a.Progress.Framework})
	}
	return events
}

// Explain returns the events that say what the attempt may have lacked, and why it did not pass.
func (r *Reviewer) Explain(a Attempt) (events []spec.Event) {
	var diagnoses []spec.Diagnosis
	if a.Exit.LackedHistory {
		diagnoses = append(diagnoses, missingHistory)
	}
	if wanted, ok := r.left.wantedBy(a); ok {
		diagnoses = append(diagnoses, wanted)
		events = append(events, spec.Event{Type: spec.EventLeftBehind, Cell: a.Cell.Name})
	}
	if a.Result.Outcome != spec.Passed && a.Result.Reason != spec.Cancelled {
		diagnoses = slices.Concat(
			diagnoses, r.failedStep(a), dockerRefusals(a.Exit.Docker), r.diagnose(a), containerLogs(a.Exit.Docker))
	}
	if a.Result.Reason == spec.NotRun && len(a.Exit.Docker.Refusals)+len(a.Exit.FailedSteps) == 0 {
		diagnoses = append(diagnoses, r.adviseOnNotRun(a.Cell, a.Result))
	}
	if a.Result.Reason == spec.CommandFailed && a.Cell.Shard != nil {
		diagnoses = append(diagnoses, failedInShard)
	}
	for _, d := range diagnoses {
		events = append(events, spec.Event{Type: spec.EventDiagnosis, Cell: a.Cell.Name, Diagnosis: &d})
	}
	return events
}

// missingHistory is the diagnosis of a cell in which git wanted an object that was not sent.
var missingHistory = spec.Diagnosis{
	Kind:    "missing-history",
	Summary: "git asked for a part of the history that is not sent to the container, such as a deleted file's content.",
	Advice:  "Compare with the base branch or HEAD~1, or run the tests that need it natively.",

	Evidence: []string{},
}

// failedInShard is the diagnosis of a shard whose command failed outside its tests.
var failedInShard = spec.Diagnosis{
	Kind:    "failed-in-shard",
	Summary: "The command failed outside its tests, in a shard that ran only some of them.",
	Advice:  "If the step that failed needs the whole suite, run it with --shards 1.",

	Evidence: []string{},
}

// adviseOnNotRun says how to run the first thing that a cell left out.
func (r *Reviewer) adviseOnNotRun(cell plan.Cell, result spec.CellResult) spec.Diagnosis {
	what := result.NotRun[0].What
	d := spec.Diagnosis{
		Kind: "not_run", Summary: fmt.Sprintf("`%s` does not run %s", shell.Script(result.Command), what),
		Evidence: []string{},
	}
	if r.isFolderWithoutTests(what) {
		d.Summary, d.Advice = what+" has no test file", "leave it out of the paths that you choose"
		return d
	}
	command := "COMMAND"
	if framework, _ := catalog.Lookup(result.Framework); framework.Direct != "" && len(cell.Select.Paths) > 0 {
		command = framework.Direct + " " + shell.Quote(toolchain.Arg(cell.Suite.Dir, what))
	}
	d.Advice = "to run it, type: gsd run -- " + command
	if cell.Suite.Dir != "." {
		d.Advice = fmt.Sprintf("to run it, type this in %s: gsd run -- %s", cell.Suite.Dir, command)
	}
	return d
}

func (r *Reviewer) isFolderWithoutTests(name string) bool {
	isFolder := false
	for _, file := range r.sources.Paths() {
		if !strings.HasPrefix(file, name+"/") {
			continue
		}
		if toolchain.IsNamedLikeTest(file) || path.Ext(file) == ".rs" { // any Rust file may hold tests
			return false
		}
		isFolder = true
	}
	return isFolder
}

func (r *Reviewer) diagnose(a Attempt) []spec.Diagnosis {
	cell, exit := a.Result, a.Exit
	leg := spec.LegTest
	if cell.Error != nil {
		leg = cell.Error.Leg
	}
	var text strings.Builder
	if log, err := os.Open(r.run.LogPath(cell.Name, leg)); err == nil {
		relevant, _ := diagnose.Relevant(log) // a diagnosis is an extra
		text.WriteString(relevant)
		_ = log.Close()
	}
	for _, f := range cell.Failures[:min(len(cell.Failures), spec.DefaultMaxFailures)] {
		text.WriteString("\n" + f.Message + "\n" + f.Stack)
	}

	code := 1 // the cell did not pass, whatever the command said
	if exit.Code != nil {
		code = cmp.Or(*exit.Code, code)
	}
	facts := diagnose.Input{
		Output: text.String(), ExitCode: &code, InContainer: leg != spec.LegConnect, Root: wire.ProjectDir,
		OOMKills: exit.OOMKills, PidsLimitHits: exit.PidsLimitHits, DiskFull: exit.DiskFull,
		MemoryLimit: int64(cell.Limits.Memory), PidsLimit: int(cell.Limits.Pids),
	}
	facts.Shipped = r.sources.Paths
	facts.Ignored = func(name string) bool {
		return slices.ContainsFunc(r.sources.Ignored, func(ignored string) bool { return toolchain.Within(name, ignored) })
	}
	facts.FirstLine = func(name string) string {
		starts, _ := r.sources.Contents(func(file string) bool { return file == name }, 256) // a diagnosis is an extra
		line, _, _ := strings.Cut(string(starts[name]), "\n")
		return line
	}
	facts.Provider = func(module string) (string, string) {
		return python.Provider(toolchain.Source{Tree: r.pythonManifests(), Dir: a.Cell.Suite.Dir}, module)
	}
	return diagnose.Explain(facts)
}

// pythonManifests returns the snapshot's files that list Python packages.
func (r *Reviewer) pythonManifests() toolchain.MapTree {
	const largest = 1 << 20
	names := python.Toolchain().Manifests
	isManifest := func(file string) bool { return slices.Contains(names, path.Base(file)) }
	contents, _ := r.sources.Contents(isManifest, largest) // a diagnosis is an extra
	tree := toolchain.MapTree{}
	for name, data := range contents {
		tree[name] = string(data)
	}
	return tree
}
