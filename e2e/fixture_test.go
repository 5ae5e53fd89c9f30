package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// fixture returns the files of an archive in testdata.
func fixture(t *testing.T, name string) files {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	check(t, err)
	content := files{}
	for _, file := range archive.Files {
		content[file.Name] = string(file.Data)
	}
	return content
}

// folder returns the files below a folder, by their paths from it.
func (f files) folder(dir string) files {
	inside := files{}
	for name, text := range f {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			inside[rest] = text
		}
	}
	return inside
}
