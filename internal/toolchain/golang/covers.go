package golang

import (
	"path"

	"gsd/internal/toolchain"
)

// covers makes each module a suite, as `go test ./...` stops at a module's edge. A workspace is one suite.
func covers(p toolchain.Source, outer toolchain.Detection, _ string) string {
	if work := path.Join(outer.Dir, "go.work"); p.Has(work) {
		return work + " says which modules are tested"
	}
	return ""
}
