package snapshot

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/lang/shell"
	"gsd/internal/source/archive"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// systemFolders are at the top of both the workstation and the container.
var systemFolders = strings.Fields("bin boot dev etc lib lib64 opt proc root run sbin sys usr var")

// isOutside reports whether a path from the project's root leads out of the project.
func isOutside(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// OutsidePath returns the path from the root of a folder outside the project, for [Options.With].
// The user gave the folder as an absolute path, or as a relative one from dir.
func OutsidePath(root, dir, folder string) (string, error) {
	abs := folder
	if !filepath.IsAbs(abs) {
		abs = filepath.Join(root, dir, folder)
	}
	info, err := os.Stat(abs)
	if err != nil || !info.IsDir() {
		return "", spec.WithHint(fmt.Errorf("--with %s: there is no such folder", folder),
			"give a folder outside the project, such as ../lib")
	}
	name, err := filepath.Rel(root, abs)
	if err != nil {
		return "", fmt.Errorf("--with %s: %w", folder, err)
	}
	name = filepath.ToSlash(name)
	place := path.Join(wire.ProjectDir, name)
	top, _, _ := strings.Cut(place[1:], "/")
	switch {
	case !isOutside(name):
		return "", spec.WithHint(fmt.Errorf("--with %s: it is in the project", folder),
			"to send ignored files, list them under `include` in gsd.toml")
	case path.Base(name) == "..":
		return "", spec.WithHint(fmt.Errorf("--with %s: it holds the project itself", folder),
			"name each folder in it that the tests need")
	case slices.Contains(systemFolders, top) || overlaps(wire.ProjectDir, place):
		return "", spec.WithHint(fmt.Errorf("--with %s: it would land on the container's own %s", folder, place),
			"rename the folder, or move it next to the project")
	}
	return name, nil
}

// listOutside lists a folder of [Options.With] as it would a project, but without its repository.
func (l *lister) listOutside(ctx context.Context, dir string) ([]candidate, error) {
	inner := &lister{Options: Options{Root: filepath.Clean(l.abs(dir))}}
	found, err := inner.listOwn(ctx)
	for i := range found {
		found[i].path = path.Join(dir, found[i].path)
	}
	return found, err
}

// Sends reports whether a path from the root lies in the project, or in a folder that goes along with it.
func (o Options) Sends(name string) bool {
	return !isOutside(name) || slices.ContainsFunc(o.With, func(dir string) bool {
		return name == dir || strings.HasPrefix(name, dir+"/")
	})
}

// linkTarget returns where a link leads, as a path from the root.
func (o Options) linkTarget(name, target string) string {
	if !filepath.IsAbs(target) {
		return path.Join(path.Dir(name), filepath.ToSlash(target))
	}
	// The target may reach the project through another link, as /tmp is one on macOS.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(target)); err == nil {
		target = filepath.Join(dir, filepath.Base(target))
	}
	fromRoot, err := filepath.Rel(o.origin(), target)
	if err != nil {
		return ".." // it is on another drive
	}
	return filepath.ToSlash(fromRoot)
}

// portableTarget returns a link's target for the container. One such as /home/me/project/a becomes relative.
func (o Options) portableTarget(name, target string) string {
	fromRoot := o.linkTarget(name, target)
	if !filepath.IsAbs(target) && o.Sends(fromRoot) {
		return filepath.ToSlash(target)
	}
	fromRoot = o.shortest(fromRoot)
	if !o.Sends(fromRoot) {
		return filepath.ToSlash(target)
	}
	from, to := path.Join(wire.ProjectDir, path.Dir(name)), path.Join(wire.ProjectDir, fromRoot)
	relative, _ := filepath.Rel(from, to) // both are absolute
	return filepath.ToSlash(relative)
}

// shortest turns a path that leaves the project and comes back, such as ../project/a, into a.
func (o Options) shortest(name string) string {
	short, _ := filepath.Rel(o.origin(), filepath.Join(o.origin(), name)) // both are absolute
	return filepath.ToSlash(short)
}

// Reference is a place in the project that needs a file or folder, which may be outside it.
type Reference struct {
	From   string // the link or the manifest
	Target string // from the root
}

// Links returns the links that lead to something on the workstation, other than the system's own files.
func (t *Tree) Links() []Reference {
	var links []Reference
	for _, f := range t.files {
		if f.Mode != archive.Link {
			continue
		}
		target, err := os.Readlink(t.abs(f.Path))
		if err != nil {
			continue
		}
		top, _, _ := strings.Cut(strings.TrimPrefix(target, "/"), "/")
		holdsUserFiles := top == "root" || top == "var" || top == "opt"
		isSystem := path.IsAbs(target) && slices.Contains(systemFolders, top) && !holdsUserFiles
		if !isSystem {
			links = append(links, Reference{From: f.Path, Target: t.shortest(t.linkTarget(f.Path, target))})
		}
	}
	return links
}

// CheckOutside refuses the references that lead to something on the workstation that is not sent.
// The hint spells each folder from dir, where the user stands.
func (t *Tree) CheckOutside(dir string, references []Reference) error {
	var first Reference
	var flags []string
	for _, ref := range references {
		if t.Sends(t.shortest(ref.Target)) {
			continue
		}
		folder := filepath.Clean(t.abs(ref.Target))
		info, err := os.Stat(folder)
		if err != nil {
			continue // the native run does without it too
		}
		if !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		if flags == nil {
			first = ref
		}
		typed, _ := filepath.Rel(filepath.Join(t.origin(), dir), folder) // both are absolute
		word := shell.Quote(filepath.ToSlash(typed))
		if !slices.Contains(flags, "--with "+word) {
			flags = append(flags, "--with "+word)
		}
		if _, err := OutsidePath(t.origin(), ".", folder); err != nil {
			return spec.WithHint(fmt.Errorf("%s leads to %s, which is outside the project", ref.From, ref.Target),
				"that cannot be sent; copy it into the project, or list %s under `exclude` in gsd.toml", ref.From)
		}
	}
	if flags == nil {
		return nil
	}
	return spec.WithHint(fmt.Errorf("%s leads to %s, which is outside the project", first.From, first.Target),
		"send it along: %s", strings.Join(flags, " "))
}
