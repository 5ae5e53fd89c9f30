package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gsd/images"
	"gsd/internal/bench"
	"gsd/internal/home"
	"gsd/internal/pipeline"
	"gsd/internal/plain"
	"gsd/internal/plan"
	"gsd/internal/project"
	"gsd/spec"
)

// imageState is a Tester Image on a bench.
type imageState struct {
	Bench   string `json:"bench"`
	Name    string `json:"name"`
	Image   string `json:"image"`
	ID      string `json:"id"`
	Version string `json:"image_version"`
	Current bool   `json:"current"`
	State   string `json:"state"`            // current, stale or missing
	Reason  string `json:"reason,omitempty"` // why it is stale
}

func stateOfImage(b *bench.Bench, recipe images.Recipe, image images.Image, flaw string) imageState {
	s := imageState{Bench: b.Name, Name: recipe.OS + "-" + recipe.Name, Image: image.Ref, ID: image.ID, Version: image.Labels[images.LabelVersion]}
	switch flaw {
	case "":
		s.State, s.Current = "current", true
	case images.Missing:
		s.State = flaw
	default:
		s.State, s.Reason = "stale", flaw
	}
	return s
}

func (a *app) imagesCommand() *cobra.Command {
	var choice plan.ImageChoice
	var benchName string
	var push, pull bool

	// each calls act for each wanted image on each bench, and prints what it returns.
	each := func(ctx context.Context, act func(*images.Store, images.Recipe) (images.Image, string, error)) error {
		cacheDir, err := home.Cache()
		if err != nil {
			return err
		}
		states := []imageState{}
		_, err = a.onBenches(ctx, benchName, pipeline.SweepPolicy(), func(config spec.Config, b *bench.Bench) error {
			open := func() (project.Project, error) { return project.Open(ctx, ".") }
			recipes, err := plan.Recipes(open, config, b.Bench, choice)
			store := &images.Store{Bench: b, Dir: cacheDir, Pull: pull, Log: plainWriter{a.stderr}, Note: func(text string) { fmt.Fprintln(a.stderr, "gsd:", text) }}
			for _, recipe := range recipes {
				image, flaw, err := act(store, recipe)
				if err != nil {
					return spec.LegImage.Fail(err)
				}
				states = append(states, stateOfImage(b, recipe, image, flaw))
			}
			return err
		})
		return cmp.Or(a.printImages(states), err)
	}

	ls := &cobra.Command{
		Use: "ls [NAME...]", Short: "List the Tester Images on each bench, and whether they are current",
		Example: "  gsd images ls\n  gsd images ls node22 --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			choice.Names, choice.All = args, len(args) == 0 && len(choice.Node) == 0
			return each(cmd.Context(), func(store *images.Store, recipe images.Recipe) (images.Image, string, error) {
				return store.Check(cmd.Context(), recipe)
			})
		},
	}
	build := &cobra.Command{
		Use: "build [NAME...]", Short: "Build or pull Tester Images ahead of time",
		Long:    "Provide the named Tester Images on each bench. With no name, it is the one that `gsd run` would use here.",
		Example: "  gsd images build\n  gsd images build node22 node24 go\n  gsd images build --all --push",
		RunE: func(cmd *cobra.Command, args []string) error {
			choice.Names = args
			return each(cmd.Context(), func(store *images.Store, recipe images.Recipe) (image images.Image, flaw string, err error) {
				if push {
					image, err = store.Publish(cmd.Context(), recipe)
				} else {
					image, _, err = store.Tester(cmd.Context(), recipe)
				}
				if err == nil {
					store.Touch(cmd.Context(), []images.Image{image}, nil) // or a pulled one is as old as its build, and the first to be evicted
				}
				return image, "", err
			})
		},
	}
	build.Flags().BoolVar(&push, "push", false, "publish them to [images] repository")
	build.Flags().BoolVar(&pull, "pull", false, "fetch the newest base images first")
	build.Flags().BoolVar(&choice.All, "all", false, "every toolchain at its default version, and each Node of the matrix")

	cmd := &cobra.Command{
		Use: "images", Short: "List or build Tester Images", Example: "  gsd images ls\n  gsd images build", Args: cobra.NoArgs, RunE: ls.RunE,
	}
	cmd.PersistentFlags().StringVar(&benchName, "bench", "", "only on the bench of this `name`")
	cmd.PersistentFlags().StringSliceVar(&choice.Node, "node", nil, "the images of these Node `majors`")
	cmd.AddCommand(ls, build)
	return cmd
}

func (a *app) printImages(states []imageState) error {
	if a.json {
		return a.printJSON(map[string]any{"images": states})
	}
	if len(states) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BENCH\tNAME\tIMAGE\tSTATE")
	for _, s := range states {
		if s.Reason != "" {
			s.State += ": " + plain.Line(s.Reason, 300)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.Bench, s.Name, s.Image, s.State)
	}
	return table.Flush()
}

// plainWriter keeps a build's control codes off the terminal.
type plainWriter struct{ io.Writer }

func (w plainWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, plain.Text(string(p)))
	return len(p), err
}
