//go:build linux || windows

package watchdog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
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

// pieceSize is the most content that one record holds.
const pieceSize = 256 << 10

var errTooMuch = fmt.Errorf("more than %d files or %d MiB", maxReturnFiles, maxReturnBytes>>20)

// fileClock returns a time that is later than the change time of every file so
// far, and no later than that of any to come. File times tick coarsely.
func fileClock() (time.Time, error) {
	marker := filepath.Join(filepath.FromSlash(wire.RunDir), "clock")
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

// collect sends back the files that match the job's patterns, and what the tests changed.
func (w *watchdog) collect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reportingTime/2)
	defer cancel()
	if err := w.sendReports(); err != nil {
		return fmt.Errorf("read the reports: %w", err)
	}
	collected, err := w.matching(w.job.Collect, time.Time{})
	if err != nil {
		return err
	}
	w.sendKept(collected)
	if err := w.send(collected, wire.File{Collected: true}); err != nil {
		return fmt.Errorf("the collect patterns match %w", err)
	}

	changes := w.baseline.changes()
	slices.Sort(changes.files)
	changed := without(without(changes.files, collected), w.kept)
	ignored := w.ignored(ctx, changed)
	if err := w.send(without(changed, ignored), wire.File{}); err != nil {
		w.note("the files that the tests changed were not saved: " + err.Error())
		return nil
	}
	// An ignored file matters only if it is one of the project's that was moved there.
	moved := slices.DeleteFunc(ignored, func(name string) bool { return !changes.moved[name] })
	if err := w.send(moved, wire.File{Ignored: true}); err != nil {
		w.note("the files that the tests moved into ignored folders were not saved: " + err.Error())
	}
	for _, dir := range slices.Sorted(maps.Keys(changes.folders)) {
		if utf8.ValidString(dir) {
			w.sendFolder(dir, changes.folders[dir])
		}
	}
	return nil
}

func (w *watchdog) note(text string) { w.log.write(wire.Record{Kind: wire.KindNote, Text: text}) }

// ignored returns, in order, those of the files that git ignores. Without git in the image or the project, none is.
func (w *watchdog) ignored(ctx context.Context, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	out := w.ask(ctx, []string{"git", "check-ignore", "-z", "--stdin"}, strings.Join(names, "\x00"), 64<<20)
	return slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }))
}

// sendFolder logs the names in a folder, from which gsd learns what is gone.
func (w *watchdog) sendFolder(dir string, names []string) {
	rec := wire.Record{Kind: wire.KindFile, Path: dir, File: &wire.File{Folder: true}}
	for piece := range slices.Chunk([]byte(strings.Join(names, "\x00")+"\x00"), pieceSize) {
		rec.Data = piece
		w.log.writeBulk(rec)
		rec = wire.Record{Kind: wire.KindFile}
	}
}

// lackedHistory reports whether git wanted a part of the project's history that was not sent.
func lackedHistory() bool {
	info, err := os.Stat(wire.MissingHistoryFile)
	return err == nil && info.Size() > 0
}

// without drops from names those in a sorted list.
func without(names, sorted []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// matching lists, in order, the files that match a pattern and have changed since
// a time. It enters a private folder only if a pattern names it.
func (w *watchdog) matching(patterns []string, since time.Time) ([]string, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	source := strings.Join(patterns, "|")
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	var names []string
	named := func(dir string) bool { return strings.Contains(source, dir) }
	private := slices.DeleteFunc(slices.Clone(w.job.Private), named)
	walk(wire.ProjectDir, private, time.Time{}, func(dir string, _ fs.FileInfo, entries []fs.FileInfo) {
		for _, info := range entries {
			name := path.Join(dir, info.Name())
			if info.Mode().IsRegular() && pattern.MatchString(name) && !changeTime(info).Before(since) {
				names = append(names, name)
			}
		}
	})
	slices.Sort(names)
	return names, nil
}

// send logs the content of files: all of them or, past the limits, none.
func (w *watchdog) send(names []string, kind wire.File) error {
	var total int64
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(wire.ProjectDir, name)); err == nil {
			total += info.Size()
		}
	}
	if len(names) > maxReturnFiles || total > maxReturnBytes {
		return errTooMuch
	}
	buf := make([]byte, pieceSize)
	for _, name := range names {
		if !utf8.ValidString(name) { // the log would spell it as another file's name
			w.note(fmt.Sprintf("%q did not come back, as its name is not UTF-8", name))
		} else if err := w.sendFile(name, kind, buf); err != nil {
			return fmt.Errorf("a file that cannot be read: %w", err)
		}
	}
	return nil
}

func (w *watchdog) sendFile(name string, kind wire.File, buf []byte) error {
	rec := wire.Record{Kind: wire.KindFile, Path: name, File: &kind}
	if target, err := os.Readlink(filepath.Join(wire.ProjectDir, name)); err == nil {
		kind.Link = filepath.ToSlash(target)
		w.log.writeBulk(rec)
		return nil
	}
	return w.sendContent(filepath.Join(wire.ProjectDir, name), name, kind, buf)
}

// sendContent logs the file at a place under a name.
func (w *watchdog) sendContent(place, name string, kind wire.File, buf []byte) error {
	rec := wire.Record{Kind: wire.KindFile, Path: name, File: &kind}
	file, err := os.Open(place)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		executable := info.Mode()&0o100 != 0
		kind.Executable = &executable
	}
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
