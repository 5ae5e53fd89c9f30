package snapshot

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"gsd/internal/source/archive"
	"gsd/internal/source/private"
	"gsd/internal/sys/safepath"
	"gsd/reaper/watchdog/wire"
)

// each visits the entries whose paths are wanted: those of the base, and then those of the delta.
func (s *Snapshot) each(wanted func(name string) bool, visit func(*tar.Header, io.Reader) error) error {
	base, err := s.Base()
	if err != nil {
		return err
	}
	for _, entries := range []*tar.Reader{tar.NewReader(base), tar.NewReader(s.Delta())} {
		for {
			header, err := entries.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil && wanted(header.Name) {
				err = visit(header, entries)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Part returns an archive of the entries whose paths are wanted. It fails if their content is over limit bytes.
func (s *Snapshot) Part(wanted func(name string) bool, limit int64) ([]byte, error) {
	var part bytes.Buffer
	out := tar.NewWriter(&part)
	err := s.each(wanted, func(header *tar.Header, content io.Reader) error {
		if int64(part.Len())+header.Size > limit {
			return fmt.Errorf("the files hold more than %d bytes", limit)
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(out, content)
		return err
	})
	if err == nil {
		err = out.Close()
	}
	return part.Bytes(), err
}

// Entry is a file or a link in a snapshot.
type Entry struct {
	Sum        string // the [archive.Sum] of the content, or the [archive.LinkSum] of the target
	Executable bool
}

// Entries returns the files and links of the project whose paths are wanted.
func (s *Snapshot) Entries(wanted func(name string) bool) (map[string]Entry, error) {
	entries := map[string]Entry{}
	inProject := func(name string) bool { return wanted(name) && safepath.InProject(name) }
	err := s.each(inProject, func(header *tar.Header, content io.Reader) error {
		switch header.Typeflag {
		case wire.TypeRemove:
			delete(entries, header.Name)
		case tar.TypeSymlink:
			entries[header.Name] = Entry{Sum: archive.LinkSum(header.Linkname)}
		case tar.TypeReg:
			sum, err := archive.Sum(content)
			entries[header.Name] = Entry{Sum: sum, Executable: header.Mode&0o100 != 0}
			return err
		}
		return nil
	})
	return entries, err
}

// Contents returns the first limit bytes of each regular file whose path is wanted.
func (s *Snapshot) Contents(wanted func(name string) bool, limit int64) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := s.each(wanted, func(header *tar.Header, content io.Reader) (err error) {
		switch header.Typeflag {
		case tar.TypeReg:
			files[header.Name], err = io.ReadAll(io.LimitReader(content, limit))
		case wire.TypeRemove:
			delete(files, header.Name)
		}
		return err
	})
	return files, err
}

// EnvSecrets returns the texts in the snapshot's EnvFiles that may be secrets, each with its file.
func (s *Snapshot) EnvSecrets() (map[string]string, error) {
	secrets := map[string]string{}
	if len(s.EnvFiles) == 0 {
		return secrets, nil
	}
	files, err := s.Contents(func(name string) bool { return slices.Contains(s.EnvFiles, name) }, maxManifestBytes)
	for name, data := range files {
		for _, secret := range private.EnvSecrets(data) {
			secrets[secret] = name
		}
	}
	return secrets, err
}

// Unpublished returns those of some texts that are in none of the project's own files. Ignored files do not count.
func (s *Snapshot) Unpublished(texts []string) ([]string, error) {
	texts = slices.Clone(texts)
	wanted := func(name string) bool {
		_, oneWay := slices.BinarySearch(s.OneWay, name)
		return len(texts) > 0 && !oneWay && safepath.InProject(name)
	}
	err := s.each(wanted, func(_ *tar.Header, content io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(content, maxManifestBytes))
		texts = slices.DeleteFunc(texts, func(text string) bool { return bytes.Contains(data, []byte(text)) })
		return err
	})
	return texts, err
}

// Pack writes files, by path, as an archive for the watchdog. The same files give the same bytes.
func Pack(w io.Writer, files map[string][]byte, modes map[string]fs.FileMode) error {
	a := archive.NewWriter(w, maxBytes)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		a.Add(archive.Entry{Path: name, Mode: cmp.Or(modes[name], archive.Plain)}, files[name])
	}
	return a.Flush()
}
