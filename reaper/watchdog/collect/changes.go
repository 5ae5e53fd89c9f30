//go:build linux || windows

package collect

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gsd/reaper/watchdog/files"
	"gsd/reaper/watchdog/wire"
)

// baseline is a project as it was when the tests began.
type baseline struct {
	root    string
	private []string
	skip    time.Time // nothing has changed below a folder that was last changed before this
	since   time.Time
	folders map[string]fs.FileInfo // tells a folder from another that has been moved to its place
}

// changes is what the tests may have done to a project. gsd compares it with the snapshot.
type changes struct {
	files []string // files and links that were written or moved
	// moved holds those of the files whose content is older than the tests.
	moved map[string]bool
	// folders has the names in each folder that has gained or lost an entry. The name of a folder ends in a slash.
	folders map[string][]string
}

// markBaseline notes the state of the project, to tell later what the tests did to it.
func markBaseline(private []string, started time.Time) (_ *baseline, err error) {
	b := &baseline{
		root: wire.ProjectDir, private: private,
		skip: files.UntouchedBefore(started), folders: map[string]fs.FileInfo{},
	}
	files.Walk(b.root, b.private, b.skip, func(dir string, _ fs.FileInfo, entries []fs.FileInfo) {
		for _, info := range entries {
			if info.IsDir() {
				b.folders[path.Join(dir, info.Name())] = info
			}
		}
	})
	b.since, err = files.Clock()
	return b, err
}

func (b *baseline) changes() changes {
	c := changes{moved: map[string]bool{}, folders: map[string][]string{}}
	var arrived []string // the topmost folders that the tests have made, or have moved to their place
	files.Walk(b.root, b.private, b.skip, func(dir string, self fs.FileInfo, entries []fs.FileInfo) {
		listChanged := !files.ChangeTime(self).Before(b.since)
		if listChanged {
			c.addFolder(dir, entries)
		}
		for _, info := range entries {
			name := path.Join(dir, info.Name())
			switch {
			case files.ChangeTime(info).Before(b.since):
			case !info.IsDir():
				c.addFile(name, info, b.since)
			case listChanged && files.MayEnter(info, b.private) && !os.SameFile(info, b.folders[name]):
				isInLast := len(arrived) > 0 && strings.HasPrefix(name, arrived[len(arrived)-1]+"/")
				if !isInLast {
					arrived = append(arrived, name)
				}
			}
		}
	})
	// Moving a folder changes the times of nothing in it, so all that it holds may be new to its place.
	for _, top := range arrived {
		root := filepath.Join(b.root, top)
		files.Walk(root, b.private, time.Time{}, func(dir string, _ fs.FileInfo, entries []fs.FileInfo) {
			c.addFolder(path.Join(top, dir), entries)
			for _, info := range entries {
				c.addFile(path.Join(top, dir, info.Name()), info, b.since)
			}
		})
	}
	return c
}

func (c *changes) addFile(name string, info fs.FileInfo, since time.Time) {
	_, known := c.moved[name]
	if !known && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0) {
		c.files = append(c.files, name)
		c.moved[name] = info.ModTime().Before(since)
	}
}

func (c *changes) addFolder(dir string, entries []fs.FileInfo) {
	names := make([]string, len(entries))
	for i, info := range entries {
		names[i] = info.Name()
		if info.IsDir() {
			names[i] += "/"
		}
	}
	c.folders[dir] = names
}
