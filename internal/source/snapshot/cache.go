package snapshot

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/internal/source/gitcopy"
	"gsd/internal/sys/home"
)

const baseVersion = 4

// baseIndex describes a base. The zero value is the empty base of a small tree.
type baseIndex struct {
	Version int
	Digest  string
	Bytes   int64 // of the archive, which has no end marker to show that it is whole
	Files   []file
	Exclude []string
	Repos   map[string]string // from prefix to state
}

// cache is the folder that holds one working tree's base. It has an index, an archive of the files, and a description
// of the repositories. If any of them is missing or damaged, the next snapshot makes a new base.
type cache struct{ dir, scratch string }

func baseCache(cacheDir, root string) cache {
	return cache{dir: filepath.Join(cacheDir, home.Bases, home.Key(root)), scratch: filepath.Join(cacheDir, home.Scratch)}
}

func (c cache) path(name string) string { return filepath.Join(c.dir, name) }

func (c cache) load() *baseIndex {
	var base baseIndex
	if readGob(c.path("index"), &base) != nil || base.Version != baseVersion {
		return &baseIndex{}
	}
	return &base
}

// open returns the base and its archive, which stays readable even if another run replaces it.
// A base that was made with other exclusions may hold an excluded file, so it is deleted.
func (c cache) open(exclude []string) (*baseIndex, *os.File) {
	base := c.load()
	if base.Digest != "" && !slices.Equal(base.Exclude, exclude) {
		_ = os.RemoveAll(c.dir) // pruning takes what is left
		return &baseIndex{}, nil
	}
	archive, err := os.Open(c.path(base.Digest + ".tar"))
	if err != nil {
		return &baseIndex{}, nil
	}
	if info, err := archive.Stat(); err != nil || info.Size() != base.Bytes {
		_ = archive.Close() // only opened
		return &baseIndex{}, nil
	}
	_ = os.Chtimes(c.dir, time.Time{}, time.Now()) // tells pruning that the base is in use
	return base, archive
}

// repos returns what the base has of each repository, by prefix.
func (c cache) repos(base *baseIndex) (repos map[string]gitcopy.Copy) {
	if readGob(c.path(base.Digest+".repos"), &repos) != nil {
		return nil // so all of each is sent
	}
	return repos
}

// repoDelta is the archive that brings a base's copy of one repository up to date.
type repoDelta struct {
	Key     string // stands for the base and the repository's state
	Archive []byte
}

// repoDelta returns the archive for a key. It calls write unless the last run had the same key.
func (c cache) repoDelta(prefix, key string, write func(io.Writer) error) ([]byte, error) {
	name := c.path("repo-" + home.Key(prefix))
	var last repoDelta
	if readGob(name, &last) == nil && last.Key == key {
		return last.Archive, nil
	}
	_ = os.Remove(name) // it may hold a file that has been excluded since
	var archive bytes.Buffer
	if err := write(&archive); err != nil {
		return nil, err
	}
	_ = writeGob(name, repoDelta{key, archive.Bytes()}) // it only spares the next run some work
	return archive.Bytes(), nil
}

func (c cache) save(base *baseIndex) error { return writeGob(c.path("index"), base) }

// replace stores a new base. Write produces its archive, and fills in base and repos.
func (c cache) replace(base *baseIndex, repos map[string]gitcopy.Copy, write func(io.Writer) error) (*os.File, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	tmp, err := os.CreateTemp(c.dir, ".tmp")
	if err != nil {
		return nil, err
	}
	defer os.Remove(tmp.Name()) //nolint:errcheck // gone once renamed
	if err = write(tmp); err == nil {
		base.Bytes, err = tmp.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return nil, err
	}
	name := c.path(base.Digest + ".tar")
	// Windows cannot replace an archive that another run has open, but one of this name holds the same.
	renameErr := os.Rename(tmp.Name(), name)
	archive, err := os.Open(name)
	if err != nil {
		return nil, errors.Join(renameErr, err)
	}
	if err := errors.Join(writeGob(c.path(base.Digest+".repos"), repos), c.save(base)); err != nil {
		return archive, err
	}
	// A young file may be that of a run that is doing the same beside this one.
	home.RemoveOlder(c.dir, time.Minute, func(name string) bool {
		return name != "index" && !strings.HasPrefix(name, base.Digest)
	})
	return archive, nil
}

func readGob(name string, v any) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(v)
}

func writeGob(name string, v any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	return home.WriteFile(name, data.Bytes())
}
