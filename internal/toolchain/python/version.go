package python

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"gsd/internal/toolchain"
	"gsd/spec"
)

// minors are the releases of Python 3 that have an image on bookworm, the default first and then the nearest to it.
var minors = []int{13, 12, 14, 11, 10, 9, 8, 7}

// pinnedVersion returns a release line such as "3.13".
func pinnedVersion(p toolchain.Project) (string, error) {
	file, _ := p.Nearest(".python-version")
	for line := range strings.Lines(p.Text(file) + "\n" + p.ToolVersion("python")) {
		// Anything else names one of the workstation's own interpreters or environments.
		if minor, ok := minorOf(strings.TrimLeft(strings.TrimPrefix(strings.TrimSpace(line), "cpython"), "-@")); ok {
			return "3." + strconv.Itoa(minor), nil
		}
	}
	file, dir := manifest(p)
	pkg, err := readPackage(p, dir)
	if err != nil {
		return "", err
	}
	for _, minor := range append(slices.Clone(minors), 15, 16) {
		if allows(pkg.requiresPython, minor) {
			return "3." + strconv.Itoa(minor), nil
		}
	}
	return "", spec.WithHint(fmt.Errorf("%s requires Python %s, and gsd has no image for that", file, pkg.requiresPython),
		"pin a version in .python-version, or give an image with --image")
}

func minorOf(version string) (minor int, ok bool) {
	_, err := fmt.Sscanf(version, "3.%d", &minor)
	return minor, err == nil && minor >= 0
}

// allows reports whether some release of a line meets a specifier such as ">=3.9,<3.13". One that cannot be read allows all.
func allows(specifier string, minor int) bool {
	clauses := strings.Split(strings.ReplaceAll(specifier, " ", ""), ",")
	for i, clause := range clauses {
		switch version := strings.TrimLeft(clause, "~="); {
		case strings.HasPrefix(clause, "~=") && strings.Count(version, ".") == 1:
			clauses[i] = "^" + version
		case strings.HasPrefix(clause, "~="):
			clauses[i] = "~" + version
		case strings.HasPrefix(clause, "=="):
			clauses[i] = "=" + version
		}
	}
	constraint, err := semver.NewConstraint(strings.Join(clauses, ","))
	if err != nil {
		return true
	}
	for patch := range uint64(30) {
		if constraint.Check(semver.New(3, uint64(minor), patch, "", "")) {
			return true
		}
	}
	return false
}

func baseImage(version string) string {
	if minor, _ := minorOf(version); !slices.Contains(minors, minor) {
		return "python:" + version + "-slim" // on whichever Debian it has
	}
	return "python:" + version + "-slim-bookworm"
}
