package snapshot

import (
	"cmp"
	"fmt"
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

func checkCount(found []candidate) error {
	weigh := func(c candidate) load { return load{c.path, 1} }
	return checkLimit(found, weigh, maxFiles, func(n int64) string { return fmt.Sprintf("%d files", n) })
}

func checkSize(files []file) error {
	weigh := func(f file) load { return load{f.Path, f.Stamp.Size} }
	return checkLimit(files, weigh, maxBytes, func(n int64) string { return spec.Size(n).String() })
}

// load is what a file, or a folder with all below it, counts towards a limit.
type load struct {
	path   string
	weight int64
}

// checkLimit refuses files whose total weight is past a limit.
// The error names the heaviest folders, and says how to exclude enough of them.
func checkLimit[T any](files []T, weigh func(T) load, limit int64, format func(int64) string) error {
	var total int64
	for _, f := range files {
		total += weigh(f).weight
	}
	if total <= limit {
		return nil
	}
	// within returns what is directly in a folder, heaviest first. The prefix is "" or ends in a slash.
	within := func(prefix string) (loads []load) {
		sums := map[string]int64{}
		for _, f := range files {
			if rest, ok := strings.CutPrefix(weigh(f).path, prefix); ok && weigh(f).weight > 0 {
				top, _, _ := strings.Cut(rest, "/")
				sums[top] += weigh(f).weight
			}
		}
		for _, name := range slices.Sorted(maps.Keys(sums)) {
			loads = append(loads, load{prefix + name, sums[name]})
		}
		slices.SortStableFunc(loads, func(a, b load) int { return cmp.Compare(b.weight, a.weight) })
		return loads
	}

	var named, patterns []string
	top := within("")
	for _, heavy := range top[:min(len(top), 3)] {
		// Name the deepest folder that has most of the weight, so that excluding it spares the code around it.
		most := heavy.weight * 3 / 4
		for inner := within(heavy.path + "/"); len(inner) > 0 && inner[0].weight > most; inner = within(heavy.path + "/") {
			heavy = inner[0]
		}
		named = append(named, fmt.Sprintf("%s (%s)", heavy.path, format(heavy.weight)))
		if total > limit {
			total -= heavy.weight
			patterns = append(patterns, strconv.Quote(spec.QuoteGlob(heavy.path)))
		}
	}
	err := fmt.Errorf("the project has more than %s; the most is in %s", format(limit), strings.Join(named, ", "))
	return spec.WithHint(err, "leave out what the tests do not need, in .gitignore or with exclude = [%s] in gsd.toml",
		strings.Join(patterns, ", "))
}
