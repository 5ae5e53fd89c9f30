package writeback

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"gsd/internal/run/store"
)

// transaction changes a working tree by renames alone, so that it can take back each step.
type transaction struct {
	tree    *os.Root
	staging string // a folder in the tree for the new files and those that are moved aside
	undo    []func() error
}

// commit makes all of the changes or none. It first copies what they overwrite or delete to the folder keep.
func commit(tree *os.Root, changes []*change, keep string) error {
	t := &transaction{tree: tree, staging: ".gsd-" + store.NewID()}
	if err := tree.Mkdir(t.staging, 0o700); err != nil {
		return err
	}
	err := t.prepare(changes, keep)
	if err == nil {
		err = t.swap(changes)
	}
	if err != nil {
		if undoErr := t.rollBack(); undoErr != nil {
			return fmt.Errorf("%w; the tree could not be put back (%w), and its old files are in %s",
				err, undoErr, keep)
		}
	}
	_ = tree.RemoveAll(t.staging) // all that it holds is kept elsewhere too
	if err != nil {
		return err
	}
	for _, ch := range changes {
		t.removeEmptied(ch)
	}
	return nil
}

func (t *transaction) staged(kind string, i int) string {
	return path.Join(t.staging, kind+strconv.Itoa(i))
}

// prepare does all the copying, which is what may run out of room.
func (t *transaction) prepare(changes []*change, keep string) error {
	for i, ch := range changes {
		if ch.current != nil {
			if err := t.keep(ch, filepath.Join(keep, ch.Path)); err != nil {
				return fmt.Errorf("keep the old %s: %w", ch.Path, err)
			}
		}
		if !ch.Deleted {
			if err := t.stage(ch, t.staged("new", i)); err != nil {
				return fmt.Errorf("write %s: %w", ch.Path, err)
			}
		}
	}
	return nil
}

func (t *transaction) keep(ch *change, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if !ch.overwrites() {
		target, err := t.tree.Readlink(ch.Path)
		if err != nil {
			return err
		}
		return os.Symlink(target, name)
	}
	return copyFile(t.tree.Open, ch.Path, os.OpenFile, name, ch.current.Mode().Perm())
}

func (t *transaction) stage(ch *change, name string) error {
	if ch.Link != "" {
		return t.tree.Symlink(ch.Link, name)
	}
	if err := copyFile(os.Open, ch.source, t.tree.OpenFile, name, ch.mode()); err != nil || !ch.overwrites() {
		return err
	}
	return t.tree.Chmod(name, ch.mode()) // whatever the umask is
}

// copyFile makes a new file with the content of another. Either may be in the tree or outside it.
func copyFile(
	open func(string) (*os.File, error), from string,
	create func(string, int, fs.FileMode) (*os.File, error), to string, mode fs.FileMode,
) error {
	in, err := open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := create(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// swap moves the old files aside, then the folders that are in the way, and then the new files into place.
func (t *transaction) swap(changes []*change) error {
	for i, ch := range changes {
		if ch.current == nil {
			continue
		}
		if err := t.rename(ch.Path, t.staged("old", i)); err != nil {
			return err
		}
		info, err := t.tree.Lstat(t.staged("old", i))
		if err != nil || info.Size() != ch.current.Size() || !info.ModTime().Equal(ch.current.ModTime()) {
			return fmt.Errorf("%s was edited just now", ch.Path)
		}
	}
	for i, ch := range changes {
		if ch.Deleted {
			continue
		}
		if ch.replacesFolder {
			if err := t.removeFolders(ch.Path); err != nil {
				return err
			}
		}
		if err := t.makeFolder(path.Dir(ch.Path)); err != nil {
			return err
		}
		if _, err := t.tree.Lstat(ch.Path); err == nil {
			return fmt.Errorf("another file is in the place of %s", ch.Path)
		}
		if err := t.rename(t.staged("new", i), ch.Path); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) rename(from, to string) error {
	if err := t.tree.Rename(from, to); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return t.tree.Rename(to, from) })
	return nil
}

// makeFolder makes a folder and those above it. It follows no link, not even one that has just come back.
func (t *transaction) makeFolder(dir string) error {
	if dir == "." {
		return nil
	}
	if err := t.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	if info, err := t.tree.Lstat(dir); err == nil && info.IsDir() {
		return nil
	}
	if err := t.tree.Mkdir(dir, 0o777); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return t.tree.Remove(dir) })
	return nil
}

// removeFolders removes a folder that holds nothing but folders.
func (t *transaction) removeFolders(dir string) error {
	entries, err := fs.ReadDir(t.tree.FS(), dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			return fmt.Errorf("%s is not empty", dir)
		}
		if err := t.removeFolders(path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	if err := t.tree.Remove(dir); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return t.tree.Mkdir(dir, 0o777) })
	return nil
}

func (t *transaction) rollBack() error {
	var err error
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// removeEmptied removes the folders that went with a deleted file, unless they hold something else.
func (t *transaction) removeEmptied(ch *change) {
	if ch.DeletedFolder == "" {
		return
	}
	for dir := path.Dir(ch.Path); dir != "." && len(dir) >= len(ch.DeletedFolder); dir = path.Dir(dir) {
		info, err := t.tree.Lstat(dir)
		if err != nil || !info.IsDir() || t.tree.Remove(dir) != nil {
			return
		}
	}
}
