package catalog

import (
	"cmp"
	"strings"

	"golang.org/x/mod/semver"

	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// releases says how a language numbers the releases that have an image, and where a project pins one.
type releases struct {
	oldest, newest string
	// files pin a version by themselves, and tools are the language's names in mise and asdf.
	files, tools string
}

var jdkReleases = releases{"8", "25", ".java-version .sdkmanrc", "java"}

var releasesOf = map[string]releases{
	"node":   {"16", "26", ".nvmrc .node-version", "node nodejs"},
	"python": {"3.7", "3.14", ".python-version", "python"},
	"go":     {"1.20", "1.27", ".go-version", "go golang"},
	"rust":   {"1.71", "1.98", "rust-toolchain rust-toolchain.toml", "rust"},
	"php":    {"7.4", "8.5", ".php-version", "php"},
	"ruby":   {"2.7", "4.0", ".ruby-version", "ruby"},
	"maven":  jdkReleases,
	"gradle": jdkReleases,
}

// Pin returns the file in which a project pins its version of a toolchain, or "".
func Pin(p toolchain.Source, name string) string {
	r := releasesOf[name]
	if file, ok := p.Nearest(strings.Fields(r.files)...); ok {
		return file
	}
	if p.ToolVersion(strings.Fields(r.tools)...) != "" {
		return "mise.toml or .tool-versions"
	}
	return ""
}

var (
	versionNumbers = lazy.Regexp(`\d+(\.\d+)*`)
	unreleased     = lazy.Regexp(`(?i)dev|nightly|alpha|beta|rc|head|tip|canary|pypy|graal|jruby|truffle|-ea|\dt$`)
)

// Release returns the release line of a version: "3.12" for "3.12.1" or "^3.12". A line that is too old to have an
// image becomes the oldest that has one. The line is "" for a version such as "stable" or "3.x", which means the
// default. released is false for a preview, and for another implementation such as PyPy.
func Release(name, version string) (line string, released bool) {
	r := releasesOf[name]
	numbers := strings.Split(versionNumbers().FindString(version), ".")
	if r == jdkReleases && len(numbers) > 1 && numbers[0] == "1" {
		numbers = numbers[1:] // as in 1.8
	}
	length := strings.Count(r.oldest, ".") + 1
	if unreleased().MatchString(version) {
		return "", false
	}
	if numbers[0] == "" || len(numbers) < length {
		return "", true
	}
	line = strings.Join(numbers[:length], ".")
	if CompareReleases(name, line, r.oldest) < 0 {
		line = r.oldest
	}
	return line, CompareReleases(name, line, r.newest) <= 0
}

// CompareReleases orders two release lines of a toolchain. The default, "", counts as the newest.
func CompareReleases(name, a, b string) int {
	newest := releasesOf[name].newest
	return semver.Compare("v"+cmp.Or(a, newest), "v"+cmp.Or(b, newest))
}
