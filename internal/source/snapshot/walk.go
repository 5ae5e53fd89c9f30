package snapshot

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/sys/plain"
	"gsd/spec"
)

// walk lists a project that is not in git, honouring its .gitignore files all the same.
// What is excluded does not count towards the limit at which it stops.
func (o Options) walk(ctx context.Context) ([]candidate, error) {
	var found []candidate
	var enter func(dir string, rules ignoreRules) error
	enter = func(dir string, rules ignoreRules) error {
		entries, err := os.ReadDir(o.abs(dir))
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		var installed []string
		for _, entry := range entries {
			installed = append(installed, o.installedBeside(path.Join(dir, entry.Name()))...)
		}
		if slices.Contains(installed, dir) {
			return nil
		}
		rules = slices.Concat(rules, parseIgnoreFile(dir, o.readStart(path.Join(dir, ".gitignore"), maxManifestBytes)))
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case entry.Name() == ".git" || entry.Name() == "node_modules" || slices.Contains(installed, name):
			case rules.ignores(name, entry.IsDir()) || o.excluded(name):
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

// installedBeside returns the files and folders that a marker file shows to be the work of an installer or a compiler.
// They are built for the workstation, so they stay behind even if the project forgot to ignore them.
// Whatever else stands beside the marker is the user's.
func (o Options) installedBeside(marker string) []string {
	dir := path.Dir(marker)
	switch path.Base(marker) {
	case ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml":
		if path.Base(dir) == "node_modules" {
			return []string{dir}
		}
	case "CACHEDIR.TAG":
		if path.Base(dir) == "target" || dir != "." && strings.HasPrefix(path.Base(dir), ".") {
			return []string{dir}
		}
	case "pyvenv.cfg":
		_, errUnix := os.Lstat(o.abs(dir + "/bin/python"))
		_, errWindows := os.Lstat(o.abs(dir + "/Scripts/python.exe"))
		if dir == "." || errUnix != nil && errWindows != nil {
			return nil
		}
		return []string{marker, dir + "/bin", dir + "/lib", dir + "/lib64", dir + "/include", dir + "/share",
			dir + "/Scripts", dir + "/Lib", dir + "/Include"}
	}
	return nil
}

type ignoreRule struct {
	glob             string
	negated, dirOnly bool
}

// ignoreRules are the lines of .gitignore files. The last that matches decides.
type ignoreRules []ignoreRule

// parseIgnoreFile reads the content of the .gitignore file in dir.
func parseIgnoreFile(dir string, content []byte) (rules ignoreRules) {
	for line := range strings.Lines(plain.Decode(content)) {
		line = strings.TrimRight(line, " \n")
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		// git gives braces no meaning.
		rule.glob = path.Join(spec.QuoteGlob(dir), strings.NewReplacer("{", `\{`, "}", `\}`).Replace(line))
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
