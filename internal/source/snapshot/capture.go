package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gsd/internal/source/archive"
	"gsd/internal/source/gitcopy"
	"gsd/spec"
)

// A difference may hold this much, or a twentieth of the base if that is more,
// before the tree gets a new base.
const (
	deltaFiles   = 400
	deltaBytes   = 4 << 20
	deltaCommits = 300
	// maxDeltaBytes bounds the memory that a snapshot takes.
	maxDeltaBytes = 24 << 20
	// streamSize is the size from which a file is not held in memory.
	streamSize = 1 << 20
)

// Capture reads the tree into a snapshot. Bases are kept under cacheDir.
// If a file has gone since the listing, as an editor's temporary ones do, it lists the tree again.
func (t *Tree) Capture(ctx context.Context, cacheDir string) (*Snapshot, error) {
	for retries := 3; ; retries-- {
		s, err := t.capturer(cacheDir).capture(ctx)
		if !errors.Is(err, errFileVanished) || retries == 0 {
			return s, err
		}
		if err := t.list(ctx); err != nil {
			return nil, err
		}
	}
}

// capturer reads a listing's files into archives. It fills in their sums as it goes.
type capturer struct {
	Options
	listing
	pinned map[string][]byte
	cache  cache
}

func (t *Tree) capturer(cacheDir string) *capturer {
	return &capturer{t.Options, t.listing, t.pinned, baseCache(cacheDir, t.Root)}
}

// copies returns a writer of the repositories' copies.
func (c *capturer) copies(a *archive.Writer, commitRoom int) gitcopy.Writer {
	files := gitcopy.Files{Has: c.has, Excluded: c.excluded}
	return gitcopy.Writer{Files: files, Archive: a, Scratch: c.cache.scratch, CommitRoom: commitRoom}
}

func (c *capturer) capture(ctx context.Context) (*Snapshot, error) {
	s := &Snapshot{Options: c.Options, Files: len(c.files), dirty: func() bool { return true }}
	if len(c.repos) > 0 && c.repos[0].Commit != "" {
		s.Commit = c.repos[0].Commit
		// Nothing waits for this before the result, so it runs beside the container's start.
		isDirty := gitcopy.DirtyCheck(c.repos, c.has)
		s.dirty = sync.OnceValue(func() bool { return isDirty(context.WithoutCancel(ctx)) })
		defer func() { go s.dirty() }()
	}

	base, baseArchive := c.cache.open(c.Exclude)
	err := c.difference(ctx, s, base)
	if errors.Is(err, archive.ErrOverflow) {
		_ = baseArchive.Close() // nil without a base
		s.delta = nil
		base, baseArchive, err = c.rebase(ctx)
	}
	if err == nil {
		err = c.addUnlayered(ctx, s)
	}
	s.BaseDigest, s.baseBytes, s.base = base.Digest, base.Bytes, baseArchive
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}

	s.Digest, s.Notes = c.digest(), slices.Clone(c.notes)
	s.paths, s.Ignored = c.paths, c.unlisted
	var pointers []string
	for _, f := range c.files {
		if f.Pointer {
			pointers = append(pointers, f.Path)
		}
		if f.Ignored || f.Private {
			s.OneWay = append(s.OneWay, f.Path)
		}
		if f.Private {
			s.EnvFiles = append(s.EnvFiles, f.Path)
		}
	}
	if len(pointers) > 0 {
		note := firstAndCount(pointers) + " is a Git LFS pointer, not the file; `git lfs pull` fetches it"
		s.Notes = append(s.Notes, note)
	}
	return s, nil
}

// compare pairs the tree with a base, and copies the sum of each file whose stamp is unchanged.
// It returns the base's entry for each file, which is nil for a new one, and the paths that are gone.
func (c *capturer) compare(base *baseIndex) (olds []*file, gone []string) {
	olds = make([]*file, len(c.files))
	rest := base.Files // both lists are in order
	for i := range c.files {
		f := &c.files[i]
		for ; len(rest) > 0 && rest[0].Path < f.Path; rest = rest[1:] {
			gone = append(gone, rest[0].Path)
		}
		if f.sentEachRun() || len(rest) == 0 || rest[0].Path != f.Path {
			continue
		}
		olds[i], rest = &rest[0], rest[1:]
		if old := olds[i]; old.Stamp == f.Stamp && f.Stamp.trusted() {
			f.Sum, f.Pointer = old.Sum, old.Pointer
		}
	}
	for _, old := range rest {
		gone = append(gone, old.Path)
	}
	return olds, gone
}

