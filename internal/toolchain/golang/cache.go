package golang

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
)

const buildCache = "go-build"

// guardCache returns the steps that keep one run's results, and its C code, from reaching the next by way of the build cache.
func guardCache(p toolchain.Project) []toolchain.Step {
	// `go clean -testcache` keeps the time that results expire in this file. With the
	// latest time there, none is replayed, whichever go runs and with whatever flags.
	const expire = `grep -qsx "$1" "$2" || echo "$1" >"$2"`
	steps := []toolchain.Step{{Argv: []string{"sh", "-c", expire, "expire", "9000000000000000000", toolchain.CacheDir(buildCache) + "/testexpire.txt"}}}
	if digest := includedByCgo(p); digest != "" {
		steps = append(steps, toolchain.Step{Argv: []string{"go", "env", "-w", "CGO_CPPFLAGS=-DGSD_INCLUDES=" + digest}})
	}
	return steps
}

// includedByCgo returns a digest of the files that a cgo package may include from another folder, or "" if there
// is no such pair. The go command sees only those in the package's own, and every worktree has the same path here.
func includedByCgo(p toolchain.Project) string {
	var code, native []string
	for _, name := range p.Paths() {
		if rooted := "/" + name; strings.Contains(rooted, "/vendor/") || strings.Contains(rooted, "/testdata/") {
			continue
		}
		switch path.Ext(name) {
		case ".go":
			code = append(code, name)
		case ".h", ".hh", ".hpp", ".hxx", ".inc", ".c", ".cc", ".cpp", ".cxx":
			native = append(native, name)
		}
	}
	if len(native) == 0 {
		return ""
	}
	users := map[string]bool{}
	for _, name := range code {
		if text := p.Text(name); strings.Contains(text, `import "C"`) || strings.Contains(text, "\t\"C\"\n") {
			users[path.Dir(name)] = true
		}
	}
	native = slices.DeleteFunc(native, func(name string) bool { return len(users) == 0 || len(users) == 1 && users[path.Dir(name)] })
	if len(native) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, name := range native {
		text := p.Text(name)
		fmt.Fprintf(sum, "%q %d\n%s", name, len(text), text)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}
