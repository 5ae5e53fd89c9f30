// Package merge makes the tree that a push would lead to: the user's work
// merged onto the base branch. It merges in a copy, so the user's refs, index
// and files are never touched.
package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gsd/internal/git"
	"gsd/internal/home"
	"gsd/internal/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// folder holds the copies, under the cache folder.
const folder = "merges"

// Prune removes the copies that killed runs left.
func Prune(cacheDir string) { home.RemoveOlder(filepath.Join(cacheDir, folder), time.Hour, nil) }

// Plan says what to merge.
type Plan struct {
	BaseName string // "" if there is nothing to merge onto
	Base     string // its commit
	Head     string // a commit to test in place of the working tree, or ""

	root     string
	upToDate bool // the work already contains Base
}

// Resolve finds the commits that refs stand for. With findBase, an empty base is the default branch.
func Resolve(ctx context.Context, root, base, head string, findBase bool) (Plan, error) {
	p := Plan{root: root, BaseName: base}
	commit := func(ref string) (string, error) {
		out, err := git.Run(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
		if err != nil {
			return "", spec.WithHint(fmt.Errorf("unknown ref %q", ref), "`git branch -a` lists the branches; gsd does not fetch")
		}
		return strings.TrimSpace(out), nil
	}
	work, unborn := commit("HEAD")
	var err error
	if head != "" {
		if work, err = commit(head); err != nil {
			return p, err
		}
		p.Head, unborn = work, nil
	}
	if base == "" && findBase && unborn == nil {
		p.BaseName = defaultBranch(ctx, root)
	}
	if p.BaseName == "" {
		p.upToDate = true
		return p, nil
	}
	if p.Base, err = commit(p.BaseName); err != nil || unborn != nil {
		return p, errors.Join(err, unborn)
	}
	_, err = git.Run(ctx, root, "merge-base", "--is-ancestor", p.Base, work)
	p.upToDate = err == nil
	return p, nil
}

// defaultBranch returns the remote's default branch, else main or master, else "".
func defaultBranch(ctx context.Context, root string) string {
	patterns := []string{"remotes/origin/HEAD", "remotes/*/HEAD", "remotes/origin/main", "remotes/origin/master", "heads/main", "heads/master"}
	for _, pattern := range patterns {
		out, _ := git.Run(ctx, root, "for-each-ref", "--count=1", "--format=%(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)", "refs/"+pattern)
		if name := strings.TrimSpace(out); name != "" {
			return name
		}
	}
	return ""
}

// Needed reports whether the tree to test differs from the working tree.
func (p Plan) Needed() bool { return p.Head != "" || !p.upToDate }

// Apply writes the merged tree to a folder under cacheDir, which is the
// caller's until it calls release. Work is a snapshot of the working tree, and
// gitDir the repository's common folder.
func (p Plan) Apply(ctx context.Context, work *snapshot.Snapshot, gitDir, cacheDir string) (dir string, release func(), err error) {
	// The folder's name stays the same, so that a large tree keeps its base from one merge to the next.
	dir = filepath.Join(cacheDir, folder, home.Key(p.root))
	unlock, err := home.Lock(ctx, cacheDir, "merge", dir, nil)
	if err != nil {
		return "", nil, err
	}
	release = func() {
		_ = os.RemoveAll(dir) // the next merge tries again
		unlock()
	}
	if err = copyTree(dir, work, gitDir); err == nil {
		err = p.merge(ctx, dir)
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

// copyTree unpacks a snapshot, and lets its repository read the history in the user's.
func copyTree(dir string, work *snapshot.Snapshot, gitDir string) error {
	base, err := work.Base()
	if err = errors.Join(err, os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if err := wire.Extract(io.MultiReader(base, work.Delta()), dir); err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(gitDir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(
		home.WriteFile(filepath.Join(dir, ".git", "shallow"), shallow),
		home.WriteFile(filepath.Join(dir, ".git", "objects", "info", "alternates"), []byte(filepath.Join(gitDir, "objects")+"\n")))
}

func (p Plan) merge(ctx context.Context, dir string) error {
	// With a fixed author and date, the same work gives the same commit.
	scratch := git.Command{Dir: dir, Env: []string{"GIT_LFS_SKIP_SMUDGE=1"}}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		scratch.Env = append(scratch.Env, role+"NAME=gsd", role+"EMAIL=gsd@localhost", role+"DATE=2000-01-01T00:00:00Z")
	}
	run := func(args ...string) (string, error) {
		return scratch.Run(ctx, append([]string{
			"-c", "core.hooksPath=" + os.DevNull, "-c", "commit.gpgSign=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
			"-c", "core.fsmonitor=false", "-c", "core.safecrlf=false", "-c", "submodule.recurse=false",
		}, args...)...)
	}

	steps := [][]string{{"add", "--all"}, {"commit", "--quiet", "--allow-empty", "--message=Uncommitted work"}}
	if p.Head != "" {
		steps = [][]string{{"clean", "--quiet", "-ffd"}, {"reset", "--quiet", "--hard", p.Head}}
	}
	for _, args := range steps {
		if _, err := run(args...); err != nil {
			return err
		}
	}
	if p.upToDate {
		return nil
	}
	_, err := run("merge", "--quiet", "--no-edit", "--ff", "--no-verify-signatures", p.Base)
	if err == nil {
		return nil
	}
	out, _ := run("diff", "-z", "--name-only", "--diff-filter=U")
	if files := git.Records(out); len(files) > 0 {
		return spec.WithHint(fmt.Errorf("the merge onto %s conflicts in: %s", p.BaseName, strings.Join(files, ", ")),
			"merge or rebase onto %s and settle the conflicts; `gsd run` tests the working tree as it is", p.BaseName)
	}
	return spec.WithHint(fmt.Errorf("merge onto %s: %w", p.BaseName, err), "choose the branch with --base; a shallow clone may need `git fetch --unshallow`")
}
