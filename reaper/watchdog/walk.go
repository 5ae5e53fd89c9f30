//go:build linux || windows

package watchdog

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gsd/reaper/watchdog/wire"
)

// walk visits the project's folders and regular files, but not .git or the
// folders with a private name, or those last changed before skip. It follows no link.
func walk(private []string, skip time.Time, visit func(name string, isDir bool, changedAt time.Time)) {
	var enter func(dir string)
	enter = func(dir string) {
		folder, err := os.Open(filepath.Join(wire.ProjectDir, dir))
		if err != nil {
			return // gone while the tests run
		}
		infos, _ := folder.Readdir(-1) // skips what vanishes
		self, err := folder.Stat()
		_ = folder.Close()
		if err == nil {
			visit(dir, true, changeTime(self))
		}
		for _, info := range infos {
			switch name := path.Join(dir, info.Name()); {
			case info.Mode().IsRegular():
				visit(name, false, changeTime(info))
			case info.IsDir() && info.Name() != ".git" && !slices.Contains(private, info.Name()) && !changeTime(info).Before(skip):
				enter(name)
			}
		}
	}
	enter(".")
}
