package snapshot

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/source/archive"
	"gsd/internal/source/gitcopy"
	"gsd/spec"
)

// listing is what was found of a project at one moment.
type listing struct {
	files    []file          // by path
	paths    []string        // of the files, less the private ones and the folders
	repos    []*gitcopy.Repo // the project's own first, then submodules; none outside git
	notes    []string
	envLeft  []string // the ignored env files that stay behind
	unlisted []string // see [Snapshot.Ignored]

	ownIgnoreRules ignoreRules // those of the user and of this clone, which are in no .gitignore
}

// lister makes a listing, from what git says and from what is on disk.
type lister struct {
	Options
	listing
	settings []string // the ignored files that hold an installer's settings
}

func (l *lister) list(ctx context.Context) error {
	found, err := l.listOwn(ctx)
	if err != nil {
		return err
	}
	for _, dir := range l.With {
		outside, err := l.listOutside(ctx, dir)
		if err != nil {
			return fmt.Errorf("--with %s: %w", dir, err)
		}
		found = append(found, outside...)
	}
	included, err := l.included(ctx)
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(append(found, included...), func(c candidate) bool { return l.excluded(c.path) })
	if err := checkCount(found); err != nil {
		return err
	}
	inputs, err := l.scanDisk(ctx, found)
	if err != nil {
		return err
	}
	return l.inspect(ctx, append(found, inputs...))
}

// listOwn lists the files under the root that git would not ignore.
func (l *lister) listOwn(ctx context.Context) ([]candidate, error) {
	if _, err := exec.LookPath("git"); err != nil || !isRepo(l.Root) {
		return l.walk(ctx)
	}
	found, err := l.listRepo(ctx, ".")
	if err != nil && ctx.Err() == nil {
		return nil, spec.WithHint(err,
			"fix the repository until `git status` works in it; a nested one can be listed under `exclude` in gsd.toml")
	}
	if err == nil {
		l.ownIgnoreRules = parseIgnoreFile(".", l.repos[0].Excludes())
	}
	return found, err
}

func (l *lister) included(ctx context.Context) ([]candidate, error) {
	var found []candidate
	for _, pattern := range l.Include {
		for _, glob := range []string{pattern, pattern + "/**"} {
			err := doublestar.GlobWalk(os.DirFS(l.Root), glob, func(name string, _ fs.DirEntry) error {
				if !slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
					found = append(found, candidate{path: name, ignored: true})
				}
				return context.Cause(ctx)
			}, doublestar.WithNoFollow(), doublestar.WithFilesOnly())
			if err != nil {
				return nil, fmt.Errorf("include %q: %w", pattern, err)
			}
		}
	}
	return found, nil
}

// listRepo lists the repository at prefix, and those in it.
func (l *lister) listRepo(ctx context.Context, prefix string) ([]candidate, error) {
	r, untracked, err := gitcopy.Read(ctx, l.Root, prefix)
	if err != nil {
		return nil, err
	}
	l.repos = append(l.repos, r)

	found := make([]candidate, 0, r.IndexSize())
	var nested []string
	for entry := range r.Index {
		c := candidate{path: r.Join(entry.Path), tracked: true, sparse: entry.SkipWorktree}
		switch {
		case entry.Mode == gitcopy.ModeSubmodule && isRepo(l.abs(c.path)):
			nested = append(nested, c.path)
			continue
		case entry.Mode == gitcopy.ModeSubmodule:
			c.mode = archive.Folder
		case entry.Mode == gitcopy.ModeLink && r.Is("symlinks", false):
			c.mode = archive.Link
		case !r.Is("filemode", false):
		case entry.Mode == gitcopy.ModeExecutable:
			c.mode = archive.Executable
		default:
			c.mode = archive.Plain
		}
		found = append(found, c)
	}
	for _, name := range l.withoutInstalls(r, untracked) {
		if dir, isRepo := strings.CutSuffix(r.Join(name), "/"); !isRepo {
			found = append(found, candidate{path: dir})
		} else if !isWorktree(l.abs(dir)) {
			nested = append(nested, dir)
		}
	}
	for _, dir := range slices.Compact(nested) {
		if info, err := os.Lstat(l.abs(dir)); err != nil || !info.IsDir() || l.excluded(dir) {
			continue
		}
		inner, err := l.listRepo(ctx, dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		found = append(found, inner...)
	}
	return found, nil
}

// withoutInstalls drops the untracked files that an installer made.
func (l *lister) withoutInstalls(r *gitcopy.Repo, names []string) []string {
	installs := map[string]bool{}
	for _, name := range names {
		for _, installed := range l.installedBeside(r.Join(name)) {
			installs[installed] = true
		}
	}
	if len(installs) == 0 {
		return names
	}
	return slices.DeleteFunc(names, func(name string) bool {
		name = path.Clean(r.Join(name))
		for name != "." && !installs[name] {
			name = path.Dir(name)
		}
		return name != "."
	})
}

// isWorktree reports whether dir is a linked worktree, whose .git is a file that points into worktrees/.
func isWorktree(dir string) bool {
	link, err := os.ReadFile(filepath.Join(dir, ".git"))
	return err == nil && path.Base(path.Dir(filepath.ToSlash(strings.TrimSpace(string(link))))) == "worktrees"
}
