//go:build linux || windows

package watchdog

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gsd/reaper/watchdog/wire"
)

// makeReportsDir makes the folder in which hooks have their runners write reports, and empties it.
func makeReportsDir() error {
	dir := filepath.FromSlash(wire.ReportsDir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	return os.Chmod(dir, 0o777)
}

// sendReports logs the reports that the tests wrote. One that was there before them is no evidence.
func (w *watchdog) sendReports() error {
	names, err := w.matching(w.job.Reports, w.baseline.since)
	if err != nil {
		return err
	}
	var files []string
	for _, name := range names {
		files = append(files, path.Join(wire.ProjectDir, name))
	}
	entries, _ := os.ReadDir(wire.ReportsDir) // gsd notices a report that a hook promised and that is not there
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, path.Join(wire.ReportsDir, entry.Name()))
		}
	}

	room := int64(wire.MaxAllReports)
	buf := make([]byte, pieceSize)
	for i, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		room -= info.Size()
		if info.Size() > wire.MaxReport || room < 0 || i == maxReturnFiles {
			w.log.write(wire.Record{Kind: wire.KindFile, Path: file, File: &wire.File{Report: true, TooLarge: true}})
			return nil
		}
		if err := w.sendContent(file, file, wire.File{Report: true}, buf); err != nil {
			return err
		}
	}
	return nil
}

// sendKept logs the files that hooks want kept, such as a failure's screenshots, unless they are collected anyway.
// It leaves their paths from the project root in w.kept, in order.
func (w *watchdog) sendKept(collected []string) {
	if len(w.kept) == 0 {
		return
	}
	wanted := map[string]bool{}
	for _, file := range w.kept {
		wanted[filepath.ToSlash(file[len(filepath.VolumeName(file)):])] = true
	}
	// Any test can name a file, so only those are sent that a walk of the project comes upon.
	w.kept = nil
	walk(wire.ProjectDir, w.job.Private, time.Time{}, func(dir string, _ fs.FileInfo, entries []fs.FileInfo) {
		for _, info := range entries {
			name := path.Join(dir, info.Name())
			if info.Mode().IsRegular() && wanted[path.Join(wire.ProjectDir, name)] {
				w.kept = append(w.kept, name)
			}
		}
	})
	slices.Sort(w.kept)
	if err := w.send(without(slices.Clone(w.kept), collected), wire.File{Collected: true}); err != nil {
		w.note("the failures' attachments were not saved: " + err.Error())
	}
}
