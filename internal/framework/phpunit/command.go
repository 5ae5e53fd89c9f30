// Package phpunit selects PHPUnit's tests, injects its hook and reads its text.
package phpunit

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/spec"
)

// Name is the framework's name, and its program's.
const Name = "phpunit"

// maxFilterBytes keeps a filter within what PCRE compiles. Past it, all tests are run.
const maxFilterBytes = 16 << 10

// Hook makes PHP read the hook's settings. The empty entry stands for PHP's own folder of settings.
func Hook() toolchain.Var {
	return toolchain.Var{Name: "PHP_INI_SCAN_DIR", Value: ":" + toolchain.HookDir(Name), Sep: ":"}
}

// Select narrows calls of PHPUnit, which run in dir, to the tests that a request wants.
func Select(r toolchain.Request, dir string, calls []toolchain.Call) []string {
	args := []string{"--no-coverage"}
	filter := r.Name
	if len(r.Failed) > 0 {
		filter = filterOf(r.Failed)
	}
	if filter != "" {
		args = append(args, "--filter="+filter)
	}
	var commands [][]string
	if len(r.Paths) == 0 || len(r.Failed) > 0 {
		for _, call := range calls {
			commands = append(commands, call.With(args...))
		}
		return toolchain.Sequence(commands)
	}
	call := calls[0].WithoutPaths(r.Project, dir, "-c", "--configuration", "--bootstrap", "--include-path",
		"--coverage-filter", "--whitelist", "--testsuite", "--exclude-testsuite", "--group", "--exclude-group", "--filter")
	for _, name := range r.Paths { // PHPUnit 9 takes only one
		commands = append(commands, append(call.With(args...), toolchain.Arg(dir, name)))
	}
	return toolchain.Sequence(commands)
}

// filterOf returns a filter for these tests with all their data sets, or "" if one of them cannot be named.
func filterOf(tests []spec.TestRef) string {
	var patterns []string
	for _, test := range tests {
		class, method, isMethod := strings.Cut(strings.Replace(test.Name, "::", " > ", 1), " > ")
		method, _, _ = strings.Cut(method, " ")
		switch {
		case isMethod && !strings.HasPrefix(class, `PHPUnit\Framework\`):
			patterns = append(patterns, regexp.QuoteMeta(class+"::"+method)+"(?: |$)")
		case strings.HasSuffix(test.File, "Test.php"):
			patterns = append(patterns, `(?:.*\\)?`+regexp.QuoteMeta(strings.TrimSuffix(path.Base(test.File), ".php"))+"::")
		default:
			return ""
		}
	}
	slices.Sort(patterns)
	if filter := "/^(?:" + strings.Join(slices.Compact(patterns), "|") + ")/"; len(filter) <= maxFilterBytes {
		return filter
	}
	return ""
}
