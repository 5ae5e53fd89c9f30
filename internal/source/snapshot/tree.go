// Package snapshot fixes a working tree, as git sees it, for a run to test.
//
// [List] finds the files: tracked ones always, untracked ones unless ignored.
// [Tree.Capture] reads them into archives. A large tree is read whole only
// once, into a base that benches keep as an image layer; later snapshots hold
// the difference. Nothing here writes to the user's tree or repository.
package snapshot

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/source/archive"
	"gsd/internal/source/git"
)

// Options say what to list. Patterns are globs from the root; one that matches
// a folder matches all below it.
type Options struct {
	Root    string   `json:"root"`
	Include []string `json:"include,omitempty"` // ignored files to ship
	Exclude []string `json:"exclude,omitempty"`
	// Inputs makes the tree what a command in the user's shell would see:
	// ignored inputs go along, and file times count.
	Inputs bool `json:"inputs,omitempty"`
	// With lists folders outside the project that go along, as [OutsidePath] spells them.
	// Their files' paths start with "../".
	With []string `json:"with,omitempty"`
	// MirrorTokens returns the tokens to mask in an ignored lockfile, to which an installer has copied them.
	MirrorTokens func() []string `json:"-"`
	// Origin is the user's working tree, if Root is a copy of it.
	Origin string `json:"origin,omitempty"`
}

// Tree is the list of a project's files at one moment.
type Tree struct {
	Options
	listing

	mu     sync.Mutex
	pinned map[string][]byte   // the content that has been read, which is what is shipped
	masked map[string][]string // see [Tree.MaskedTokens]
}

// file is one thing to ship.
type file struct {
	Path    string
	Mode    fs.FileMode // one of those in package archive
	Stamp   stamp
	Sum     string // SHA-256 of the content, once read
	Pointer bool   // the content is a Git LFS pointer
	Ignored bool   // it goes along although git ignores it
	Private bool   // an env file that git does not track, which no layer or cache may hold
}

func (f file) entry() archive.Entry {
	return archive.Entry{Path: f.Path, Mode: f.Mode, Modified: f.Stamp.Modified}
}

// FindRoot returns the root of the project that dir is in: the top of its git
// working tree or, outside git, dir itself. Dir must be absolute and free of links.
func FindRoot(ctx context.Context, dir string) string {
	for root := dir; ; root = filepath.Dir(root) {
		if isRepo(root) {
			if root != dir && isIgnored(ctx, dir) {
				return dir // a project that merely lies in another's ignored folder
			}
			return root
		}
		if root == filepath.Dir(root) {
			return dir
		}
	}
}

