package node

import (
	"errors"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/spec"
)

// drive returns what an absolute path in the container starts with.
func (w *workspace) drive() string {
	if w.windows {
		return "C:"
	}
	return ""
}

// toolsBin returns where npm puts the programs that it installs in toolsDir.
func (w *workspace) toolsBin() string {
	if w.windows {
		return toolsDir
	}
	return toolsDir + "/bin"
}

// withoutShell returns the step of a selection as a plain command, for a container that has no sh.
func (w *workspace) withoutShell(parts []part, pattern string, chosen choice) (toolchain.Step, error) {
	p := parts[0]
	words := w.wordsOf(p, pattern, chosen)
	needsShell := func(w word) bool { return w.Source != quote(w.Text) && strings.ContainsAny(w.Source, "$%`\\") }
	if len(parts) > 1 || len(p.setup) > 0 || isAssignment(words[0].Text) || slices.ContainsFunc(words, needsShell) {
		return toolchain.Step{}, spec.WithHint(errors.New("cannot select tests on Windows: they take several runners, or a script that needs a shell"),
			"choose tests of one runner and one package, or give the whole command: gsd run -- COMMAND")
	}
	env := append(w.scriptEnv(p.pkg), toolchain.Var{Name: "npm_lifecycle_event", Value: "test"})
	return toolchain.Step{Argv: w.manager.exec(texts(words)), Dir: p.pkg.dir, Env: env}, nil
}
