package plan

import (
	"fmt"
	"reflect"
	"slices"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/spec"
)

// suiteRun is a suite, and what is wanted of it.
type suiteRun struct {
	suite.Suite
	selection  spec.Selection
	expect     []spec.Expectation
	mayBeEmpty bool
	alone      bool // the project has no other suite
}

// suiteRuns shares what the user chose among the suites. It returns at least one suite, or an error.
func (in Input) suiteRuns(found suite.Found) (runs []suiteRun, notRun []spec.Omission, err error) {
	if in.Rerun != nil {
		runs, notRun, err = in.Rerun.suiteRuns(in.Files, found.Suites)
	} else {
		runs, err = in.chosenRuns(found)
	}
	isOutermost := func(s suite.Suite) bool { return len(s.Outer) == 0 }
	outermost := len(slices.DeleteFunc(slices.Clone(found.Suites), func(s suite.Suite) bool { return !isOutermost(s) }))
	for i := range runs {
		p := &runs[i]
		p.alone = outermost == 1 && isOutermost(p.Suite)
		// A suite waits only for those that run too. Under --failed, each runs just its own failures.
		p.Outer = slices.DeleteFunc(slices.Clone(p.Outer), func(name string) bool {
			return in.Rerun != nil || !slices.ContainsFunc(runs, func(other suiteRun) bool { return other.Name == name })
		})
		if !slices.Contains(p.Outer, p.Workspace) {
			p.Workspace = ""
		}
	}
	return runs, notRun, err
}

func (in Input) chosenRuns(found suite.Found) (runs []suiteRun, err error) {
	suites := found.Suites
	if len(in.Spec.Suites) > 0 {
		if suites, err = found.Named(in.Spec.Suites); err != nil {
			return nil, err
		}
	}
	// A shell has the first suite that holds the user's folder.
	owner := slices.IndexFunc(suites, func(s suite.Suite) bool { return toolchain.Within(in.Files.Dir, s.Dir) })
	if in.Terminal != "" && owner >= 0 {
		suites = suites[owner : owner+1]
	}
	for _, s := range suites {
		runs = append(runs, suiteRun{Suite: s, selection: spec.Selection{Pattern: in.Spec.TestNamePattern}})
	}
	if len(in.Chosen) > 0 {
		if runs, err = in.narrow(runs, found.Suites); err != nil {
			return nil, err
		}
	}
	for i, p := range runs {
		// A name pattern need match in only one suite, and a suite that gsd only guessed at may have no tests.
		// Nor need a nested suite have any, or a suite that has paths only for the sake of a nested one.
		forNested := len(p.selection.Paths) > 0 && len(p.expect) == 0
		runs[i].mayBeEmpty = len(runs) > 1 && (p.selection.Pattern != "" || !p.Stated || len(p.Outer) > 0 || forNested)
	}
	return runs, nil
}

// narrow gives each chosen path to the suites that own it, and drops the suites that get none.
func (in Input) narrow(runs []suiteRun, all []suite.Suite) ([]suiteRun, error) {
	for _, choice := range in.Chosen {
		owned := map[string][]string{} // by suite
		for _, name := range choice.Paths {
			for _, owner := range suite.Owners(in.Files, all, name) {
				owned[owner] = append(owned[owner], name)
			}
		}
		placed := false
		for i := range runs {
			p := &runs[i]
			if paths := owned[p.Name]; len(paths) > 0 {
				p.choose(choice.What, paths)
				placed = true
			}
		}
		if !placed {
			return nil, spec.WithHint(fmt.Errorf("%s belongs to none of this run's suites", choice.What),
				"`gsd detect` lists the suites; to test it with a command of your own: gsd run -- COMMAND")
		}
	}
	// The tests of a nested suite are tried through the suites around it, as in a whole run.
	for _, nested := range slices.Backward(runs) {
		for i := range runs {
			if slices.Contains(nested.Outer, runs[i].Name) && !in.Memory[nested.Name].Missed {
				for name := range nested.selection.Paths {
					if runs[i].MayRun(name) {
						runs[i].selection.Add(name, "")
					}
				}
			}
		}
	}
	runs = slices.DeleteFunc(runs, func(p suiteRun) bool { return len(p.selection.Paths) == 0 })
	for i, p := range runs {
		if p.choosesAll() {
			// Choosing everything gives what choosing nothing does, gates included.
			runs[i].selection.Paths, runs[i].expect = nil, nil
		}
	}
	takeTurns(runs)
	return runs, nil
}

// takeTurns has suites that share a folder and the same chosen paths try them one after the other, as the
// jobs for unit and integration tests may. The first that runs them is enough, and the last must.
func takeTurns(runs []suiteRun) {
	for i := range runs {
		for j := range runs[:i] {
			earlier, later := &runs[j], &runs[i]
			samePlace := earlier.Dir == later.Dir && earlier.Toolchain.Name == later.Toolchain.Name
			if samePlace && len(later.expect) > 0 && reflect.DeepEqual(earlier.selection, later.selection) {
				later.Outer, earlier.expect = append(slices.Clip(later.Outer), earlier.Name), nil
			}
		}
	}
}

func (p *suiteRun) choose(what string, paths []string) {
	for _, name := range paths {
		p.selection.Add(name, "")
	}
	p.expect = append(p.expect, spec.Expectation{What: what, Paths: paths})
}

// choosesAll reports whether a chosen folder holds the whole suite, and nothing else was chosen in it.
func (p suiteRun) choosesAll() bool {
	for name := range p.selection.Paths {
		if !toolchain.Within(p.Dir, name) {
			return false
		}
	}
	return true
}
