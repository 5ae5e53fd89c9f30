package images

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// maxContext bounds what a project's Dockerfile may copy.
const maxContext = 128 << 20

// Context is the files that a build sees.
type Context struct {
	Files  map[string][]byte      // for a link, its target
	Modes  map[string]fs.FileMode // of every file
	Digest string
}

func newContext(files map[string][]byte, modes map[string]fs.FileMode) Context {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%q %o %d\n", name, modes[name], len(files[name]))
		hash.Write(files[name])
	}
	return Context{Files: files, Modes: modes, Digest: hex.EncodeToString(hash.Sum(nil))}
}

// ReadContext returns the files that a project's Dockerfile may read, less those that .dockerignore
// lists. Only they are sent to the builder, so that only a change to them builds the image again.
func ReadContext(project toolchain.Source, dockerfile string) (Context, error) {
	if !project.Has(dockerfile) {
		err := fmt.Errorf("%s: dockerfile: %s is not among the project's files", spec.ProjectFile, dockerfile)
		return Context{}, spec.WithHint(err,
			"give its path from the project root; an ignored file must be listed under `include`")
	}
	text, err := project.Read(dockerfile)
	if err != nil {
		return Context{}, err
	}
	inputs, err := readBuildInputs(text)
	if err != nil {
		return Context{}, spec.WithHint(fmt.Errorf("read %s: %w", dockerfile, err), "fix the file")
	}
	for _, name := range inputs.images {
		isDeps := strings.Contains(name, namespace+string(KindDeps))
		isSource := strings.Contains(name, namespace+string(KindSource))
		if isDeps || isSource {
			return Context{}, spec.WithHint(fmt.Errorf("%s uses one of gsd's cache images: %s", dockerfile, name),
				"start from an ordinary image, such as node:24-bookworm")
		}
	}
	names, err := withoutIgnored(project, dockerfile, matching(project, inputs.sources))
	if err != nil {
		return Context{}, err
	}

	files, modes := map[string][]byte{}, map[string]fs.FileMode{}
	var total int64
	for _, name := range names {
		size, _ := project.Stat(name)
		total += size
		if total > maxContext {
			return Context{}, spec.WithHint(fmt.Errorf("%s copies more than %d MiB", dockerfile, maxContext>>20),
				"copy only what the image needs; gsd brings the sources itself")
		}
		files[name], modes[name], err = project.Entry(name)
		if err != nil {
			return Context{}, err
		}
	}
	// The builder needs the Dockerfile as a plain file, even if it is a link or nothing copies it.
	if !modes[dockerfile].IsRegular() || modes[dockerfile] == 0 {
		files[dockerfile] = text
		modes[dockerfile] = 0o644
	}
	return newContext(files, modes), nil
}

// matching lists the files that match a pattern or are in a folder that does, and the targets of links among them.
func matching(project toolchain.Source, patterns []string) []string {
	var names []string
	for _, name := range project.Paths() {
		matches := func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
		}
		if slices.ContainsFunc(patterns, matches) {
			names = append(names, name)
		}
	}
	return project.WithLinked(names)
}

// withoutIgnored applies the Dockerfile's own ignore file or, if it has none, the project's.
func withoutIgnored(project toolchain.Source, dockerfile string, names []string) ([]string, error) {
	for _, file := range []string{dockerfile + ".dockerignore", ".dockerignore"} {
		if project.LeftBehind(file) {
			return nil, spec.WithHint(fmt.Errorf("%s is not among the project's files, so it cannot be applied", file),
				"list it under `include` in %s, and not under `exclude`", spec.ProjectFile)
		}
		if !project.Has(file) {
			continue
		}
		kept, err := applyIgnoreFile(project.Text(file), names)
		if err != nil {
			return nil, spec.WithHint(fmt.Errorf("read %s: %w", file, err), "fix the pattern")
		}
		return kept, nil
	}
	return names, nil
}

func applyIgnoreFile(text string, names []string) (kept []string, err error) {
	patterns, err := ignorefile.ReadAll(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	matcher, err := patternmatcher.New(patterns)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		ignored, err := matcher.MatchesOrParentMatches(name)
		if err != nil {
			return nil, err
		}
		if !ignored {
			kept = append(kept, name)
		}
	}
	return kept, nil
}
