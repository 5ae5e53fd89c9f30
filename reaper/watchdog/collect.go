//go:build linux || windows

package watchdog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gsd/reaper/watchdog/wire"
)

// Limits on what comes back, for changed files and again for collected ones.
const (
	maxReturnFiles = 20_000
	maxReturnBytes = 256 << 20
)

var errTooMuch = fmt.Errorf("more than %d files or %d MiB", maxReturnFiles, maxReturnBytes>>20)

// fileClock returns a time that is later than the change time of every file so
// far, and no later than that of any to come. File times tick coarsely.
func fileClock() (time.Time, error) {
	marker := filepath.Join(filepath.Dir(wire.EventsFile), "clock")
	var first time.Time
	for {
		if err := os.WriteFile(marker, []byte{0}, 0o600); err != nil {
			return first, err
		}
		info, err := os.Stat(marker)
		if err != nil {
			return first, err
		}
		switch now := changeTime(info); {
		case first.IsZero():
			first = now
		case !now.Equal(first):
			return now, nil
		default:
			time.Sleep(200 * time.Microsecond)
		}
	}
}

// collect sends back the files that match the job's patterns, and those that the tests changed.
func (w *watchdog) collect(ctx context.Context, since time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, lastWord/2)
	defer cancel()
	collected, err := w.matching()
	if err != nil {
		return err
	}
	if err := w.send(collected, true); err != nil {
		return fmt.Errorf("the collect patterns match %w", err)
	}

	changed, deleted := w.changes(ctx, since)
	if err := w.send(without(changed, collected), false); err != nil {
		w.log.write(wire.Record{Kind: wire.KindNote, Text: "the files that the tests changed were not saved: " + err.Error()})
		return nil
	}
	for _, name := range deleted {
		w.log.writeBulk(wire.Record{Kind: wire.KindFile, Path: name, File: &wire.File{Deleted: true}})
	}
	return nil
}

// changes lists the files that may have changed since a time and are not ignored, and the tracked ones that are gone.
func (w *watchdog) changes(ctx context.Context, since time.Time) (changed, deleted []string) {
	folders := map[string]bool{}
	walk(w.job.Private, untouchedBefore(w.started), func(name string, isDir bool, changedAt time.Time) {
		switch {
		case changedAt.Before(since):
		case isDir:
			folders[name] = true
		default:
			changed = append(changed, name)
		}
	})
	if len(changed)+len(folders) == 0 {
		return nil, nil
	}
	// Without git in the image or the project, nothing is ignored and nothing is known to be gone.
	git := func(input []string, args ...string) []string {
		out := w.ask(ctx, append([]string{"git"}, args...), strings.Join(input, "\x00"), 64<<20)
		return slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }))
	}
	if len(changed) > 0 {
		changed = without(changed, git(changed, "check-ignore", "-z", "--stdin"))
	}
	if deleted = git(nil, "ls-files", "-z", "--deleted"); len(deleted) > 0 {
		// They may have moved with their folder, which changes no file's time.
		for _, name := range git(nil, "ls-files", "-z", "--others", "--modified", "--exclude-standard") {
			if w.mayHaveMoved(name, folders) {
				changed = append(changed, name)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed), deleted
}

// mayHaveMoved reports whether a regular file lies below one of the folders that have changed, and in no private one.
func (w *watchdog) mayHaveMoved(name string, folders map[string]bool) (below bool) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if slices.Contains(w.job.Private, path.Base(dir)) {
			return false
		}
		below = below || folders[dir]
	}
	info, err := os.Lstat(filepath.Join(wire.ProjectDir, name))
	return below && err == nil && info.Mode().IsRegular()
}

// without drops from names those in a sorted list.
func without(names, sorted []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// matching lists the files that match the job's patterns, in order. It enters
// a private folder only if a pattern names it.
func (w *watchdog) matching() ([]string, error) {
	if len(w.job.Collect) == 0 {
		return nil, nil
	}
	source := strings.Join(w.job.Collect, "|")
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	var names []string
	private := slices.DeleteFunc(slices.Clone(w.job.Private), func(dir string) bool { return strings.Contains(source, dir) })
	walk(private, time.Time{}, func(name string, isDir bool, _ time.Time) {
		if !isDir && pattern.MatchString(name) {
			names = append(names, name)
		}
	})
	slices.Sort(names)
	return names, nil
}

// send logs the content of files: all of them or, past the limits, none.
func (w *watchdog) send(names []string, collected bool) error {
	var total int64
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(wire.ProjectDir, name)); err == nil {
			total += info.Size()
		}
	}
	if len(names) > maxReturnFiles || total > maxReturnBytes {
		return errTooMuch
	}
	buf := make([]byte, 256<<10)
	for _, name := range names {
		if !utf8.ValidString(name) { // the log would spell it as another file's name
			w.log.write(wire.Record{Kind: wire.KindNote, Text: fmt.Sprintf("%q did not come back, as its name is not UTF-8", name)})
		} else if err := w.sendFile(name, collected, buf); err != nil {
			return fmt.Errorf("a file that cannot be read: %w", err)
		}
	}
	return nil
}

func (w *watchdog) sendFile(name string, collected bool, buf []byte) error {
	file, err := os.Open(filepath.Join(wire.ProjectDir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	rec := wire.Record{Kind: wire.KindFile, Path: name, File: &wire.File{Collected: collected, Executable: info.Mode()&fs.ModePerm&0o100 != 0}}
	for {
		n, err := io.ReadFull(file, buf)
		rec.Data = buf[:n]
		w.log.writeBulk(rec)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return err
		}
		rec = wire.Record{Kind: wire.KindFile}
	}
}