// difference sets the snapshot's delta to what turns the base into the tree.
func (c *capturer) difference(ctx context.Context, s *Snapshot, base *baseIndex) error {
	olds, gone := c.compare(base)
	var baseBytes int64
	for _, old := range base.Files {
		baseBytes += old.Stamp.Size
	}
	var delta bytes.Buffer
	room := min(max(deltaBytes, baseBytes/20), maxDeltaBytes)
	a := archive.NewWriter(&delta, room)
	spare := max(deltaFiles, len(base.Files)/20) - len(gone) // how many more files the delta may hold

	for prefix := range base.Repos {
		if !slices.ContainsFunc(c.repos, func(r *gitcopy.Repo) bool { return r.Prefix == prefix }) {
			a.Remove(filepath.ToSlash(filepath.Join(prefix, ".git")))
		}
	}
	for _, name := range gone {
		a.Remove(name)
	}
	restamped := 0
	for i := 0; i < len(c.files) && spare >= 0; i++ {
		f, old := &c.files[i], olds[i]
		same, err := c.isSame(ctx, f, old)
		switch {
		case err != nil || f.sentEachRun():
		case !same:
			if old != nil && old.Mode != f.Mode {
				a.Remove(f.Path)
			}
			spare--
			err = c.read(ctx, f, a)
		case old.Stamp.Modified != f.Stamp.Modified:
			// The base keeps its stamp, which says what time its archive holds.
			if c.Inputs && f.Mode != archive.Link {
				a.Touch(f.entry())
				spare--
			}
		case old.Stamp != f.Stamp && f.Stamp.trusted():
			old.Stamp = f.Stamp
			restamped++
		}
		if err != nil {
			return err
		}
	}
	if spare < 0 {
		return archive.ErrOverflow
	}
	if err := a.Flush(); err != nil {
		return err
	}
	if err := c.addRepos(ctx, &delta, a.Room, base); err != nil {
		return err
	}
	s.delta = delta.Bytes()
	if restamped > 50 {
		_ = c.cache.save(base) // only spares the next snapshot from reading those files again
	}
	return nil
}

// isSame reports whether a file has the mode and the content of its entry in the base, which may be nil.
func (c *capturer) isSame(ctx context.Context, f, old *file) (same bool, err error) {
	if old == nil || old.Mode != f.Mode {
		return false, nil
	}
	if f.Sum == "" && old.Stamp.Size == f.Stamp.Size {
		err = c.read(ctx, f, nil)
	}
	return f.Sum == old.Sum, err
}

// addRepos appends to a delta what brings the base's repositories up to date.
func (c *capturer) addRepos(ctx context.Context, delta *bytes.Buffer, room int64, base *baseIndex) error {
	inBase := sync.OnceValue(func() map[string]gitcopy.Copy { return c.cache.repos(base) })
	for _, r := range c.repos {
		state := r.State(c.Exclude)
		if base.Repos[r.Prefix] == state {
			continue
		}
		key := fmt.Sprint(baseVersion, base.Digest, state)
		update, err := c.cache.repoDelta(r.Prefix, key, func(w io.Writer) error {
			a := archive.NewWriter(w, room)
			_, err := c.copies(a, deltaCommits).Write(ctx, r, inBase()[r.Prefix])
			return errors.Join(err, a.Flush())
		})
		if err != nil {
			return err
		}
		room -= int64(len(update))
		delta.Write(update)
	}
	return nil
}

// sentEachRun reports whether a file stays out of the base. No bench or cache may keep a private file,
// and an empty folder must be made last, since a removal takes the folders that it leaves empty.
func (f file) sentEachRun() bool { return f.Private || f.Mode == archive.Folder }

