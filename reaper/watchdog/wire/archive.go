package wire

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Kinds of entry that gsd adds to tar's. Archives have no end marker, so one can follow another.
const (
	TypeRemove = tar.TypeFifo // deletes its path
	TypeTouch  = tar.TypeChar // sets the time of the file at its path
)

// MissingHistoryFile is where the project's git notes each object that it wanted and did not have.
const MissingHistoryFile = HomeDir + "/.gsd-missing-history"

// SetTime gives an entry the time of its file. The format keeps whole seconds, so a spare field holds the rest.
func SetTime(entry *tar.Header, modified time.Time) {
	entry.ModTime, entry.Devminor = modified.Truncate(time.Second), int64(modified.Nanosecond())
}

func applyTime(name string, entry *tar.Header) error {
	if entry.ModTime.Unix() <= 0 {
		return nil
	}
	return os.Chtimes(name, time.Time{}, entry.ModTime.Add(time.Duration(entry.Devminor)))
}

// Extract lays an archive that gsd made over the folder root. It passes over the folders outside the project.
func Extract(r io.Reader, root string) error { return extract(r, root, filepath.IsLocal) }

// ExtractAll is Extract for a container, where the folders outside the project are laid beside root.
func ExtractAll(r io.Reader, root string) error {
	return extract(r, root, func(string) bool { return true })
}

func extract(r io.Reader, root string, wanted func(name string) bool) error {
	archive := tar.NewReader(r)
	buf := make([]byte, 128<<10)
	made := ""
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !wanted(entry.Name) {
			continue
		}
		if entry.Typeflag == TypeRemove {
			if err := Remove(root, entry.Name); err != nil {
				return err
			}
			made = ""
			continue
		}
		name := filepath.Join(root, entry.Name)
		dir := filepath.Dir(name)
		if dir != made {
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			made = dir
		}
		err = create(name, entry, archive, buf)
		if errors.Is(err, fs.ErrExist) {
			if err = os.RemoveAll(name); err == nil {
				err = create(name, entry, archive, buf)
			}
		}
		if err != nil {
			return err
		}
	}
}

// create fails with fs.ErrExist, before reading any content, if something is in the way.
func create(name string, entry *tar.Header, content io.Reader, buf []byte) error {
	switch entry.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(name, 0o755)
	case tar.TypeSymlink:
		return os.Symlink(entry.Linkname, name)
	case TypeTouch:
		return applyTime(name, entry)
	case TypePatch:
		return applyPatch(name, content)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	// Hiding the file's ReadFrom makes the copy use buf.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buf)
	return errors.Join(err, file.Close(), applyTime(name, entry))
}

// Remove deletes paths under root, and the folders that this leaves empty.
func Remove(root string, paths ...string) error {
	for _, name := range paths {
		base := filepath.Base(name)
		if base == "." || base == ".." || filepath.IsAbs(name) {
			return fmt.Errorf("%q is not a path in or beside the project", name)
		}
		if err := os.RemoveAll(filepath.Join(root, name)); err != nil {
			return err
		}
		dir := filepath.Dir(name)
		for dir != "." && filepath.Base(dir) != ".." && os.Remove(filepath.Join(root, dir)) == nil {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}
