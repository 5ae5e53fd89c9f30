package e2e

import "testing"

func unittestCases(t *testing.T, name string) frameworkCases {
	all := fixture(t, "unittest")
	return frameworkCases{
		name: name, base: all.folder(name),
		pass: all.folder("pass"), path: "test_b.py", pattern: "adds",
		fail: all.folder("fail"), failure: place{"test_a.py", 10, "Sums > test_fails"},
		loadError: all.folder("loadError"), broken: place{file: "test_a.py", line: 2},
		noTests:   all.folder("noTests"),
		earlyExit: all.folder("earlyExit"),
		hang:      all.folder("hang"), stuck: place{"test_a.py", 7, "Sums > test_sleeps"},
	}
}

func TestUnittest(t *testing.T) { unittestCases(t, "unittest").run(t) }

func TestDjango(t *testing.T) { unittestCases(t, "django").run(t) }
