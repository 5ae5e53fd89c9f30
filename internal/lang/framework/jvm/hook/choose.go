package main

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gsd/reaper/watchdog/shim"
)

// sources holds the paths of source files, by their names with no extension.
type sources map[string][]string

func findSources(dir string) sources {
	found := sources{}
	_ = filepath.WalkDir(dir, func(file string, _ fs.DirEntry, _ error) error { // what cannot be read holds no tests
		extension := path.Ext(file)
		if slices.Contains([]string{".java", ".kt", ".groovy", ".scala"}, extension) {
			name := strings.TrimSuffix(path.Base(file), extension)
			found[name] = append(found[name], file)
		}
		return nil
	})
	return found
}

// fileOf returns the file of a class such as shop.CartTest$Empty, or "".
func (s sources) fileOf(class string) string {
	outer, _, _ := strings.Cut(class, "$")
	name := "/" + strings.ReplaceAll(outer, ".", "/")
	files := s[path.Base(name)]
	for _, file := range files {
		if strings.HasSuffix(file, name+path.Ext(file)) {
			return file
		}
	}
	if len(files) == 1 {
		return files[0] // Kotlin's folders need not follow its packages
	}
	return ""
}

// choose prints a line for each chosen class, as CLASS or CLASS#METHOD. A method may have stars in it.
func choose(selection shim.Selection, runner *shim.Runner, found sources, classes []string) {
	for _, class := range classes {
		file := found.fileOf(class)
		if !selection.HasFile(file) || selection.Excepts(file) {
			continue
		}
		var names []string
		if !selection.Covers(file) {
			names = selection.Paths[file]
		}
		runner.Files([]string{file})
		for _, filter := range filters(class, names, selection.Pattern) {
			fmt.Println(filter)
		}
	}
}

// reportedName matches the names that reports give to methods, such as "shop.CartTest > adds(int)[1]".
var reportedName = regexp.MustCompile(`^([\pL\d_.$]+) > ([\pL\d_$]+)(?:[(\[].*)?$`)

// filters returns the test filters for one class. It uses the exact names if there are any, and otherwise the pattern.
func filters(class string, names []string, pattern string) []string {
	var list []string
	for _, name := range names {
		parts := reportedName.FindStringSubmatch(name)
		if parts == nil {
			return []string{class} // a display name does not tell its method
		}
		if parts[1] == class || strings.HasPrefix(parts[1], class+"$") {
			list = append(list, parts[1]+"#"+parts[2])
		}
	}
	if len(names) > 0 {
		return list
	}
	classPart, method, hasBoth := strings.Cut(pattern, "#")
	inClass, _ := path.Match("*"+classPart+"*", class[strings.LastIndex(class, ".")+1:])
	switch {
	case inClass && !hasBoth:
		return []string{class}
	case inClass:
		return []string{class + "#*" + method + "*"}
	case !hasBoth:
		return []string{class + "#*" + pattern + "*"}
	}
	return nil
}
