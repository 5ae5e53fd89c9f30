// Package writeback writes the files that came back from a run to the working tree.
package writeback

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gsd/internal/home"
	"gsd/internal/snapshot"
	"gsd/internal/store"
	"gsd/internal/toolchain"
	"gsd/spec"
)

// Applied is what became of one file that came back.
type Applied struct {
	Path   string `json:"path"`
	Action string `json:"action"`           // written, replaced, deleted, unchanged or refused
	Reason string `json:"reason,omitempty"` // for a refusal
}

// Actions that need a word of explanation.
const (
	Refused  = "refused"  // the file was left as it was
	Replaced = "replaced" // an ignored file was written over, and its old content is kept with the run
)

// Apply writes the files that came back from one cell of a run to the working
// tree. The cell may be "" if only one has any.
func Apply(run *store.Run, result spec.Result, cell string) ([]Applied, error) {
	var names []string
	cells := slices.DeleteFunc(slices.Clone(result.Cells), func(c spec.Cell) bool {
		names = append(names, c.Name)
		return cell == "" && len(c.ChangedFiles) == 0 || cell != "" && c.Name != cell
	})
	if len(cells) > 1 || len(cells) == 0 && cell != "" {
		return nil, spec.WithHint(errors.New("the files of one cell can be applied"), "choose it with --cell: %s", strings.Join(names, ", "))
	}
	applied := []Applied{}
	if len(cells) == 0 {
		return applied, nil
	}
	tree, err := os.OpenRoot(run.Tree.Root)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	for _, file := range cells[0].ChangedFiles {
		a := Applied{Path: file.Path}
		if a.Action, err = applyFile(tree, run, run.Path(store.FilesFolder, cells[0].Name, file.Path), file); err != nil {
			a.Action, a.Reason = Refused, err.Error()
		}
		applied = append(applied, a)
	}
	return applied, nil
}

func applyFile(tree *os.Root, run *store.Run, source string, file spec.ChangedFile) (action string, err error) {
	if !spec.InProject(file.Path) {
		return "", errors.New("it would land outside the project or in .git")
	}
	for name := range toolchain.Ancestors(file.Path) {
		if info, err := tree.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fmt.Errorf("%s is a link", name)
		}
	}
	var wanted, current string
	if !file.Deleted {
		if wanted, err = snapshot.SumFile(source); err != nil {
			return "", err
		}
	}
	mode, stale := fs.FileMode(0o666), false
	if file.Executable {
		mode = 0o777
	}
	if existing, err := tree.Open(file.Path); err == nil {
		info, err := existing.Stat()
		if err == nil {
			current, err = snapshot.Sum(existing)
		}
		_ = existing.Close() // now, since Windows cannot replace an open file
		if err != nil {
			return "", err
		}
		// Output that was asked for replaces that of an earlier run, which was ignored and so not in the snapshot.
		stale = file.Collected && file.Original == "" && info.ModTime().Before(run.Created)
		mode = info.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}

	switch {
	case current == wanted:
		return "unchanged", nil
	case hex.EncodeToString([]byte(current)) != file.Original && !stale:
		return "", errors.New("it was edited since the snapshot")
	case stale:
		// git has no copy of an ignored file, and it may not be output at all.
		old, err := tree.ReadFile(file.Path)
		if err = cmp.Or(err, home.WriteFile(run.Path(store.ReplacedFolder, file.Path), old)); err != nil {
			return "", err
		}
		return Replaced, replace(tree, file.Path, source, mode)
	case file.Deleted:
		return "deleted", tree.Remove(file.Path)
	default:
		return "written", replace(tree, file.Path, source, mode)
	}
}

// replace puts a copy of source in the tree in one step.
func replace(tree *os.Root, name, source string, mode fs.FileMode) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := tree.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	tmp := path.Join(path.Dir(name), ".gsd-"+store.NewID())
	out, err := tree.OpenFile(tmp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Close()); err == nil {
		err = tree.Rename(tmp, name)
	}
	if err != nil {
		_ = tree.Remove(tmp) // the first error is the one to report
	}
	return err
}

// AtFinish applies a run's files as it finishes, and emits how that went.
func AtFinish(run *store.Run, result spec.Result, emit func(...spec.Event)) {
	note := func(format string, args ...any) {
		emit(spec.Event{Type: spec.EventNote, Text: fmt.Sprintf(format, args...)})
	}
	if cell := result.Cells[0]; cell.ExitCode == nil || cell.Error != nil || cell.Reason == spec.Incomplete {
		if len(cell.ChangedFiles) > 0 {
			note("nothing was written back, as the tests were cut short and their files may be half written")
		}
		return
	}
	applied, err := Apply(run, result, "")
	if err != nil {
		note("nothing was written back: %v", err)
	}
	written := 0
	for _, a := range applied {
		if a.Action == Refused {
			note("did not write back %s: %s; the tests' version is in %s", a.Path, a.Reason, run.Path(store.FilesFolder))
			continue
		}
		if written++; a.Action == Replaced {
			note("ignored files were written over; their old content is in %s", run.Path(store.ReplacedFolder))
		}
	}
	if written > 0 {
		emit(spec.Event{Type: spec.EventWroteBack, Text: fmt.Sprintf("wrote back %d of %d files", written, len(applied))})
	}
}
