package suite

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// project is a folder with a manifest of one toolchain.
type project struct {
	Suite
	detected toolchain.Detection
	// workspace is the folder of the project that declares this one as its member, or "".
	workspace string
	// written says that gsd.toml or a CI job gives its command. A listed project is named in the verdict, and not run.
	written, listed bool
}

// discover finds the suite of each language in the user's folder, and those of the projects below it.
// Written suites take the place of those in their folders.
func discover(q Query, written []Written) (Found, error) {
	toolchains := slices.Clone(catalog.Toolchains())
	if q.Framework != "" {
		framework, err := catalog.Lookup(q.Framework)
		if err != nil {
			return Found{}, err
		}
		toolchains = slices.DeleteFunc(toolchains, func(t toolchain.Toolchain) bool { return t.Name != framework.Toolchain })
	}
	var found Found
	var projects []*project
	below := projectsBelow(q.Files, toolchains)
	for _, t := range toolchains {
		search := search{Query: q, toolchain: t, found: &found, members: map[string]*project{}}
		for _, dir := range append([]string{q.Files.Dir}, below[t.Name]...) {
			if err := search.visit(dir); err != nil {
				return Found{}, err
			}
		}
		projects = append(projects, search.withOwnTests()...)
	}
	projects, err := q.withWritten(projects, written)
	if err != nil {
		return Found{}, err
	}
	// The suite that leads comes first: the outermost, and of those the one with the strongest evidence.
	slices.SortStableFunc(projects, func(a, b *project) int {
		return cmp.Or(byDepth(a.From, b.From), -byDepth(a.Dir, b.Dir),
			cmp.Compare(b.detected.Confidence, a.detected.Confidence))
	})
	nameSuites(projects)
	config := q.Config.Settings
	config.Test = nil
	for _, p := range projects {
		if !p.written && p.ConfigDir == "" {
			p.configure(config, ".", nil)
		}
		if err := p.findOthers(q.Files, nil); err != nil {
			return Found{}, err
		}
		// An image or a step is written for one language, so only the suite that leads gets those.
		config.Image, config.Dockerfile, config.Install, config.Build, config.Setup = "", "", nil, nil, nil
		config.Reports = nil
		config.Toolchains = slices.DeleteFunc(slices.Clone(config.Toolchains), func(entry string) bool {
			return isNamed(entry, p.Toolchain.Name)
		})
	}
	found.add(projects, q.Paths)
	found.LeftOut = append(found.LeftOut, unsupported(q)...)
	return found, nil
}

// withWritten puts the written suites that lie in the user's folder in the place of the projects that they test.
// A project in the folder of any other written suite gets that suite's settings.
func (q Query) withWritten(projects []*project, written []Written) (all []*project, err error) {
	onlyScripts := false
	type lender struct {
		Written
		toolchain string
	}
	var lenders []lender
	for _, w := range written {
		p, err := q.projectOf(w)
		if err != nil {
			return nil, err
		}
		if w.Test == nil || !q.holds(w) {
			lenders = append(lenders, lender{w, p.Toolchain.Name})
			continue
		}
		onlyScripts = onlyScripts || w.FromCI || q.Config.Discover == spec.OnlyScripts
		p.Stated = p.Stated || onlyScripts
		all = append(all, p)
		projects = slices.DeleteFunc(projects, func(other *project) bool {
			isIt := other.Toolchain.Name == p.Toolchain.Name && (other.Dir == p.detected.Dir || other.Dir == p.Dir)
			if isIt {
				p.Expect, p.workspace = other.Expect, other.workspace
			}
			return isIt
		})
	}
	slices.SortStableFunc(lenders, func(a, b lender) int { return byDepth(b.Dir, a.Dir) })
	for _, p := range projects {
		i := slices.IndexFunc(lenders, func(l lender) bool {
			// A job may test one module of a workspace, which is a single project here.
			isInJob := toolchain.Within(p.From, l.Dir)
			holdsJob := l.Test == nil && innermostProject(projects, l.toolchain, l.Dir) == p
			return l.toolchain == p.Toolchain.Name && (isInJob || holdsJob)
		})
		if i >= 0 {
			p.borrow(lenders[i].Written)
		}
		p.listed = onlyScripts && !p.Stated && i < 0 && !holdsAny(p.Dir, q.Paths)
	}
	return append(all, projects...), nil
}

// innermostProject returns the deepest project of a toolchain that holds a folder, or nil.
// The projects of each toolchain are in order from the outermost.
func innermostProject(projects []*project, toolchainName, dir string) *project {
	for _, p := range slices.Backward(projects) {
		if p.Toolchain.Name == toolchainName && toolchain.Within(dir, p.Dir) {
			return p
		}
	}
	return nil
}

// borrow gives a project the settings of the written suite whose folder it is in.
func (p *project) borrow(w Written) {
	w.Test = nil
	p.configure(w.Settings, w.Dir, w.Origins)
	if p.Dir != w.Dir {
		p.installFirst()
	}
}

// unsupported lists the projects whose tests are in a language that gsd has no toolchain for.
func unsupported(q Query) (list []spec.Omission) {
	projects := catalog.UnsupportedProjects(q.Files)
	for _, dir := range slices.Sorted(maps.Keys(projects)) {
		if q.Framework == "" && whyNoSuite(q.Files.Dir, dir) == "" {
			why := "gsd has no toolchain for it; give it a [[suites]] entry with an image in " + spec.ProjectFile
			list = append(list, spec.Omission{What: dir + " (" + projects[dir] + ")", Why: why})
		}
	}
	return list
}

func byDepth(a, b string) int {
	depth := func(dir string) int { return len(slices.Collect(toolchain.Ancestors(path.Clean(dir)))) }
	return cmp.Compare(depth(a), depth(b))
}

// projectsBelow lists, for each toolchain, the folders below the user's that have its manifest, outermost first.
func projectsBelow(files toolchain.Source, toolchains []toolchain.Toolchain) map[string][]string {
	languageOf := map[string]string{}
	for _, t := range toolchains {
		for _, manifest := range t.Manifests {
			languageOf[manifest] = t.Name
		}
	}
	projects := map[string][]string{}
	for _, file := range files.Under(files.Dir) {
		if language := languageOf[path.Base(file)]; language != "" && path.Dir(file) != files.Dir {
			projects[language] = append(projects[language], path.Dir(file))
		}
	}
	for language, dirs := range projects {
		slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(byDepth(a, b), strings.Compare(a, b)) })
		projects[language] = slices.Compact(dirs)
	}
	return projects
}

// nameSuites calls each suite after its folder or, at the root, after its toolchain.
// It adds the toolchain to a folder's name if another suite could have that name too.
func nameSuites(projects []*project) {
	inFolder, taken := map[string]int{}, map[string]bool{}
	for _, p := range projects {
		inFolder[p.Dir]++
	}
	for _, p := range projects {
		_, isToolchainName := catalog.ToolchainNamed(p.Dir)
		switch {
		case p.Name != "":
		case p.Dir == ".":
			p.Name = p.Toolchain.Name
		case inFolder[p.Dir] > 1 || isToolchainName && inFolder["."] > 0:
			p.Name = p.Dir + ":" + p.Toolchain.Name
		default:
			p.Name = p.Dir
		}
		for name, n := p.Name, 2; taken[p.Name]; n++ {
			p.Name = fmt.Sprint(name, "-", n)
		}
		taken[p.Name] = true
	}
}
