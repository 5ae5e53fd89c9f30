package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"gsd/images"
	"gsd/internal/run/upkeep"
	"gsd/internal/runtime/bench"
	"gsd/internal/sys/home"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

// pruneReport is what `gsd prune` did.
type pruneReport struct {
	Benches     []prunedBench      `json:"benches"`
	Workstation *prunedWorkstation `json:"workstation,omitempty"`
}

type prunedBench struct {
	Bench      string    `json:"bench"`
	LimitBytes spec.Size `json:"limit_bytes"`
	images.Pruned
}

type prunedWorkstation struct {
	RunsRemoved int       `json:"runs_removed"`
	FreedBytes  spec.Size `json:"freed_bytes"`
	UsedBytes   spec.Size `json:"used_bytes"`
}

func (a *app) pruneCommand() *cobra.Command {
	var name string
	var all bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old caches and results, and show the space that gsd uses",
		Long: "Remove gsd's least recently used images and volumes from each bench until they fit [storage] cache_limit,\n" +
			"and old results and caches from this machine. It keeps whatever is in use, and whatever gsd did not make.",
		Example: "  gsd prune\n  gsd prune --all   # every cache that is not in use",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := a.configFor(name)
			if err != nil {
				return err
			}
			cacheDir, err := home.Cache()
			if err != nil {
				return err
			}
			report := pruneReport{Benches: []prunedBench{}}
			failed := a.onEngines(cmd.Context(), config.Benches, func(b *bench.Bench) error {
				store := &images.Store{Bench: b, Dir: cacheDir}
				sizes, err := store.VolumeSizes(cmd.Context())
				if err != nil {
					return spec.WithHint(err, "try again in a moment: an older engine takes one such request at a time")
				}
				limits := images.PruneLimits{
					Bytes: int64(config.Storage.CacheLimit), Repository: config.Images.Repository, Volumes: sizes,
				}
				if all {
					limits.Bytes = 0
				}
				pruned, err := store.Prune(cmd.Context(), limits)
				if pruned.Removed != nil {
					report.Benches = append(report.Benches, prunedBench{b.Name, config.Storage.CacheLimit, pruned})
				}
				return err
			})
			if name == "" {
				report.Workstation = pruneWorkstation(config.Storage, cacheDir, all)
			}
			return cmp.Or(a.printPruned(report), failed)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove every cache that is not in use, whatever the limit")
	cmd.Flags().StringVar(&name, "bench", "", "only on the bench of this `name`")
	return cmd
}

func pruneWorkstation(storage spec.Storage, cacheDir string, all bool) *prunedWorkstation {
	dirs := append(home.StateDirs(), cacheDir)
	before := sizeOf(dirs)
	runs := upkeep.Prune(storage, cacheDir, all)
	after := sizeOf(dirs)
	return &prunedWorkstation{RunsRemoved: runs, FreedBytes: max(before-after, 0), UsedBytes: after}
}

// sizeOf adds up the files in folders, as far as they can be read.
func sizeOf(dirs []string) (size spec.Size) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error { // the walk never stops
			if entry != nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					size += spec.Size(info.Size())
				}
			}
			return nil
		})
	}
	return size
}

func (a *app) printPruned(report pruneReport) error {
	if a.json {
		return a.printJSON(report)
	}
	for _, b := range report.Benches {
		for _, c := range b.Removed {
			fmt.Fprintf(a.stdout, "%s: removed %s %s (%s)\n",
				b.Bench, plain.Line(string(c.Kind), 20), plain.Line(c.Name, 200), spec.Size(c.Bytes))
		}
		fmt.Fprintf(a.stdout, "%s: freed %s; caches use %s of %s\n",
			b.Bench, spec.Size(b.FreedBytes), spec.Size(b.UsedBytes), b.LimitBytes)
	}
	if w := report.Workstation; w != nil {
		fmt.Fprintf(a.stdout, "this machine: freed %s (runs removed: %d); results and caches use %s\n",
			w.FreedBytes, w.RunsRemoved, w.UsedBytes)
	}
	return nil
}
