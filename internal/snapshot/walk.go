package snapshot

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// walk lists a project that is not in git, honouring its .gitignore files all the same.
// What is excluded does not count towards the limit at which it stops.
func (t *Tree) walk() ([]candidate, error) {
	var found []candidate
	var enter func(dir string, rules ignoreRules) error
	enter = func(dir string, rules ignoreRules) error {
		entries, err := os.ReadDir(t.abs(dir))
		if err != nil {
			return err
		}
		if dir != "." && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return marksInstall(e.Name()) }) {
			return nil
		}
		rules = slices.Concat(rules, readIgnoreFile(t.Root, dir))
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case entry.Name() == ".git" || entry.Name() == "node_modules" || rules.ignores(name, entry.IsDir()) || t.excluded(name):
			case !entry.IsDir():
				found = append(found, candidate{path: name})
			case len(found) <= maxFiles: // past it, the tree is refused whatever else it holds
				if err := enter(name, rules); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := enter(".", nil)
	return found, err
}

// marksInstall reports whether a file of this name shows its folder to be the
// work of an installer or a compiler. Such a folder is built for the
// workstation, so it stays behind even if the project forgot to ignore it.
func marksInstall(name string) bool {
	switch name {
	case ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "pyvenv.cfg", "CACHEDIR.TAG":
		return true
	}
	return false
}

type ignoreRule struct {
	glob             string
	negated, dirOnly bool
}

// ignoreRules are the lines of .gitignore files. The last that matches decides.
type ignoreRules []ignoreRule

func readIgnoreFile(root, dir string) ignoreRules {
	text, _ := os.ReadFile(filepath.Join(root, dir, ".gitignore")) // most folders have none
	var rules ignoreRules
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		rule.glob = path.Join(quoteGlob(dir), line)
		rules = append(rules, rule)
	}
	return rules
}

func (rules ignoreRules) ignores(name string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
			return !rule.negated
		}
	}
	return false
}

// ignoresPath is ignores for a file and every folder above it.
func (rules ignoreRules) ignoresPath(name string) bool {
	for isDir := false; name != "." && name != "/"; name, isDir = path.Dir(name), true {
		if rules.ignores(name, isDir) {
			return true
		}
	}
	return false
}
