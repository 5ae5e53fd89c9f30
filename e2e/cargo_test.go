package e2e

import (
	"strings"
	"testing"

	"gsd/spec"
)

func crate(name string) string {
	return "[package]\nname = '" + name + "'\nversion = '1.0.0'\nedition = '2024'\n"
}

func TestCargo(t *testing.T) {
	const passes = "#[test] fn adds() {}\n"
	frameworkCases{
		name: "cargo",
		base: files{"Cargo.toml": crate("m"), "src/lib.rs": ""},
		pass: files{
			"src/lib.rs":  "//! ```\n//! assert!(true);\n//! ```\nmod more;\n",
			"tests/a.rs":  passes,
			"tests/b.rs":  "#[test] #[ignore] fn waits() {}\n",
			"src/more.rs": "#[test] #[should_panic] fn panics() { panic!() }\n",
		},
		path: "src/more.rs", pattern: "adds",
		fail:      files{"src/lib.rs": "mod sum {\n#[test] fn fails() {\nassert_eq!(1, 2);\n}\n}\n", "tests/later.rs": passes},
		failure:   place{"src/lib.rs", 3, "sum > fails"},
		loadError: files{"tests/a.rs": passes + "const A: i32 = missing;\n"},
		broken:    place{file: "tests/a.rs", line: 2},
		earlyExit: files{"src/lib.rs": passes + "#[test] fn exits() { std::process::exit(0) }\n"},
		hang:      files{"src/lib.rs": passes + "#[test] fn waits() { loop { std::thread::park() } }\n"},
		stuck:     place{"src/lib.rs", 2, "waits"},
	}.run(t)
}

func TestCargoWorkspace(t *testing.T) {
	p := newProject(t, files{
		"rs/Cargo.toml":                      "# " + unique() + "\n[workspace]\nmembers = ['a', 'b']\nresolver = '3'\n",
		"rs/.cargo/config.toml":              "[source.crates-io]\nreplace-with = 'v'\n[source.v]\ndirectory = 'vendor'\n",
		"rs/vendor/dep/Cargo.toml":           crate("dep"),
		"rs/vendor/dep/.cargo-checksum.json": `{"files":{},"package":"00"}`,
		"rs/vendor/dep/src/lib.rs":           "pub const N: i32 = 1;\n",
		"rs/a/Cargo.toml":                    crate("a") + "[dependencies]\ndep = '1'\nb.path = '../b'\n[[test]]\nname = 'own'\nharness = false\n[[example]]\nname = 'demo'\n",
		"rs/a/examples/demo.rs":              "fn main() {}\n",
		"rs/a/build.rs":                      `fn main() { println!("cargo:rustc-env=BUILT=yes") }`,
		"rs/a/src/lib.rs":                    "#[test] fn agrees() {\nassert_eq!(dep::N, b::N, env!(\"BUILT\"));\n}\n",
		"rs/a/tests/own.rs":                  "fn main() { assert_eq!(std::env::args().count(), 1) }\n",
		"rs/b/Cargo.toml":                    crate("b"),
		"rs/b/src/lib.rs":                    "pub const N: i32 = 1;\n",
	}).in("rs")
	r := p.gsd("run").wantPass(1).wantCached(false)
	r.require(strings.Contains(r.log(spec.LegInstall), "Compiling dep") && !strings.Contains(r.log(spec.LegTest), "Compiling dep"), "dep is not in the layer")

	// The layer holds rustc's state from the last run, but no program that could pass for the real one.
	p.gsd("run", "--", "sh", "-c", "ls target/debug/incremental/b-* && target/debug/examples/demo").
		want(spec.Failed, spec.CommandFailed).wantText("has not been built")

	p.write(files{"b/src/lib.rs": "/// ```\n/// assert_eq!(b::N, 1);\n/// ```\npub const N: i32 = 2;\n"})
	p.gsd("run").wantCounts(0, 2, 0).wantCached(true).wantFailure("rs/a/src/lib.rs", 2, "failed: yes").wantFailure("rs/b/src/lib.rs", 1, "left: 2")

	p.write(files{"vendor/dep/src/lib.rs": "pub const N: i32 = 2;\n"})
	p.gsd("run", "a").wantPass(1).wantCached(false)

	p.write(files{"b/src/lib.rs": "\npub const N: i32 = ;\n"})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantFailure("rs/b/src/lib.rs", 2, "expected expression")
}
