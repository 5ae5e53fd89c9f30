//go:build linux || windows

package kept

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/trace"
)

// format is part of each result's name. Change it along with what a result means.
const format = "1"

// Limits on what is kept. The results that were used longest ago go first.
const (
	maxResultBytes = 1 << 30
	maxAllBytes    = 2 << 30
	maxPerStep     = 4
	maxResults     = 256
)

// result is the start of a result's file. The content of each of the output files follows it.
type result struct {
	Image, Variables string // as digests
	Started          int64  // in nanoseconds
	Inputs           []input
	Order            string // of the inputs' times
	Outputs          []output
}

func (k *Keeper) newResult(step Step) result {
	return result{Image: digestOf(k.Image, k.Tree), Variables: digestOf(step.Variables)}
}

// prefixOf returns how the names of a step's results start.
func prefixOf(step Step) string { return digestOf(format, step.Command) + "-" }

// Found is a step's result that is still to be laid down.
type Found struct {
	// Change says why the result is out of date. It is "" if it is current.
	Change string
	// OnlyEdits says that no file that the step asked about has come or gone.
	OnlyEdits bool

	result
	file    *os.File
	content *bufio.Reader
}

// Close releases the result, if there is one.
func (f *Found) Close() {
	if f != nil {
		_ = f.file.Close() // it was only read
	}
}

// Changed lists the paths that the result changes.
func (f *Found) Changed() (names []string) {
	for _, out := range f.Outputs {
		names = append(names, out.Path)
	}
	return names
}

// Asked reports whether the step asked about a path.
func (f *Found) Asked(name string) bool {
	_, asked := slices.BinarySearchFunc(f.Inputs, name, func(in input, name string) int {
		return strings.Compare(in.Path, name)
	})
	return asked
}

// Find returns a step's current result or, if it has none, the one that was used last. With none at all it returns nil.
func (k *Keeper) Find(step Step) (last *Found) {
	if k.Renew {
		k.keepNewest(prefixOf(step), 0)
	}
	for _, info := range k.list(prefixOf(step)) {
		found, err := open(filepath.Join(k.Dir, info.Name()))
		if err != nil {
			continue // another run has dropped it
		}
		_ = k.AsUser(func() error {
			found.Change, found.OnlyEdits = k.changeSince(step, found.result)
			return nil
		})
		switch {
		case found.Change == "":
			last.Close()
			return found
		case last == nil:
			last = found
		default:
			found.Close()
		}
	}
	return last
}

func open(name string) (*Found, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	found := &Found{file: file, content: bufio.NewReaderSize(file, 256<<10)}
	if err := gob.NewDecoder(found.content).Decode(&found.result); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return found, nil
}

// changeSince names an input of a step that has changed since an old result, or returns "".
func (k *Keeper) changeSince(step Step, old result) (change string, onlyEdits bool) {
	switch now := k.newResult(step); {
	case old.Image != now.Image:
		return "the image or the packages have changed", false
	case old.Variables != now.Variables:
		return "its variables have changed", false
	}
	var times timeOrder
	for _, in := range old.Inputs {
		var now state
		answer := k.installedAnswer(in.Path, in.Uses)
		if k.Tree.IsSource(in.Path) {
			now = look(in.Path, in.Uses)
			times.add(in.Path, in.Uses, now)
			answer = now.answer(in.Uses)
		}
		switch {
		case answer == in.Answer:
		case now.Kind == kindFile && strings.HasPrefix(in.Answer, kindFile):
			change = k.display(in.Path) + " has changed"
		case now.Kind == kindFolder && in.Uses&trace.List != 0:
			return "the names in " + k.display(in.Path) + " have changed", false
		default:
			return k.display(in.Path) + " has changed", false
		}
	}
	if change == "" && times.digest() != old.Order && len(times.files) > 0 {
		change = k.display(times.files[len(times.files)-1].Path) + " is newer than it was"
	}
	return change, true
}

// display returns a path as the user knows it.
func (k *Keeper) display(name string) string {
	if inProject, err := filepath.Rel(k.Tree.Roots[0], name); err == nil && filepath.IsLocal(inProject) {
		return inProject
	}
	return name
}

