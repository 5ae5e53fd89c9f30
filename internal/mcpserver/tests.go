package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gsd/internal/artifact"
	"gsd/internal/plain"
	"gsd/spec"
)

const (
	defaultTimeoutMs = 120_000
	// handBack is how long a call waits before it hands back the run's id. Clients usually give up at 60 s.
	handBack = 50 * time.Second
	// detailBytes bounds the account of each failure.
	detailBytes = 1500
)

// Runner is the engine, as the tools need it.
type Runner interface {
	// Start takes the snapshot and leaves the run going. A run that is refused has its result at once.
	Start(ctx context.Context, s spec.Spec) spec.Result
	// Wait returns a run's result or, once ctx ends, one whose outcome is Running.
	Wait(ctx context.Context, runID string, progress func(message string)) (spec.Result, error)
	// Cancel asks a run to stop.
	Cancel(runID string) error
}

type testTools struct {
	runner   Runner
	handBack time.Duration
}

type runInput struct {
	Cwd       string `json:"cwd,omitempty" jsonschema:"the project's folder, or one in it; by default the server's own"`
	Framework string `json:"framework,omitempty" jsonschema:"the name of the runner, such as jest or pytest; detected if left out"`
	Pattern   string `json:"pattern,omitempty" jsonschema:"one token with no leading -: a file, folder or glob to test, or else a test name pattern"`
	TimeoutMs int64  `json:"timeoutMs,omitempty" jsonschema:"kill the tests after this long; 120000 by default, and never above the configured hard cap"`
	Async     bool   `json:"async,omitempty" jsonschema:"return the runId at once"`
	Description
}

type waitInput struct {
	RunID     string `json:"runId" jsonschema:"from test_run"`
	TimeoutMs int64  `json:"timeoutMs,omitempty" jsonschema:"stop waiting after this long; at most 50000"`
}

type runOutput struct {
	OK        bool         `json:"ok" jsonschema:"true only for a pass"`
	RunID     string       `json:"runId"`
	Outcome   spec.Outcome `json:"outcome" jsonschema:"passed, failed, reaped, infra_error or running"`
	Reason    spec.Reason  `json:"reason,omitempty"`
	Framework string       `json:"framework"`
	Command   []string     `json:"command"`
	ExitCode  *int         `json:"exitCode" jsonschema:"of the test command; null unless it ran to its end"`
	spec.Counts
	Failures  []failure        `json:"failures"`
	Truncated bool             `json:"truncated" jsonschema:"there are more failures than are listed"`
	Parsed    bool             `json:"parsed" jsonschema:"a known runner was seen, so the counts mean something"`
	Note      string           `json:"note" jsonschema:"what to do next, or to bear in mind"`
	Message   string           `json:"message" jsonschema:"the result in a sentence"`
	Diagnoses []spec.Diagnosis `json:"diagnoses"`
	Artifacts string           `json:"artifacts,omitempty" jsonschema:"the folder with the whole result and the logs"`
}

type failure struct {
	spec.TopFailure
	Detail string `json:"detail" jsonschema:"the difference, the stack and the test's output"`
}

func (t testTools) run(ctx context.Context, req *mcp.CallToolRequest, in runInput) (*mcp.CallToolResult, runOutput, error) {
	started := time.Now()
	s, err := in.spec()
	if err != nil {
		return nil, runOutput{}, err
	}
	result := t.runner.Start(ctx, s)
	if id := result.RunID; result.Outcome == spec.Running && !in.Async {
		result, err = t.await(ctx, req, id, t.handBack-time.Since(started))
		if ctx.Err() != nil {
			err = errors.Join(ctx.Err(), t.runner.Cancel(id))
		}
	}
	return nil, outputOf(result), withHint(err)
}

