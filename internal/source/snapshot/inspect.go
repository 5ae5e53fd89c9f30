package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"gsd/internal/source/archive"
	"gsd/internal/source/private"
)

// candidate is a path that may or may not be on disk.
type candidate struct {
	path   string
	mode   fs.FileMode // what git's index says, where the disk cannot be asked
	sparse bool

	tracked  bool
	ignored  bool
	settings bool // of an installer, to be sent less its credentials
}

// stamp is what stat says of a file. While it stays the same, so does the
// content: programs can set the size and the mtime, but not the change time.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// trusted reports whether an equal stamp proves equal content.
func (s stamp) trusted() bool { return s.Changed != 0 }

// stampOf returns a file's stamp. That of a file which has only just changed is not trusted,
// since a second change within the same tick of the file system's clock would leave no trace.
func stampOf(info fs.FileInfo, now time.Time) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = changeTime(info)
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if s.Changed > now.Add(-tick).UnixNano() {
		s.Changed = 0
	}
	return s
}

// inspect keeps the candidates that are on disk, as they are there.
func (l *lister) inspect(ctx context.Context, found []candidate) error {
	if err := checkCount(found); err != nil {
		return err
	}
	now := time.Now()
	folders := &folders{tree: l.Options, foldCase: len(l.repos) > 0 && l.repos[0].Is("ignorecase", true)}
	files := make([]file, len(found))
	var g errgroup.Group
	share := len(found)/runtime.GOMAXPROCS(0) + 100
	for from := 0; from < len(found); from += share {
		g.Go(func() (err error) {
			for i := from; i < min(from+share, len(found)) && err == nil && ctx.Err() == nil; i++ {
				files[i], err = l.stat(found[i], folders, now)
			}
			return err
		})
	}
	if err := errors.Join(g.Wait(), context.Cause(ctx)); err != nil {
		return err
	}

	var sparse int
	var empty []string
	for i, f := range files {
		if f.Path == "" && found[i].sparse {
			sparse++
		} else if f.Mode == archive.Folder && found[i].tracked {
			empty = append(empty, f.Path)
		}
	}
	if sparse > 0 {
		note := fmt.Sprintf("this is a sparse checkout: %d tracked files are missing from the snapshot", sparse)
		l.notes = append(l.notes, note)
	}
	if len(empty) > 0 {
		l.notes = append(l.notes, "submodule "+firstAndCount(empty)+" is empty or has no .git, so none of it is shipped; "+
			"`git submodule update --init` fills it")
	}

	files = slices.DeleteFunc(files, func(f file) bool { return f.Path == "" })
	slices.SortStableFunc(files, func(a, b file) int { return strings.Compare(a.Path, b.Path) })
	l.files = slices.CompactFunc(files, func(a, b file) bool { return a.Path == b.Path })
	l.paths = make([]string, 0, len(l.files))
	for _, f := range l.files {
		if err := checkManifest(f); err != nil {
			return err
		}
		if !f.Private && f.Mode != archive.Folder {
			l.paths = append(l.paths, f.Path)
		}
	}
	return checkSize(l.files)
}

// stat returns the zero file for a candidate that is gone or cannot be shipped.
func (l *lister) stat(c candidate, folders *folders, now time.Time) (file, error) {
	name, ok := folders.resolve(c.path)
	if !ok {
		return file{}, nil
	}
	info, err := os.Lstat(l.abs(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return file{}, nil
	}
	if err != nil {
		return file{}, err
	}
	f := file{Path: name, Mode: archive.Plain, Stamp: stampOf(info, now), Ignored: c.ignored}
	f.Private = !c.tracked && private.IsEnvFile(name)
	mode := info.Mode()
	switch {
	case mode.IsDir() && c.mode == archive.Folder:
		return file{Path: name, Mode: archive.Folder}, nil
	case c.settings: // it is sent as a file, even if it is a link to the user's own
	case mode&fs.ModeSymlink != 0:
		f.Mode = archive.Link
	case !mode.IsRegular():
		return file{}, nil
	case c.mode != 0 && c.mode != archive.Folder:
		f.Mode = c.mode
	case mode&0o100 != 0:
		f.Mode = archive.Executable
	}
	return f, nil
}

// folders finds how a path is spelled on disk, and refuses one that leads through a link.
type folders struct {
	tree     Options
	foldCase bool     // the file system ignores case, so git's spelling may be an old one
	known    sync.Map // from a folder's path to its *folder, nil if it is not a real folder
}

type folder struct {
	path  string            // as spelled on disk, with a final slash unless it is the root
	names map[string]string // under foldCase: from names, exact and in lower case, to their spelling
}

func (f *folders) resolve(name string) (string, bool) {
	dir, base := path.Split(name)
	parent := f.folder(dir)
	if parent == nil {
		return "", false
	}
	if f.foldCase {
		name = parent.path + cmp.Or(parent.names[base], parent.names[strings.ToLower(base)], base)
	}
	return name, true
}

func (f *folders) folder(dir string) *folder {
	if known, ok := f.known.Load(dir); ok {
		return known.(*folder)
	}
	found := f.open(dir)
	f.known.Store(dir, found)
	return found
}

func (f *folders) open(dir string) *folder {
	// The user named the folders outside the project, so they may be links.
	if dir != "" && !slices.Contains(f.tree.With, strings.TrimSuffix(dir, "/")) {
		name, ok := f.resolve(strings.TrimSuffix(dir, "/"))
		if !ok {
			return nil
		}
		if info, err := os.Lstat(f.tree.abs(name)); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return nil
		}
		dir = name + "/"
	}
	found := &folder{path: dir}
	if f.foldCase {
		entries, _ := os.ReadDir(f.tree.abs(dir)) // if it cannot be read, git's spelling stands
		found.names = make(map[string]string, len(entries))
		for _, entry := range entries {
			found.names[strings.ToLower(entry.Name())] = entry.Name()
		}
		for _, entry := range entries {
			found.names[entry.Name()] = entry.Name()
		}
	}
	return found
}

// Spelling returns a folder's path from root in the letter case that it has on disk.
// Where the file system ignores case, a shell keeps the path as it was typed.
func Spelling(root, dir string) string {
	name, ok := (&folders{tree: Options{Root: root}, foldCase: true}).resolve(dir)
	if !ok {
		return dir
	}
	return name
}

// firstAndCount names the first of a list and counts the rest.
func firstAndCount(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s (and %d more)", names[0], len(names)-1)
}
