package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"gsd/internal/run/upkeep"
	"gsd/internal/runtime/bench"
	"gsd/internal/runtime/docker"
	"gsd/internal/runtime/pool"
	"gsd/internal/sys/plain"
	"gsd/internal/sys/userconfig"
	"gsd/reaper"
	"gsd/spec"
)

// configFor loads the user's configuration. If name is not empty, only the bench of that name stays in it.
func (a *app) configFor(name string) (spec.Config, error) {
	config, err := userconfig.Load(a.configFile)
	if err != nil {
		return config, err
	}
	err = config.CheckBenchNames(name)
	config.Benches = slices.DeleteFunc(config.Benches, func(b spec.Bench) bool { return name != "" && b.Name != name })
	return config, err
}

// onEngines is like onBenches, but calls act only for Docker engines, and not for clusters.
func (a *app) onEngines(ctx context.Context, benches []spec.Bench, act func(*bench.Bench) error) error {
	_, err := a.onBenches(ctx, benches, upkeep.SweepPolicy(), func(b pool.Connection) error {
		if engine, ok := b.(*docker.Runtime); ok {
			return act(engine.Bench)
		}
		return nil
	})
	return err
}

// onBenches connects to the benches, and calls act for each in turn. It prints each error and goes on.
// Connecting sweeps a bench, and the result lists the containers that were removed from each.
func (a *app) onBenches(
	ctx context.Context, benches []spec.Bench, policy reaper.Policy, act func(pool.Connection) error,
) (map[string][]reaper.Reaped, error) {
	var mu sync.Mutex
	swept := map[string][]reaper.Reaped{}
	var failed error
	fail := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		a.printError(err)
		failed = exitWith(spec.InfraError.ExitCode())
	}
	noteSweep := func(name string, reaped []reaper.Reaped, err error) {
		if err != nil {
			fail(fmt.Errorf("sweep bench %s: %w", name, err))
		}
		mu.Lock()
		defer mu.Unlock()
		swept[name] = reaped
	}
	connections := pool.New(ctx, pool.Options{Policy: policy, Swept: noteSweep})
	for _, b := range benches {
		connections.Begin(b)
	}
	for _, wanted := range benches {
		b, err := connections.Get(wanted)
		if err == nil {
			err = act(b)
		}
		if err != nil {
			fail(err)
		}
	}
	connections.Close()
	return swept, failed
}

func (a *app) reapCommand() *cobra.Command {
	policy := upkeep.SweepPolicy()
	var name string
	cmd := &cobra.Command{
		Use:     "reap",
		Short:   "Remove gsd's overdue containers from every bench",
		Example: "  gsd reap\n  gsd reap --all   # all of your containers, running or not",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := a.configFor(name)
			if err != nil {
				return err
			}
			var names []string
			swept, err := a.onBenches(cmd.Context(), config.Benches, policy, func(b pool.Connection) error {
				names = append(names, b.Describe().Name)
				return nil
			})
			type entry struct {
				Bench string `json:"bench"`
				reaper.Reaped
			}
			entries := []entry{}
			for _, name := range names {
				if len(swept[name]) == 0 && !a.json {
					fmt.Fprintf(a.stdout, "%s: nothing to reap\n", name)
				}
				for _, reaped := range swept[name] {
					upkeep.Standbys().Take(reaped.Name) // if it was a standby, `gsd ls` stops showing it
					entries = append(entries, entry{name, reaped})
					if !a.json {
						fmt.Fprintf(a.stdout, "%s: %s\n", name, plain.Line(reaped.String(), 400))
					}
				}
			}
			if a.json {
				return cmp.Or(a.printJSON(map[string]any{"reaped": entries}), err)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&policy.All, "all", false, "remove all of your containers, overdue or not")
	cmd.Flags().StringVar(&name, "bench", "", "only on the bench of this `name`")
	return cmd
}
