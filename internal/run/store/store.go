// Package store keeps runs on the workstation, each in a folder of its own.
//
// Every file is replaced in one step or only appended to, so a process may be
// killed at any moment. The process at work on a run holds its lock, which the
// system frees when that process dies; the verdict file marks it as finished.
package store

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/internal/sys/home"
	"gsd/spec"
)

const runsFolder = "runs"

// NewID returns an id for a run. It is random from its first character, so that short prefixes are unique.
func NewID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // never fails
	return hex.EncodeToString(id)
}

// ErrInUse means that a run with the wanted id exists.
var ErrInUse = errors.New("is already in use")

// Create makes a run's folder, locked by this process, and records it as its working tree's latest.
func Create(meta Meta) (*Run, error) {
	state, err := home.State()
	if err != nil {
		return nil, spec.WithHint(fmt.Errorf("nowhere to keep the run: %w", err),
			"point XDG_STATE_HOME or TMPDIR at a folder that can be written")
	}
	meta.Version = Version
	r := &Run{Meta: meta, Dir: filepath.Join(state, runsFolder, meta.ID)}
	if err := os.MkdirAll(filepath.Dir(r.Dir), 0o700); err != nil {
		return nil, err
	}
	err = fs.ErrExist
	if locate(meta.ID) == "" {
		err = os.Mkdir(r.Dir, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, spec.WithHint(fmt.Errorf("run id %q %w", meta.ID, ErrInUse),
			"choose another, or leave it out; `%s` gives that run's result", spec.WaitCommand(meta.ID))
	}
	if err != nil {
		return nil, err
	}
	if _, err := r.Lock(time.Second); err != nil {
		return nil, err
	}
	if r.Auxiliary() {
		return r, r.SaveMeta()
	}
	return r, errors.Join(r.SaveMeta(), r.point(latest), r.point(active+r.ID))
}

// locate returns the folder of the run with exactly this id, or "".
func locate(id string) string {
	if spec.CheckRunID(id) != nil {
		return ""
	}
	for _, state := range home.StateDirs() {
		dir := filepath.Join(state, runsFolder, id)
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return ""
}

// Find opens the run that has an id, or the only one whose id starts with it.
func Find(id string) (*Run, error) {
	if err := spec.CheckRunID(id); err != nil {
		return nil, err
	}
	if dir := locate(id); dir != "" {
		return open(dir)
	}
	dirs := slices.DeleteFunc(folders(), func(dir string) bool { return !strings.HasPrefix(filepath.Base(dir), id) })
	switch len(dirs) {
	case 0:
		return nil, spec.WithHint(fmt.Errorf("unknown run %q", id), "`gsd ls` lists the runs that are kept")
	case 1:
		return open(dirs[0])
	default:
		first, second := filepath.Base(dirs[0]), filepath.Base(dirs[1])
		return nil, spec.WithHint(fmt.Errorf("run id %q is ambiguous: it starts %s and %s", id, first, second),
			"give more of the id")
	}
}

// IsDone reports whether the run with exactly this id is known to have no more use
// for its containers: it has its result, or it was tied to a process that is gone.
func IsDone(id string) bool {
	dir := locate(id)
	if dir == "" {
		return false
	}
	// The lock is checked before Meta is read, since a run becomes async before its first process unlocks it.
	locked := (&Run{Dir: dir}).IsLocked()
	r, err := open(dir)
	return err == nil && (r.Finished() || !r.Async && !locked)
}

// IsPending reports whether the run with exactly this id is stored here, and has no result yet.
func IsPending(id string) bool {
	r := Run{Dir: locate(id)}
	return r.Dir != "" && !r.Finished()
}

// folders lists the folder of every run.
func folders() []string {
	var dirs []string
	for _, state := range home.StateDirs() {
		entries, _ := os.ReadDir(filepath.Join(state, runsFolder)) // there may be no run yet
		for _, entry := range entries {
			if entry.IsDir() && spec.CheckRunID(entry.Name()) == nil {
				dirs = append(dirs, filepath.Join(state, runsFolder, entry.Name()))
			}
		}
	}
	return dirs
}

// List opens every run, newest first. A damaged one is left out and named in the error.
func List() ([]*Run, error) {
	var runs []*Run
	var damaged error
	for _, dir := range folders() {
		if r, err := open(dir); err == nil {
			runs = append(runs, r)
		} else if !errors.Is(err, fs.ErrNotExist) { // it is being created or removed
			damaged = errors.Join(damaged, err)
		}
	}
	slices.SortFunc(runs, newestFirst)
	return runs, damaged
}

func newestFirst(a, b *Run) int { return b.Created.Compare(a.Created) }
