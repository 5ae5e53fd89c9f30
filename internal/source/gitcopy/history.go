package gitcopy

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/source/archive"
	"gsd/internal/source/git"
)

// Bounds on the history that the tests get.
const (
	// MaxCommits is how many commits a copy holds.
	MaxCommits     = 250_000
	maxTreeCommits = 1000 // the newest commits, which come with their lists of files
	maxOldBytes    = 8 << 20
)

// baseRefs are what work is commonly compared with. They come with the old content of the files that differ.
var baseRefs = []string{
	"HEAD~1", "@{upstream}", "origin/HEAD", "origin/main", "origin/master", "main", "master", "develop",
}

// history is what a repository's copy holds of the past.
type history struct {
	refs    []string          // the lines of packed-refs
	symrefs map[string]string // such as the remote's default branch
	tips    []string          // the objects that the refs name
	commits []string          // less those that the receiver has
	objects []string          // tags, trees and the old content of files
	// complete means that git has all that it needs to find the files that were renamed since a base.
	complete bool
}

// readHistory lists the history of a repository. The receiver has all commits that lead up to hasTips.
func (r copier) readHistory(ctx context.Context, hasTips []string) (history, error) {
	h, err := r.readRefs(ctx)
	if err != nil || len(h.tips) == 0 {
		return h, err
	}
	revisions := slices.Clone(h.tips)
	for _, tip := range hasTips {
		revisions = append(revisions, "^"+tip)
	}
	h.commits, err = r.store.query(ctx, revisions,
		"rev-list", "--ignore-missing", "--max-count="+strconv.Itoa(min(r.CommitRoom+1, MaxCommits)), "--stdin")
	if err != nil {
		return h, err
	}
	if len(h.commits) > r.CommitRoom {
		return h, archive.ErrOverflow
	}
	bases := r.bases(ctx)
	withTrees := slices.Concat(h.commits[:min(len(h.commits), maxTreeCommits)], bases)
	trees, err := r.store.query(ctx, withTrees, "rev-list", "--no-walk",
		"--objects", "--no-object-names", "--filter=blob:none", "--missing=allow-any", "--stdin")
	if err != nil {
		return h, err
	}
	old, complete := r.oldContent(ctx, bases)
	h.objects, h.complete = slices.Concat(h.objects, trees, old), complete
	return h, nil
}

// listRefs prints the branches, tags and remote branches. The stash and the notes are the user's own.
func (r *Repo) listRefs(ctx context.Context, format string) (string, error) {
	return git.Run(ctx, r.dir, "for-each-ref", "--format="+format, "refs/heads", "refs/remotes", "refs/tags")
}

func (r *Repo) readRefs(ctx context.Context) (history, error) {
	h := history{symrefs: map[string]string{}, complete: true}
	out, err := r.listRefs(ctx, "%(objectname) %(refname) %(objecttype) %(symref)")
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		oid, name, kind, target := fields[0], fields[1], fields[2], fields[3]
		switch {
		case target != "":
			h.symrefs[name] = target
		case name == r.Ref:
			// The branch may have moved since the tree was listed.
			h.refs = append(h.refs, r.Commit+" "+name+"\n")
		case kind == "commit" || kind == "tag":
			h.refs = append(h.refs, oid+" "+name+"\n")
			h.tips = append(h.tips, oid)
			if kind == "tag" {
				h.objects = append(h.objects, oid)
			}
		}
	}
	if r.Commit != "" {
		h.tips = append(h.tips, r.Commit)
	}
	return h, err
}

// bases returns the commits of those baseRefs that exist, and the commits at which HEAD left them.
func (r *Repo) bases(ctx context.Context) []string {
	if r.Commit == "" {
		return nil
	}
	var bases []string
	for _, name := range baseRefs {
		if name != "HEAD~1" && name != "@{upstream}" && !strings.Contains(r.refs, "/"+name+" ") {
			continue
		}
		// This prints both ends and then, after a ^, where they diverge. It fails for a ref that does not exist.
		out, err := git.Run(ctx, r.dir, "rev-parse", name+"..."+r.Commit, "--")
		if err == nil {
			bases = append(bases, strings.Fields(strings.NewReplacer("^", "", "--", "").Replace(out))...)
		}
	}
	slices.Sort(bases)
	return slices.DeleteFunc(slices.Compact(bases), func(commit string) bool { return commit == r.Commit })
}

// oldContent lists what the bases hold for the files that are still in the tree, under any name.
// It reports whether that is all of the content in which they differ from HEAD.
func (r copier) oldContent(ctx context.Context, bases []string) (blobs []string, complete bool) {
	complete = true
	var wanted []string
	for _, base := range bases {
		out, err := r.store.run(ctx, nil, "diff-tree", "-z", "-r", "-M", "--diff-filter=DMRT", base, r.Commit)
		if err != nil { // a partial clone lacks some of the trees or the content
			complete = false
			continue
		}
		for records := git.Records(out); len(records) > 0; {
			// :MODE SP MODE SP OID SP OID SP STATUS, and then the path, or both paths of a rename
			fields := strings.Fields(records[0])
			oldMode, oldBlob, status := fields[0][1:], fields[2], fields[4][0]
			paths := records[1:2]
			if status == 'R' {
				paths = records[1:3]
			}
			records = records[1+len(paths):]
			shipped := r.Has(r.Join(paths[len(paths)-1])) && !r.Excluded(r.Join(paths[0]))
			switch {
			case oldMode == ModeSubmodule:
			case status != 'D' && shipped:
				wanted = append(wanted, oldBlob)
			case status == 'D' || status == 'R':
				complete = false
			}
		}
	}
	sizes, err := r.store.sizes(ctx, wanted)
	room := maxOldBytes
	for _, blob := range wanted {
		if size, found := sizes[blob]; found && size <= room {
			room -= size
			blobs = append(blobs, blob)
		}
	}
	return blobs, complete && err == nil && len(blobs) == len(wanted)
}
