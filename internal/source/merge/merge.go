// Package merge makes the tree that a push would lead to: the user's work
// merged onto the base branch. It merges in a copy, so the user's refs, index
// and files are never touched.
package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gsd/internal/source/git"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/home"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Refs says what to merge.
type Refs struct {
	BaseName string // "" if there is nothing to merge onto
	Base     string // its commit
	Head     string // a commit to test in place of the working tree, or ""

	root     string
	upToDate bool // the work already contains Base
}

// Resolve finds the commits that refs stand for. With findBase, an empty base is the default branch.
func Resolve(ctx context.Context, root, base, head string, findBase bool) (Refs, error) {
	p := Refs{root: root, BaseName: base}
	commit := func(ref string) (string, error) {
		out, err := git.Run(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
		if err != nil {
			return "", spec.WithHint(fmt.Errorf("unknown ref %q", ref), "`git branch -a` lists the branches; gsd does not fetch")
		}
		return strings.TrimSpace(out), nil
	}
	work, noHead := commit("HEAD")
	var err error
	if head != "" {
		if work, err = commit(head); err != nil {
			return p, err
		}
		p.Head, noHead = work, nil
	}
	if base == "" && findBase && noHead == nil {
		p.BaseName = defaultBranch(ctx, root)
	}
	if p.BaseName == "" {
		p.upToDate = true
		return p, nil
	}
	p.Base, err = commit(p.BaseName)
	if err != nil || noHead != nil {
		return p, errors.Join(err, noHead)
	}
	_, err = git.Run(ctx, root, "merge-base", "--is-ancestor", p.Base, work)
	p.upToDate = err == nil
	return p, nil
}

// ForkPoint returns the commit at which the work left a base, and that base's name.
// An empty base is the default branch.
func ForkPoint(ctx context.Context, root, base, head string) (commit, name string, err error) {
	p, err := Resolve(ctx, root, base, head, true)
	if err != nil || p.BaseName == "" {
		return "", "", err
	}
	out, err := git.Run(ctx, root, "merge-base", p.Base, cmp.Or(p.Head, "HEAD"))
	if err != nil {
		return "", "", spec.WithHint(fmt.Errorf("the work has no commit in common with %s", p.BaseName),
			"name another with --base")
	}
	return strings.TrimSpace(out), p.BaseName, nil
}

// defaultBranch returns the remote's default branch, else main or master, else "".
func defaultBranch(ctx context.Context, root string) string {
	patterns := []string{
		"remotes/origin/HEAD", "remotes/*/HEAD", "remotes/origin/main", "remotes/origin/master", "heads/main", "heads/master",
	}
	for _, pattern := range patterns {
		const format = "--format=%(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)"
		out, _ := git.Run(ctx, root, "for-each-ref", "--count=1", format, "refs/"+pattern)
		if name := strings.TrimSpace(out); name != "" {
			return name
		}
	}
	return ""
}

// Needed reports whether the tree to test differs from the working tree.
func (p Refs) Needed() bool { return p.Head != "" || !p.upToDate }

// Apply writes the merged tree to a folder under cacheDir, which is the
// caller's until it calls release. Work is a snapshot of the working tree, and
// repos its [snapshot.Tree.Repositories].
func (p Refs) Apply(
	ctx context.Context, work *snapshot.Snapshot, repos map[string]string, cacheDir string,
) (dir string, release func(), err error) {
	// The folder's name stays the same, so that a large tree keeps its base from one merge to the next.
	dir = filepath.Join(cacheDir, home.Merges, home.Key(p.root))
	unlock, err := home.Lock(ctx, cacheDir, "merge", dir, nil)
	if err != nil {
		return "", nil, err
	}
	release = func() {
		_ = os.RemoveAll(dir) // the next merge tries again
		unlock()
	}
	if err = copyTree(ctx, dir, work, repos); err == nil {
		err = p.merge(ctx, dir, work.EnvFiles)
	}
	if err == nil && len(repos) > 1 {
		err = p.moveSubmodules(ctx, dir, ".", repos)
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

// copyTree unpacks a snapshot, and lets its repositories read the history in the user's.
func copyTree(ctx context.Context, dir string, work *snapshot.Snapshot, repos map[string]string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if err := wire.Extract(io.MultiReader(work.Base(), work.Delta()), dir); err != nil {
		return err
	}
	for prefix, gitDir := range repos {
		copied := filepath.Join(dir, prefix, ".git")
		alternates := filepath.Join(copied, "objects", "info", "alternates")
		err := home.WriteFile(alternates, []byte(filepath.Join(gitDir, "objects")+"\n"))
		err = errors.Join(err, copySettings(ctx, gitDir, copied))
		if err != nil {
			return err
		}
	}
	return nil
}

// mergeSettings matches the settings that decide how files are merged, checked out and named.
const mergeSettings = `^(merge\..*\.(driver|recursive)|merge\.(renormalize|default)|filter\.lfs\..*` +
	`|core\.(ignorecase|precomposeunicode|eol))$`

// copySettings makes a copy of a repository merge as the user's would.
func copySettings(ctx context.Context, gitDir, copied string) error {
	// git fails when none is set.
	out, _ := git.Run(ctx, gitDir, "--git-dir=.", "config", "-z", "--get-regexp", mergeSettings)
	// The snapshot's copy looks for no renames, which a merge must.
	settings := map[string]string{"merge.renames": "true"}
	for _, record := range git.Records(out) {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = value
	}
	for key, value := range settings {
		if _, err := git.Run(ctx, copied, "config", "--file=config", "--", key, value); err != nil {
			return err
		}
	}
	attributes, err := os.ReadFile(filepath.Join(gitDir, "info", "attributes"))
	if err != nil {
		return nil //nolint:nilerr // most repositories have none
	}
	return home.WriteFile(filepath.Join(copied, "info", "attributes"), attributes)
}

// inCopy returns a way to run git in the copy, out of reach of the user's hooks and signing.
func inCopy(ctx context.Context, dir string) func(args ...string) (string, error) {
	// With a fixed author and date, the same work gives the same commit.
	scratch := git.Command{Dir: dir}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		scratch.Env = append(scratch.Env, role+"NAME=gsd", role+"EMAIL=gsd@localhost", role+"DATE=2000-01-01T00:00:00Z")
	}
	return func(args ...string) (string, error) {
		return scratch.Run(ctx, append([]string{
			"-c", "core.hooksPath=" + os.DevNull, "-c", "commit.gpgSign=false",
			"-c", "gc.auto=0", "-c", "maintenance.auto=false",
			"-c", "core.fsmonitor=false", "-c", "core.safecrlf=false", "-c", "submodule.recurse=false",
			// Git LFS finds the user's content beside the alternate objects.
			// It cannot fetch the rest, and leaves a pointer.
			"-c", "lfs.url=file://" + filepath.ToSlash(dir), "-c", "lfs.skipDownloadErrors=true",
		}, args...)...)
	}
}

// moveSubmodules brings the submodules of the repository at prefix to the commits that it now records.
func (p Refs) moveSubmodules(ctx context.Context, dir, prefix string, repos map[string]string) error {
	index, err := inCopy(ctx, filepath.Join(dir, prefix))("ls-files", "-z", "--stage")
	for _, record := range git.Records(index) {
		// MODE SP OID SP STAGE TAB PATH
		head, name, _ := strings.Cut(record, "\t")
		name = path.Join(prefix, name)
		if !strings.HasPrefix(head, "160000 ") || repos[name] == "" {
			continue
		}
		run, commit := inCopy(ctx, filepath.Join(dir, name)), strings.Fields(head)[1]
		if p.Head == "" {
			_, err = run("checkout", "--quiet", "--detach", commit) // uncommitted work comes along
		} else if _, err = run("clean", "--quiet", "-ffd"); err == nil {
			_, err = run("reset", "--quiet", "--hard", commit)
		}
		if err != nil {
			return spec.WithHint(fmt.Errorf("submodule %s cannot be brought to %.8s: %w", name, commit, err),
				"run `git fetch` in it, and commit or stash its changes")
		}
		if err := p.moveSubmodules(ctx, dir, name, repos); err != nil {
			return err
		}
	}
	return err
}

func (p Refs) merge(ctx context.Context, dir string, envFiles []string) error {
	run := inCopy(ctx, dir)
	steps := [][]string{{"add", "--all"}}
	for _, name := range envFiles {
		if filepath.IsLocal(name) { // a commit may end up in a layer
			steps = append(steps, []string{"update-index", "--force-remove", "--", name})
		}
	}
	steps = append(steps, []string{"commit", "--quiet", "--allow-empty", "--message=Uncommitted work"})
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
	return spec.WithHint(fmt.Errorf("merge onto %s: %w", p.BaseName, err),
		"choose the branch with --base; gsd does not fetch, so a shallow clone may need `git fetch --unshallow`, "+
			"and a partial one `git diff --stat HEAD...%s`", p.BaseName)
}
