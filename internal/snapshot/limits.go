package snapshot

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"gsd/spec"
)

// Limits on a tree, set above the largest monorepos that are tested whole.
const (
	maxFiles = 1_000_000
	maxBytes = 16 << 30
	// maxManifestBytes bounds a file that is parsed whole.
	maxManifestBytes = 8 << 20
)

// checkManifest refuses a manifest that is too large to be a real one.
func checkManifest(f file) error {
	if f.Stamp.Size <= maxManifestBytes {
		return nil
	}
	switch path.Base(f.Path) {
	case "package.json", "pnpm-workspace.yaml", "go.mod", "go.work", "Cargo.toml", "pyproject.toml", "setup.py",
		"setup.cfg", "requirements.txt", "Pipfile", "Gemfile", "composer.json", "pom.xml":
		return spec.WithHint(fmt.Errorf("%s is larger than %s", f.Path, spec.Size(maxManifestBytes)),
			"check that it is the right file; if the tests do not need it, list it under `exclude` in gsd.toml")
	}
	return nil
}

// weights yields paths, each with what it counts towards a limit.
type weights = iter.Seq2[string, int64]

func checkCount(found []candidate) error {
	return checkLimit(maxFiles, func(n int64) string { return fmt.Sprintf("%d files", n) }, func(yield func(string, int64) bool) {
		for _, c := range found {
			if !yield(c.path, 1) {
				return
			}
		}
	})
}

func checkSize(files []file) error {
	return checkLimit(maxBytes, func(n int64) string { return spec.Size(n).String() }, func(yield func(string, int64) bool) {
		for _, f := range files {
			if !yield(f.Path, f.Stamp.Size) {
				return
			}
		}
	})
}

// checkLimit refuses a tree that is past a limit. It names the heaviest parts, and how to exclude enough of them.
func checkLimit(limit int64, spell func(int64) string, all weights) error {
	var total int64
	for _, weight := range all {
		total += weight
	}
	if total <= limit {
		return nil
	}
	var named, patterns []string
	parts := partsOf("", all)
	for _, p := range parts[:min(len(parts), 3)] {
		p = p.core(all)
		named = append(named, fmt.Sprintf("%s (%s)", p.path, spell(p.weight)))
		if total > limit {
			total -= p.weight
			patterns = append(patterns, strconv.Quote(quoteGlob(p.path)))
		}
	}
	return spec.WithHint(fmt.Errorf("the project has more than %s; the most is in %s", spell(limit), strings.Join(named, ", ")),
		"leave out what the tests do not need, in .gitignore or with exclude = [%s] in gsd.toml", strings.Join(patterns, ", "))
}

// part is a file, or a folder with all below it.
type part struct {
	path   string
	weight int64
}

// partsOf returns what is directly in a folder, heaviest first. The prefix is "" or ends in a slash.
func partsOf(prefix string, all weights) (parts []part) {
	sums := map[string]int64{}
	for name, weight := range all {
		if rest, ok := strings.CutPrefix(name, prefix); ok && weight > 0 {
			top, _, _ := strings.Cut(rest, "/")
			sums[top] += weight
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		parts = append(parts, part{prefix + name, sums[name]})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.weight, a.weight) })
	return parts
}

// core narrows a part to the deepest one that has most of its weight, so that excluding it spares the code around it.
func (p part) core(all weights) part {
	for most := p.weight * 3 / 4; ; {
		inner := partsOf(p.path+"/", all)
		if len(inner) == 0 || inner[0].weight <= most {
			return p
		}
		p = inner[0]
	}
}

// quoteGlob returns the glob that matches just one path.
func quoteGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, `[`, `\[`, `{`, `\{`, `}`, `\}`, `*`, `\*`, `?`, `\?`).Replace(name)
}
