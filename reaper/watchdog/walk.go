//go:build linux || windows

package watchdog

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// visitor is given a folder and what it holds.
type visitor func(dir string, self fs.FileInfo, entries []fs.FileInfo)

// walk visits the folders under root, each before those in it, with what they hold. It follows no link.
// It does not enter .git, a folder with a private name, or one last changed before skip.
func walk(root string, private []string, skip time.Time, visit visitor) {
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
			if mayEnter(info, private) && !changeTime(info).Before(skip) {
				enter(path.Join(dir, info.Name()))
			}
		}
	}
	enter(".")
}

func mayEnter(info fs.FileInfo, private []string) bool {
	return info.IsDir() && info.Name() != ".git" && !slices.Contains(private, info.Name())
}
