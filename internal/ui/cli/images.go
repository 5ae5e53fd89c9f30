package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gsd/images"
	"gsd/internal/plan"
	"gsd/internal/plan/project"
	"gsd/internal/runtime/bench"
	"gsd/internal/runtime/registry"
	"gsd/internal/sys/home"
	"gsd/internal/sys/plain"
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

// imagesJob is one use of `gsd images`: its flags, and what it has found so far.
type imagesJob struct {
	*app
	choice            plan.ImageChoice
	benchName         string
	recipeFile        string
	build, push, pull bool

	config    spec.Config
	cacheDir  string
	states    []imageState
	published map[string]string // the platform of each image that it has pushed, by name
}

func (a *app) imagesCommand() *cobra.Command {
	job := &imagesJob{app: a, states: []imageState{}, published: map[string]string{}}
	ls := &cobra.Command{
		Use:     "ls [NAME...]",
		Short:   "List the Tester Images on each bench, and whether they are current",
		Example: "  gsd images ls\n  gsd images ls node22 --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			job.choice.Names = args
			job.choice.All = len(args) == 0 && len(job.choice.Node) == 0
			return job.run(cmd.Context())
		},
	}
	build := &cobra.Command{
		Use:   "build [NAME...]",
		Short: "Build or pull Tester Images ahead of time",
		Long: "Provide the named Tester Images on each bench. " +
			"With no name, it is the one that `gsd run` would use here.",
		Example: "  gsd images build\n  gsd images build node22 node24 go\n  gsd images build --all --push",
		RunE: func(cmd *cobra.Command, args []string) error {
			if job.recipeFile != "" && (len(args) > 0 || len(job.choice.Node) > 0 || job.choice.All) {
				return spec.WithHint(errors.New("--recipe cannot be combined with a name, --node or --all"),
					"build the others with a second command")
			}
			job.choice.Names = args
			job.build = true
			return job.run(cmd.Context())
		},
	}
	build.Flags().BoolVar(&job.push, "push", false, "publish them to [images] repository")
	build.Flags().BoolVar(&job.pull, "pull", false, "fetch the newest base images first")
	build.Flags().BoolVar(&job.choice.All, "all", false,
		"every toolchain at its default version, and each Node of the matrix")
	build.Flags().StringVar(&job.recipeFile, "recipe", "",
		"the image in this `file`, which a run on a cluster has saved")

	cmd := &cobra.Command{
		Use:     "images",
		Short:   "List or build Tester Images",
		Example: "  gsd images ls\n  gsd images build",
		Args:    cobra.NoArgs,
		RunE:    ls.RunE,
	}
	cmd.PersistentFlags().StringVar(&job.benchName, "bench", "", "only on the bench of this `name`")
	cmd.PersistentFlags().StringSliceVar(&job.choice.Node, "node", nil, "the images of these Node `majors`")
	cmd.AddCommand(ls, build)
	return cmd
}

// run visits the chosen benches and prints their images. A bench that fails does not stop the others.
func (j *imagesJob) run(ctx context.Context) (err error) {
	j.config, err = j.configFor(j.benchName)
	if err != nil {
		return err
	}
	j.cacheDir, err = home.Cache()
	if err != nil {
		return err
	}

	var engines, clusters []spec.Bench
	for _, b := range j.config.Benches {
		if b.Cluster() {
			clusters = append(clusters, b)
		} else {
			engines = append(engines, b)
		}
	}
	failed := j.onEngines(ctx, engines, func(b *bench.Bench) error { return j.visitEngine(ctx, b) })
	// Clusters come last, since an engine may just have published what they need.
	for _, cluster := range clusters {
		if err := j.visitCluster(ctx, cluster); err != nil {
			j.printError(err)
			failed = exitWith(spec.InfraError.ExitCode())
		}
	}
	return cmp.Or(j.print(), failed)
}

// recipes returns the recipes of the chosen images for a bench.
func (j *imagesJob) recipes(ctx context.Context, b spec.Bench) ([]images.Recipe, error) {
	if j.recipeFile == "" {
		return plan.Recipes(project.Opener(ctx, "."), j.config, b, j.choice)
	}
	recipe, err := registry.ReadRecipe(j.recipeFile)
	if err != nil || recipe.OS != b.ContainerOS() {
		return nil, err
	}
	recipe.Repository = j.config.Images.Repository
	return []images.Recipe{recipe}, nil
}

