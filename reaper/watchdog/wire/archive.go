package wire

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// TypeRemove marks an entry of an archive that deletes its path. Archives have
// no end marker, so one can follow another.
const TypeRemove = tar.TypeFifo

// Extract lays an archive that gsd made over the folder root.
func Extract(r io.Reader, root string) error {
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
		if !filepath.IsLocal(entry.Name) {
			return fmt.Errorf("%q is not a path in the project", entry.Name)
		}
		if entry.Typeflag == TypeRemove {
			if err := Remove(root, entry.Name); err != nil {
				return err
			}
			made = ""
			continue
		}
		name := filepath.Join(root, entry.Name)
		if dir := filepath.Dir(name); dir != made {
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
	case TypePatch:
		return applyPatch(name, content)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	// Hiding the file's ReadFrom makes the copy use buf.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buf)
	return errors.Join(err, file.Close())
}

// Remove deletes paths under root, and the folders that this leaves empty.
func Remove(root string, paths ...string) error {
	for _, name := range paths {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not a path in the project", name)
		}
		if err := os.RemoveAll(filepath.Join(root, name)); err != nil {
			return err
		}
		dir := filepath.Dir(name)
		for dir != "." && os.Remove(filepath.Join(root, dir)) == nil {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}
