package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"gsd/internal/sys/plain"
	"gsd/internal/ui/doctor"
)

var statusMarks = map[doctor.Status]string{doctor.OK: "✓", doctor.Warning: "!", doctor.Fault: "✗"}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the configuration, benches, images and hooks",
		Long:    "Check everything that a run relies on, and say how to fix each fault. It exits 2 if a run would fail.",
		Example: "  gsd doctor\n  gsd doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks := doctor.Examine(cmd.Context(), a.configFile, ".")
			code := 0
			for _, check := range checks {
				if check.Status == doctor.Fault {
					code = 2
				}
			}
			if a.json {
				return cmp.Or(a.printJSON(map[string]any{"ok": code == 0, "checks": checks}), exitWith(code))
			}
			subject := ""
			for _, check := range checks {
				if check.Subject != subject {
					subject = check.Subject
					fmt.Fprintln(a.stdout, plain.Line(subject, 200))
				}
				fmt.Fprintf(a.stdout, "  %s %-9s %s\n", statusMarks[check.Status], check.Name, plain.Line(check.Detail, 600))
				if check.Fix != "" {
					fmt.Fprintf(a.stdout, "    %-9s %s\n", "fix:", plain.Line(check.Fix, 600))
				}
			}
			return exitWith(code)
		},
	}
}
