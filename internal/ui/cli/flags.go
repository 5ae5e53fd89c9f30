package cli

import (
	"encoding"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"gsd/internal/lang/catalog"
	"gsd/internal/plan/project"
	"gsd/internal/run/pipeline"
	"gsd/spec"
)

// textFlag is a flag whose value parses itself.
type textFlag struct {
	encoding.TextUnmarshaler
	kind string
}

func (f textFlag) Set(text string) error { return f.UnmarshalText([]byte(text)) }
func (f textFlag) Type() string          { return f.kind }
func (textFlag) String() string          { return "" }

// displayFlags choose how a run is shown.
type displayFlags struct {
	verbose, quiet, events, raw bool
	maxFailures                 int
	junit                       string
}

func (f *displayFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.verbose, "verbose", false, "show all of the output (or set GSD_TEST_VERBOSE=1)")
	flags.BoolVar(&f.quiet, "quiet", false, "print only the verdict or, with --raw, only the command's output")
	flags.BoolVar(&f.events, "json-events", false, "print each event as JSON, then the verdict")
	flags.BoolVar(&f.raw, "raw", false, "pass the command's own output and exit code through; the verdict goes to stderr")
	flags.IntVar(&f.maxFailures, "max-failures", spec.DefaultMaxFailures, "show at most `N` failures")
	flags.StringVar(&f.junit, "junit", "", "also write the JUnit report to this `file`")
}

// display returns base, changed by the flags that were given.
func (f *displayFlags) display(cmd *cobra.Command, base spec.Display, json bool) (spec.Display, error) {
	var given []string
	choices := []struct {
		set  bool
		mode spec.Mode
	}{
		{f.verbose, spec.ModeVerbose},
		{f.quiet && !f.raw, spec.ModeQuiet},
		{f.events, spec.ModeEvents},
		{f.raw, spec.ModeRaw},
		{json, spec.ModeEnvelope},
	}
	for _, choice := range choices {
		if choice.set {
			base.Mode = choice.mode
			given = append(given, "--"+string(choice.mode))
		}
	}
	if len(given) > 1 {
		return base, spec.WithHint(fmt.Errorf("%s do not go together", strings.Join(given, " and ")), "give one of them")
	}
	base.Bare = base.Mode == spec.ModeRaw && (base.Bare || f.quiet)
	if base.Mode == spec.ModeDefault && os.Getenv("GSD_TEST_VERBOSE") == "1" {
		base.Mode = spec.ModeVerbose
	}
	if cmd.Flags().Changed("max-failures") {
		base.MaxFailures = f.maxFailures
		if f.maxFailures < 1 {
			return base, spec.WithHint(errors.New("--max-failures must be at least 1"), "--quiet shows none")
		}
	}
	var err error
	if f.junit != "" {
		base.JUnit, err = filepath.Abs(f.junit)
	}
	return base, err
}

