package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// declared is where a test is written. The file is "" if that is not known.
type declared struct {
	file        string
	line        int
	shouldPanic bool
}

// parseListing reads the output of --list from a harness that runs in dir.
func parseListing(listing []byte, dir string) map[string]declared {
	type source struct {
		file  string
		lines []string
	}
	tests, sources := map[string]declared{}, map[string]source{}
	for line := range bytes.Lines(listing) {
		var e struct {
			Event, Name string
			Path        string `json:"source_path"`
			Line        int    `json:"start_line"`
		}
		if json.Unmarshal(line, &e) != nil || e.Event != "discovered" {
			continue
		}
		s, ok := sources[e.Path]
		if !ok {
			s.file = locate(dir, e.Path)
			text, _ := os.ReadFile(s.file)
			s.lines = strings.Split(string(text), "\n")
			sources[e.Path] = s
		}
		tests[e.Name] = declared{s.file, e.Line, shouldPanic(s.lines[:min(e.Line, len(s.lines))])}
	}
	return tests
}

// shouldPanic reports whether the function on the last of the lines has that attribute.
func shouldPanic(lines []string) bool {
	for i, line := range slices.Backward(lines) {
		if i < len(lines)-1 && (strings.Contains(line, "fn ") || !strings.HasPrefix(strings.TrimSpace(line), "#[")) {
			break
		}
		if strings.Contains(line, "#[should_panic") {
			return true
		}
	}
	return false
}

// doctest reads a name such as "src/lib.rs - add (line 3)".
func doctest(dir, name string) declared {
	file, rest, _ := strings.Cut(name, " - ")
	line, _ := strconv.Atoi(strings.TrimSuffix(rest[strings.LastIndexByte(rest, ' ')+1:], ")"))
	return declared{file: locate(dir, file), line: line}
}

// locate finds a file that the compiler named. Its names start from the workspace's root, which is dir or above it.
func locate(dir, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// selection is the tests that the user wants. Package cargo writes it.
type selection struct {
	Name  string              // part of a test's name
	Paths map[string][]string // files and folders, each with the names of its wanted tests, or none for all
}

func wanted() (s selection) {
	_ = json.Unmarshal([]byte(os.Getenv("GSD_CARGO_SELECT")), &s) // unset selects all
	return s
}

func (s selection) all() bool { return s.Name == "" && len(s.Paths) == 0 }

// has reports whether the paths take in a test, or with no name all those of a file or folder.
func (s selection) has(file, name string) bool {
	for p, names := range s.Paths {
		if within(file, p) && (len(names) == 0 || slices.Contains(names, name)) {
			return true
		}
	}
	return len(s.Paths) == 0
}

func (s selection) takesAll(dir string) bool { return s.Name == "" && s.has(dir, "") }

func (s selection) pick(tests map[string]declared) (names []string) {
	for name, at := range tests {
		if strings.Contains(name, s.Name) && s.has(at.file, displayName(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// docFilters returns the filters for the doctests of the crate in a folder, and whether any are wanted.
// Rustdoc splits filters at spaces and runs what matches any, so one can name a file or a test, but not both.
func (s selection) docFilters(workspace, crate string) (filters []string, some bool) {
	if s.has(crate, "") {
		return strings.Fields(s.Name), true
	}
	for p, names := range s.Paths {
		isDoctest := func(name string) bool { return strings.Contains(name, "(line ") }
		if s.Name != "" || !within(p, crate) && filepath.Ext(p) != ".md" || len(names) > 0 && !slices.ContainsFunc(names, isDoctest) {
			continue
		}
		filter, _ := filepath.Rel(workspace, p)
		if filepath.Ext(p) == ".md" { // included by a path such as src/../README.md
			filter = filepath.Base(p)
		}
		filters = append(filters, filter)
	}
	return filters, len(filters) > 0
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// displayName joins a test's modules as events do. A doctest's name stays as it is.
func displayName(name string) string {
	if strings.Contains(name, " ") {
		return name
	}
	return strings.ReplaceAll(name, "::", " > ")
}
