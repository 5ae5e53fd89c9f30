//go:build linux || windows

// Package files walks a project, and tells from the times of its files what has changed.
package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gsd/reaper/watchdog/wire"
)

// Visitor is given a folder and what it holds.
type Visitor func(dir string, self fs.FileInfo, entries []fs.FileInfo)

// Walk visits the folders under root, each before those in it, with what they hold. It follows no link.
// It does not enter .git, a folder with a private name, or one last changed before skip.
func Walk(root string, private []string, skip time.Time, visit Visitor) {
	var enter func(dir string)
	enter = func(dir string) {
		folder, err := os.Open(filepath.Join(root, dir))
		if err != nil {
			return // gone while the tests run
		}
		entries, readErr := folder.Readdir(-1) // skips what vanishes
		self, err := folder.Stat()
		_ = folder.Close()
		if err != nil || readErr != nil {
			return
		}
		visit(dir, self, entries)
		for _, info := range entries {
			if MayEnter(info, private) && !ChangeTime(info).Before(skip) {
				enter(path.Join(dir, info.Name()))
			}
		}
	}
	enter(".")
}

// Each visits all that [Walk] finds in the project, by its path from there.
func Each(private []string, visit func(name string, info fs.FileInfo)) {
	Walk(wire.ProjectDir, private, time.Time{}, func(dir string, _ fs.FileInfo, entries []fs.FileInfo) {
		for _, info := range entries {
			visit(path.Join(dir, info.Name()), info)
		}
	})
}

// MayEnter reports whether info is that of a folder other than .git and the private ones.
func MayEnter(info fs.FileInfo, private []string) bool {
	return info.IsDir() && info.Name() != ".git" && !slices.Contains(private, info.Name())
}

// Clock returns a time that separates the files changed so far from those changed later.
// The clock of files ticks coarsely, so Clock waits for its next tick.
func Clock() (time.Time, error) {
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
		switch now := ChangeTime(info); {
		case first.IsZero():
			first = now
		case !now.Equal(first):
			return now, nil
		default:
			time.Sleep(200 * time.Microsecond)
		}
	}
}
