//go:build linux || windows

package collect

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gsd/reaper/watchdog/files"
	"gsd/reaper/watchdog/wire"
)

// sendReports logs the reports that the tests wrote. One that was there before them is no evidence.
func (c *Collector) sendReports() error {
	names, err := c.matching(c.job.Reports, c.baseline.since)
	if err != nil {
		return err
	}
	var reports []string
	for _, name := range names {
		reports = append(reports, path.Join(wire.ProjectDir, name))
	}
	entries, _ := os.ReadDir(wire.ReportsDir) // gsd notices a report that a hook promised and that is not there
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			reports = append(reports, path.Join(wire.ReportsDir, entry.Name()))
		}
	}

	room := int64(wire.MaxAllReports)
	for i, file := range reports {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		room -= info.Size()
		if info.Size() > wire.MaxReport || room < 0 || i == maxReturnFiles {
			c.log.Write(wire.Record{Kind: wire.KindFile, Path: file, File: &wire.File{Report: true, TooLarge: true}})
			return nil
		}
		if err := c.sendFile(file, file, wire.File{Report: true}); err != nil {
			return err
		}
	}
	return nil
}

// sendKept logs the files that hooks want kept, such as a failure's screenshots, unless they are collected anyway.
// It returns their paths from the project root, in order.
func (c *Collector) sendKept(named, collected []string) (kept []string) {
	if len(named) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, file := range named {
		wanted[filepath.ToSlash(file[len(filepath.VolumeName(file)):])] = true
	}
	// Any test can name any path, so a file is sent only if a walk of the project finds it.
	files.Each(c.job.Private, func(name string, info fs.FileInfo) {
		if info.Mode().IsRegular() && wanted[path.Join(wire.ProjectDir, name)] {
			kept = append(kept, name)
		}
	})
	slices.Sort(kept)
	if err := c.send(without(slices.Clone(kept), collected), wire.File{Collected: true}); err != nil {
		c.log.Note("the failures' attachments were not saved: %v", err)
	}
	return kept
}
