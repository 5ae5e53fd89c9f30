// Package pathdeps finds the files and folders that a project's manifests name by a relative path.
// An installer may accept one that is missing, so gsd checks beforehand that each is sent.
package pathdeps

import (
	"path"
	"regexp"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/lazy"
)

// Each pattern's first group is a path from the manifest's folder. Only a path that goes up can leave the project.
var (
	inJSON         = lazy.Regexp(`"(?:file:|link:|portal:)?(?:\./)?(\.\./[^"*]*)["*]`)
	inYAML         = lazy.Regexp(`(?m)^[^#\n]*?(?:- |file:|link:)["']?(\.\./[^\s"'*]*)`)
	inGo           = lazy.Regexp(`(?m)^(?:(?:[^/\n]|/[^/\n])*?=>|use)?[ \t]*"?(\.\.(?:/[^\s"]*)?)(?:\s|"|$)`)
	inTOML         = lazy.Regexp(`(?m)^[^#\n]*?(?:\bpath\s*=\s*["']|file:|\{root:uri\}/)(\.\./[^"']*)`)
	inGemfile      = lazy.Regexp(`(?m)^[^#\n]*?\bpath\b[\s:=>(]*["'](\.\./[^"']*)`)
	inRequirements = lazy.Regexp(`(?m)^(?:-[-\w]+[ =]*|[\w.-]+ *@ *)?(?:file:)?(\.\./[^\s\[#;]*)`)

	// foreignFolder matches the folders whose manifests are not the project's own.
	foreignFolder = lazy.Regexp(`(^|/)(examples?|testdata|_*fixtures_*|templates?|vendor|node_modules)/`)
)

func patternFor(file string) *regexp.Regexp {
	switch path.Base(file) {
	case "package.json", "composer.json":
		return inJSON()
	case "pnpm-workspace.yaml":
		return inYAML()
	case "go.mod", "go.work":
		return inGo()
	case "Cargo.toml", "pyproject.toml", "Pipfile":
		return inTOML()
	case "Gemfile":
		return inGemfile()
	}
	if strings.HasSuffix(file, ".txt") && strings.Contains(file, "requirements") {
		return inRequirements()
	}
	return nil
}

// Find lists the paths that go up from a manifest. It passes over examples and fixtures, unless the user stands in one.
func Find(p toolchain.Source) []snapshot.Reference {
	var found []snapshot.Reference
	for _, file := range p.Paths() {
		pattern, dir := patternFor(file), path.Dir(file)
		if pattern == nil || foreignFolder().MatchString(file) && !toolchain.Within(p.Dir, dir) {
			continue
		}
		text := p.Text(file)
		if !strings.Contains(text, "..") {
			continue
		}
		if pattern == inRequirements() && path.Base(dir) == "requirements" {
			dir = path.Dir(dir) // pip takes a package's path from where it runs
		}
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			target := path.Join(dir, match[1])
			if strings.HasSuffix(target, ".txt") {
				target = path.Join(path.Dir(file), match[1]) // pip takes another list from this one's folder
			}
			found = append(found, snapshot.Reference{From: file, Target: target})
		}
	}
	return found
}
