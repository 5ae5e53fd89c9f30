// Package settings makes additions to other programs' configuration files, and
// takes them out again so that each file is byte for byte what it was.
//
// Edits gather in a Batch, and nothing is written until all of them have worked. A manifest records what was added. A
// stranger's repository may supply that manifest, so gsd only looks paths up in it, and never opens a path that it
// names.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"gsd/spec"
)

// Item is one addition to a file.
type Item interface {
	// File is the path of the file that holds the item.
	File() string
	// id tells the item from others in the same file.
	id() string
	present(f *file) (bool, error)
	add(f *file) error
	remove(f *file) error
}

// Change is what a batch does to one file.
type Change struct {
	Path   string `json:"path"`
	Action string `json:"action"` // created, updated, removed, or kept: the user has changed it
}

// file is a file as it is on disk and as the batch will leave it.
type file struct {
	name, path    string // as given, and with symlinks resolved
	before, after []byte // nil: there is no file
	record        *record
	recorded      bool // the manifest had the record
	kept          bool // an item was left as the user changed it
}

func (f *file) changed() bool {
	return (f.before == nil) != (f.after == nil) || !bytes.Equal(f.before, f.after)
}

// Batch is a set of edits that are made together or not at all.
type Batch struct {
	base         string
	mode         fs.FileMode
	manifest     manifest
	manifestFile *file // holds the manifest
	files        []*file
}

// Open starts a batch for the files that the manifest at path describes,
// relative to the folder base. A file that it creates gets the given mode.
func Open(base, path string, mode fs.FileMode) (*Batch, error) {
	base, err := resolve(base)
	if err != nil {
		return nil, err
	}
	b := &Batch{base: base, mode: mode}
	if b.manifestFile, err = load(path); err != nil {
		return nil, err
	}
	b.manifest, err = parseManifest(b.manifestFile)
	return b, err
}

// Has reports whether the item is in its file.
func (b *Batch) Has(item Item) (bool, error) {
	f, err := b.file(item)
	if err != nil {
		return false, err
	}
	return item.present(f)
}

// Owns reports whether the manifest lists anything that was added for owner.
func (b *Batch) Owns(owner string) bool { return slices.Contains(b.manifest.Owners, owner) }

// Add adds the items for owner. One that the user already had stays the user's.
func (b *Batch) Add(owner string, items []Item) error {
	for _, item := range items {
		f, err := b.file(item)
		if err != nil {
			return err
		}
		had, err := item.present(f)
		if err != nil {
			return err
		}
		owners := f.record.Items[item.id()]
		if had && len(owners) == 0 {
			continue
		}
		if table, ok := item.(Table); ok {
			table.upgrade(f)
		}
		if !had {
			f.record.Created = f.record.Created || f.after == nil
			if err := item.add(f); err != nil {
				return err
			}
		}
		f.record.Items[item.id()] = with(owners, owner)
	}
	b.manifest.Owners = with(b.manifest.Owners, owner)
	return nil
}

// Remove takes out those of the items that were added for owner and no one
// else. If the manifest has lost track of owner, it takes out any of them that
// is recognisably ours.
func (b *Batch) Remove(owner string, items []Item) error {
	for _, item := range slices.Backward(items) {
		f, err := b.file(item)
		if err != nil {
			return err
		}
		if b.Owns(owner) && !slices.Contains(f.record.Items[item.id()], owner) {
			continue
		}
		owners := without(f.record.Items[item.id()], owner)
		f.record.Items[item.id()] = owners
		if len(owners) > 0 {
			continue
		}
		if f.after != nil {
			if err := item.remove(f); err != nil {
				return err
			}
		}
		delete(f.record.Items, item.id())
	}
	b.manifest.Owners = without(b.manifest.Owners, owner)
	return nil
}

func (b *Batch) file(item Item) (*file, error) {
	f, err := load(item.File())
	if err != nil {
		return nil, err
	}
	// Two names may lead to one file, as when two agents share a skills folder.
	if i := slices.IndexFunc(b.files, func(g *file) bool { return g.path == f.path }); i >= 0 {
		return b.files[i], nil
	}
	f.record = b.manifest.record(b.key(f.path))
	f.recorded = len(f.record.Items) > 0
	b.files = append(b.files, f)
	return f, nil
}

// key names a path in the manifest.
func (b *Batch) key(path string) string {
	if rel, err := filepath.Rel(b.base, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Commit returns the batch's changes and, unless dryRun is set, makes them.
// If one fails, those before it are undone.
func (b *Batch) Commit(dryRun bool) ([]Change, error) {
	if err := b.updateManifest(); err != nil {
		return nil, err
	}
	changes := []Change{}
	var writes []*file
	for _, f := range slices.Concat(b.files, []*file{b.manifestFile}) {
		switch {
		case f.kept:
			changes = append(changes, Change{f.name, "kept"})
		case !f.changed():
			continue
		case f.before == nil:
			changes = append(changes, Change{f.name, "created"})
		case f.after == nil:
			changes = append(changes, Change{f.name, "removed"})
		default:
			changes = append(changes, Change{f.name, "updated"})
		}
		if f.changed() {
			writes = append(writes, f)
		}
	}
	if dryRun {
		return changes, nil
	}
	// An install writes the manifest first and an uninstall writes it last. So after a kill, an uninstall can finish the
	// job.
	if len(b.manifestFile.after) > len(b.manifestFile.before) {
		slices.Reverse(writes)
	}
	for i, f := range writes {
		if err := b.write(f.path, f.after); err != nil {
			for _, done := range writes[:i] {
				err = errors.Join(err, b.write(done.path, done.before))
			}
			return nil, spec.WithHint(fmt.Errorf("write %s: %w", f.name, err),
				"nothing was changed; make its folder writable and try again")
		}
	}
	return changes, nil
}

// write replaces a file in one step, keeping its mode. With nil content it
// removes the file, and the folders that were made for it and are now empty.
func (b *Batch) write(path string, content []byte) error {
	if content == nil {
		err := os.Remove(path)
		dir := filepath.Dir(path)
		for slices.Contains(b.manifest.Folders, b.key(dir)) && os.Remove(dir) == nil {
			dir = filepath.Dir(dir)
		}
		return err
	}
	isNew := !exists(path)
	searchable := b.mode | b.mode&0o444>>2 // whoever may read the file may enter its folder
	if err := os.MkdirAll(filepath.Dir(path), searchable); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil || !isNew {
		return err
	}
	return os.Chmod(path, b.mode)
}

func unreadable(path string, err error) error {
	return spec.WithHint(fmt.Errorf("%s: %w", path, err), "fix the file and try again; nothing was changed")
}

func with(list []string, s string) []string {
	list = append(without(list, s), s)
	slices.Sort(list)
	return list
}

func without(list []string, s string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(t string) bool { return t == s })
}