// runFlags fill in a spec.
type runFlags struct {
	displayFlags
	spec                  spec.Spec
	targets, env          []string
	timeout, setupTimeout spec.Duration
	async, build, noBuild bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.spec
	flags.SortFlags = false
	flags.BoolVar(&f.async, "async", false, "return as soon as the snapshot is taken; \"gsd wait\" gives the result")
	flags.StringVarP(&s.TestNamePattern, "name", "t", "",
		"run the tests whose names match this `pattern`, as the framework reads it")
	flags.BoolVar(&s.Failed, "failed", false, "run only the last run's failures, with that run's settings")
	flags.StringSliceVar(&s.Suites, "suite", nil, "run only these `suites`; \"gsd detect\" lists them")
	flags.Var(textFlag{&s.Shards, "N"}, "shards",
		"split each suite over N containers; auto chooses N from the last run's time")
	flags.IntVar(&s.Repeat, "repeat", 0, "run the tests `N` times in fresh containers, and give each one's failure rate")
	flags.BoolVar(&s.Triage, "triage", false, "then say whether each failure is new, preexisting or flaky")
	flags.StringVar(&s.Framework, "framework", "", "use this `framework`: "+strings.Join(catalog.Names(), ", "))
	flags.StringVar(&s.Repo, "source", ".", "act as if in this `folder`")
	flags.StringArrayVar(&s.With, "with", nil, "send this `folder` from outside the project to the same relative place")
	flags.StringArrayVar(&f.env, "env", nil, "set a variable for the tests, as `K=V`, or K to pass yours on")
	flags.BoolVar(&f.build, "build", false, "run the project's build before the tests")
	flags.BoolVar(&f.noBuild, "no-build", false, "skip the build, even where the tests seem to need it")
	flags.BoolVar(&s.AllowNoTests, "allow-no-tests", false, "pass even if no test ran")

	flags.Var(textFlag{&f.timeout, "duration"}, "timeout", "kill the tests after this long")
	flags.Int64Var(&s.Budget.EstimateMs, "estimate-ms", 0, "kill the tests at 1.5 times this `N`, but not before 30 s")
	flags.Var(textFlag{&f.setupTimeout, "duration"}, "setup-timeout",
		"limit the image, install and build together (default 15m)")
	flags.Var(textFlag{&s.Memory, "size"}, "memory", "cap memory (default: half of the bench's)")
	flags.Float64Var(&s.CPUs, "cpus", 0, "cap CPUs at `N` (default: all, at a low weight)")
	flags.Int64Var(&s.Pids, "pids", 0, "cap processes and threads at `N` (default 4096)")
	flags.StringVar(&s.Network, "network", "", "join this Docker `network`; none cuts it off")

	flags.StringSliceVar(&s.Targets, "targets", nil, "test on these `systems`: linux, windows, macos")
	flags.StringSliceVar(&f.targets, "target", nil, "the same as --targets")
	flags.StringSliceVar(&s.Node, "node", nil, "test on these Node `majors`")
	flags.StringVar(&s.Bench, "bench", "", "use only the bench of this `name`")
	flags.StringSliceVar(&s.Exclude, "exclude", nil, "do not use these `benches`")
	flags.StringVar(&s.Base, "base", "", "merge the work onto this `ref` first")
	flags.StringVar(&s.PRBranch, "head", "", "test this `ref` in place of the working tree")
	flags.StringVar(&s.Image, "image", "", "start from this `image` in place of the toolchain's official one")
	flags.StringArrayVar(&s.InstallSecrets, "install-secret", nil,
		"give your variable of this `name` to the install alone")
	flags.BoolVar(&s.NoCache, "no-cache", false, "install the dependencies afresh")

	flags.StringArrayVar(&s.Collect, "collect", nil, "bring back the files that match this `glob`, ignored ones too")
	flags.BoolVar(&s.WriteBack, "write-back", false, "write the files that come back to the working tree")
	flags.BoolVar(&s.AsTyped, "as-typed", false,
		"give COMMAND's own files, reports, colours and exit code, as your shell would")
	flags.BoolVar(&s.Keep, "keep", false, "never prune this run's results")
	f.displayFlags.register(cmd)

	cmd.MarkFlagsMutuallyExclusive("build", "no-build")
	frameworks := cobra.FixedCompletions(catalog.Names(), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("framework", frameworks) // it fails only for a flag that does not exist
}

func (f *runFlags) request(cmd *cobra.Command, args []string, a *app) (req pipeline.Request, err error) {
	// An empty value usually comes from an unset variable in a script. It must not silently mean the default.
	for _, name := range []string{"source", "base", "head", "bench", "image", "framework", "config", "junit"} {
		flag := cmd.Flags().Lookup(name)
		if flag.Changed && flag.Value.String() == "" {
			return req, spec.WithHint(fmt.Errorf("--%s is empty", name), "give it a value, or leave it out")
		}
	}
	if cmd.ArgsLenAtDash() == len(args) {
		return req, spec.WithHint(errors.New("no command follows --"), "give one, or leave the -- out")
	}
	if cmd.Flags().Changed("repeat") && f.spec.Repeat < 1 {
		return req, spec.WithHint(errors.New("--repeat must be at least 1"), "give the number of runs")
	}
	s := f.spec
	s.TestPathPatterns = args
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		s.TestPathPatterns, s.TestCommand = args[:dash], args[dash:]
	}
	s.Targets = append(s.Targets, f.targets...)
	s.Budget.TimeoutMs = f.timeout.Milliseconds()
	s.Budget.SetupTimeoutMs = f.setupTimeout.Milliseconds()
	if f.build || f.noBuild {
		s.Build = &f.build
	}
	s.Raw = f.raw
	s.Env = map[string]string{}
	for _, entry := range f.env {
		name, value, given := strings.Cut(entry, "=")
		_, set := os.LookupEnv(name)
		if given {
			s.Env[name] = value
		} else if set { // a variable that is not set here is not set there
			s.InheritEnv = append(s.InheritEnv, name)
		}
	}
	req = pipeline.Request{Spec: s, Async: f.async}
	req.Display, err = f.display(cmd, spec.Display{}, a.json)
	if err == nil && s.AsTyped {
		req.Display.Root, _, err = project.Locate(cmd.Context(), s.Repo)
	}
	return req, err
}
