package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gsd/reaper/watchdog/shim"
)

// maxArgument is under the most that Linux lets one argument hold.
const maxArgument = 120 << 10

// choice is a chosen test: its exact name at each level, and then patterns for the levels below.
type choice struct {
	names, below []string
}

// chooseTests narrows a test binary's command to the chosen tests, and reports whether any are left.
func chooseTests(argv []string, p *pkg, s shim.Selection) (narrowed []string, some bool) {
	own := flagValue(argv, "-test.run")
	whole := choosesPackage(s, p.dir)
	pattern := s.Pattern
	switch {
	case whole && pattern == "":
		return argv, true
	case whole && own == "":
		// The pattern is passed on as it is.
	default:
		choices := matching(matching(choicesIn(p, s, whole), s.Pattern), own)
		if len(choices) == 0 {
			return nil, false
		}
		if exact := patternOf(choices); len(exact) < maxArgument {
			pattern = exact
		} else if pattern == "" {
			return argv, true
		}
	}
	argv = slices.DeleteFunc(slices.Clone(argv), func(arg string) bool { return strings.HasPrefix(arg, "-test.run=") })
	return slices.Insert(argv, 1, "-test.run="+pattern), true
}

// flagValue returns the last value of a flag that go test passes to a binary, or "".
func flagValue(argv []string, flag string) string {
	for _, arg := range slices.Backward(argv) {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		}
	}
	return ""
}

// isOfAnotherShard reports whether another shard runs all the tests of a package.
func isOfAnotherShard(p *pkg, s shim.Selection) bool {
	for file := range p.tests {
		if !s.Leaves(file) {
			return false
		}
	}
	return len(p.tests) > 0
}

// choosesPackage reports whether the paths choose all the tests in dir. Any file but a test stands for its package.
func choosesPackage(s shim.Selection, dir string) bool {
	for chosen := range s.Paths {
		if filepath.Dir(chosen) == dir && !strings.HasSuffix(chosen, "_test.go") {
			if info, err := os.Stat(chosen); err == nil && !info.IsDir() {
				return true
			}
		}
	}
	return s.Covers(dir)
}

func choicesIn(p *pkg, s shim.Selection, whole bool) []choice {
	var choices []choice
	for file, names := range p.tests {
		if !whole && !s.Covers(file) {
			names = s.Paths[file]
		}
		for _, name := range names {
			choices = append(choices, choice{names: strings.Split(strings.ReplaceAll(name, " > ", "/"), "/")})
		}
	}
	return choices
}

// matching returns the choices that also match a -run pattern. If two patterns go below a choice's own name, only the
// first one given applies there.
func matching(choices []choice, pattern string) []choice {
	var kept []choice
	for _, levels := range splitPattern(pattern) {
		left := slices.Clone(choices)
		for depth, level := range levels {
			// Go writes a space in a name as an underscore.
			expression, err := regexp.Compile(strings.ReplaceAll(level, " ", "_"))
			if err != nil {
				return []choice{{below: []string{pattern}}} // the binary explains what is wrong with it
			}
			left = slices.DeleteFunc(left, func(c choice) bool {
				return depth < len(c.names) && !expression.MatchString(c.names[depth])
			})
		}
		for _, c := range left {
			if len(c.below) == 0 && len(c.names) < len(levels) {
				c.below = levels[len(c.names):]
			}
			kept = append(kept, c)
		}
	}
	return kept
}

// splitPattern splits a -run pattern into alternatives at "|", and those into levels at "/", outside of brackets.
func splitPattern(pattern string) [][]string {
	var alternatives [][]string
	var levels []string
	start, depth, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		switch {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && (c == '/' || c == '|'):
			levels = append(levels, pattern[start:i])
			start = i + 1
			if c == '|' {
				alternatives = append(alternatives, levels)
				levels = nil
			}
		}
	}
	return append(alternatives, append(levels, pattern[start:]))
}

// patternOf returns a -run pattern for the choices. Go compiles each alternative
// again for each test, so those that differ only in their first level become one.
func patternOf(choices []choice) string {
	firstLevels := map[string][]string{}
	for _, c := range choices {
		if len(c.names) == 0 {
			return c.below[0]
		}
		levels := []string{""}
		for _, name := range c.names[1:] {
			levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
		}
		rest := strings.Join(append(levels, c.below...), "/")
		firstLevels[rest] = append(firstLevels[rest], regexp.QuoteMeta(c.names[0]))
	}
	var alternatives []string
	for _, rest := range slices.Sorted(maps.Keys(firstLevels)) {
		names := slices.Compact(slices.Sorted(slices.Values(firstLevels[rest])))
		alternatives = append(alternatives, "^("+strings.Join(names, "|")+")$"+rest)
	}
	return strings.Join(alternatives, "|")
}
