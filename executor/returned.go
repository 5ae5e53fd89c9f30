package executor

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"gsd/internal/snapshot"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// returned saves the files that a container sends back.
type returned struct {
	dir   string
	files []spec.ChangedFile
	open  *os.File // nil while the pieces of a refused file go by
}

func (r *returned) add(rec wire.Record) (err error) {
	if rec.File != nil {
		r.close()
		if !spec.InProject(rec.Path) {
			return nil
		}
		r.files = append(r.files, spec.ChangedFile{Path: rec.Path, Deleted: rec.File.Deleted, Executable: rec.File.Executable, Collected: rec.File.Collected})
		if rec.File.Deleted {
			return nil
		}
		name := filepath.Join(r.dir, rec.Path)
		if err = os.MkdirAll(filepath.Dir(name), 0o700); err == nil {
			r.open, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		}
	}
	if err == nil && r.open != nil {
		_, err = r.open.Write(rec.Data)
	}
	if err != nil {
		return spec.LegCollect.Fail(spec.WithHint(fmt.Errorf("save a file that came back: %w", err), "make room in the run's folder"))
	}
	return nil
}

func (r *returned) close() {
	if r.open != nil {
		_ = r.open.Close() // its writes were checked
		r.open = nil
	}
}

// changes returns an event for each file that differs from the snapshot's.
func (r *returned) changes(sources *snapshot.Snapshot) ([]spec.Event, error) {
	r.close()
	if len(r.files) == 0 {
		return nil, nil
	}
	wanted := map[string]bool{}
	for _, f := range r.files {
		wanted[f.Path] = true
	}
	originals, err := sources.Sums(wanted)
	if err != nil {
		return nil, spec.LegCollect.Fail(err)
	}
	var events []spec.Event
	for _, f := range r.files {
		sum := ""
		if !f.Deleted {
			if sum, err = snapshot.SumFile(filepath.Join(r.dir, f.Path)); err != nil {
				return nil, spec.LegCollect.Fail(err)
			}
		}
		if sum != originals[f.Path] || f.Collected {
			f.Original = hex.EncodeToString([]byte(originals[f.Path]))
			events = append(events, spec.Event{Type: spec.EventFile, File: &f})
		}
	}
	return events, nil
}
