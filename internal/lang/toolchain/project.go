package toolchain

import (
	"io/fs"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
	"gsd/reaper/watchdog/wire"
)

// Tree is the set of files that a run will see. Paths are slash-separated and
// relative to the project root.
type Tree interface {
	// Paths lists the files in order. Callers must not change the slice.
	Paths() []string
	// Read returns a file's content, following links that stay in the tree.
	Read(name string) ([]byte, error)
	// Entry returns a file as it is shipped: its mode, and its content or, for a link, its target.
	Entry(name string) ([]byte, fs.FileMode, error)
	// IsLink reports whether a file is a symbolic link.
	IsLink(name string) bool
	// Stat returns a file's size, and whether it is executable.
	Stat(name string) (size int64, executable bool)
	// Search lists the files whose name ends in suffix and whose content matches, without reading them all each time.
	Search(suffix string, pattern *regexp.Regexp) []string
	// LeftBehind reports whether a file or folder exists on the workstation but is not shipped.
	LeftBehind(name string) bool
	// Ignores reports whether git would ignore a path, whether or not it exists.
	Ignores(name string) bool
}

// Source is a tree, seen from the user's working folder.
type Source struct {
	Tree
	Dir string // "." at the root
}

// Has reports whether the tree has the file.
func (p Source) Has(name string) bool {
	_, ok := slices.BinarySearch(p.Paths(), name)
	return ok
}

// Exists reports whether the tree has the file or the folder.
func (p Source) Exists(name string) bool { return p.Has(name) || len(p.Under(name)) > 0 }

// Under lists the files below a folder.
func (p Source) Under(dir string) []string {
	paths := p.Paths()
	if dir == "." {
		return paths
	}
	from, _ := slices.BinarySearch(paths, dir+"/")
	to, _ := slices.BinarySearch(paths, dir+"0") // '0' follows '/'
	return paths[from:to]
}

// Text returns a file's text without a byte order mark and with Unix line
// ends, or "" if there is no such file.
func (p Source) Text(name string) string {
	if !p.Has(name) {
		return ""
	}
	data, _ := p.Read(name) // an unreadable file fails the snapshot, which names it
	return plain.Decode(data)
}

// Ancestors yields dir and each folder above it. The last is "." or, for an absolute path, "/".
func Ancestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for d := dir; ; d = path.Dir(d) {
			if !yield(d) || d == path.Dir(d) {
				return
			}
		}
	}
}

// Within reports whether a path is dir or lies below it.
func Within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Nearest finds the first of names in Dir or, failing that, in the closest folder above it.
func (p Source) Nearest(names ...string) (file string, ok bool) {
	for dir := range Ancestors(p.Dir) {
		for _, name := range names {
			if file := path.Join(dir, name); p.Has(file) {
				return file, true
			}
		}
	}
	return "", false
}

// Files reads those of names that exist, as the input of a [Deps].
func (p Source) Files(names ...string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, name := range names {
		if !p.Has(name) {
			continue
		}
		data, err := p.Read(name)
		if err != nil {
			return nil, err
		}
		files[name] = data
	}
	return files, nil
}

// InContainer returns the absolute path of a project file in the container.
func InContainer(name string) string { return path.Join(wire.ProjectDir, name) }

// Arg returns a project path as an argument of a command that runs in dir. The result starts
// with "." so that it can never be taken for a flag.
func Arg(dir, name string) string {
	up := ""
	for d := range Ancestors(dir) {
		if name == d {
			return path.Clean(up)
		}
		if rest, ok := strings.CutPrefix(name, d+"/"); ok {
			name = rest
			break
		}
		if d != "." {
			up += "../"
		}
	}
	if up == "" {
		up = "./"
	}
	return up + name
}

// MapTree is a Tree held in memory, from path to content.
type MapTree map[string]string

// Paths implements Tree.
func (m MapTree) Paths() []string { return slices.Sorted(maps.Keys(m)) }

// Read implements Tree.
func (m MapTree) Read(name string) ([]byte, error) {
	text, ok := m[name]
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return []byte(text), nil
}

// Entry implements Tree.
func (m MapTree) Entry(name string) ([]byte, fs.FileMode, error) {
	data, err := m.Read(name)
	return data, 0o644, err
}

// IsLink implements Tree.
func (MapTree) IsLink(string) bool { return false }

// Stat implements Tree.
func (m MapTree) Stat(name string) (int64, bool) { return int64(len(m[name])), false }

// Search implements Tree.
func (m MapTree) Search(suffix string, pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(m.Paths(), func(name string) bool {
		return !strings.HasSuffix(name, suffix) || !pattern.MatchString(m[name])
	})
}

// LeftBehind implements Tree.
func (MapTree) LeftBehind(string) bool { return false }

// Ignores implements Tree.
func (MapTree) Ignores(string) bool { return false }

var testWord = lazy.Regexp(`((^|[^a-zA-Z])(?i:(conf|unit)?tests?|specs?)|[a-z0-9](Tests?|Specs?))([^a-z]|$)`)

// IsNamedLikeTest reports whether a file's path has the word "test" or "spec", as tests/a.py and ATest.java do.
func IsNamedLikeTest(file string) bool { return testWord().MatchString(file) }

// Members lists the folders below Dir that have a manifest and match some globs. One that starts with ! excludes.
func (p Source) Members(manifest string, globs []string) []string {
	if len(globs) == 0 {
		return nil
	}
	var dirs []string
	for _, file := range p.Under(p.Dir) {
		if path.Base(file) != manifest || path.Dir(file) == p.Dir || strings.Contains(file, "node_modules/") {
			continue
		}
		dir, member := path.Dir(file), false
		for _, glob := range globs {
			glob, negated := strings.CutPrefix(glob, "!")
			if doublestar.MatchUnvalidated(path.Clean(glob), strings.TrimPrefix(dir, p.Dir+"/")) {
				member = !negated
			}
		}
		if member {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Workspace is a table of Cargo.toml or pyproject.toml that names members.
type Workspace struct {
	Members, Exclude []string
	DefaultMembers   []string `toml:"default-members"`
}

// Globs returns the workspace's members as [Source.Members] takes them.
func (w Workspace) Globs() []string {
	globs := slices.Clone(w.Members)
	for _, excluded := range w.Exclude {
		globs = append(globs, "!"+excluded)
	}
	return globs
}

// In returns the tree as seen from another folder.
func (p Source) In(dir string) Source { return Source{Tree: p.Tree, Dir: dir} }
