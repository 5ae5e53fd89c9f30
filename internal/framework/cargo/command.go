// Package cargo knows cargo test: its command, its hook and its text.
package cargo

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
)

// Name is the framework's name.
const Name = "cargo"

// Runs reports whether a command is a cargo test that runs its tests.
func Runs(argv []string) bool {
	argv = slices.DeleteFunc(slices.Clone(argv), func(arg string) bool { return strings.HasPrefix(arg, "+") })
	return len(argv) > 1 && path.Base(argv[0]) == "cargo" && (argv[1] == "test" || argv[1] == "t") && !slices.Contains(argv, "--no-run")
}

// Hook returns the variables that put the hook in front of cargo, rustdoc and each test binary.
// Cargo selects by target and by name; the hook narrows that to the request's files and tests.
func Hook(r toolchain.Request) []toolchain.Var {
	dir := toolchain.HookDir("cargo")
	vars := []toolchain.Var{toolchain.PrependPath(dir + "/bin"), {Name: "RUSTDOC", Value: dir + "/bin/rustdoc"}}
	for _, target := range []string{"X86_64_UNKNOWN_LINUX_GNU", "AARCH64_UNKNOWN_LINUX_GNU", "X86_64_UNKNOWN_LINUX_MUSL", "AARCH64_UNKNOWN_LINUX_MUSL"} {
		vars = append(vars, toolchain.Var{Name: "CARGO_TARGET_" + target + "_RUNNER", Value: dir + "/hook run"})
	}
	if r.Selects() {
		vars = append(vars, toolchain.Var{Name: "GSD_CARGO_SELECT", Value: selection(r)})
	}
	return vars
}

// maxSelection is under the most that Linux lets one variable hold.
const maxSelection = 120 << 10

func selection(r toolchain.Request) string {
	s := struct {
		Name  string
		Paths map[string][]string
	}{r.Name, map[string][]string{}}
	for _, ref := range r.Failed {
		if ref.Name == "" { // it did not compile, so no test ran
			clear(s.Paths)
			break
		}
		file := toolchain.InContainer(ref.File)
		s.Paths[file] = append(s.Paths[file], ref.Name)
	}
	if text, _ := json.Marshal(s); len(text) > maxSelection {
		clear(s.Paths)
	}
	if len(s.Paths) == 0 {
		for _, p := range r.Paths {
			if path.Base(p) == "Cargo.toml" {
				p = path.Dir(p)
			}
			s.Paths[toolchain.InContainer(p)] = nil
		}
	}
	text, _ := json.Marshal(s)
	return string(text)
}
