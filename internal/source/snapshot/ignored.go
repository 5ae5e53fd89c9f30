package snapshot

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gsd/internal/source/archive"
	"gsd/internal/source/private"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// maxUnlistedEntries bounds the search of one ignored folder that is not known to hold inputs.
const maxUnlistedEntries = 500

var (
	lockfiles = strings.Fields(`package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb
		go.sum go.work go.work.sum Cargo.lock Gemfile.lock gems.locked composer.lock
		uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml gradle.lockfile`)
	// versionFiles choose the toolchain in the user's shell. mise.toml is left out, because it can hold secrets too.
	versionFiles = strings.Fields(`.nvmrc .node-version .python-version .go-version .ruby-version .php-version
		.java-version .sdkmanrc rust-toolchain rust-toolchain.toml .tool-versions`)
	// outputFolders hold what a build, an installer or a test run made for the workstation.
	outputFolders = strings.Fields(`node_modules bower_components vendor venv site-packages __pycache__
		dist build out target coverage htmlcov`)
	// builtFolders are the output that goes along from a folder outside the project, since no run builds it.
	builtFolders = []string{"dist", "build", "lib", "out"}

	sourceFile      = private.SourceFile
	generatedFile   = lazy.Regexp(`[._](pb2?|gen|generated)[._]|^_version\.py$`)
	generatedFolder = lazy.Regexp(`(?i)(^|[-_.])(gen|generated|codegen)($|[-_.])`)
	generatedHeader = lazy.Regexp(
		`(?i)@generated|auto-?generated|generated (by|from|with|using|code|file)|do not edit`)
	embedDirective = lazy.Regexp(`(?m)^\s*//go:embed (.+)`)
)

// diskScan looks at what lies on disk beside the files that git lists.
// It finds the empty folders, the ignored inputs, and the env files that stay behind.
type diskScan struct {
	tree    *lister
	listed  map[string]bool     // the files, and the folders above them
	embeds  map[string][]string // by folder: the patterns that its Go files embed, from the root
	entries int                 // how many more may be looked at in the ignored folder at hand
	found   []candidate
}

// scanDisk returns what goes along besides the listed files.
func (l *lister) scanDisk(ctx context.Context, listed []candidate) ([]candidate, error) {
	s := diskScan{tree: l, listed: make(map[string]bool, len(listed)), embeds: map[string][]string{}}
	for _, c := range listed {
		s.listed[c.path] = c.mode != archive.Folder // an empty submodule is not entered
		for dir := path.Dir(c.path); !s.listed[dir]; dir = path.Dir(dir) {
			s.listed[dir] = true
		}
	}
	for _, root := range append([]string{"."}, l.With...) {
		s.enterListed(ctx, root)
	}
	return s.found, ctx.Err()
}

// enterListed scans a folder that holds listed files.
func (s *diskScan) enterListed(ctx context.Context, dir string) {
	entries, _ := os.ReadDir(s.tree.abs(dir)) // a folder that cannot be read shows no inputs
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		enter, listed := s.listed[name]
		if !listed && entry.Name() != ".git" {
			s.tree.unlisted = append(s.tree.unlisted, name)
		}
		switch {
		case ctx.Err() != nil:
			return
		case listed && enter && entry.IsDir():
			s.enterListed(ctx, name)
		case listed || entry.Name() == ".git" || s.tree.excluded(name):
		case entry.IsDir():
			s.entries = maxUnlistedEntries
			s.enterUnlisted(ctx, name, false)
		default:
			pinsVersions := slices.Contains(lockfiles, entry.Name()) || slices.Contains(versionFiles, entry.Name())
			s.file(name, pinsVersions || s.tree.looksGenerated(name))
		}
	}
}

// enterUnlisted scans a folder that holds no listed file. With whole, all of it is an input.
func (s *diskScan) enterUnlisted(ctx context.Context, dir string, whole bool) {
	base := path.Base(dir)
	built := slices.Contains(s.tree.With, path.Dir(dir)) && slices.Contains(builtFolders, base)
	whole = whole || built || s.tree.Inputs && s.embedded(dir)
	hidden := strings.HasPrefix(base, ".") && base != ".cargo" && !generatedFolder().MatchString(base)
	isOutput := hidden || slices.Contains(outputFolders, base)
	if base == "node_modules" {
		return
	}
	if isOutput && !whole && s.holdsFiles(dir) { // an empty one goes along, as the tests may write there
		return
	}
	entries := s.readUnlisted(dir, whole)
	marksForeign := func(e fs.DirEntry) bool { return e.Name() == ".git" || e.Name() == "pyvenv.cfg" }
	if slices.ContainsFunc(entries, marksForeign) {
		return
	}
	if len(entries) == 0 && s.tree.Inputs { // a clean checkout has no empty folder
		s.found = append(s.found, candidate{path: dir, mode: archive.Folder})
		return
	}
	if !whole && s.tree.Inputs && s.holdsGenerated(dir, entries) {
		whole = true
		entries = s.readUnlisted(dir, whole)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case ctx.Err() != nil || len(s.found) > maxFiles || !whole && s.entries < 0:
			return
		case s.tree.excluded(name):
		case entry.IsDir():
			s.enterUnlisted(ctx, name, whole)
		default:
			s.file(name, whole || isGeneratedName(entry.Name()))
		}
	}
}

