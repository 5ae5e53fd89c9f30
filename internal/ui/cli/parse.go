package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/evidence/transcript"
	"gsd/internal/lang/catalog"
	"gsd/spec"
)

func (a *app) parseCommand() *cobra.Command {
	var (
		framework   string
		maxFailures int
	)
	cmd := &cobra.Command{
		Use:   "parse [FILE]",
		Short: "Read counts and failures from a test runner's text output",
		Example: `  npm test 2>&1 | gsd parse
  gsd parse --framework pytest --json ci.log`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if maxFailures < 0 {
				return spec.WithHint(fmt.Errorf("--max-failures %d is negative", maxFailures),
					"give a count, or 0 for as many as %d", transcript.MaxFailures)
			}
			in, err := a.openLog(args)
			if err != nil {
				return err
			}
			defer in.Close()
			summary, err := catalog.ParseText(in, framework, maxFailures)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(summary)
			}
			printTranscript(a.stdout, summary)
			return nil
		},
	}
	cmd.Flags().StringVar(&framework, "framework", "",
		"one of "+strings.Join(catalog.TextNames(), ", ")+" (default: recognise it)")
	cmd.Flags().IntVar(&maxFailures, "max-failures", 20, "list at most this many failures")
	return cmd
}

// openLog opens the file that args name, or stdin for none or "-".
func (a *app) openLog(args []string) (io.ReadCloser, error) {
	if len(args) == 0 || args[0] == "-" {
		return io.NopCloser(a.stdin), nil
	}
	f, err := os.Open(args[0])
	if err != nil {
		return nil, spec.WithHint(err, "name a file that holds a command's output, or pipe the output in")
	}
	return f, nil
}

func printTranscript(w io.Writer, s transcript.Summary) {
	for _, f := range s.Failures {
		fmt.Fprint(w, "✗ ")
		if f.Line > 0 {
			fmt.Fprintf(w, "%s:%d · ", f.File, f.Line)
		}
		fmt.Fprint(w, f.Name)
		if f.Message != "" {
			fmt.Fprint(w, " — "+f.Message)
		}
		fmt.Fprintln(w)
	}
	if s.Parsed {
		fmt.Fprintf(w, "%s: %d passed, %d failed, %d skipped", s.Framework, s.Passed, s.Failed, s.Skipped)
		if s.Todo > 0 {
			fmt.Fprintf(w, ", %d todo", s.Todo)
		}
		if s.Errored > 0 {
			fmt.Fprintf(w, ", %d errored", s.Errored)
		}
		fmt.Fprintln(w)
	}
	if s.Note != "" {
		fmt.Fprintln(w, "note: "+s.Note)
	}
}
