package node

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/framework/jsrunner"
	"gsd/internal/toolchain"
	"gsd/spec"
)

// part is a runner's call in a package, and the chosen paths that fall to it.
type part struct {
	call
	pkg    *pkg
	paths  []string
	shared bool // other calls get the same paths, so it may find no test
}

// parts shares the paths out among the calls or, if the user's package calls no runner itself
// or does not hold them all, among the packages.
func (w *workspace) parts(r toolchain.Request, calls []call, paths []string) ([]part, error) {
	outside := slices.ContainsFunc(paths, func(name string) bool { return !toolchain.Within(name, w.here.dir) })
	if len(calls) > 0 && (!outside || r.Command != nil) {
		return w.share(w.here, calls, paths), nil
	}
	if r.Command != nil {
		return nil, toolchain.CannotSelect("the configured test command starts no runner that gsd knows", "COMMAND")
	}
	byPackage, err := w.byPackage(paths)
	if err != nil {
		return nil, err
	}
	var parts []part
	for _, p := range slices.SortedFunc(maps.Keys(byPackage), func(a, b *pkg) int { return strings.Compare(a.dir, b.dir) }) {
		calls := slices.DeleteFunc(findCalls(p, p.testScript()), func(c call) bool { return r.Framework != "" && c.runner.Name != r.Framework })
		if len(calls) == 0 {
			if runner, ok := w.runnerOf(p, r.Framework); ok {
				calls = findCalls(&pkg{}, scriptOf(runner.Command))
			}
		}
		parts = append(parts, w.share(p, calls, byPackage[p])...)
	}
	if len(parts) == 0 {
		return nil, spec.WithHint(errors.New("cannot select tests: found no runner that gsd knows for them"),
			"name it with --framework, or give the whole command: gsd run -- COMMAND")
	}
	return parts, nil
}

// byPackage sorts paths by the package that they are in. A package with no paths is wanted whole.
func (w *workspace) byPackage(paths []string) (map[*pkg][]string, error) {
	byPackage := map[*pkg][]string{}
	if len(paths) == 0 {
		paths = []string{w.here.dir}
	}
	for _, name := range paths {
		inside := slices.DeleteFunc(slices.Clone(w.members), func(p *pkg) bool { return p.testScript() == "" || !toolchain.Within(p.dir, name) })
		for _, p := range inside {
			byPackage[p] = nil
		}
		if len(inside) > 0 {
			continue
		}
		p, err := w.owner(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(w.members, p) {
			p = w.here
		}
		if name == p.dir {
			byPackage[p] = nil
		} else if names, seen := byPackage[p]; !seen || names != nil {
			byPackage[p] = append(names, name)
		}
	}
	return byPackage, nil
}

// share gives each path to the calls whose operands cover it, else to those
// that leave the choice of files to their configuration, else to the first.
func (w *workspace) share(p *pkg, calls []call, paths []string) []part {
	parts := make([]part, len(calls))
	for i, c := range calls {
		parts[i] = part{call: c, pkg: p}
	}
	if len(paths) == 0 || len(calls) == 0 {
		return parts
	}
	for _, name := range paths {
		var covering, open []int
		for i, c := range calls {
			if _, operands := c.runner.Split(c.args, false); len(operands) == 0 {
				open = append(open, i)
			} else if len(w.covered(p, operands, name)) > 0 || c.runner.PassIfEmpty != nil && filtersIn(operands, name) {
				covering = append(covering, i)
			}
		}
		if covering == nil {
			covering = open
			// A runner that cannot come up empty runs whatever it is given, even another runner's tests.
			if picky := slices.DeleteFunc(slices.Clone(open), func(i int) bool { return calls[i].runner.PassIfEmpty == nil }); len(picky) > 0 {
				covering = picky
			}
		}
		if covering == nil {
			covering = []int{0}
		}
		for _, i := range covering {
			parts[i].paths = append(parts[i].paths, name)
			parts[i].shared = parts[i].shared || len(covering) > 1
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return len(p.paths) == 0 })
}

// filtersIn reports whether a path holds one of the operands, for a runner that takes them as filters.
func filtersIn(operands []word, name string) bool {
	return slices.ContainsFunc(operands, func(operand word) bool { return strings.Contains(name, operand.Text) })
}

// covered lists the files at or under a path that a call's operands name.
func (w *workspace) covered(p *pkg, operands []word, name string) []string {
	files := w.Under(name)
	if len(files) == 0 {
		files = []string{name}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !slices.ContainsFunc(operands, func(operand word) bool {
			pattern := path.Join(p.dir, operand.Text)
			return doublestar.MatchUnvalidated(pattern, file) || toolchain.Within(file, pattern) && jsrunner.IsSource(file)
		})
	})
}