// addUnlayered appends to the delta the files that are sent with each run.
func (c *capturer) addUnlayered(ctx context.Context, s *Snapshot) error {
	delta := bytes.NewBuffer(s.delta)
	a := archive.NewWriter(delta, maxBytes)
	for i := range c.files {
		if !c.files[i].sentEachRun() {
			continue
		}
		if err := c.read(ctx, &c.files[i], a); err != nil {
			return err
		}
	}
	err := a.Flush()
	s.delta = delta.Bytes()
	return err
}

// rebase archives the whole tree as its new base.
func (c *capturer) rebase(ctx context.Context) (*baseIndex, *os.File, error) {
	base := &baseIndex{Version: baseVersion, Exclude: c.Exclude, Repos: map[string]string{}}
	repos := map[string]gitcopy.Copy{}
	file, err := c.cache.replace(base, repos, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 1<<20)
		a := archive.NewWriter(buffered, 4*maxBytes)
		identity := sha256.New()
		fmt.Fprintf(identity, "%d %q\n", baseVersion, c.Exclude)
		base.Files = make([]file, 0, len(c.files))
		for i := range c.files {
			f := &c.files[i]
			if f.sentEachRun() {
				continue
			}
			if err := c.read(ctx, f, a); err != nil {
				return err
			}
			base.Files = append(base.Files, *f)
			fmt.Fprintf(identity, "%q %d %d %x\n", f.Path, f.Mode, f.Stamp.Modified, f.Sum)
		}
		for _, r := range c.repos {
			written, err := c.copies(a, gitcopy.MaxCommits).Write(ctx, r, gitcopy.Copy{})
			if err != nil {
				return err
			}
			repos[r.Prefix], base.Repos[r.Prefix] = written, r.State(c.Exclude)
			fmt.Fprintln(identity, r.Prefix, base.Repos[r.Prefix])
		}
		base.Digest = hex.EncodeToString(identity.Sum(nil))
		return errors.Join(a.Flush(), buffered.Flush())
	})
	return base, file, err
}

// read sets a file's sum and, given an archive, adds the very bytes that it summed.
func (c *capturer) read(ctx context.Context, f *file, a *archive.Writer) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	data, pinned := c.pinned[f.Path]
	if !pinned && f.Stamp.Size >= streamSize {
		if a == nil {
			a = archive.NewWriter(io.Discard, maxBytes)
		}
		f.Sum, err = a.AddFile(ctx, f.entry(), c.abs(f.Path))
		return explainVanished(f, err)
	}
	if !pinned {
		if data, err = c.readAll(*f); err != nil {
			return explainVanished(f, err)
		}
	}
	sum := sha256.Sum256(data)
	f.Sum = string(sum[:])
	f.Pointer = bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/"))
	if a == nil {
		return nil
	}
	a.Add(f.entry(), data)
	return a.Flush()
}

// errFileVanished means that a file was deleted between the listing and the capture, so both must be done again.
var errFileVanished = errors.New("a file was deleted while the snapshot was taken")

func explainVanished(f *file, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return spec.WithHint(fmt.Errorf("%w: %s", errFileVanished, f.Path),
			"ignore temporary files in .gitignore, or try again")
	}
	return err
}

// digest identifies the files' paths, modes and content. Their sums must be known.
func (c *capturer) digest() string {
	hash := sha256.New()
	var entry []byte
	for _, f := range c.files {
		if f.Mode == archive.Folder {
			continue
		}
		entry = append(entry[:0], f.Path...)
		entry = append(entry, 0, byte(f.Mode>>24), byte(f.Mode))
		entry = append(entry, f.Sum...)
		hash.Write(entry)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// Digest returns the digest that a snapshot of the project would have now.
func Digest(ctx context.Context, opts Options, cacheDir string) (string, error) {
	loaded := make(chan *baseIndex, 1)
	go func() { loaded <- baseCache(cacheDir, opts.Root).load() }()
	tree, err := List(ctx, opts)
	if err != nil {
		return "", err
	}
	t := tree.capturer(cacheDir)
	t.compare(<-loaded)
	for i := range t.files {
		if t.files[i].Sum == "" {
			if err := t.read(ctx, &t.files[i], nil); err != nil {
				return "", err
			}
		}
	}
	return t.digest(), nil
}
