package writeback

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gsd/internal/source/archive"
	"gsd/internal/sys/safepath"
	"gsd/spec"
)

// change is one file that came back, beside what the working tree has in its place.
type change struct {
	spec.ChangedFile
	Applied Applied
	source  string      // the content that came back
	current fs.FileInfo // the file or link that is there, or nil
	sum     string      // of current
	// replacesFolder means that a folder is in the file's place, and holds nothing that stays.
	replacesFolder bool
}

// checker decides what is to become of each file. It changes nothing.
type checker struct {
	tree          *os.Root
	since         time.Time // when the snapshot was taken
	force         bool
	deleted       map[string]bool   // the paths that the run deleted
	deletedFolded map[string]string // the same, by their spelling in lower case
}

func (c checker) check(files []spec.ChangedFile, sources map[string]string) []*change {
	c.deleted, c.deletedFolded = map[string]bool{}, map[string]string{}
	for _, file := range files {
		if file.Deleted {
			c.deleted[file.Path] = true
			c.deletedFolded[strings.ToLower(file.Path)] = file.Path
		}
	}
	var changes []*change
	for _, file := range files {
		ch := &change{ChangedFile: file, source: sources[file.Path]}
		action, err := c.decide(ch)
		ch.Applied = Applied{Path: file.Path, Action: action}
		if err != nil {
			ch.Applied.Action, ch.Applied.Reason = Refused, err.Error()
		}
		changes = append(changes, ch)
	}
	return changes
}

func (c checker) decide(ch *change) (action string, err error) {
	if !safepath.InProject(ch.Path) || ch.Link != "" && !safepath.LinkInProject(ch.Path, ch.Link) {
		return "", errors.New("it would land outside the project or in .git")
	}
	if err := c.inspect(ch); err != nil {
		return "", err
	}
	var wanted string
	switch {
	case ch.Link != "":
		wanted = archive.LinkSum(ch.Link)
	case !ch.Deleted:
		if wanted, err = archive.SumFile(ch.source); err != nil {
			return "", err
		}
	}

	// A collected file, such as a coverage report, may replace an earlier run's. That one was ignored, and so not sent.
	stale := ch.Collected && ch.Original == "" && ch.current != nil && ch.current.ModTime().Before(c.since)
	edited := hex.EncodeToString([]byte(ch.sum)) != ch.Original
	sameMode := ch.current == nil || ch.Link != "" || ch.mode() == ch.current.Mode().Perm()
	switch {
	case ch.sum == wanted && sameMode:
		return Unchanged, nil
	case edited && ch.sum != wanted && !stale && !c.force:
		return "", errors.New("it was edited since the snapshot")
	case ch.Deleted:
		return Deleted, nil
	case stale:
		return Replaced, nil
	}
	return Written, nil
}

// inspect fills in what is in a file's place.
func (c checker) inspect(ch *change) error {
	reachable, err := c.isReachable(ch)
	if !reachable {
		return err
	}
	info, err := c.tree.Lstat(ch.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil
	case err != nil:
		return err
	case !ch.Deleted && c.isCaseRename(ch.Path, info):
		return nil
	case info.IsDir() && ch.Deleted:
		return nil
	case info.IsDir():
		ch.replacesFolder = true
		return c.checkEmptied(ch.Path)
	}
	ch.current = info
	ch.sum, err = sumOf(c.tree, ch.Path, info)
	return err
}

// isReachable reports whether the way to a file leads through folders only. Anything else must be about to be deleted.
func (c checker) isReachable(ch *change) (bool, error) {
	names := strings.Split(ch.Path, "/")
	for i := 1; i < len(names); i++ {
		dir := path.Join(names[:i]...)
		info, err := c.tree.Lstat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return false, nil
		case err != nil:
			return false, err
		case info.IsDir():
		case c.deleted[dir] || ch.Deleted:
			return false, nil
		case info.Mode()&fs.ModeSymlink != 0:
			return false, fmt.Errorf("%s is a link", dir)
		default:
			return false, fmt.Errorf("%s is not a folder", dir)
		}
	}
	return true, nil
}

// isCaseRename reports whether a file system that ignores case has found, under a new name,
// a file that is to be deleted.
func (c checker) isCaseRename(name string, found fs.FileInfo) bool {
	old, ok := c.deletedFolded[strings.ToLower(name)]
	if !ok {
		return false
	}
	info, err := c.tree.Lstat(old)
	return err == nil && os.SameFile(info, found)
}

// checkEmptied refuses a folder that holds anything that the run did not delete.
func (c checker) checkEmptied(dir string) error {
	return fs.WalkDir(c.tree.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !c.deleted[name] {
			return fmt.Errorf("it is a folder that also holds %s", name)
		}
		return err
	})
}

func sumOf(tree *os.Root, name string, info fs.FileInfo) (string, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := tree.Readlink(name)
		return archive.LinkSum(filepath.ToSlash(target)), err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := tree.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return archive.Sum(file)
}

// overwrites reports whether the change takes the place of a regular file, whose permissions it inherits.
func (ch *change) overwrites() bool { return ch.current != nil && ch.current.Mode().IsRegular() }

// mode returns the permissions that the file is to have. Those of a new file are still subject to the umask.
func (ch *change) mode() fs.FileMode {
	mode := fs.FileMode(0o666)
	if ch.overwrites() {
		mode = ch.current.Mode().Perm()
		if !ch.ModeChanged {
			return mode
		}
	}
	if ch.Executable {
		return mode | mode&0o444>>2 // whoever may read it may run it
	}
	return mode &^ 0o111
}
