package snapshot

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gsd/internal/source/archive"
	"gsd/internal/sys/home"
)

// Entry returns one of the files as it is shipped: its mode, and its content or, for a link, its target.
func (t *Tree) Entry(name string) ([]byte, fs.FileMode, error) {
	i, ok := t.find(name)
	if !ok {
		return nil, 0, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	data, err := t.pin(t.files[i])
	return data, t.files[i].Mode, err
}

// IsLink reports whether one of the files is a symbolic link.
func (t *Tree) IsLink(name string) bool {
	i, ok := t.find(name)
	return ok && t.files[i].Mode == archive.Link
}

// searched is what a search found in a file while it had a stamp.
type searched struct {
	Stamp   stamp
	Matches bool
}

// Search lists the files whose name ends in suffix and whose content matches a pattern.
// It keeps its findings, so that the next search reads only the files that have changed.
func (t *Tree) Search(suffix string, pattern *regexp.Regexp) (names []string) {
	before, now := map[string]searched{}, map[string]searched{}
	cacheDir, noCache := home.Cache()
	record := filepath.Join(cacheDir, home.Searches, home.Key(t.Root, suffix, pattern.String()))
	_ = readGob(record, &before) // what cannot be read is made again

	for _, f := range t.files {
		if !strings.HasSuffix(f.Path, suffix) {
			continue
		}
		found := before[f.Path]
		if found.Stamp != f.Stamp || !f.Stamp.trusted() || f.Mode == archive.Link {
			data, _ := os.ReadFile(t.abs(f.Path)) // an unreadable file fails the capture, which names it
			found = searched{Stamp: f.Stamp, Matches: pattern.Match(data)}
		}
		now[f.Path] = found
		if found.Matches {
			names = append(names, f.Path)
		}
	}

	if noCache == nil && !maps.Equal(before, now) {
		_ = writeGob(record, now) // without it the next search is only slower
	}
	return names
}
