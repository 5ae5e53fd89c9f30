// Package nodetest knows node:test's command line and text output. Its hook reports live events.
package nodetest

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/framework/jsrunner"
)

// Runner describes the command line of `node --test`.
func Runner() jsrunner.Runner {
	return jsrunner.Runner{
		Name:    "node",
		Command: []string{"node", "--test"},
		Starts: func(words []string) int {
			if program := jsrunner.Program(words[0]); (program == "node" || program == "tsx") && slices.Contains(words, "--test") {
				return 1
			}
			return 0
		},
		Valued: `-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists
			--disable-warning --tsconfig --experimental-config-file --test-concurrency --test-reporter --test-reporter-destination
			--test-skip-pattern --test-timeout --test-shard --test-isolation --experimental-test-isolation --test-global-setup
			--test-coverage-include --test-coverage-exclude --test-rerun-failures --unhandled-rejections
			--experimental-test-tag-filter --localstorage-file --dns-result-order --disable-proto`,
		WholeSuite:       "--experimental-test-coverage --test-coverage-* --test-shard --watch",
		NameFlags:        "--test-name-pattern",
		IsTestFile:       IsTestFile,
		Operand:          globEscaped,
		HookSelectsNames: true,
	}
}

// IsTestFile reports whether `node --test` would run a file by default, or its name ends in ".spec".
func IsTestFile(name string) bool {
	stem := jsrunner.Program(name)
	named := stem == "test" || strings.HasPrefix(stem, "test-") ||
		slices.ContainsFunc([]string{".test", "-test", "_test", ".spec"}, func(end string) bool { return strings.HasSuffix(stem, end) })
	folders := strings.Split(path.Dir(name), "/")
	return jsrunner.IsSource(name) && (named || slices.Contains(folders, "test")) && !slices.Contains(folders, "node_modules")
}

// globEscaped keeps Node from reading a file's name, such as [id].test.js, as a pattern.
func globEscaped(name string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]", "(", "[(]").Replace(name)
}
