// Package returned saves the files that a container sends back, and works out what the tests changed.
package returned

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gsd/internal/source/archive"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/safepath"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Files is what one container sent back.
type Files struct {
	dir     string
	files   map[string]wire.File
	folders map[string][]byte // the listings of the folders that changed
	notes   []spec.Event
	// rewritten lists the files that were written, but are as they were.
	rewritten []string

	settled bool // the saved files have been checked, and may stay

	// At most one of these takes the pieces that come next.
	open    *os.File
	listing string
}

// New returns a Files that saves in dir. It deletes what an earlier attempt saved there.
func New(dir string) *Files {
	_ = os.RemoveAll(dir) // whatever is left is written over or never named
	return &Files{dir: dir, files: map[string]wire.File{}, folders: map[string][]byte{}}
}

// Add takes the next file record of the log.
func (r *Files) Add(rec wire.Record) (err error) {
	if rec.File != nil {
		err = r.begin(rec.Path, *rec.File)
	}
	if r.listing != "" {
		r.folders[r.listing] = append(r.folders[r.listing], rec.Data...)
	}
	if err == nil && r.open != nil {
		_, err = r.open.Write(rec.Data)
	}
	if err != nil {
		err = spec.WithHint(fmt.Errorf("save a file that came back: %w", err), "make room in the run's folder")
		return spec.LegCollect.Fail(err)
	}
	return nil
}

func (r *Files) begin(name string, file wire.File) (err error) {
	r.endFile()
	switch {
	case file.Folder:
		r.listing = name
	case !safepath.InProject(name):
	case file.Link != "" && !safepath.LinkInProject(name, file.Link):
		if !file.Ignored {
			r.note("the link %q did not come back, as it may lead out of the project", name)
		}
	case file.Link != "":
		r.files[name] = file
	default:
		r.files[name] = file
		saved := filepath.Join(r.dir, name)
		if err := os.MkdirAll(filepath.Dir(saved), 0o700); err != nil {
			return err
		}
		r.open, err = os.OpenFile(saved, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return err
}

// Close deletes the saved files unless Changes has checked them, since one may hold a secret.
func (r *Files) Close() {
	r.endFile()
	if !r.settled {
		_ = os.RemoveAll(r.dir) // failing that, it goes with the run
	}
}

func (r *Files) endFile() {
	if r.open != nil {
		_ = r.open.Close() // its writes were checked
	}
	r.open, r.listing = nil, ""
}

func (r *Files) note(format string, args ...any) {
	r.notes = append(r.notes, spec.Event{Type: spec.EventNote, Text: fmt.Sprintf(format, args...)})
}

// Changes returns an event for each file that differs from the snapshot's.
func (r *Files) Changes(sources *snapshot.Snapshot) ([]spec.Event, error) {
	r.endFile()
	if len(r.files)+len(r.folders) == 0 {
		return r.notes, nil
	}
	files, err := r.compare(sources)
	if err == nil {
		err = r.withholdPrivate(files, sources)
	}
	if err != nil {
		return nil, spec.LegCollect.Fail(err)
	}
	events := r.notes
	for _, name := range slices.Sorted(maps.Keys(files)) {
		events = append(events, spec.Event{Type: spec.EventFile, File: new(files[name])})
	}
	if len(r.rewritten) > 0 {
		slices.Sort(r.rewritten)
		events = append(events, spec.Event{Type: spec.EventRewrote, Files: r.rewritten})
	}
	for name := range r.files {
		_, kept := files[name]
		if !kept {
			_ = wire.Remove(r.dir, name) // failing that, it goes with the run
		}
	}
	r.settled = true
	return events, nil
}

// compare returns, by path, the files that were changed, collected or deleted.
func (r *Files) compare(sources *snapshot.Snapshot) (map[string]spec.ChangedFile, error) {
	oneWay := func(name string) bool {
		_, found := slices.BinarySearch(sources.OneWay, name)
		return found
	}
	// A name in which a secret was blanked would look like a file that is gone.
	maps.DeleteFunc(r.folders, func(_ string, listing []byte) bool {
		return bytes.Contains(listing, []byte(wire.Blank))
	})
	listed := r.listedPaths()
	originals, err := sources.Entries(func(name string) bool {
		_, sent := r.files[name]
		mayBeDeleted := !oneWay(name) && utf8.ValidString(name)
		return sent || mayBeDeleted && r.missingPath(name, listed) != ""
	})
	if err != nil {
		return nil, err
	}

	files, sums := map[string]spec.ChangedFile{}, map[string]string{}
	for name, file := range r.files {
		sum, err := r.sum(name, file)
		if err != nil {
			return nil, err
		}
		sums[name] = sum
	}
	displaced := map[string]bool{} // the content that is no longer where it was
	for name, original := range originals {
		sum, sent := sums[name]
		if sum != original.Sum {
			displaced[original.Sum] = true
		}
		if !sent {
			file := spec.ChangedFile{Path: name, Deleted: true, Original: hex.EncodeToString([]byte(original.Sum))}
			missing := r.missingPath(name, listed)
			if missing != name {
				file.DeletedFolder = missing
			}
			files[name] = file
		}
	}
	for name, sent := range r.files {
		original, existed := originals[name]
		file := spec.ChangedFile{
			Path: name, Link: sent.Link, Collected: sent.Collected, Original: hex.EncodeToString([]byte(original.Sum)),
		}
		if sent.Executable != nil {
			file.Executable = *sent.Executable
			file.ModeChanged = existed && file.Executable != original.Executable
		}
		switch {
		case slices.Contains(sources.EnvFiles, name):
		case oneWay(name) && !sent.Collected: // an ignored input comes back only if it is asked for
		case sent.Ignored && !displaced[sums[name]]: // an ignored file matters only if one of the project's was moved there
		case sums[name] != original.Sum || file.ModeChanged || sent.Collected:
			files[name] = file
		default:
			r.rewritten = append(r.rewritten, name)
		}
	}
	return files, nil
}

func (r *Files) sum(name string, file wire.File) (string, error) {
	if file.Link != "" {
		return archive.LinkSum(file.Link), nil
	}
	return archive.SumFile(filepath.Join(r.dir, name))
}

// listedPaths returns all that the changed folders hold. The path of a folder ends in a slash.
func (r *Files) listedPaths() map[string]bool {
	listed := map[string]bool{}
	for dir, listing := range r.folders {
		for name := range strings.SplitSeq(string(listing), "\x00") {
			listed[strings.TrimPrefix(dir+"/", "./")+name] = true
		}
	}
	return listed
}

// missingPath returns the file, or the folder above it, that the container no longer has. It is "" if there is none.
func (r *Files) missingPath(name string, listed map[string]bool) string {
	suffix := ""
	for ; name != "." && name != "/"; name = path.Dir(name) {
		_, changed := r.folders[path.Dir(name)]
		if changed && !listed[name+suffix] {
			return name
		}
		suffix = "/"
	}
	return ""
}