func (in runInput) spec() (spec.Spec, error) {
	s := spec.Spec{Repo: cmp.Or(in.Cwd, "."), Framework: in.Framework, Budget: spec.Budget{TimeoutMs: cmp.Or(in.TimeoutMs, defaultTimeoutMs)}}
	if strings.HasPrefix(in.Pattern, "-") || strings.ContainsFunc(in.Pattern, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return s, fmt.Errorf("pattern %q must be one token that does not start with -; in a name pattern, . stands for a space", in.Pattern)
	}
	if in.TimeoutMs < 0 {
		return s, errors.New("timeoutMs must be positive")
	}
	if _, err := os.Stat(filepath.Join(s.Repo, in.Pattern)); in.Pattern != "" && (err == nil || looksLikePath(in.Pattern)) {
		s.TestPathPatterns = []string{in.Pattern}
	} else {
		s.TestNamePattern = in.Pattern
	}
	if s.Framework == "" && (in.PackageJSON != "" || len(in.Files) > 0) {
		found, _ := in.detect() // failing that, the project's own files decide
		s.Framework = found.Framework
	}
	return s, nil
}

func looksLikePath(pattern string) bool {
	return filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "./") || strings.Contains(pattern, "/*") || strings.HasPrefix(pattern, "*")
}

func (t testTools) wait(ctx context.Context, req *mcp.CallToolRequest, in waitInput) (*mcp.CallToolResult, runOutput, error) {
	limit := t.handBack
	if in.TimeoutMs > 0 && in.TimeoutMs < limit.Milliseconds() {
		limit = time.Duration(in.TimeoutMs) * time.Millisecond
	}
	result, err := t.await(ctx, req, in.RunID, limit)
	return nil, outputOf(result), withHint(err)
}

// await waits up to limit for a run, and keeps the client posted if it asked for that.
func (t testTools) await(ctx context.Context, req *mcp.CallToolRequest, runID string, limit time.Duration) (spec.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	sent := 0.0
	return t.runner.Wait(ctx, runID, func(message string) {
		if token := req.Params.GetProgressToken(); token != nil {
			sent++
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: message}) // the result does not depend on it
		}
	})
}

func outputOf(result spec.Result) runOutput {
	out := runOutput{
		OK: result.Outcome == spec.Passed, RunID: result.RunID, Outcome: result.Outcome, Reason: result.Reason, Counts: result.Counts,
		Parsed: result.Counted, Artifacts: result.Artifacts.Dir, Command: []string{}, Failures: []failure{},
		Diagnoses: append([]spec.Diagnosis{}, result.Diagnoses...),
		Message:   fmt.Sprintf("%d passed, %d failed, %d skipped", result.Passed, result.Failed, result.Skipped),
	}
	if i := slices.IndexFunc(result.Cells, func(c spec.Cell) bool { return c.Outcome == result.Outcome }); i >= 0 {
		cell := result.Cells[i]
		out.Framework, out.Command, out.ExitCode = cell.Framework, append(out.Command, cell.Command...), cell.ExitCode
		if !out.OK && cell.Reason != spec.TestsFailed {
			out.Message = plain.Line(artifact.Headline(cell), detailBytes)
		}
	}
	all := result.Failures()
	out.Truncated = len(all) > spec.DefaultMaxFailures
	for _, f := range all[:min(len(all), spec.DefaultMaxFailures)] {
		detail := artifact.DetailText(f)
		out.Failures = append(out.Failures, failure{
			spec.TopFailure{Class: f.Class, File: plain.Line(f.File, 400), Line: f.Line, Name: plain.Line(f.Name, 400), Message: plain.Line(f.Message, 400), Project: plain.Line(f.Project, 400)},
			strings.ToValidUTF8(detail[:min(len(detail), detailBytes)], ""),
		})
	}

	switch {
	case result.Outcome == spec.Running:
		out.Message, out.Note = "the run is still going", "call test_wait with this runId"
	case result.Error != nil:
		out.Message, out.Note = plain.Line(result.Error.Message, detailBytes), result.Error.Hint
	case result.Tested.ChangedSince:
		out.Note = "the working tree has changed since this run's snapshot"
	case !out.OK && len(all) == 0:
		out.Note = "`gsd logs " + result.RunID + "` prints the command's output"
	case len(result.Leaks) > 0:
		out.Note = plain.Line(fmt.Sprintf("leak: %s left behind %s", result.Leaks[0].File, result.Leaks[0].What()), 400)
	case !result.Counted:
		out.Note = "no known runner was seen, so the exit code alone decided"
	}
	return out
}

// withHint puts an error's next step into its text, which is all that a client sees.
func withHint(err error) error {
	if hint := spec.HintOf(err); hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}
