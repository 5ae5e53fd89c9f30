package node

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"gsd/internal/toolchain"
	"gsd/spec"
)

const (
	defaultMajor = 24
	newestMajor  = 26
	// oldestMajor is the first with an official image on the Debian release that the recipe uses.
	oldestMajor = 16
)

// ltsLines are the majors of the matrix.
var ltsLines = [...]int{22, defaultMajor, newestMajor}

// ltsNames are the code names of the even majors from 4 on.
const ltsNames = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton"

func version(p toolchain.Project) (string, error) {
	pin, source := pinned(p)
	if pin != "" {
		major, ok := majorOf(pin)
		if !ok || major < oldestMajor {
			return "", spec.WithHint(fmt.Errorf("%s asks for Node %q, which has no image", source, pin),
				"name a version from %d on, there or with --node, or give an image with --image", oldestMajor)
		}
		return strconv.Itoa(major), nil
	}
	allows, err := engines(p)
	if err != nil {
		return "", err
	}
	// The default, then the other even majors, then any: the newest first.
	candidates := []int{defaultMajor}
	for _, first := range []int{newestMajor, newestMajor - 1} {
		for major := first; major >= oldestMajor; major -= 2 {
			candidates = append(candidates, major)
		}
	}
	return strconv.Itoa(candidates[max(0, slices.IndexFunc(candidates, allows))]), nil
}

func matrix(p toolchain.Project) ([]string, error) {
	allows, err := engines(p)
	if err != nil {
		return nil, err
	}
	var majors []string
	for _, major := range ltsLines {
		if allows(major) {
			majors = append(majors, strconv.Itoa(major))
		}
	}
	if majors != nil {
		return majors, nil
	}
	major, err := version(p)
	return []string{major}, err
}

// pinned returns the version that a version manager's file names, and that file.
func pinned(p toolchain.Project) (pin, source string) {
	file, _ := p.Nearest(".nvmrc", ".node-version")
	for line := range strings.Lines(p.Text(file)) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" {
			return line, file
		}
	}
	return p.ToolVersion("nodejs", "node"), ".tool-versions"
}

func majorOf(pin string) (int, bool) {
	pin = strings.ToLower(pin)
	name := strings.TrimLeft(strings.TrimPrefix(pin, "lts"), "/-")
	if i := slices.Index(strings.Fields(ltsNames), name); i >= 0 {
		return 4 + 2*i, true
	}
	switch name {
	case "", "*", "system", "default":
		return defaultMajor, true
	case "node", "stable", "latest", "current":
		return newestMajor, true
	}
	digits, _, _ := strings.Cut(strings.TrimLeft(pin, "v^~>= "), ".")
	major, err := strconv.Atoi(digits)
	return major, err == nil
}

// engines returns a test of whether engines.node allows some release of a major.
func engines(p toolchain.Project) (func(major int) bool, error) {
	w, err := load(p)
	if err != nil {
		return nil, err
	}
	return allowsMajor(cmp.Or(w.here.engine, w.root.engine)), nil
}

// allowsMajor returns a test of whether a range allows some release of a major.
// Like npm, it takes a range that it cannot read for no limit.
func allowsMajor(text string) func(major int) bool {
	limit, unreadable := semver.NewConstraint(text)
	named := strings.FieldsFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') })
	return func(major int) bool {
		// A range that allows any release allows the major's last, or one that it names.
		return unreadable != nil || slices.ContainsFunc(append(named, strconv.Itoa(major)+".999.0"), func(release string) bool {
			v, err := semver.NewVersion(release)
			return err == nil && v.Major() == uint64(major) && limit.Check(v)
		})
	}
}
