//go:build linux || windows

package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gsd/reaper/watchdog/files"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// guessedBuild runs a build that nobody asked for. The native test command would
// not have run it, so it may add ignored output and do nothing else: its failure
// does not stop the tests, and what it does to the project's own files is undone.
func (l *Legs) guessedBuild(ctx context.Context, steps []wire.Step) error {
	if found := l.find(steps...); found != nil {
		defer found.Close()
		switch {
		case found.Change == "":
			return l.restore(found)
		case found.OnlyEdits && l.job.Keep.BuildMayWait:
			l.say("%s, but the build is left out for as long as the tests do not read its output", found.Change)
			l.Stale = newStaleBuild(found, l.keeper.Tree, l.runner)
			return l.restore(found)
		}
		l.say("the build runs again: %s", found.Change)
	}
	err := l.record(steps, func(observers ...trace.Observer) error { return l.buildAndUndo(ctx, steps, observers) })
	if isStepError(err) {
		return nil
	}
	return err
}

// buildAndUndo runs every step of the build, and returns the last failure.
func (l *Legs) buildAndUndo(ctx context.Context, steps []wire.Step, observers []trace.Observer) (failure error) {
	before, inGit := l.ownFiles(ctx)
	copies, err := copyFiles(before)
	if err != nil {
		return err
	}
	defer copies.close()
	for _, name := range before {
		if path.Base(name) == ".gitignore" && len(observers) > 0 { // these say what is undone
			observers[0].Path(path.Join(wire.ProjectDir, name), trace.Read)
		}
	}
	for _, step := range steps {
		err := l.run(ctx, step, observers...)
		if isStepError(err) {
			l.log.Note("%v; the tests run all the same", err)
			failure = err
		} else if err != nil {
			return err
		}
	}
	var after []string
	if inGit { // without git, a new file cannot be told from output
		after, _ = l.ownFiles(ctx)
	}
	return cmp.Or(procs.AsUser(func() error { return copies.restore(after) }), failure)
}

// ownFiles lists the project's files that git does not ignore or, without git, all of them.
func (l *Legs) ownFiles(ctx context.Context) (names []string, inGit bool) {
	argv := []string{"git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	for _, dir := range l.job.Private {
		argv = append(argv, "--exclude="+dir)
	}
	listed := l.runner.Ask(ctx, argv, "", 64<<20)
	if listed != "" {
		return strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00"), true
	}
	files.Each(l.job.Private, func(name string, _ fs.FileInfo) { names = append(names, name) })
	return names, false
}

// fileCopies holds the content of regular files, one after the other in a temporary file.
type fileCopies struct {
	store *os.File
	files map[string]fileCopy
}

type fileCopy struct {
	info   fs.FileInfo // nil if there was nothing of that name
	offset int64
	target string // of a link
}

func copyFiles(names []string) (*fileCopies, error) {
	store, err := os.CreateTemp(filepath.FromSlash(wire.RunDir), "copies")
	if err != nil {
		return nil, err
	}
	c := &fileCopies{store: store, files: map[string]fileCopy{}}
	var offset int64
	for _, name := range names {
		info, _ := os.Lstat(filepath.Join(wire.ProjectDir, name)) // git lists deleted files too
		target, _ := os.Readlink(filepath.Join(wire.ProjectDir, name))
		c.files[name] = fileCopy{info, offset, target}
		if info == nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(filepath.Join(wire.ProjectDir, name))
		if err != nil {
			return nil, err
		}
		size, err := io.Copy(store, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		offset += size
	}
	_, err = files.Clock() // so that any change from now on shows in a file's time
	return c, err
}

// restore puts back each file and link that the build has changed. It removes those of after that are new.
func (c *fileCopies) restore(after []string) error {
	for _, name := range after {
		if c.files[name].info == nil {
			if err := wire.Remove(wire.ProjectDir, name); err != nil {
				return err
			}
		}
	}
	for name, old := range c.files {
		if old.info == nil || !old.info.Mode().IsRegular() && old.target == "" {
			continue
		}
		full := filepath.Join(wire.ProjectDir, name)
		if info, err := os.Lstat(full); err == nil && files.ChangeTime(info).Equal(files.ChangeTime(old.info)) {
			continue
		}
		if err := c.write(full, old); err != nil {
			return fmt.Errorf("undo what the build did to %s: %w", name, err)
		}
	}
	return nil
}

func (c *fileCopies) write(name string, old fileCopy) error {
	if err := errors.Join(os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o755)); err != nil {
		return err
	}
	if old.target != "" {
		return os.Symlink(old.target, name)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, old.info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(c.store, old.offset, old.info.Size()))
	return errors.Join(err, file.Close(), os.Chtimes(name, time.Time{}, old.info.ModTime()))
}

func (c *fileCopies) close() {
	_ = c.store.Close()
	_ = os.Remove(c.store.Name()) // it goes with the container otherwise
}
