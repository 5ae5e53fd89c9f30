package node

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gsd/internal/framework/jsrunner"
	"gsd/internal/toolchain"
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

// planSelection runs only the calls of runners in the script, without its gates and coverage tools.
func (w *workspace) planSelection(r toolchain.Request, calls []call, p *toolchain.Plan) error {
	chosen := choiceOf(r)
	parts, err := w.parts(r, calls, slices.Sorted(maps.Keys(chosen)))
	if err != nil {
		return err
	}
	p.Framework = parts[0].runner.Name
	if w.windows {
		if p.Test, err = w.withoutShell(parts, r.Name, chosen); err != nil {
			return err
		}
	} else {
		w.planParts(r, parts, chosen, p)
	}
	if r.Command != nil {
		p.Test.Dir = r.Dir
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

// planParts runs each part in its own package, after what that package's test script prepares.
func (w *workspace) planParts(r toolchain.Request, parts []part, chosen choice, p *toolchain.Plan) {
	var lines []string
	var steps []toolchain.Step
	for i, part := range parts {
		if (i == 0 || part.pkg != parts[i-1].pkg) && r.Command == nil && (r.Build == nil || *r.Build) {
			if line := w.preparation(part.pkg); line != "" {
				p.Build = append(p.Build, w.runLine(part.pkg, line))
			}
		}
		line := strings.Join(append(slices.Clip(part.setup), source(w.wordsOf(part, r.Name, chosen))), " && ")
		lines, steps = append(lines, line), append(steps, w.runLine(part.pkg, line))
	}
	p.Test, p.Display = steps[0], []string{"sh", "-c", strings.Join(lines, "; ")}
	if len(steps) == 1 {
		return
	}
	commands := make([][]string, len(steps))
	for i, step := range steps {
		commands[i] = append([]string{"sh", "-c", `cd "$0" && exec "$@"`, toolchain.Arg(p.Test.Dir, step.Dir)}, step.Argv...)
	}
	p.Test.Argv, p.Test.Env = toolchain.Sequence(commands), w.scriptEnv(parts[0].pkg)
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
		added = append(added, runner.Named(pattern)...)
	}
	if len(p.paths) > 0 {
		operands = w.operandsOf(p, operands)
	}
	return slices.Concat(p.head, flags, literal(added...), operands)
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
