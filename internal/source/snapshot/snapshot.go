package snapshot

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"gsd/internal/source/archive"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// Snapshot is a tree's content, fixed: the base, if there is one, and then the delta.
type Snapshot struct {
	Options
	Commit     string   `json:"commit"`
	Digest     string   `json:"digest"`
	Files      int      `json:"files"`
	BaseDigest string   `json:"base_digest,omitempty"`
	Notes      []string `json:"notes,omitempty"` // what is missing from it
	// OneWay lists, in order, the ignored files and env files that it holds.
	// What the tests do to them is not brought back.
	OneWay []string `json:"one_way,omitempty"`
	// EnvFiles lists, in order, its env files that git does not track. No layer, cache or stored run may hold one.
	EnvFiles []string `json:"env_files,omitempty"`
	// Ignored lists the topmost files and folders on disk that are ignored or excluded, such as "node_modules".
	// Some of their files may have been sent all the same. Those are in OneWay.
	Ignored []string `json:"ignored,omitempty"`

	paths     []string
	dirty     func() bool
	base      *os.File
	baseBytes int64
	delta     []byte
}

// Tested identifies the snapshot in a result.
func (s *Snapshot) Tested() spec.Tested {
	return spec.Tested{Commit: s.Commit, Dirty: s.dirty(), Digest: s.Digest}
}

// Paths is the [Tree.Paths] of the tree that was captured.
func (s *Snapshot) Paths() []string { return s.paths }

// Base returns the archive of the base, which is empty for a small tree.
func (s *Snapshot) Base() *io.SectionReader { return io.NewSectionReader(s.base, 0, s.baseBytes) }

// Delta returns the archive to lay over the base.
func (s *Snapshot) Delta() *io.SectionReader { return archive.Of(s.delta) }

// Close releases the snapshot.
func (s *Snapshot) Close() error {
	if s.base == nil {
		return nil
	}
	return s.base.Close()
}

// saved is the description of a snapshot on disk, beside its two archives.
type saved struct {
	*Snapshot
	Dirty bool     `json:"dirty"`
	Paths []string `json:"paths"`
}

const (
	savedFile = "snapshot.json"
	baseFile  = "base.tar"
	deltaFile = "delta.tar"
)

// Save writes the snapshot to a folder of its own, for another process to Load.
func (s *Snapshot) Save(dir string) error {
	if err := home.WriteFile(filepath.Join(dir, deltaFile), s.delta); err != nil {
		return err
	}
	if s.base != nil && os.Link(s.base.Name(), filepath.Join(dir, baseFile)) != nil {
		if err := s.copyBase(filepath.Join(dir, baseFile)); err != nil {
			return err
		}
	}
	return home.WriteJSON(filepath.Join(dir, savedFile), saved{s, s.dirty(), s.paths})
}

func (s *Snapshot) copyBase(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, s.Base())
	return errors.Join(err, file.Close())
}

// Load opens a snapshot that Save wrote.
func Load(dir string) (*Snapshot, error) {
	s := saved{Snapshot: &Snapshot{}}
	err := home.ReadJSON(filepath.Join(dir, savedFile), &s)
	if err != nil {
		return nil, err
	}
	s.paths, s.dirty = s.Paths, func() bool { return s.Dirty }
	if s.delta, err = os.ReadFile(filepath.Join(dir, deltaFile)); err != nil || s.BaseDigest == "" {
		return s.Snapshot, err
	}
	if s.base, err = os.Open(filepath.Join(dir, baseFile)); err == nil {
		s.baseBytes, err = s.base.Seek(0, io.SeekEnd)
	}
	return s.Snapshot, err
}
