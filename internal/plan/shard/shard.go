// Package shard shares a suite's test files among containers. What it guesses decides only
// how even the shares are: the first shard runs whatever the others were not given.
package shard

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"

	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// testFiles matches, for each toolchain whose runners can be split, the usual names of its test files.
var testFiles = map[string]func() *regexp.Regexp{
	"node":   lazy.Regexp(`([._-](test|spec)|(^|/)(test|__tests__)/.*)\.[cm]?[jt]sx?$`),
	"python": lazy.Regexp(`((^|/)test_[^/]*|_test)\.py$`),
	"go":     lazy.Regexp(`_test\.go$`),
	"rust":   lazy.Regexp(`(^|/)tests/[^/]*\.rs$`),
	"php":    lazy.Regexp(`Test\.php$`),
	"ruby":   lazy.Regexp(`_spec\.rb$`),
}

// splittable lists the runners whose hooks can leave files to other shards.
var splittable = []string{
	"node", "vitest", "jest", "mocha", "playwright", "pytest", "go", "cargo", "phpunit", "rspec",
}

// CanSplit reports whether a suite may be split. The framework is "" where only running the command shows it.
func CanSplit(toolchainName, framework string) bool {
	return testFiles[toolchainName] != nil && (framework == "" || slices.Contains(splittable, framework))
}

// Piece is what cannot be split: a file, or a Go package.
type Piece struct {
	Files []string
	Ms    float64
}

// fileMs is added to the time of a file's tests, for starting and loading it.
const fileMs = 50

// Pieces lists the pieces of a unit, given the project's files and how long each took before.
// A file that has no time is taken to be an average one.
func Pieces(unit spec.Unit, files []string, times map[string]float64) []Piece {
	average := 0.0
	for _, ms := range times {
		average += ms / float64(len(times))
	}
	kind := unit.Suite.Toolchain
	pieces := map[string]Piece{}
	for _, file := range files {
		ms, known := times[file]
		// The doctests of a Rust source file stay with their crate.
		isTest := known && kind != "rust" || testFiles[kind]().MatchString(file)
		if !isTest || !toolchain.Within(file, unit.Suite.Dir) || !unit.Select.HasFile(file) {
			continue
		}
		if !known {
			ms = average
		}
		key := file
		if kind == "go" {
			key = path.Dir(file)
		}
		pieces[key] = Piece{append(pieces[key].Files, file), pieces[key].Ms + ms + fileMs}
	}
	return slices.SortedFunc(maps.Values(pieces), func(a, b Piece) int {
		return cmp.Or(cmp.Compare(b.Ms, a.Ms), cmp.Compare(a.Files[0], b.Files[0]))
	})
}

// Split gives each piece, longest first, to the shard that has the least so far.
func Split(pieces []Piece, count int) []spec.Shard {
	shards, loads := make([]spec.Shard, count), make([]float64, count)
	for i := range shards {
		shards[i] = spec.Shard{Index: i + 1, Count: count}
	}
	for _, piece := range pieces {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += piece.Ms
		if lightest > 0 {
			shards[lightest].Files = append(shards[lightest].Files, piece.Files...)
			shards[0].Files = append(shards[0].Files, piece.Files...)
		}
	}
	return shards
}

// leastShareMs is the least time that a further container must take off a suite to be worth its start.
const leastShareMs = 5000

// Auto returns the number of shards that pay off, for a suite that usually takes wallMs in one container.
// Room returns how many more containers each bench can take. It is called only if a split could pay.
func Auto(pieces []Piece, wallMs int64, room func() []int) int {
	useful := min(len(pieces), int(wallMs/leastShareMs))
	if useful < 2 {
		return 1
	}
	totalMs := 0.0
	for _, piece := range pieces {
		totalMs += piece.Ms
	}
	// A runner that works on several files at once already fills a bench.
	isParallel := totalMs > 1.5*float64(wallMs)
	places := 0
	for _, free := range room() {
		if isParallel {
			free = min(free, 1)
		}
		places += max(free, 0)
	}
	return max(min(places, useful), 1)
}
