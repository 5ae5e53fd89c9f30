package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gsd/internal/evidence/diagnose"
	"gsd/spec"
)

func (a *app) explainCommand() *cobra.Command {
	var code int
	cmd := &cobra.Command{
		Use:   "explain [FILE]",
		Short: "Say whether a failed command's output shows a fault outside the tests",
		Example: `  npm test > test.log 2>&1 || gsd explain --exit-code $? test.log
  gsd explain --exit-code 1 --json < ci.log`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.openLog(args)
			if err != nil {
				return err
			}
			defer in.Close()
			var evidence diagnose.Input
			if evidence.Output, err = diagnose.Relevant(in); err != nil {
				return err
			}
			if cmd.Flags().Changed("exit-code") {
				evidence.ExitCode = &code
			}
			diagnoses := diagnose.Explain(evidence)
			if a.json {
				return a.printJSON(map[string][]spec.Diagnosis{"diagnoses": diagnoses})
			}
			printDiagnoses(a.stdout, diagnoses, evidence.ExitCode != nil)
			return nil
		},
	}
	cmd.Flags().IntVar(&code, "exit-code", 0, `the command's exit code (default: from "[exit code: N]" in the text)`)
	return cmd
}

func printDiagnoses(w io.Writer, diagnoses []spec.Diagnosis, codeGiven bool) {
	for _, d := range diagnoses {
		fmt.Fprintf(w, "%s: %s\n", d.Kind, d.Summary)
		for _, line := range d.Evidence {
			fmt.Fprintf(w, "  | %s\n", line)
		}
		fmt.Fprintf(w, "  advice: %s\n", d.Advice)
	}
	if len(diagnoses) == 0 {
		fmt.Fprintln(w, "no diagnosis: the evidence is not conclusive")
		if !codeGiven {
			fmt.Fprintln(w, "hint: only a failed command is diagnosed; give its --exit-code")
		}
	}
}
