package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gsd/reaper/watchdog/shim"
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

// readSelection returns the run's selection, in which a manifest stands for its package's folder.
func readSelection() shim.Selection {
	s := shim.ReadSelection()
	for chosen := range s.Paths {
		if filepath.Base(chosen) == "Cargo.toml" {
			s.Paths[filepath.Dir(chosen)] = nil
		}
	}
	return s
}

// chosenSources returns the chosen files among a binary's sources. The compiler lists those in a .d file beside it.
func chosenSources(s shim.Selection, binary, dir string) []string {
	var files []string
	rules, _ := os.ReadFile(binary + ".d")
	for line := range strings.Lines(string(rules)) {
		if name, ok := strings.CutSuffix(line, ":\n"); ok {
			files = append(files, locate(dir, strings.ReplaceAll(name, `\ `, " ")))
		}
	}
	files = append(files, filepath.Join(dir, "Cargo.toml"), dir)
	return slices.DeleteFunc(files, func(file string) bool { return file == "" || !s.HasFile(file) })
}

// dropExcepted removes the tests that run elsewhere, and returns their files.
func dropExcepted(s shim.Selection, tests map[string]declared) (files []string) {
	for name, at := range tests {
		if s.Excepts(at.file) {
			delete(tests, name)
			files = append(files, at.file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// pick returns the names of the chosen tests. A pattern is a part of a name.
func pick(s shim.Selection, tests map[string]declared) (names []string) {
	for name, at := range tests {
		if strings.Contains(name, s.Pattern) && s.HasTest(at.file, displayName(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// docFilters returns rustdoc's filters for the crate in a folder, and whether any of its doctests are wanted. rustdoc
// runs a doctest that matches any filter, so filters can choose by file or by name, but not by both.
func docFilters(s shim.Selection, workspace, crate string) (filters []string, some bool) {
	if s.Excepts(crate) {
		return nil, false
	}
	if s.Covers(crate) {
		return strings.Fields(s.Pattern), true
	}
	for p, names := range s.Paths {
		isDoctest := func(name string) bool { return strings.Contains(name, "(line ") }
		inCrate := shim.Within(p, crate) || filepath.Ext(p) == ".md"
		wantsDoctests := len(names) == 0 || slices.ContainsFunc(names, isDoctest)
		if s.Pattern != "" || !inCrate || !wantsDoctests {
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

// displayName joins a test's modules as events do. A doctest's name stays as it is.
func displayName(name string) string {
	if strings.Contains(name, " ") {
		return name
	}
	return strings.ReplaceAll(name, "::", " > ")
}