// save stores a result, and returns its file.
func (k *Keeper) save(step Step, r result) (name string, err error) {
	var size int64
	for _, out := range r.Outputs {
		size += out.State.Size
		if out.State.Kind == kindOther {
			return "", fmt.Errorf("it left %s, which is no file, folder or link", k.display(out.Path))
		}
	}
	if size > maxResultBytes || !k.Fits(size) {
		return "", fmt.Errorf("its %d MiB are too much to keep", size>>20)
	}
	temp, err := os.CreateTemp(k.Dir, "partial")
	if err != nil {
		return "", err
	}
	defer os.Remove(temp.Name()) //nolint:errcheck // it is gone once it has been renamed

	search := logbook.NewSearch(k.Secrets)
	buffered := bufio.NewWriterSize(io.MultiWriter(temp, search), 256<<10)
	err = k.AsUser(func() error { return r.write(buffered) })
	if err = errors.Join(err, buffered.Flush(), temp.Close()); err != nil {
		return "", err
	}
	if search.Found() {
		return "", errors.New("it wrote a secret")
	}
	name = filepath.Join(k.Dir, prefixOf(step)+digestOf(r.Image, r.Variables, r.Inputs, r.Order))
	if err := os.Rename(temp.Name(), name); err != nil {
		return "", err
	}
	k.keepNewest(prefixOf(step), maxPerStep)
	k.keepNewest("", maxResults)
	return name, nil
}

func (r result) write(w io.Writer) error {
	if err := gob.NewEncoder(w).Encode(r); err != nil {
		return err
	}
	for _, out := range r.Outputs {
		if out.State.Kind != kindFile {
			continue
		}
		file, err := os.Open(out.Path)
		if err != nil {
			return err
		}
		_, err = io.CopyN(w, file, out.State.Size)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// list returns the results whose names have a prefix, from the one that was used last.
func (k *Keeper) list(prefix string) (results []fs.FileInfo) {
	entries, _ := os.ReadDir(k.Dir) // without the folder, nothing is kept
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), prefix) {
			results = append(results, info)
		}
	}
	slices.SortFunc(results, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return results
}

// keepNewest removes all but a number of the results whose names have a prefix.
func (k *Keeper) keepNewest(prefix string, count int) {
	var size int64
	for i, info := range k.list(prefix) {
		if size += info.Size(); i >= count || size > maxAllBytes {
			_ = os.Remove(filepath.Join(k.Dir, info.Name())) // another run may be quicker
		}
	}
}

// Restore lays a result down.
func (k *Keeper) Restore(found *Found) error {
	_ = os.Chtimes(found.file.Name(), time.Time{}, time.Now()) // without the mark it is only dropped sooner
	k.register(found.Outputs, false)
	k.bringTimesForward(found.result)
	if err := k.AsUser(func() error { return layDown(found.Outputs, found.content) }); err != nil {
		_ = os.Remove(found.file.Name()) // so that the next run makes it again
		return fmt.Errorf("lay down the result of an earlier run: %w", err)
	}
	return nil
}

// bringTimesForward dates a result's files as if the step had just run, so that make finds them newer than the sources.
// The times keep their order. A time that the step has set to the past stays as it is.
func (k *Keeper) bringTimesForward(r result) {
	const clockLag = 20 * time.Millisecond // the clock of files ticks coarsely
	var written []*state
	var times []int64
	for i, out := range r.Outputs {
		sinceStart := time.Duration(out.State.Time - r.Started)
		if k.Tree.IsSource(out.Path) && sinceStart > -clockLag && out.State.Time < time.Now().UnixNano() {
			written, times = append(written, &r.Outputs[i].State), append(times, out.State.Time)
		}
	}
	slices.Sort(times)
	start := time.Now().Add(-clockLag)
	for _, s := range written {
		rank, _ := slices.BinarySearch(times, s.Time)
		s.Time = start.Add(time.Duration(rank) * time.Microsecond).UnixNano()
	}
}

func layDown(outputs []output, content io.Reader) error {
	for _, out := range outputs {
		if err := out.create(content); err != nil {
			return err
		}
	}
	// A folder's mode may forbid writing in it, and writing changes its time.
	for _, out := range slices.Backward(outputs) {
		if out.State.Kind != kindFile && out.State.Kind != kindFolder {
			continue
		}
		modified := time.Unix(0, out.State.Time)
		if err := errors.Join(os.Chmod(out.Path, out.State.Mode), os.Chtimes(out.Path, time.Time{}, modified)); err != nil {
			return err
		}
	}
	return nil
}

// create puts an output in the place of whatever is at its path.
func (out output) create(content io.Reader) error {
	now := look(out.Path, 0).Kind
	if now == kindFolder && out.State.Kind == kindFolder {
		return nil
	}
	if now != kindMissing {
		if err := os.RemoveAll(out.Path); err != nil {
			return err
		}
	}
	switch out.State.Kind {
	case kindFolder:
		return os.Mkdir(out.Path, 0o700)
	case kindLink:
		return os.Symlink(out.State.Content, out.Path)
	case kindFile:
		file, err := os.Create(out.Path)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, content, out.State.Size)
		return errors.Join(err, file.Close())
	}
	return nil
}
