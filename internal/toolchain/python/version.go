package python

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/toolchain"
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
		if line := "3." + strconv.Itoa(minor); toolchain.Allows(strings.ReplaceAll(pkg.requiresPython, "==", "="), line) {
			return line, nil
		}
	}
	return "", toolchain.NoImage(file, "Python", pkg.requiresPython, ".python-version", "3.7")
}

func minorOf(version string) (minor int, ok bool) {
	_, err := fmt.Sscanf(version, "3.%d", &minor)
	return minor, err == nil && minor >= 0
}

func baseImage(version string) string {
	if minor, _ := minorOf(version); !slices.Contains(minors, minor) {
		return "python:" + version + "-slim" // on whichever Debian it has
	}
	return "python:" + version + "-slim-bookworm"
}
