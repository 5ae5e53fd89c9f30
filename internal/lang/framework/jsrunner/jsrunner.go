// Package jsrunner lists the JavaScript test runners, and says how each is recognised and started.
// Its hook folder holds the preload, and the code that the hooks of those runners share.
package jsrunner

import (
	"path"
	"slices"
	"strings"
)

// Runner describes the command line of one test runner.
type Runner struct {
	Name string
	// A project uses the runner if it depends on Package, or if its tests import Module. Either may be "".
	Package, Module string
	// Command runs the tests of a project that has no test script.
	Command []string
	// Configs are the prefixes of the names of its configuration files.
	Configs []string
}

// Runners lists the runners. If a project seems to use several, the earliest wins. Callers must not change it.
func Runners() []Runner { return runners }

var runners = []Runner{
	{
		Name: "vitest", Package: "vitest", Command: []string{"vitest", "run"},
		Configs: []string{"vitest.config.", "vitest.workspace."},
	},
	{Name: "jest", Package: "jest", Command: []string{"jest"}, Configs: []string{"jest.config."}},
	{Name: "mocha", Package: "mocha", Command: []string{"mocha"}, Configs: []string{".mocharc."}},
	{Name: "ava", Package: "ava", Command: []string{"ava"}, Configs: []string{"ava.config."}},
	{Name: "tap", Package: "tap", Command: []string{"tap"}, Configs: []string{".taprc"}},
	{Name: "tape", Package: "tape", Command: []string{"tape", "test/**/*.js"}},
	{Name: "uvu", Package: "uvu", Command: []string{"uvu"}},
	{Name: "playwright", Command: []string{"playwright", "test"}, Configs: []string{"playwright.config."}},
	{Name: "node", Module: "node:test", Command: []string{"node", "--test"}},
	{Name: "bun", Module: "bun:test", Command: []string{"bun", "test"}},
	{Name: "deno", Command: []string{"deno", "test"}},
}

// Starts reports whether a command, whose first word is its program, runs tests with this runner.
func (r Runner) Starts(words []string) bool {
	program, verb := Program(words[0]), ""
	if len(words) > 1 {
		verb = words[1]
	}
	switch program {
	case "node", "tsx":
		return r.Name == "node" && slices.Contains(words, "--test")
	case "bun", "deno", "playwright":
		return r.Name == program && verb == "test"
	case "react-scripts", "kcd-scripts", "craco":
		return r.Name == "jest" && verb == "test"
	case "_mocha", "ts-mocha":
		return r.Name == "mocha"
	case "vitest":
		return r.Name == program && !slices.Contains([]string{"bench", "list", "init", "typecheck"}, verb)
	}
	return r.Name == program
}

// Program returns the name of the program that a word runs, without its folder and extension.
func Program(word string) string {
	name := path.Base(word)
	if IsSource(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// IsSource reports whether a file holds JavaScript or TypeScript that Node can run.
func IsSource(name string) bool {
	extensions := []string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"}
	return slices.Contains(extensions, path.Ext(name)) && !strings.HasSuffix(name, ".d.ts")
}

// IsTestFile reports whether `node --test` would run a file by default, or its name ends in ".spec".
func IsTestFile(name string) bool {
	stem := Program(name)
	endsStem := func(end string) bool { return strings.HasSuffix(stem, end) }
	named := stem == "test" || strings.HasPrefix(stem, "test-") ||
		slices.ContainsFunc([]string{".test", "-test", "_test", ".spec"}, endsStem)
	folders := strings.Split(path.Dir(name), "/")
	isTest := named || slices.Contains(folders, "test")
	return isTest && IsSource(name) && !slices.Contains(folders, "node_modules")
}
