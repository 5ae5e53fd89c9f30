package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/plain"
	"gsd/internal/store"
	"gsd/internal/writeback"
	"gsd/spec"
)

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
			return spec.WithHint(fmt.Errorf("run %s has not finished", run.ID), "`%s` first", spec.WaitCommand(run.ID))
		}
		result, err := run.Result()
		if err != nil {
			return err
		}
		applied, err := writeback.Apply(run, result, cell)
		if err != nil {
			return err
		}
		return a.printApplied(run, applied)
	})
	cmd.Flags().StringVar(&cell, "cell", "", "take the files of this `cell`, where several have some")
	return cmd
}

func (a *app) printApplied(run *store.Run, applied []writeback.Applied) error {
	var text strings.Builder
	code := 0
	for _, file := range applied {
		fmt.Fprintf(&text, "%-9s %s", file.Action, plain.Line(file.Path, 400))
		switch file.Action {
		case writeback.Refused:
			fmt.Fprintf(&text, ": %s; the tests' version is in %s", plain.Line(file.Reason, 400), run.Path(store.FilesFolder))
			code = 1
		case writeback.Replaced:
			fmt.Fprintf(&text, ": the old one is in %s", run.Path(store.ReplacedFolder))
		}
		text.WriteString("\n")
	}
	if a.json {
		return cmp.Or(a.printJSON(map[string]any{"run_id": run.ID, "files": applied}), exitWith(code))
	}
	fmt.Fprint(a.stdout, cmp.Or(text.String(), "run "+run.ID+" changed no files\n"))
	return exitWith(code)
}