func isRepo(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

func isIgnored(ctx context.Context, dir string) bool {
	_, err := git.Run(ctx, dir, "check-ignore", "-q", ".")
	return err == nil
}

// List finds the files of a project.
func List(ctx context.Context, opts Options) (*Tree, error) {
	t := &Tree{Options: opts, pinned: map[string][]byte{}, masked: map[string][]string{}}
	if err := t.list(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// list finds the files as they are now.
func (t *Tree) list(ctx context.Context) error {
	l := lister{Options: t.Options}
	if err := l.list(ctx); err != nil {
		return err
	}
	t.listing = l.listing
	for _, name := range l.settings {
		t.pinSettings(name)
	}
	t.maskLockfiles()
	for name := range t.pinned {
		if i, ok := t.find(name); ok {
			t.files[i].Stamp.Changed = 0 // the stamp is newer than the pinned content, so it proves nothing
		}
	}
	return nil
}

func (o Options) excluded(name string) bool {
	return slices.ContainsFunc(o.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

func (o Options) abs(name string) string {
	if isOutside(name) {
		return filepath.Join(o.origin(), name)
	}
	return o.Root + string(filepath.Separator) + filepath.FromSlash(name)
}

// origin returns the root of the user's own working tree.
func (o Options) origin() string { return cmp.Or(o.Origin, o.Root) }

// find returns the index of a file or an empty folder.
func (l *listing) find(name string) (int, bool) {
	return slices.BinarySearchFunc(l.files, name, func(f file, name string) int {
		return strings.Compare(f.Path, name)
	})
}

func (l *listing) has(name string) bool {
	_, ok := l.find(name)
	return ok
}

// ProjectID returns the [Tree.ID] of the project that a folder is in, without listing it.
func ProjectID(ctx context.Context, dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	root := FindRoot(ctx, dir)
	out, err := git.Run(ctx, root, "rev-parse", "--git-common-dir")
	common := filepath.Clean(strings.TrimSuffix(out, "\n"))
	switch {
	case err != nil || !isRepo(root):
		return root
	case filepath.IsAbs(common):
		return common
	}
	return filepath.Join(root, common)
}

// ID names the project. All its worktrees have the same one.
func (t *Tree) ID() string {
	if len(t.repos) == 0 {
		return t.Root
	}
	return t.repos[0].CommonDir
}

// Repositories returns the common folder of each repository, by its path in the tree: "." and any submodules.
func (t *Tree) Repositories() map[string]string {
	dirs := map[string]string{}
	for _, r := range t.repos {
		dirs[r.Prefix] = r.CommonDir
	}
	return dirs
}

// Branch returns the branch that is checked out, or "".
func (t *Tree) Branch() string {
	if len(t.repos) == 0 {
		return ""
	}
	return strings.TrimPrefix(t.repos[0].Ref, "refs/heads/")
}

// Paths lists the files in order. It leaves out untracked env files, so that nothing puts one in a layer.
func (t *Tree) Paths() []string { return t.paths }

// Stat returns the size of one of the files, and whether it is executable.
func (t *Tree) Stat(name string) (size int64, executable bool) {
	if i, ok := t.find(name); ok {
		return t.files[i].Stamp.Size, t.files[i].Mode == archive.Executable
	}
	return 0, false
}

// Read returns a file's content, following links to other files of the tree.
// What it returns is what Capture ships, even if the file changes in between.
func (t *Tree) Read(name string) ([]byte, error) {
	const maxLinks = 8
	for range maxLinks {
		i, ok := t.find(name)
		if !ok {
			break
		}
		data, err := t.pin(t.files[i])
		if err != nil || t.files[i].Mode != archive.Link {
			return data, err
		}
		if path.IsAbs(string(data)) {
			break
		}
		name = path.Join(path.Dir(name), string(data))
	}
	return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
}

func (t *Tree) pin(f file) (data []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	data, ok := t.pinned[f.Path]
	if !ok {
		if data, err = t.readAll(f); err == nil {
			t.pinned[f.Path] = data
		}
	}
	return data, err
}

// readAll returns a file's bytes or a link's target.
func (o Options) readAll(f file) ([]byte, error) {
	if f.Mode == archive.Folder {
		return nil, nil
	}
	if f.Mode == archive.Link {
		if target, err := os.Readlink(o.abs(f.Path)); err == nil {
			return []byte(o.portableTarget(f.Path, target)), nil
		}
		// Under core.symlinks=false a link is a file that holds its target.
	}
	return os.ReadFile(o.abs(f.Path))
}

// LeftBehind reports whether a file or folder was on the workstation, or lies in a folder that was, and is not shipped.
func (t *Tree) LeftBehind(name string) bool {
	i, _ := slices.BinarySearch(t.paths, name+"/")
	if t.has(name) || i < len(t.paths) && strings.HasPrefix(t.paths[i], name+"/") {
		return false
	}
	return slices.ContainsFunc(t.unlisted, func(top string) bool { return strings.HasPrefix(name+"/", top+"/") })
}

// Ignores reports whether git would ignore a path. It goes by the listing and the tree's .gitignore files.
func (t *Tree) Ignores(name string) bool {
	rules, dir := t.ownIgnoreRules, "."
	for segment := range strings.SplitSeq(name, "/") {
		text, _ := t.Read(path.Join(dir, ".gitignore")) // most folders have none
		rules = slices.Concat(rules, parseIgnoreFile(dir, text))
		dir = path.Join(dir, segment)
		if rules.ignores(dir, dir != name) {
			return true
		}
	}
	return t.LeftBehind(name) && !t.excluded(name)
}
