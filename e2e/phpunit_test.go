package e2e

import (
	"strings"
	"testing"

	"gsd/spec"
)

func TestPHPUnit(t *testing.T) {
	frameworkCases{
		name:    "phpunit",
		path:    "tests/BTest.php",
		pattern: "testOne",
		failure: place{"tests/ATest.php", 5, "ATest > testOneMore"},
		broken:  place{file: "tests/ATest.php", line: 4},
		stuck:   place{"tests/ATest.php", 5, "ATest > testSpins"},
	}.withFiles(fixture(t, "frameworks/phpunit")).run(t)
}

func TestPHPUnitIsProvided(t *testing.T) {
	test := fixture(t, "frameworks/phpunit")["pass/tests/BTest.php"]
	r := newProject(t, files{"BTest.php": test}).gsd("run").wantPass(1)
	r.require(len(r.cell().PerTest) == 1, "the test was not seen live")
}

func TestComposer(t *testing.T) {
	archive := fixture(t, "composer")
	content := archive.folder("first")
	content["composer.json"] = strings.Replace(content["composer.json"], "UNIQUE", unique(), 1)
	p := newProject(t, content)
	p.gsd("run").wantPass(1).wantCached(false)

	// A new class and an edit to a linked package are seen, with no install.
	p.write(archive.folder("edited"))
	p.gsd("run").wantPass(1).wantCached(true)

	// The script's type check fails a whole run, and not a selection.
	p.write(archive.folder("gated"))
	p.gsd("run").want(spec.Failed, spec.CommandFailed).wantCached(false)
	p.gsd("run", "tests/ATest.php").wantPass(1)
}
