package suite

import (
	"slices"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// search finds the projects of one toolchain, from the outermost in.
type search struct {
	Query
	toolchain toolchain.Toolchain
	found     *Found

	projects []*project
	members  map[string]*project // those that the projects so far declare, by folder
	foreign  []string            // the folders of examples, fixtures and the like
}

func (s *search) omission(dir, why string) spec.Omission {
	return spec.Omission{What: dir + " (" + s.toolchain.Name + ")", Why: why}
}

func (s *search) passOver(dir, why string) {
	s.found.PassedOver = append(s.found.PassedOver, s.omission(dir, why))
}

// visit takes in the project in a folder, if there is one.
func (s *search) visit(dir string) error {
	p := s.members[dir]
	if p == nil && s.isForeign(dir) {
		return nil
	}
	outer := innermostProject(s.projects, s.toolchain.Name, dir)
	if p == nil {
		d, ok, err := s.toolchain.Detect(s.Files.In(dir))
		if err != nil && outer != nil {
			s.found.LeftOut = append(s.found.LeftOut, s.omission(dir, err.Error()))
			return nil
		}
		if err != nil || !ok {
			return err
		}
		p = &project{Suite: newSuite(s.toolchain, d, dir), detected: d}
		s.addMembers(p)
	}

	nested, d := dir != s.Files.Dir, p.detected
	switch {
	case nested && d.Dir != dir: // it is a part of the project above, whose tests should include its own
		if outer != nil && d.Confidence > toolchain.Manifest && s.hasTestFile(dir, nil) {
			outer.Expect = append(outer.Expect, dir)
		}
	case d.Confidence == toolchain.Manifest:
		s.passOver(dir, "it has no tests")
	case nested && outer != nil && d.OnlyChecks:
		s.passOver(dir, "its test script starts no tests")
	default:
		s.projects = append(s.projects, p)
	}
	return nil
}

// isForeign reports whether a folder's name says that it holds no suite, and notes that. A chosen path overrules it.
func (s *search) isForeign(dir string) bool {
	why := whyNoSuite(s.Files.Dir, dir)
	if why == "" || holdsAny(dir, s.Paths) {
		return false
	}
	s.foreign = append(s.foreign, dir)
	if why == hiddenFolder && s.hasTestFile(dir, nil) {
		s.found.LeftOut = append(s.found.LeftOut, s.omission(dir, why+"; to run it, type: gsd run "+dir))
	} else {
		s.passOver(dir, why)
	}
	return true
}

func (s *search) addMembers(root *project) {
	if s.toolchain.Members == nil || root.Dir != root.From {
		return
	}
	for dir, d := range s.toolchain.Members(s.Files.In(root.Dir)) {
		s.members[dir] = &project{Suite: newSuite(s.toolchain, d, dir), detected: d, workspace: root.Dir}
	}
}

// hasTestFile reports whether a folder holds a test file outside some others.
func (s *search) hasTestFile(dir string, outside []string) bool {
	return slices.ContainsFunc(s.Files.Under(dir), func(file string) bool {
		holds := func(other string) bool { return toolchain.Within(file, other) }
		return IsTestFile(s.toolchain, file) && !slices.ContainsFunc(outside, holds)
	})
}

// withOwnTests returns the projects that have tests of their own. A test script is proof enough, unless it
// starts a known runner below another suite. Any other project needs a test file that is not another's.
func (s *search) withOwnTests() (kept []*project) {
	for _, p := range s.projects {
		notOwn := slices.DeleteFunc(slices.Clone(s.foreign), func(dir string) bool { return toolchain.Within(p.From, dir) })
		isNested := false
		for _, other := range s.projects {
			if p.holds(other) && !p.mayReach(other) {
				notOwn = append(notOwn, other.Dir)
			}
			isNested = isNested || other.holds(p) && other.mayReach(p)
		}
		isProof := p.Stated && p.Dir == p.From && (!isNested || p.Framework == "")
		if isProof || s.hasTestFile(p.From, notOwn) {
			kept = append(kept, p)
		} else if p.Dir == p.From {
			s.passOver(p.From, "it has no tests of its own")
		}
	}
	return kept
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(name string) bool { return toolchain.Within(name, dir) })
}
