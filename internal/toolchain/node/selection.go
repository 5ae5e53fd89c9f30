package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/framework/jsrunner"
	"gsd/internal/toolchain"
	"gsd/spec"
)

const (
	// selectionVar tells the hooks what was chosen, for runners whose flags cannot say it exactly.
	selectionVar = "GSD_SELECTION"
	// maxNamesBytes keeps an argument or a variable well under the kernel's limit. Past it, whole files are run.
	maxNamesBytes = 24 << 10
)

// choice maps the chosen files and folders to the names of their chosen tests, or to nil for all.
type choice map[string][]string

func choiceOf(r toolchain.Request) choice {
	chosen, size := choice{}, 0
	for _, test := range r.Failed {
		size += len(test.Name)
	}
	for _, test := range r.Failed {
		if names, seen := chosen[test.File]; test.Name == "" || size > maxNamesBytes {
			chosen[test.File] = nil
		} else if !seen || names != nil {
			chosen[test.File] = append(names, test.Name)
		}
	}
	if len(chosen) == 0 {
		for _, name := range r.Paths {
			chosen[name] = nil
		}
	}
	return chosen
}

// names lists the chosen tests of these paths, or nothing if one of them is wanted whole.
func (c choice) names(paths []string) []string {
	var names []string
	for _, name := range paths {
		if c[name] == nil {
			return nil
		}
		names = append(names, c[name]...)
	}
	return names
}

// part is a runner's call in a package, and the chosen paths that fall to it.
type part struct {
	call
	pkg    *pkg
	paths  []string
	shared bool // other calls get the same paths, so it may find no test
}

// planSelection runs only the calls of runners in the script, without its gates and coverage tools.
func (w *workspace) planSelection(r toolchain.Request, calls []call, p *toolchain.Plan) error {
	chosen := choiceOf(r)
	parts, err := w.parts(r, calls, slices.Sorted(maps.Keys(chosen)))
	if err != nil {
		return err
	}
	var commands []string
	for _, part := range parts {
		commands = append(commands, w.commandOf(part, r.Name, chosen))
	}
	script := commands[0]
	if len(commands) > 1 {
		script = "status=0; (" + strings.Join(commands, ") || status=$?; (") + ") || status=$?; exit $status"
	}
	p.Framework = parts[0].runner.Name
	p.Test = toolchain.Step{Argv: []string{"sh", "-c", script}, Dir: w.here.dir, Env: w.scriptEnv(w.here, "test")}
	if r.Command != nil {
		p.Test.Dir = r.Dir
	}
	if w.windows {
		if p.Test, err = w.withoutShell(parts, r.Name, chosen, p.Test); err != nil {
			return err
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	absolute := choice{}
	for name, tests := range chosen {
		absolute[toolchain.InContainer(name)] = tests
	}
	value, err := json.Marshal(absolute)
	p.Test.Env = append(p.Test.Env, toolchain.Var{Name: selectionVar, Value: string(value)})
	return err
}

// parts shares the paths out among the calls or, if the user's package calls no runner itself, among the packages.
func (w *workspace) parts(r toolchain.Request, calls []call, paths []string) ([]part, error) {
	if len(calls) > 0 {
		return w.share(w.here, calls, paths), nil
	}
	if r.Command != nil {
		return nil, spec.WithHint(errors.New("cannot choose tests: the configured test command starts no runner that gsd knows"),
			"give the whole command: gsd run -- COMMAND")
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
		return nil, spec.WithHint(errors.New("cannot choose tests: found no runner that gsd knows for them"),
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
		inside := slices.DeleteFunc(slices.Clone(w.members), func(p *pkg) bool { return p.testScript() == "" || !within(p.dir, name) })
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

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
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
			return doublestar.MatchUnvalidated(pattern, file) || within(file, pattern) && jsrunner.IsSource(file)
		})
	})
}

// wordsOf returns a part's call, made to run only its tests.
func (w *workspace) wordsOf(p part, pattern string, chosen choice) []word {
	runner := p.runner
	if names := chosen.names(p.paths); pattern == "" && names != nil && !runner.HookSelectsNames {
		pattern = jsrunner.ExactNames(names)
	}
	flags, operands := runner.Split(p.args, pattern != "")
	var added []string
	if p.shared {
		added = runner.PassIfEmpty
	}
	added = slices.Concat(added, runner.Partial)
	if pattern != "" {
		added = append(added, runner.NameFlag(pattern))
	}
	if len(p.paths) > 0 {
		operands = w.operandsOf(p, operands)
	}
	return slices.Concat(p.head, flags, literal(added...), operands)
}

// commandOf returns the shell command of a part.
func (w *workspace) commandOf(p part, pattern string, chosen choice) string {
	command := source(w.wordsOf(p, pattern, chosen))
	if w.manager.berry {
		command = "yarn exec " + quote(command)
	}
	setup := p.setup
	if p.pkg != w.here {
		dir := quote(toolchain.InContainer(p.pkg.dir))
		setup = slices.Concat([]string{"cd " + dir, fmt.Sprintf(`PATH=%s/node_modules/.bin:$PATH`, dir)}, setup)
	}
	return strings.Join(append(slices.Clip(setup), command), " && ")
}

// operandsOf spells a part's paths for its runner. For one that takes only
// files, a folder stands for those that the script would have run.
func (w *workspace) operandsOf(p part, original []word) []word {
	var operands []string
	for _, name := range p.paths {
		var files []string
		if under := w.Under(name); len(under) > 0 && p.runner.IsTestFile != nil {
			if files = w.covered(p.pkg, original, name); len(files) == 0 {
				files = slices.DeleteFunc(slices.Clone(under), func(file string) bool { return !p.runner.IsTestFile(file) })
			}
		}
		if len(files) == 0 {
			files = []string{name}
		}
		for _, file := range files {
			operands = append(operands, p.runner.Operand(w.drive()+toolchain.InContainer(file)))
		}
	}
	if p.runner.HookSelectsFiles && slices.ContainsFunc(p.paths, func(name string) bool { return !w.Has(name) }) {
		return append(literal(operands...), original...)
	}
	return literal(operands...)
}
