package snapshot

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gsd/internal/git"
	"gsd/internal/home"
)

// The tests get a repository of their own for each one in the tree: the commit
// that is checked out, its branch and the index. It is written from nothing,
// so no remote, credential or hook can come along.

// state is equal for two repos whose copies would be the same.
func (t *Tree) state(r *repo) string {
	return home.Key(r.commit, r.ref, r.configText(), strings.Join(t.Exclude, "\x00"), r.listing)
}

// repoCopy is the bulk of what was archived of a repository.
type repoCopy struct {
	Index   []string // the records of the file
	Objects []string
}

// writeRepo archives a repository, less what the receiver has of it.
func (t *Tree) writeRepo(ctx context.Context, a *archive, r *repo, has repoCopy) (written repoCopy, err error) {
	head, refs := "ref: "+r.ref, ""
	if r.ref == "" {
		head = r.commit
	} else if r.commit != "" {
		refs = r.commit + " " + r.ref + "\n"
	}
	dir := r.join(".git/")
	a.add(dir+"objects", modeFolder, nil)
	a.add(dir+"refs", modeFolder, nil)
	a.add(dir+"HEAD", modePlain, []byte(head+"\n"))
	a.add(dir+"config", modePlain, []byte(r.configText()))
	a.add(dir+"packed-refs", modePlain, []byte(refs))
	if written.Index = t.indexFile(r); has.Index != nil {
		a.patch(dir+"index", has.Index, written.Index)
	} else {
		a.add(dir+"index", modePlain, []byte(strings.Join(written.Index, "")))
	}
	if r.commit != "" {
		a.add(dir+"shallow", modePlain, []byte(r.commit+"\n"))
	}
	if a.err != nil {
		return written, a.err
	}
	if written.Objects, err = t.objects(ctx, r, has.Objects); err != nil || len(written.Objects) == 0 {
		return written, err
	}
	return written, r.pack(ctx, a, dir+"objects/pack/", written.Objects)
}

func (r *repo) configText() string {
	text := "[core]\n\tbare = false\n"
	if eol := r.config["autocrlf"]; eol == "true" || eol == "input" {
		text += "\tautocrlf = " + eol + "\n"
	}
	if r.format == "sha256" {
		text += "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	return text
}

// absent reports whether an entry's file is deliberately not in the snapshot.
func (t *Tree) absent(r *repo, entry indexEntry) bool {
	return entry.skipWorktree || t.excluded(r.join(entry.path))
}

// indexFile encodes the index in version 3 of git's format, as its header, entries and checksum.
// With no stat data in it, git compares content, and the same entries give the same bytes.
func (t *Tree) indexFile(r *repo) (records []string) {
	const assumed, extended, skipWorktree = 0x8000, 0x4000, 0x4000
	be := binary.BigEndian
	data := be.AppendUint32([]byte("DIRC\x00\x00\x00\x03"), uint32(strings.Count(r.listing, "\x00")))
	checksum := sha1.New()
	if r.format == "sha256" {
		checksum = sha256.New()
	}
	endRecord := func() {
		checksum.Write(data)
		records, data = append(records, string(data)), data[:0]
	}
	endRecord()
	for entry := range r.index {
		mode, _ := strconv.ParseUint(entry.mode, 8, 32)
		data = be.AppendUint32(append(data, make([]byte, 24)...), uint32(mode))
		data, _ = hex.AppendDecode(append(data, make([]byte, 12)...), []byte(entry.oid))
		flags := uint16(entry.stage)<<12 | uint16(min(len(entry.path), 0xfff))
		if entry.assumed {
			flags |= assumed
		}
		if t.absent(r, entry) {
			data = be.AppendUint16(be.AppendUint16(data, flags|extended), skipWorktree)
		} else {
			data = be.AppendUint16(data, flags)
		}
		data = append(data, entry.path...)
		data = append(data, make([]byte, 8-len(data)%8)...)
		endRecord()
	}
	return append(records, string(checksum.Sum(nil)))
}

// objects lists what the commit and the index refer to, less those that the receiver has.
func (t *Tree) objects(ctx context.Context, r *repo, has []string) ([]string, error) {
	var objects []string
	seen, absent := make(map[string]bool, len(has)), map[string]bool{}
	for _, oid := range has {
		seen[oid] = true
	}
	want := func(oid string) {
		if !seen[oid] {
			seen[oid] = true
			objects = append(objects, oid)
		}
	}
	for entry := range r.index {
		if t.absent(r, entry) {
			absent[entry.path] = true
		} else if entry.mode != gitSubmodule {
			want(entry.oid)
		}
	}
	if r.commit == "" {
		return objects, nil
	}
	want(r.commit)
	want(r.tree)
	out, err := git.Run(ctx, r.dir, "ls-tree", "-z", "-r", "-t", r.tree)
	for _, record := range git.Records(out) {
		// MODE SP TYPE SP OID TAB PATH
		head, name, _ := strings.Cut(record, "\t")
		if !strings.HasPrefix(head, gitSubmodule) && !absent[name] {
			want(head[strings.LastIndexByte(head, ' ')+1:])
		}
	}
	return objects, err
}

// pack archives objects as a pack and its index, in dir.
func (r *repo) pack(ctx context.Context, a *archive, dir string, objects []string) error {
	scratch, err := os.MkdirTemp(a.scratch, ".pack")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // pruning takes what is left
	// git writes a pack in its object folder first, so that must not be the user's.
	name, err := git.Command{Dir: r.dir, Stdin: strings.Join(objects, "\n") + "\n", Env: []string{
		"GIT_OBJECT_DIRECTORY=" + scratch,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git.Quote(filepath.Join(r.commonDir, "objects")),
	}}.Run(ctx, "-c", "core.fsync=none", "-c", "pack.packSizeLimit=0", "pack-objects", "-q", "--window=0", "--compression=1", filepath.Join(scratch, "pack"))
	if err != nil {
		return fmt.Errorf("copy the commit: %w", err)
	}
	for _, ext := range []string{".idx", ".pack"} {
		base := "pack-" + strings.TrimSpace(name) + ext
		if _, err := a.addFile(dir+base, modePlain, filepath.Join(scratch, base)); err != nil {
			return err
		}
	}
	return nil
}
