package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gsd/internal/artifact"
	"gsd/internal/pipeline"
	"gsd/internal/plain"
	"gsd/internal/report"
	"gsd/internal/store"
	"gsd/spec"
)

// settleTimeout bounds the wait for a run to end once nothing is left for it to do.
const settleTimeout = 40 * time.Second

// onRun makes a command act on the run whose id is its argument, or else on this working tree's latest.
func onRun(cmd *cobra.Command, act func(cmd *cobra.Command, run *store.Run) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := ""
		if len(args) == 1 {
			// An empty argument is a script's unset variable, and must not stand for some other run.
			if id = args[0]; id == "" {
				return spec.CheckRunID(id)
			}
		}
		run, err := pipeline.Find(cmd.Context(), id, ".")
		if err != nil {
			return err
		}
		return act(cmd, run)
	}
	return cmd
}

func (a *app) waitCommand() *cobra.Command {
	var flags displayFlags
	var timeout spec.Duration
	cmd := onRun(&cobra.Command{
		Use:         "wait [ID]",
		Short:       "Wait for a run, then print and exit as the blocking run would",
		Example:     "  gsd wait\n  gsd wait 3f9c --timeout 50s   # exits 3 if it is still running",
		Annotations: endsInVerdict,
	}, func(cmd *cobra.Command, run *store.Run) error {
		display, err := flags.display(cmd, run.Display, a.json)
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		if timeout.Duration > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout.Duration)
			defer cancel()
		}
		return exitWith(report.ExitCode(pipeline.Wait(ctx, run, report.New(a.stdout, a.stderr, display)), display))
	})
	cmd.Flags().Var(textFlag{&timeout, "duration"}, "timeout", "give up waiting after this long; the run goes on")
	flags.register(cmd)
	return cmd
}

// runState is a run in brief.
type runState struct {
	State   string       `json:"state"`
	RunID   string       `json:"run_id"`
	Created time.Time    `json:"created"`
	Root    string       `json:"root"`
	Command []string     `json:"command"`
	PID     int          `json:"pid,omitempty"`
	Leg     spec.Leg     `json:"leg,omitempty"`
	Exit    *int         `json:"exit,omitempty"`
	Outcome spec.Outcome `json:"outcome"`
	Reason  spec.Reason  `json:"reason,omitempty"`
	spec.Counts
	DurationMs int64 `json:"duration_ms"`
}

func stateOf(run *store.Run) (runState, error) {
	s := runState{State: "running", RunID: run.ID, Created: run.Created, Root: run.Tree.Root, Command: run.Command, Outcome: spec.Running}
	if run.Finished() {
		v, err := run.Verdict()
		s.State, s.Exit, s.Outcome, s.Reason, s.Counts, s.DurationMs = "done", new(v.Outcome.ExitCode()), v.Outcome, v.Reason, v.Counts, v.DurationMs
		return s, err
	}
	tally := spec.NewTally(run.Cells, run.Rules)
	err := run.Events().Drain(tally.Add)
	s.PID, s.Leg, s.Counts, s.DurationMs = run.PID(), spec.LegSnapshot, tally.Result().Counts, time.Since(run.Created).Milliseconds()
	for _, cell := range tally.Cells() {
		if p := cell.Progress(); !p.Done {
			s.Leg = cmp.Or(p.Leg, s.Leg)
			break
		}
	}
	return s, err
}

func (a *app) printState(run *store.Run) error {
	s, err := stateOf(run)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(s)
	case s.Exit != nil:
		fmt.Fprintf(a.stdout, "state=done run-id=%s exit=%d outcome=%s\n", s.RunID, *s.Exit, s.Outcome)
	default:
		fmt.Fprintf(a.stdout, "state=running run-id=%s pid=%d leg=%s elapsed=%s passed=%d failed=%d\n",
			s.RunID, s.PID, s.Leg, artifact.Span(s.DurationMs), s.Passed, s.Failed)
	}
	return nil
}

