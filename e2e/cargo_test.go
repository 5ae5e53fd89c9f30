package e2e

import (
	"strings"
	"testing"

	"gsd/spec"
)

func TestCargo(t *testing.T) {
	frameworkCases{
		name:    "cargo",
		path:    "src/more.rs",
		pattern: "adds",
		failure: place{"src/lib.rs", 4, "sum > fails"},
		broken:  place{file: "tests/a.rs", line: 4},
		stuck:   place{"src/lib.rs", 5, "waits"},
	}.withFiles(fixture(t, "frameworks/cargo")).run(t)
}

func TestCargoWorkspace(t *testing.T) {
	content := fixture(t, "cargo-workspace")
	content["rs/Cargo.toml"] += "# " + unique() + "\n"
	p := newProject(t, content).in("rs")
	r := p.gsd("run").wantPass(1).wantCached(false)
	r.require(strings.Contains(r.log(spec.LegInstall), "Compiling dep"), "the install did not compile dep")
	r.require(!strings.Contains(r.log(spec.LegTest), "Compiling dep"), "dep is not in the layer")

	// The layer holds rustc's state from the last run, but no program that could pass for the real one.
	p.gsd("run", "--", "sh", "-c", "ls target/debug/incremental/b-* && target/debug/examples/demo").
		want(spec.Failed, spec.CommandFailed).wantText("has not been built")

	p.write(files{"b/src/lib.rs": "/// ```\n/// assert_eq!(b::N, 1);\n/// ```\npub const N: i32 = 2;\n"})
	p.gsd("run").wantCounts(0, 2, 0).wantCached(true).
		wantFailure("rs/a/src/lib.rs", 3, "failed: yes").
		wantFailure("rs/b/src/lib.rs", 1, "left: 2")

	p.write(files{"vendor/dep/src/lib.rs": "pub const N: i32 = 2;\n"})
	p.gsd("run", "a").wantPass(1).wantCached(false)

	p.write(files{"b/src/lib.rs": "\npub const N: i32 = ;\n"})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantFailure("rs/b/src/lib.rs", 2, "expected expression")
}
