package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"gsd/internal/sys/home"
	"gsd/spec"
)

// Each working tree has a folder of small files that name its runs, so that
// finding them does not depend on how many runs are kept.
const (
	treesFolder = "trees"

	latest      = "latest"
	tested      = "tested"       // the latest that finished and ran tests
	active      = "active."      // followed by an id
	uncollected = "uncollected." // likewise: a run that was started with --async, and that nobody has waited for
)

func (r *Run) pointer(name string) string {
	return filepath.Join(filepath.Dir(filepath.Dir(r.Dir)), treesFolder, home.Key(r.Tree.Root), name)
}

func (r *Run) point(name string) error { return home.WriteFile(r.pointer(name), []byte(r.ID)) }

// CensusPath returns the file that lists the tests of the tree's last whole run under this run's conditions.
func (r *Run) CensusPath() string { return r.pointer("tests." + r.Conditions) }

// follow opens the newest of the runs that a tree's pointers of one name lead to. With no such run it returns missing.
func follow(root, name string, missing error) (newest *Run, err error) {
	for _, state := range home.StateDirs() {
		id, _ := robustio.ReadFile(filepath.Join(state, treesFolder, home.Key(root), name)) // there may be none
		dir := locate(string(id))
		if dir == "" {
			continue
		}
		r, err := open(dir)
		if err != nil {
			return nil, err
		}
		if newest == nil || r.Created.After(newest.Created) {
			newest = r
		}
	}
	if newest == nil {
		return nil, missing
	}
	return newest, nil
}

// Latest opens the last run that was started from a working tree.
func Latest(root string) (*Run, error) {
	return follow(root, latest, spec.WithHint(errors.New("this working tree has no run"),
		"start one with `gsd run`, or give a run's id; `gsd ls` lists them"))
}

// LastTested opens the last run of a working tree that got as far as its tests.
func LastTested(root string) (*Run, error) {
	return follow(root, tested, spec.WithHint(errors.New("this working tree has no finished run to take failures from"),
		"run the tests once without --failed"))
}

// marked opens the runs of a working tree that have a mark, such as active, newest first.
// It removes the mark of each run that is gone, or that no longer deserves it.
func marked(root, mark string, deserves func(*Run) bool) (runs []*Run) {
	for _, state := range home.StateDirs() {
		dir := filepath.Join(state, treesFolder, home.Key(root))
		entries, _ := os.ReadDir(dir) // there may be no run yet
		for _, entry := range entries {
			id, ok := strings.CutPrefix(entry.Name(), mark)
			if !ok {
				continue
			}
			r, err := open(filepath.Join(state, runsFolder, id))
			if err == nil && deserves(r) {
				runs = append(runs, r)
			} else if err == nil || locate(id) == "" {
				_ = os.Remove(filepath.Join(dir, entry.Name())) // the next run tries again
			}
		}
	}
	slices.SortFunc(runs, newestFirst)
	return runs
}

// Siblings returns the ids of the other runs from the same working tree that are in flight.
func (r *Run) Siblings() (ids []string) {
	inFlight := func(other *Run) bool { return other.ID == r.ID || !IsDone(other.ID) }
	for _, other := range marked(r.Tree.Root, active, inFlight) {
		if other.ID != r.ID {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// MarkUncollected records that whoever started the run means to come back for its result.
func (r *Run) MarkUncollected() error { return r.point(uncollected + r.ID) }

// Uncollected opens a working tree's async runs whose result nobody has collected, newest first.
func Uncollected(root string) []*Run {
	return marked(root, uncollected, func(r *Run) bool { return !r.has(collectedFile) })
}