func (a *app) statusCommand() *cobra.Command {
	return onRun(&cobra.Command{
		Use: "status [ID]", Short: "Say whether a run is done", Example: "  gsd status\n  gsd status 3f9c --json",
	}, func(cmd *cobra.Command, run *store.Run) error {
		if err := pipeline.Revive(cmd.Context(), run); err != nil {
			return err
		}
		return a.printState(run)
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return onRun(&cobra.Command{
		Use: "cancel [ID]", Short: "Stop a run and remove its containers", Example: "  gsd cancel\n  gsd cancel 3f9c",
	}, func(cmd *cobra.Command, run *store.Run) error {
		if !run.Finished() {
			ctx, cancel := context.WithTimeout(cmd.Context(), settleTimeout)
			defer cancel()
			if err := cmp.Or(run.Cancel(), pipeline.Follow(ctx, run, func(spec.Event) {}, func() {})); err != nil {
				return spec.WithHint(fmt.Errorf("run %s has not stopped yet: %w", run.ID, err), "`gsd reap --all` removes all your containers")
			}
		}
		return a.printState(run)
	})
}

func (a *app) lsCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "ls", Short: "List the stored runs, newest first", Example: "  gsd ls\n  gsd ls --limit 0 --json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, damage := store.List()
			if limit > 0 {
				runs = runs[:min(len(runs), limit)]
			}
			warn := func(err error) { fmt.Fprintf(a.stderr, "gsd: %s\n", plain.Text(err.Error())) }
			if damage != nil {
				warn(damage)
			}
			states := []runState{}
			for _, run := range runs {
				revived := pipeline.Revive(cmd.Context(), run)
				if s, err := stateOf(run); cmp.Or(revived, err) != nil {
					warn(cmp.Or(revived, err))
				} else {
					states = append(states, s)
				}
			}
			if a.json {
				return a.printJSON(states)
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tSTARTED\tOUTCOME\tPASSED\tFAILED\tTOOK\tFOLDER\tCOMMAND")
			for _, s := range states {
				fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\t%s\t%s\n", s.RunID, s.Created.Local().Format("Jan _2 15:04:05"), s.Outcome,
					s.Passed, s.Failed, artifact.Span(s.DurationMs), plain.Line(s.Root, 80), plain.Line(strings.Join(s.Command, " "), 40))
			}
			return table.Flush()
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 0, "list at most `N` runs (default: all)")
	return cmd
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := onRun(&cobra.Command{
		Use: "logs [ID]", Short: "Print what a run's legs printed", Example: "  gsd logs\n  gsd logs 3f9c -f",
	}, func(cmd *cobra.Command, run *store.Run) error {
		logs := report.NewLogs(a.stdout, a.json)
		defer logs.Close()
		if follow {
			return pipeline.Follow(cmd.Context(), run, logs.Event, func() {})
		}
		return run.Events().Drain(logs.Event)
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	var cell string
	cmd := onRun(&cobra.Command{
		Use:   "apply [ID]",
		Short: "Write the files that the tests changed to the working tree",
		Long: "Write the files that a run's tests changed, and those that it collected, to the working tree.\n" +
			"A file that was edited since the snapshot is refused, and gsd then exits 1.",
		Example: "  gsd run -- npx vitest -u\n  gsd apply",
	}, func(_ *cobra.Command, run *store.Run) error {
		if !run.Finished() {
			return spec.WithHint(fmt.Errorf("run %s has not finished", run.ID), "`gsd wait %s` first", run.ID)
		}
		result, err := run.Result()
		if err != nil {
			return err
		}
		applied, err := pipeline.Apply(run, result, cell)
		if err != nil {
			return err
		}
		return a.printApplied(run, applied)
	})
	cmd.Flags().StringVar(&cell, "cell", "", "take the files of this `cell`, where several have some")
	return cmd
}

func (a *app) printApplied(run *store.Run, applied []pipeline.Applied) error {
	var text strings.Builder
	code := 0
	for _, file := range applied {
		fmt.Fprintf(&text, "%-9s %s", file.Action, plain.Line(file.Path, 400))
		if file.Action == pipeline.Refused {
			fmt.Fprintf(&text, ": %s; the tests' version is in %s", plain.Line(file.Reason, 400), run.Path(store.FilesFolder))
			code = 1
		}
		text.WriteString("\n")
	}
	if a.json {
		return cmp.Or(a.printJSON(map[string]any{"run_id": run.ID, "files": applied}), exitWith(code))
	}
	fmt.Fprint(a.stdout, cmp.Or(text.String(), "run "+run.ID+" changed no files\n"))
	return exitWith(code)
}
