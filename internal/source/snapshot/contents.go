package snapshot

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"gsd/internal/source/archive"
	"gsd/internal/source/private"
	"gsd/internal/sys/safepath"
	"gsd/reaper/watchdog/wire"
)

// each visits the entries whose paths are wanted: those of the base, and then those of the delta.
func (s *Snapshot) each(wanted func(name string) bool, visit func(*tar.Header, io.Reader) error) error {
	for _, entries := range []*tar.Reader{tar.NewReader(s.Base()), tar.NewReader(s.Delta())} {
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

// Subset returns an archive of the entries whose paths are wanted. It fails if their content is over limit bytes.
func (s *Snapshot) Subset(wanted func(name string) bool, limit int64) ([]byte, error) {
	var subset bytes.Buffer
	out := tar.NewWriter(&subset)
	err := s.each(wanted, func(header *tar.Header, content io.Reader) error {
		if int64(subset.Len())+header.Size > limit {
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
	return subset.Bytes(), err
}

// readEach returns what read makes of each wanted file or link, as the snapshot finally has it.
func readEach[T any](
	s *Snapshot, wanted func(name string) bool, read func(*tar.Header, io.Reader) (T, error),
) (map[string]T, error) {
	values := map[string]T{}
	err := s.each(wanted, func(header *tar.Header, content io.Reader) (err error) {
		switch header.Typeflag {
		case wire.TypeRemove:
			delete(values, header.Name)
		case tar.TypeReg, tar.TypeSymlink:
			values[header.Name], err = read(header, content)
		}
		return err
	})
	return values, err
}

// Entry is a file or a link in a snapshot.
type Entry struct {
	Sum        string // the [archive.Sum] of the content, or the [archive.LinkSum] of the target
	Executable bool
}

// Entries returns the files and links of the project whose paths are wanted.
func (s *Snapshot) Entries(wanted func(name string) bool) (map[string]Entry, error) {
	inProject := func(name string) bool { return wanted(name) && safepath.InProject(name) }
	return readEach(s, inProject, func(header *tar.Header, content io.Reader) (Entry, error) {
		if header.Typeflag == tar.TypeSymlink {
			return Entry{Sum: archive.LinkSum(header.Linkname)}, nil
		}
		sum, err := archive.Sum(content)
		return Entry{Sum: sum, Executable: header.Mode&0o100 != 0}, err
	})
}

// Contents returns the first limit bytes of each file whose path is wanted. A link is empty.
func (s *Snapshot) Contents(wanted func(name string) bool, limit int64) (map[string][]byte, error) {
	return readEach(s, wanted, func(_ *tar.Header, content io.Reader) ([]byte, error) {
		return io.ReadAll(io.LimitReader(content, limit))
	})
}

// Folder returns a folder of the project, by paths from there, less the env files that no image may hold.
// A link's content is its target. Folder fails if the files hold more than limit bytes.
func (s *Snapshot) Folder(dir string, limit int64) (files map[string]string, modes map[string]fs.FileMode, err error) {
	files, modes = map[string]string{}, map[string]fs.FileMode{}
	wanted := func(name string) bool {
		isInside := dir == "." || strings.HasPrefix(name, dir+"/")
		return isInside && safepath.InProject(name) && !slices.Contains(s.EnvFiles, name)
	}
	room := limit
	found, err := readEach(s, wanted, func(header *tar.Header, content io.Reader) (string, error) {
		if room -= header.Size; room < 0 {
			return "", fmt.Errorf("the files hold more than %d bytes", limit)
		}
		modes[strings.TrimPrefix(header.Name, dir+"/")] = header.FileInfo().Mode()
		data, err := io.ReadAll(content)
		return string(data) + header.Linkname, err
	})
	for name, content := range found {
		files[strings.TrimPrefix(name, dir+"/")] = content
	}
	return files, modes, err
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
	wanted := func(name string) bool {
		_, oneWay := slices.BinarySearch(s.OneWay, name)
		return !oneWay && safepath.InProject(name)
	}
	held, err := readEach(s, wanted, func(_ *tar.Header, content io.Reader) ([]string, error) {
		data, err := io.ReadAll(io.LimitReader(content, maxManifestBytes))
		isAbsent := func(text string) bool { return !bytes.Contains(data, []byte(text)) }
		return slices.DeleteFunc(slices.Clone(texts), isAbsent), err
	})
	published := slices.Concat(slices.Collect(maps.Values(held))...)
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return slices.Contains(published, text) }), err
}
