// Package census remembers which tests a working tree's last whole run had,
// so that the next can tell when some are gone or newly skipped.
package census

import (
	"context"
	"os"
	"path/filepath"

	"gsd/internal/source/git"
	"gsd/internal/sys/home"
	"gsd/internal/sys/safepath"
	"gsd/spec"
)

const version = 1

// detached stands for the branch where none is checked out.
const detached = "HEAD"

type census struct {
	Version int    `json:"version"`
	RunID   string `json:"run_id"`
	Branch  string `json:"branch,omitempty"`
	// Commit is empty if the tree had changes of its own, since no commit then has exactly these tests.
	Commit string `json:"commit,omitempty"`
	Tests  []test `json:"tests"`
}

// leadsTo reports whether a branch has grown from the tree that the census was taken of. A test that
// another branch lacks was never removed.
func (c census) leadsTo(root, branch string) bool {
	if c.Branch == branch && branch != detached {
		return true
	}
	_, err := git.Run(context.Background(), root, "merge-base", "--is-ancestor", "--", c.Commit, "HEAD")
	return err == nil
}

type test struct {
	File    string `json:"f"`
	Name    string `json:"n"`
	Skipped bool   `json:"s,omitempty"`
}

// Update stores a whole run's tests in a file. It returns the tests that the file held before and that are now
// gone or skipped, or nil if there are none. Root and branch are the working tree's.
func Update(file, root, branch string, result spec.Result) *spec.SinceLast {
	var last census
	if home.ReadJSON(file, &last) != nil || last.Version != version || !last.leadsTo(root, branch) {
		last = census{}
	}
	now := census{Version: version, RunID: result.RunID, Branch: branch, Tests: testsOf(result)}
	if !result.Tested.Dirty {
		now.Commit = result.Tested.Commit
	}
	gone, skipped := compare(last.Tests, now.Tests)

	since := spec.SinceLast{RunID: last.RunID, NewlySkipped: len(skipped)}
	for _, t := range skipped {
		since.SkippedTests = append(since.SkippedTests, spec.TestRef{File: t.File, Name: t.Name})
	}
	deleted := func(name string) bool {
		_, err := os.Lstat(filepath.Join(root, name))
		return err != nil && safepath.InProject(name)
	}
	for _, t := range gone {
		// A run that fails may stop early, so a test that it lacks may only not have been reached.
		if result.Outcome != spec.Passed && !deleted(t.File) {
			now.Tests = append(now.Tests, t)
			continue
		}
		since.Removed++
		since.RemovedTests = append(since.RemovedTests, spec.TestRef{File: t.File, Name: t.Name})
	}
	_ = home.WriteJSON(file, now) // without it the next run is compared with an earlier one
	if since.Removed+since.NewlySkipped == 0 {
		return nil
	}
	return &since
}

// testsOf lists a result's tests once, whatever the number of cells that ran them.
func testsOf(result spec.Result) []test {
	var tests []test
	listed := map[test]int{}
	for _, cell := range result.Cells {
		inCell := map[test]int{}
		for _, t := range cell.PerTest {
			id := test{File: t.File, Name: t.Name}
			inCell[id]++
			if inCell[id] > listed[id] {
				listed[id]++
				tests = append(tests, test{t.File, t.Name, t.Status == spec.StatusSkipped})
			}
		}
	}
	return tests
}

// compare pairs each old test with a new one. It returns the old ones
// that have no partner, and the new ones that are skipped where their partner was not.
func compare(old, now []test) (gone, skipped []test) {
	filesOf := func(tests []test) map[string]bool {
		files := map[string]bool{}
		for _, t := range tests {
			files[t.File] = true
		}
		return files
	}
	oldFiles, newFiles := filesOf(old), filesOf(now)
	keys := []func(test) test{
		func(t test) test { return t },
		func(t test) test { return test{File: t.File, Name: t.Name} },
		func(t test) test { return test{Name: t.Name} }, // moved
		func(t test) test { // renamed, in its file or with it
			if oldFiles[t.File] && newFiles[t.File] {
				return test{File: t.File}
			}
			return test{}
		},
	}
	for _, key := range keys {
		waiting := map[test][]int{}
		for i, t := range old {
			waiting[key(t)] = append(waiting[key(t)], i)
		}
		paired := make([]bool, len(old))
		var unpaired []test
		for _, t := range now {
			partners := waiting[key(t)]
			if len(partners) == 0 {
				unpaired = append(unpaired, t)
				continue
			}
			paired[partners[0]] = true
			waiting[key(t)] = partners[1:]
			if t.Skipped && !old[partners[0]].Skipped {
				skipped = append(skipped, t)
			}
		}
		gone = nil
		for i, t := range old {
			if !paired[i] {
				gone = append(gone, t)
			}
		}
		old, now = gone, unpaired
	}
	return gone, skipped
}
