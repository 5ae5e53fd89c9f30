package e2e

import "testing"

func unittestCases(t *testing.T, name string) frameworkCases {
	archive := fixture(t, "frameworks/unittest")
	return frameworkCases{
		name:    name,
		base:    archive.folder(name),
		path:    "test_b.py",
		pattern: "adds",
		failure: place{"test_a.py", 10, "Sums > test_fails"},
		broken:  place{file: "test_a.py", line: 2},
		stuck:   place{"test_a.py", 7, "Sums > test_sleeps"},
	}.withFiles(archive)
}

func TestUnittest(t *testing.T) { unittestCases(t, "unittest").run(t) }

func TestDjango(t *testing.T) { unittestCases(t, "django").run(t) }
