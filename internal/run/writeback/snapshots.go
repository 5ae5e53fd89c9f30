package writeback

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"gsd/internal/run/store"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// snapshotPath matches where Jest, Vitest, node:test, ava, tap, Playwright, syrupy and insta keep snapshots.
var snapshotPath = lazy.Regexp(`(^|[/-])_*snapshots_*/|\.snap(shot|\.new)?$`)

// emptyInline is a call that the runner fills with the snapshot when it first runs.
var emptyInline = []byte("InlineSnapshot()")

// newSnapshots lists the files in which the tests wrote snapshots for the first time, and changed none.
// If they were lost, the next run would write them again, and pass whatever the values had become.
func newSnapshots(run *store.Run, result spec.Result) returned {
	cells := slices.DeleteFunc(slices.Clone(result.Cells), func(cell spec.CellResult) bool {
		return isCutShort(cell) || checkShards(result, []spec.CellResult{cell}, false) != nil
	})
	back := gather(run, cells)
	back.files = slices.DeleteFunc(back.files, func(file spec.ChangedFile) bool {
		isSnapshot := snapshotPath().MatchString(file.Path)
		switch {
		case file.Deleted || file.Collected || file.Link != "":
			return true
		case file.Original == "":
			return !isSnapshot
		}
		before, _ := os.ReadFile(filepath.Join(run.Tree.Root, file.Path)) // if it is gone, it is refused as edited
		after, err := os.ReadFile(back.sources[file.Path])
		holdsSnapshots := isSnapshot || bytes.Contains(before, emptyInline)
		return err != nil || !holdsSnapshots || !onlyAdds(before, after)
	})
	return back
}

// onlyAdds reports whether each line is still there, in its order, except for those with an empty inline snapshot.
func onlyAdds(before, after []byte) bool {
	rest := slices.Collect(bytes.Lines(after))
	for line := range bytes.Lines(before) {
		if bytes.Contains(line, emptyInline) {
			continue
		}
		i := slices.IndexFunc(rest, func(other []byte) bool { return bytes.Equal(line, other) })
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}
