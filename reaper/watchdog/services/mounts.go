//go:build linux || windows

package services

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"gsd/reaper/watchdog/wire"
)

// packMounts writes a service's mounts, from a project at root, as an archive. Every
// user may read what is in it, since the service's own is not known. It holds no times,
// so the same files give the same bytes.
func packMounts(w io.Writer, root string, mounts []wire.Mount) error {
	archive := tar.NewWriter(w)
	for _, mount := range mounts {
		share := func(entry *tar.Header) { shareWithAll(entry, mount.ReadOnly) }
		if mount.Source != "" {
			if err := packTree(archive, filepath.Join(root, mount.Source), mount.Target, share); err != nil {
				return err
			}
			continue
		}
		entry := &tar.Header{Name: mount.Target, Size: int64(len(mount.Content))}
		if mount.Content == "" {
			entry.Typeflag = tar.TypeDir
		}
		share(entry)
		if err := archive.WriteHeader(entry); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, mount.Content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// writeBits are the permissions that a read-only mount lacks.
const writeBits = 0o222

// shareWithAll takes an entry's owner and times away. Anyone may write in a folder, but not to a file,
// since servers ignore settings that anyone could have changed.
func shareWithAll(entry *tar.Header, readOnly bool) {
	mode := int64(0o644)
	if entry.Typeflag == tar.TypeDir {
		mode = 0o777
	} else if entry.Mode&0o100 != 0 {
		mode = 0o755
	}
	if readOnly {
		mode &^= writeBits
	}
	*entry = tar.Header{
		Name: entry.Name, Typeflag: entry.Typeflag, Linkname: entry.Linkname, Size: entry.Size, Mode: mode,
	}
}

// packTree adds a file or a folder to an archive under the name target. Adjust may change each entry.
func packTree(archive *tar.Writer, source, target string, adjust func(*tar.Header)) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.Walk(source, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		link, _ := os.Readlink(name) // only a link has a target
		entry, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		entry.Name = path.Join(target, filepath.ToSlash(name[len(source):]))
		adjust(entry)
		if err := archive.WriteHeader(entry); err != nil || !info.Mode().IsRegular() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(archive, file)
		return err
	})
}

// unpackTree lays out an archive whose names are absolute. A folder that is
// already there keeps its owner and mode, unless exact is set or it is to be read-only.
func unpackTree(r io.Reader, exact bool) error {
	for archive := tar.NewReader(r); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if entry.Typeflag == tar.TypeDir && entry.Mode&writeBits == 0 {
			defer os.Chmod(entry.Name, 0o555) //nolint:errcheck // a folder that is another user's is closed already
			entry.Mode = 0o755                // until it is filled
		}
		if info, err := os.Stat(entry.Name); err == nil && info.IsDir() && !exact {
			continue
		}
		if err := unpackEntry(entry, archive); err != nil {
			return err
		}
	}
}

func unpackEntry(entry *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(entry.Name), 0o755); err != nil {
		return err
	}
	var err error
	switch entry.Typeflag {
	case tar.TypeSymlink:
		_ = os.Remove(entry.Name) // there may be nothing in the way
		return os.Symlink(entry.Linkname, entry.Name)
	case tar.TypeDir:
		err = os.MkdirAll(entry.Name, 0o755)
	default:
		var file *os.File
		if file, err = os.Create(entry.Name); err == nil {
			_, err = io.Copy(file, content)
			err = errors.Join(err, file.Close())
		}
	}
	if err == nil && entry.Uid != 0 {
		err = os.Chown(entry.Name, entry.Uid, entry.Gid)
	}
	return errors.Join(err, os.Chmod(entry.Name, entry.FileInfo().Mode().Perm()))
}
