package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/lang/shell"
	"gsd/internal/plan"
	"gsd/internal/plan/project"
	"gsd/internal/run/history"
	"gsd/internal/sys/home"
	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/spec"
)

func (a *app) detectCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "detect [DIR]",
		Short:   "List a project's suites, and say how each would be tested",
		Example: "  gsd detect\n  gsd detect packages/api --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			p, err := project.Open(cmd.Context(), dir)
			if err != nil {
				return err
			}
			found, err := plan.Describe(p.Input(spec.Spec{}, spec.Config{}))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(found)
			}
			a.printSuites(found)
			return nil
		},
	}
}

func (a *app) printSuites(found plan.Description) {
	field := func(name, value string) { fmt.Fprintf(a.stdout, "%-16s %s\n", name+":", plain.Line(value, 400)) }
	for i, s := range found.Suites {
		if i > 0 {
			fmt.Fprintln(a.stdout)
		}
		field("suite", s.Name)
		field("framework", cmp.Or(s.Framework, "unknown until the command runs"))
		field("command", oneLine(shell.Script(s.Command)))
		field("package manager", s.PackageManager)
		field("reason", s.Reason)
		for _, setting := range s.Settings {
			field(setting.Key, fmt.Sprintf("%s  (%s)", plain.Line(oneLine(setting.Value), 240), setting.Origin))
		}
	}
	var nested []spec.Omission
	for _, s := range found.Nested {
		why := fmt.Sprintf("`%s`, unless the suite %s runs its tests", strings.Join(s.Command, " "), s.Outer[0])
		nested = append(nested, spec.Omission{What: s.Name, Why: why})
	}
	a.printList("Nested", nested)
	a.printList("Not run", found.LeftOut)
	a.printList("Passed over", found.PassedOver)
}

func oneLine(script string) string { return strings.ReplaceAll(script, "\n", " ⏎ ") }

func (a *app) printList(title string, list []spec.Omission) {
	if len(list) > 0 {
		fmt.Fprintf(a.stdout, "\n%s:\n", title)
	}
	for _, item := range list {
		fmt.Fprintf(a.stdout, "  %s: %s\n", plain.Line(item.What, 200), plain.Line(item.Why, 200))
	}
}

func (a *app) statsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stats",
		Short:   "List the tests that hang, leak, are flaky or slow, or that agents ran outside gsd",
		Example: "  gsd stats\n  gsd stats --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := project.Open(cmd.Context(), ".")
			if err != nil {
				return err
			}
			past, err := history.Load(home.Key(p.Tree.ID()))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(past.Stats)
			}
			fmt.Fprintf(a.stdout, "Runs of this project: %d\n", past.Runs)
			a.printTestStats("Killed for running too long", past.Runaway)
			a.printTestStats("Leaked", past.Leaking)
			a.printTestStats("Both passed and failed on the same files", past.Flaky)
			a.printTestStats("Run on this machine by agents, outside gsd", past.Native)
			a.printTestStats("Slowest", past.Slowest)
			return nil
		},
	}
}

func (a *app) printTestStats(title string, tests []history.Test) {
	if len(tests) == 0 {
		return
	}
	fmt.Fprintf(a.stdout, "\n%s\n", title)
	slices.SortStableFunc(tests, func(a, b history.Test) int {
		return cmp.Or(cmp.Compare(b.DurationMs, a.DurationMs), b.Count-a.Count)
	})
	for _, test := range tests[:min(len(tests), 10)] {
		measure := fmt.Sprintf("%d×", test.Count)
		if test.DurationMs > 0 {
			measure = describe.Duration(int64(test.DurationMs))
		}
		fmt.Fprintf(a.stdout, "%8s  %s · %s\n", measure, plain.Line(test.File, 100), plain.Line(test.Name, 100))
	}
}
