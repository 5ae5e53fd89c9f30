//go:build linux || windows

// Package collect sends back the tests' reports, the files that the job asks for, and those that the tests changed.
package collect

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gsd/reaper/watchdog/files"
	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

// Limits on what comes back, for changed files and again for collected ones.
const (
	maxReturnFiles = 20_000
	maxReturnBytes = 256 << 20
)

var errTooMuch = fmt.Errorf("more than %d files or %d MiB", maxReturnFiles, maxReturnBytes>>20)

// Collector sends back what one test leg has left.
type Collector struct {
	job      wire.Job
	log      *logbook.Log
	runner   *procs.Runner
	baseline *baseline
}

// Begin notes the state of the project just before the tests, in a container that started at the given time.
func Begin(job wire.Job, log *logbook.Log, runner *procs.Runner, started time.Time) (*Collector, error) {
	before, err := markBaseline(job.Private, started)
	return &Collector{job: job, log: log, runner: runner, baseline: before}, err
}

// Send sends back the reports, the files that match the job's patterns, the kept ones, and what the tests changed.
func (c *Collector) Send(ctx context.Context, kept []string) error {
	if err := c.sendReports(); err != nil {
		return fmt.Errorf("read the reports: %w", err)
	}
	collected, err := c.matching(c.job.Collect, time.Time{})
	if err != nil {
		return err
	}
	kept = c.sendKept(kept, collected)
	if err := c.send(collected, wire.File{Collected: true}); err != nil {
		return fmt.Errorf("the collect patterns match %w", err)
	}

	changes := c.baseline.changes()
	slices.Sort(changes.files)
	changed := without(without(changes.files, collected), kept)
	ignored := c.ignored(ctx, changed)
	if err := c.send(without(changed, ignored), wire.File{}); err != nil {
		c.log.Note("the files that the tests changed were not saved: %v", err)
		return nil
	}
	// An ignored file matters only if it is one of the project's that was moved there.
	moved := slices.DeleteFunc(ignored, func(name string) bool { return !changes.moved[name] })
	if err := c.send(moved, wire.File{Ignored: true}); err != nil {
		c.log.Note("the files that the tests moved into ignored folders were not saved: %v", err)
	}
	// gsd learns which files are gone from the names that are left in their folders.
	for _, dir := range slices.Sorted(maps.Keys(changes.folders)) {
		if utf8.ValidString(dir) {
			names := strings.Join(changes.folders[dir], "\x00") + "\x00"
			_ = c.log.SendFile(dir, wire.File{Folder: true}, strings.NewReader(names)) // a string can always be read
		}
	}
	return nil
}

// ignored returns, in order, those of the files that git ignores. Without git in the image or the project, none is.
func (c *Collector) ignored(ctx context.Context, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	out := c.runner.Ask(ctx, []string{"git", "check-ignore", "-z", "--stdin"}, strings.Join(names, "\x00"), 64<<20)
	return slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }))
}

// without drops from names those in a sorted list.
func without(names, sorted []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// matching lists, in order, the files that match a pattern and were written since
// a time. It enters a private folder only if a pattern names it.
func (c *Collector) matching(patterns []string, since time.Time) ([]string, error) {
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
	private := slices.DeleteFunc(slices.Clone(c.job.Private), named)
	files.Each(private, func(name string, info fs.FileInfo) {
		if info.Mode().IsRegular() && pattern.MatchString(name) && writtenSince(info, since) {
			names = append(names, name)
		}
	})
	slices.Sort(names)
	return names, nil
}

// send logs the content of files: all of them or, past the limits, none.
func (c *Collector) send(names []string, kind wire.File) error {
	var total int64
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(wire.ProjectDir, name)); err == nil {
			total += info.Size()
		}
	}
	if len(names) > maxReturnFiles || total > maxReturnBytes {
		return errTooMuch
	}
	for _, name := range names {
		if !utf8.ValidString(name) { // the log would spell it as another file's name
			c.log.Note("%q did not come back, as its name is not UTF-8", name)
		} else if err := c.sendFile(filepath.Join(wire.ProjectDir, name), name, kind); err != nil {
			return fmt.Errorf("a file that cannot be read: %w", err)
		}
	}
	return nil
}

// sendFile logs the file or the link at a place, under a name.
func (c *Collector) sendFile(place, name string, kind wire.File) error {
	if target, err := os.Readlink(place); err == nil {
		kind.Link = filepath.ToSlash(target)
		return c.log.SendFile(name, kind, strings.NewReader(""))
	}
	file, err := os.Open(place)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && runtime.GOOS != "windows" {
		kind.Executable = new(info.Mode()&0o100 != 0)
	}
	return c.log.SendFile(name, kind, file)
}

// writtenSince reports whether a file got its content at or after a time. Any file did since the zero time.
// A new mode or name does not count, and neither does a date in the future that the file came with.
func writtenSince(info fs.FileInfo, since time.Time) bool {
	written := info.ModTime()
	return since.IsZero() || !written.Before(since) && !written.After(files.ChangeTime(info))
}
