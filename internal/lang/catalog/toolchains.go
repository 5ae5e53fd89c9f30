package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/lang/toolchain/golang"
	"gsd/internal/lang/toolchain/jvm"
	"gsd/internal/lang/toolchain/node"
	"gsd/internal/lang/toolchain/php"
	"gsd/internal/lang/toolchain/python"
	"gsd/internal/lang/toolchain/ruby"
	"gsd/internal/lang/toolchain/rust"
	"gsd/spec"
)

// Toolchains returns the table of languages. Callers must not change it.
func Toolchains() []toolchain.Toolchain { return toolchains() }

var toolchains = sync.OnceValue(func() []toolchain.Toolchain {
	return []toolchain.Toolchain{
		node.Toolchain(),
		python.Toolchain(),
		golang.Toolchain(),
		rust.Toolchain(),
		php.Toolchain(),
		ruby.Toolchain(),
		jvm.Maven(),
		jvm.Gradle(),
	}
})

// Choice is the toolchain that will test a project, and why.
type Choice struct {
	Toolchain toolchain.Toolchain
	toolchain.Detection
}

// Choose picks a project's toolchain. The framework or the command that the user gave decides it. Without those, the
// project's files do.
func Choose(p toolchain.Source, framework string, command []string) (Choice, error) {
	candidates := slices.Clone(Toolchains())
	if framework != "" {
		row, err := Lookup(framework)
		if err != nil {
			return Choice{}, err
		}
		candidates = slices.DeleteFunc(candidates, func(t toolchain.Toolchain) bool { return t.Name != row.Toolchain })
	} else if called := CalledBy(shell.Script(command)); len(called) > 0 {
		candidates = called[:1]
	}

	leaders, err := bestDetections(p, candidates)
	noTestsFound := err == nil && (len(leaders) == 0 || leaders[0].Confidence == toolchain.Manifest)
	if noTestsFound && framework == "" && len(command) == 0 {
		err = unsupportedTool(p)
	}
	switch {
	case err != nil:
		return Choice{}, err
	case len(leaders) > 0:
		return leaders[0], nil
	case len(candidates) == 1 && (framework != "" || len(command) > 0):
		return Choice{Toolchain: candidates[0]}, nil
	case len(command) > 0:
		return Choice{Toolchain: plainToolchain()}, nil
	}
	err = fmt.Errorf("found no tests to run: none of the %d files here is a manifest or a test of a known framework",
		len(p.Under(p.Dir)))
	return Choice{}, spec.WithHint(err,
		"run gsd from the project's folder, choose with --framework (%s), or give the command: gsd run -- COMMAND",
		strings.Join(Names(), ", "))
}

// CalledBy returns the toolchains whose programs a script starts, in the order of their first call.
func CalledBy(script string) []toolchain.Toolchain {
	var called []toolchain.Toolchain
	rest := slices.Clone(Toolchains())
	for _, words := range shell.Commands(script) {
		program := path.Base(shell.Unwrap(words)[0])
		i := slices.IndexFunc(rest, func(t toolchain.Toolchain) bool { return slices.Contains(t.Launchers, program) })
		if i >= 0 {
			called = append(called, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return called
}

// bestDetections returns the detections that no other outranks.
func bestDetections(p toolchain.Source, candidates []toolchain.Toolchain) ([]Choice, error) {
	var leaders []Choice
	best := -1
	for _, t := range candidates {
		d, ok, err := t.Detect(p)
		if err != nil {
			return nil, err
		}
		if !ok {
			continue
		}
		depth := len(slices.Collect(toolchain.Ancestors(path.Clean(d.Dir))))
		rank := depth*10 + int(d.Confidence) // the nearest project wins, and then the surest detection
		if rank > best {
			leaders, best = nil, rank
		}
		if rank == best {
			leaders = append(leaders, Choice{t, d})
		}
	}
	return leaders, nil
}

// Plain is the name of the toolchain for a project of no known language.
const Plain = "plain"

// plainToolchain runs an explicit command in a project of no known language.
func plainToolchain() toolchain.Toolchain {
	return toolchain.Toolchain{
		Name:      Plain,
		Version:   func(toolchain.Source) (string, error) { return "", nil },
		BaseImage: func(string) string { return "debian:bookworm-slim" },
		Plan: func(r toolchain.Input) (toolchain.Steps, error) {
			return toolchain.Steps{Test: toolchain.Step{Argv: r.Command, Dir: r.Dir}}, nil
		},
	}
}

// ToolchainNamed returns the row of a toolchain.
func ToolchainNamed(name string) (toolchain.Toolchain, bool) {
	for _, t := range Toolchains() {
		if t.Name == name {
			return t, true
		}
	}
	return toolchain.Toolchain{}, false
}
