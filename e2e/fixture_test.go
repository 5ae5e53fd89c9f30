package e2e

import (
	"path/filepath"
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