func (j *imagesJob) visitEngine(ctx context.Context, b *bench.Bench) error {
	recipes, err := j.recipes(ctx, b.Bench)
	if err != nil {
		return err
	}
	for _, recipe := range recipes {
		image, problem, err := j.onEngine(ctx, b, recipe)
		if err != nil {
			return spec.LegImage.Fail(err)
		}
		j.add(b.Name, recipe, image, problem)
	}
	return nil
}

// onEngine checks, provides or publishes one image, as the command asks.
func (j *imagesJob) onEngine(
	ctx context.Context, b *bench.Bench, recipe images.Recipe,
) (image images.Image, problem string, err error) {
	store := &images.Store{
		Bench: b,
		Dir:   j.cacheDir,
		Pull:  j.pull,
		Log:   plainWriter{j.stderr},
		Note:  func(text string) { fmt.Fprintln(j.stderr, "gsd:", text) },
	}
	switch {
	case !j.build:
		return store.Check(ctx, recipe)
	case j.push:
		image, err = store.Publish(ctx, recipe)
		j.published[image.Ref] = image.Platform
	default:
		image, _, err = store.Tester(ctx, recipe)
	}
	if err == nil {
		// Mark the image as used. A pulled one would otherwise seem as old as its build, and be pruned first.
		store.Touch(ctx, []images.Image{image}, nil)
	}
	return image, "", err
}

// visitCluster needs only the cluster's repository, and not the cluster.
func (j *imagesJob) visitCluster(ctx context.Context, cluster spec.Bench) error {
	recipes, err := j.recipes(ctx, cluster)
	if err != nil {
		return err
	}
	store := &registry.Store{Repository: j.config.Images.Repository, Platform: cluster.Platform, Dir: j.cacheDir}
	if j.push {
		if err := j.publishFor(ctx, cluster, recipes); err != nil {
			return spec.LegImage.Fail(err)
		}
	}
	for _, recipe := range recipes {
		store.LookAhead(ctx, store.Refs(recipe)...)
	}
	for _, recipe := range recipes {
		var image images.Image
		var problem string
		if j.build {
			image, _, err = store.Tester(ctx, recipe)
		} else {
			image, problem, err = store.Check(ctx, recipe)
		}
		if err != nil {
			return spec.LegImage.Fail(err)
		}
		j.add(cluster.Name, recipe, image, problem)
	}
	return nil
}

// publishFor has the local engine build and push a cluster's images, except those that were just published.
func (j *imagesJob) publishFor(ctx context.Context, cluster spec.Bench, recipes []images.Recipe) error {
	platform := cmp.Or(cluster.Platform, registry.DefaultPlatform)
	recipes = slices.DeleteFunc(slices.Clone(recipes), func(recipe images.Recipe) bool {
		return j.published[recipe.PublishedRef()] == platform
	})
	if len(recipes) == 0 {
		return nil
	}
	engine, err := bench.Connect(ctx, spec.Bench{Name: spec.Local, Host: spec.Local, OS: spec.Linux})
	if err != nil {
		// The error's own hint is about benches, so only its text is kept.
		err = fmt.Errorf("the images of bench %s need a Docker engine to build them: %s", cluster.Name, err.Error())
		return spec.WithHint(err, "start Docker, or point DOCKER_HOST at an engine, as in ssh://HOST; "+
			"or run this where there is one, such as in CI")
	}
	defer engine.Close()
	if engine.NativePlatform() != platform {
		engine.Platform = platform
	}
	for _, recipe := range recipes {
		if _, _, err := j.onEngine(ctx, engine, recipe); err != nil {
			return err
		}
	}
	return nil
}

func (j *imagesJob) add(benchName string, recipe images.Recipe, image images.Image, problem string) {
	state := imageState{
		Bench:   benchName,
		Name:    recipe.OS + "-" + recipe.Name,
		Image:   image.Ref,
		ID:      image.ID,
		Version: image.Labels[images.LabelVersion],
	}
	switch problem {
	case "":
		state.State = "current"
		state.Current = true
	case images.Missing:
		state.State = problem
	default:
		state.State = "stale"
		state.Reason = problem
	}
	j.states = append(j.states, state)
}

func (j *imagesJob) print() error {
	if j.json {
		return j.printJSON(map[string]any{"images": j.states})
	}
	if len(j.states) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(j.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BENCH\tNAME\tIMAGE\tSTATE")
	for _, s := range j.states {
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
