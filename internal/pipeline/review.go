package pipeline

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"

	"gsd/executor"
	"gsd/internal/catalog"
	"gsd/internal/diagnose"
	"gsd/internal/snapshot"
	"gsd/internal/transcript"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// End implements executor.Journal. Before it closes a cell it reads the cell's
// log: for the runner's own account where no live event came, and for the cause of a failure.
func (j *journal) End(cell executor.Cell) {
	if p := j.Progress(cell.Name); !p.SawTests && p.Exited {
		if parsed := j.parseLog(cell.Name, p.Framework); parsed != nil {
			j.Emit(spec.Event{Type: spec.EventParsed, Cell: cell.Name, Parsed: parsed})
		}
	}

	j.mu.Lock()
	result, exit := j.tally.Cell(cell.Name).Result(), j.tally.Cell(cell.Name).Exit()
	j.mu.Unlock()
	var events []spec.Event
	if result.Outcome != spec.Passed && result.Reason != spec.Cancelled {
		for _, d := range j.diagnose(result, exit) {
			events = append(events, spec.Event{Type: spec.EventDiagnosis, Cell: cell.Name, Diagnosis: &d})
		}
	}
	j.Emit(append(events, spec.Event{Type: spec.EventCellEnd, Cell: cell.Name})...)
}

// parseLog returns what the test leg's text says, or nil if it is no known runner's.
func (j *journal) parseLog(cell, framework string) *spec.Parsed {
	log, err := os.Open(j.run.LogPath(cell, spec.LegTest))
	if err != nil {
		return nil
	}
	defer log.Close()
	summary, err := catalog.ParseText(log, framework, 0)
	if err != nil || !summary.Parsed {
		return nil
	}
	if framework == "" && !summary.Complete && len(summary.Failures) == 0 && catalog.HasLookalikes(summary.Framework) {
		return nil
	}
	parsed := &spec.Parsed{Framework: summary.Framework, Complete: summary.Complete, Uncounted: summary.Uncounted}
	parsed.Passed, parsed.Failed, parsed.Skipped = summary.Verdict()
	parsed.Total = parsed.Passed + parsed.Failed + parsed.Skipped
	if summary.Errors > 0 && len(summary.Failures) == 0 {
		summary.Failures = []transcript.Failure{{Name: "outside any test", Message: "the runner reported an error"}}
	}
	for _, f := range summary.Failures {
		parsed.Failures = append(parsed.Failures, spec.Test{
			TestRef: spec.TestRef{File: executor.Relative(f.File), Name: executor.Relative(f.Name), Line: f.Line},
			Status:  spec.StatusFailed, Problem: &spec.Problem{Message: f.Message},
		})
	}
	return parsed
}

func (j *journal) diagnose(cell spec.Cell, exit spec.Exit) []spec.Diagnosis {
	leg := spec.LegTest
	if cell.Error != nil {
		leg = cell.Error.Leg
	}
	var text strings.Builder
	if log, err := os.Open(j.run.LogPath(cell.Name, leg)); err == nil {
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
	evidence := diagnose.Evidence{
		Output: text.String(), ExitCode: &code, InContainer: leg != spec.LegConnect, Root: wire.ProjectDir,
		OOMKills: exit.OOMKills, PidsLimitHits: exit.PidsLimitHits, DiskFull: exit.DiskFull,
		MemoryLimit: int64(cell.Limits.Memory), PidsLimit: int(cell.Limits.Pids),
	}
	tree := sync.OnceValue(func() *snapshot.Tree {
		if listed, err := snapshot.List(context.Background(), j.run.Tree); err == nil {
			return listed
		}
		return &snapshot.Tree{}
	})
	evidence.Shipped = func() []string { return tree().Paths() }
	evidence.Ignored = func(name string) bool { return tree().LeftBehind(name) && tree().Ignores(name) }
	evidence.FirstLine = func(name string) string {
		data, _ := tree().Read(name) // a file that cannot be read has no first line
		line, _, _ := strings.Cut(string(data[:min(len(data), 256)]), "\n")
		return line
	}
	return diagnose.Explain(evidence)
}