// readUnlisted lists a folder: all of it, or as much as the search may still look at.
func (s *diskScan) readUnlisted(dir string, whole bool) []fs.DirEntry {
	limit := maxUnlistedEntries
	if whole {
		limit = -1
	}
	folder, err := os.Open(s.tree.abs(dir))
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(limit) // what cannot be read shows no inputs
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if !whole {
		s.entries -= len(entries)
	}
	return entries
}

// holdsFiles reports whether a folder holds a file at any depth. One that is too large to search counts as doing so.
func (s *diskScan) holdsFiles(dir string) bool {
	entries := s.readUnlisted(dir, false)
	if s.entries < 0 || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		return true
	}
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return s.holdsFiles(path.Join(dir, e.Name())) })
}

// file decides on one ignored file. The caller says whether its name or place marks it as an input.
func (s *diskScan) file(name string, isInput bool) {
	t := s.tree
	_, isSettings := private.InstallerOf(name)
	switch {
	case private.IsEnvFile(name) && (!t.Inputs || !private.IsTestEnvFile(name)):
		t.envLeft = append(t.envLeft, name)
	case !t.Inputs && !isOutside(name):
	case isSettings:
		t.settings = append(t.settings, name)
		s.found = append(s.found, candidate{path: name, ignored: true, settings: true})
	case isInput || private.IsEnvFile(name) || s.embedded(name):
		s.found = append(s.found, candidate{path: name, ignored: true})
	}
}

// holdsGenerated reports whether an ignored folder is made of generated sources.
func (s *diskScan) holdsGenerated(dir string, entries []fs.DirEntry) bool {
	if generatedFolder().MatchString(path.Base(dir)) {
		return true
	}
	first := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return sourceFile().MatchString(e.Name()) })
	if first < 0 {
		return false
	}
	amongSources := slices.Contains(strings.Split(path.Dir(dir), "/"), "src")
	return amongSources || s.tree.hasGeneratedHeader(path.Join(dir, entries[first].Name()))
}

// isGeneratedName reports whether a file's name marks it as a generated source.
// Every Go file counts, since the compiler reads all that are in a package's folder.
func isGeneratedName(base string) bool {
	return strings.HasSuffix(base, ".go") || generatedFile().MatchString(base) && sourceFile().MatchString(base)
}

func (o Options) looksGenerated(name string) bool {
	return o.Inputs && (isGeneratedName(path.Base(name)) || sourceFile().MatchString(name) && o.hasGeneratedHeader(name))
}

func (o Options) hasGeneratedHeader(name string) bool {
	return generatedHeader().Match(o.readStart(name, 1<<10))
}

// readStart returns the first bytes of a regular file on disk, and nothing for anything else.
func (o Options) readStart(name string, limit int64) []byte {
	info, err := os.Stat(o.abs(name))
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(o.abs(name))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit)) // what was read will do
	return data
}

// embedded reports whether a Go file in one of the folders above a path embeds it, or something in it.
func (s *diskScan) embedded(name string) bool {
	for dir := path.Dir(name); path.Base(dir) != ".."; dir = path.Dir(dir) {
		if slices.ContainsFunc(s.embedPatterns(dir), func(pattern string) bool { return overlaps(pattern, name) }) {
			return true
		}
		if dir == "." {
			break
		}
	}
	return false
}

// overlaps reports whether a pattern matches a path, a folder above it, or something below it.
func overlaps(pattern, name string) bool {
	globs, names := strings.Split(pattern, "/"), strings.Split(name, "/")
	for i := range min(len(globs), len(names)) {
		if ok, _ := path.Match(globs[i], names[i]); !ok {
			return false
		}
	}
	return true
}

func (s *diskScan) embedPatterns(dir string) []string {
	patterns, known := s.embeds[dir]
	if known || !s.listed[dir] {
		return patterns
	}
	entries, _ := os.ReadDir(s.tree.abs(dir)) // a folder that cannot be read embeds nothing
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") {
			continue
		}
		source := string(s.tree.readStart(path.Join(dir, entry.Name()), streamSize))
		if !strings.Contains(source, "//go:embed") {
			continue
		}
		for _, directive := range embedDirective().FindAllStringSubmatch(source, -1) {
			for pattern := range strings.FieldsSeq(directive[1]) {
				pattern = strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:")
				patterns = append(patterns, path.Join(spec.QuoteGlob(dir), pattern))
			}
		}
	}
	s.embeds[dir] = patterns
	return patterns
}
