package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
)

// maxMissing bounds the paths looked up, since Ignored may ask git about each.
const maxMissing = 20

var (
	importAbsent = lazy.Regexp(
		`Cannot find module '([^']+)'`,
		`Failed to (?:resolve import "([^"]+)"|load url (\S+))`,
		`cannot load such file -- (\S+)`,
		`Failed opening (?:required )?'([^']+)'`,
		"couldn't read `([^`]+)`: No such file",
	)
	pythonAbsent = lazy.Regexp(`No module named '([\w.]+)'`)
	fileAbsent   = lazy.Regexp(
		`ENOENT: no such file or directory, \w+ '([^']+)'`,
		`\[Errno 2\] No such file or directory: '([^']+)'`,
		`\b(?:open|stat|lstat|fork/exec) (\S+): no such file or directory`,
		`No such file or directory @ \w+ - (\S+)`,
		`\w\(([^()]+)\): [Ff]ailed to open stream: No such file`,
		`: ([^\s:]+): No such file or directory$`,
		`: cannot open ([^\s:]+): No such file`,
		`sh: \d+: (\S*/\S+): not found$`,
	)
	importer = lazy.Regexp(`(?:' from '|" from "|imported from |\) in )([^'"]+?)(?:['"]|\. Does|$)`)
)

// missing is a path that the output says was not found.
type missing struct {
	line string
	// paths are the files that would have done, relative to the project.
	paths []string
}

func (q *scan) missingPaths() []missing {
	var all []missing
	for i, line := range q.linesWithClues() {
		var stems, endings []string
		switch {
		case pythonAbsent().MatchString(line):
			module := strings.ReplaceAll(captured(pythonAbsent, line), ".", "/")
			stems, endings = []string{module, "src/" + module}, []string{".py", "/__init__.py"}
		case importAbsent().MatchString(line):
			stems = q.resolve(captured(importAbsent, line), i)
			endings = []string{
				"", ".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".json", ".rb", "/index.js", "/index.ts", "/index.jsx",
				"/index.tsx",
			}
		case fileAbsent().MatchString(line):
			stems, endings = []string{captured(fileAbsent, line)}, []string{""}
		}
		isKnown := slices.ContainsFunc(all, func(m missing) bool { return m.line == line })
		if stems == nil || isKnown || quotation().MatchString(line) {
			continue
		}
		m := missing{line: line}
		for _, stem := range stems {
			if rel, ok := q.inProject(stem); ok {
				for _, ending := range endings {
					m.paths = append(m.paths, rel+ending)
				}
			}
		}
		if m.paths != nil {
			all = append(all, m)
		}
		if len(all) == maxMissing {
			break
		}
	}
	return all
}

// resolve returns the paths that an import, reported on line i, may stand for.
func (q *scan) resolve(name string, i int) []string {
	line := q.lines[i]
	switch {
	case path.IsAbs(name):
		return []string{name}
	case strings.Contains(line, "cannot load such file"):
		return []string{name, "lib/" + name, "spec/" + name}
	case !strings.HasPrefix(name, "."):
		if strings.Contains(line, "Cannot find module") {
			return nil // a package, not a file of the project
		}
	case importer().MatchString(line):
		name = path.Join(path.Dir(captured(importer, line)), name)
	case i+2 < len(q.lines) && strings.HasSuffix(q.lines[i+1], "Require stack:"):
		_, from, _ := strings.Cut(q.lines[i+2], "- ")
		name = path.Join(path.Dir(from), name)
	}
	return []string{name}
}

// inProject makes a path from the output relative to the project. The output is
// untrusted, so a path that leaves the project is never looked up. Dependencies
// are installed, not shipped, so a path among them is not looked up either.
func (q *scan) inProject(name string) (string, bool) {
	rel := path.Clean(name)
	if q.Root != "" {
		rel = strings.TrimPrefix(rel, path.Clean(q.Root)+"/")
	}
	outside := slices.ContainsFunc(strings.Split(rel, "/"), func(part string) bool {
		return slices.Contains([]string{"", ".", "..", ".git", "node_modules", ".venv"}, strings.ToLower(part))
	})
	return rel, !outside && !strings.ContainsAny(rel, `\:`)
}

func caseMismatch(q *scan) finding {
	all := q.missingPaths()
	if q.Shipped == nil || all == nil {
		return finding{}
	}
	shipped := q.Shipped()
	for _, m := range all {
		if slices.ContainsFunc(shipped, func(file string) bool { return slices.Contains(m.paths, file) }) {
			continue
		}
		for _, wanted := range m.paths {
			if at := slices.IndexFunc(shipped, func(file string) bool { return strings.EqualFold(file, wanted) }); at >= 0 {
				return finding{
					fmt.Sprintf("The code asks for %s, but the file is %s. Letter case matters on Linux.",
						short(wanted), short(shipped[at])),
					"Spell the import as the file is spelt, or rename the file with `git mv`.",
					[]string{m.line},
				}
			}
		}
	}
	return finding{}
}

func ignoredFile(q *scan) finding {
	if q.Ignored == nil {
		return finding{}
	}
	for _, m := range q.missingPaths() {
		for _, wanted := range m.paths {
			if q.Ignored(wanted) && (q.Shipped == nil || !slices.Contains(q.Shipped(), wanted)) {
				return finding{
					fmt.Sprintf("The tests need %s, which git ignores, so it was not sent to the container.", short(wanted)),
					fmt.Sprintf("If the build makes it, run with --build. Otherwise ship it with include = [%q] in gsd.toml.",
						short(wanted)),
					[]string{m.line},
				}
			}
		}
	}
	return finding{}
}
