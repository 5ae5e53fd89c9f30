package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gsd/internal/run/pipeline"
	"gsd/internal/run/store"
	"gsd/internal/ui/report"
	"gsd/spec"
)

// onRun makes a command act on the run whose id is its argument, or else on this working tree's latest.
func onRun(cmd *cobra.Command, act func(cmd *cobra.Command, run *store.Run) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := ""
		if len(args) == 1 {
			// An empty id usually comes from an unset variable in a script. It must not silently mean the latest run.
			id = args[0]
			if id == "" {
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
		if cmd.Flags().NArg() == 0 {
			var err error
			if run, err = a.runToWaitFor(cmd.Context()); err != nil {
				return err
			}
		}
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
		return a.finish(pipeline.Wait(ctx, run, report.New(a.stdout, a.stderr, display)), display)
	})
	cmd.Flags().Var(textFlag{&timeout, "duration"}, "timeout", "give up waiting after this long; the run goes on")
	flags.register(cmd)
	return cmd
}

// runToWaitFor returns the run that a bare `gsd wait` means, and names the others that nobody has collected.
func (a *app) runToWaitFor(ctx context.Context) (*store.Run, error) {
	run, others, err := pipeline.FindToWait(ctx, ".")
	for _, other := range others[:min(len(others), 5)] {
		command := spec.WaitCommand(other.ID)
		fmt.Fprintf(a.stderr, "gsd: run %s also has a result that nobody has read: %s\n", other.ID, command)
	}
	return run, err
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := onRun(&cobra.Command{
		Use: "logs [ID]", Short: "Print all of a run's output", Example: "  gsd logs\n  gsd logs 3f9c -f",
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
