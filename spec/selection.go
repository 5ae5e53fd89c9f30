package spec

import (
	"path"
	"slices"
	"strings"
)

// Selection says which tests of a suite to run. Its zero value is the whole suite.
type Selection struct {
	// Paths maps each chosen file or folder, from the project root, to the exact
	// names of its chosen tests. With no names, all of its tests are chosen.
	Paths map[string][]string `json:"paths,omitempty"`
	// Pattern chooses tests by name, in the framework's own kind of pattern.
	Pattern string `json:"pattern,omitempty"`
}

// IsWhole reports whether the selection leaves nothing out.
func (s Selection) IsWhole() bool { return len(s.Paths) == 0 && s.Pattern == "" }

// HasFile reports whether any of a file's tests may be chosen.
func (s Selection) HasFile(file string) bool {
	for name := file; name != "." && name != "/"; name = path.Dir(name) {
		if _, chosen := s.Paths[name]; chosen {
			return true
		}
	}
	_, hasRoot := s.Paths["."]
	return hasRoot || len(s.Paths) == 0
}

// Add chooses one test of a file or, given no name, a whole file or folder.
func (s *Selection) Add(path, name string) {
	if s.Paths == nil {
		s.Paths = map[string][]string{}
	}
	names, known := s.Paths[path]
	switch {
	case name == "":
		s.Paths[path] = nil
	case known && names == nil:
		// The whole file is chosen already.
	case !slices.Contains(names, name):
		s.Paths[path] = append(names, name)
	}
}

// QuoteGlob returns the glob that matches just one path.
func QuoteGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, `[`, `\[`, `{`, `\{`, `}`, `\}`, `*`, `\*`, `?`, `\?`).Replace(name)
}
