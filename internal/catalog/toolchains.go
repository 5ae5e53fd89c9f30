package catalog

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/internal/toolchain/golang"
	"gsd/internal/toolchain/node"
	"gsd/internal/toolchain/php"
	"gsd/internal/toolchain/python"
	"gsd/internal/toolchain/ruby"
	"gsd/internal/toolchain/rust"
	"gsd/spec"
)

// Toolchains returns the table of languages.
func Toolchains() []toolchain.Toolchain {
	return []toolchain.Toolchain{
		node.Toolchain(),
		python.Toolchain(),
		golang.Toolchain(),
		rust.Toolchain(),
		php.Toolchain(),
		ruby.Toolchain(),
	}
}

// Choice is the toolchain that will test a project, and why.
type Choice struct {
	Toolchain toolchain.Toolchain
	toolchain.Detection
}

// Choose picks a project's toolchain: the one of the framework or the command
// that the user gave, or else the one that leads in the project's files.
func Choose(p toolchain.Project, framework string, command []string) (Choice, error) {
	candidates := Toolchains()
	if framework != "" {
		row, err := Lookup(framework)
		if err != nil {
			return Choice{}, err
		}
		candidates = slices.DeleteFunc(candidates, func(t toolchain.Toolchain) bool { return t.Name != row.Toolchain })
	} else if len(command) > 0 {
		launches := func(t toolchain.Toolchain) bool { return slices.Contains(t.Launchers, path.Base(command[0])) }
		if i := slices.IndexFunc(candidates, launches); i >= 0 {
			candidates = candidates[i : i+1]
		}
	}

	leaders, err := lead(p, candidates)
	switch {
	case err != nil:
		return Choice{}, err
	case len(leaders) == 1:
		return leaders[0], nil
	case len(leaders) > 1:
		var found []string
		for _, c := range leaders {
			found = append(found, fmt.Sprintf("%s (%s)", c.Toolchain.Name, c.Reason))
		}
		return Choice{}, spec.WithHint(fmt.Errorf("found several languages, and none leads: %s", strings.Join(found, "; ")),
			"choose with --framework (%s), or run gsd from the folder of one of them", strings.Join(Names(), ", "))
	case len(candidates) == 1 && (framework != "" || len(command) > 0):
		return Choice{Toolchain: candidates[0]}, nil
	case len(command) > 0:
		return Choice{Toolchain: plainToolchain()}, nil
	}
	return Choice{}, spec.WithHint(errors.New("found no tests to run: "+survey(p)),
		"run gsd from the project's folder, choose with --framework (%s), or give the command: gsd run -- COMMAND", strings.Join(Names(), ", "))
}

// lead returns the detections that no other outranks.
func lead(p toolchain.Project, candidates []toolchain.Toolchain) ([]Choice, error) {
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
		rank := len(slices.Collect(toolchain.Ancestors(path.Clean(d.Dir))))*10 + int(d.Evidence)
		if rank > best {
			leaders, best = nil, rank
		}
		if rank == best {
			leaders = append(leaders, Choice{t, d})
		}
	}
	return leaders, nil
}

// survey says what there is in a folder where nothing was detected.
func survey(p toolchain.Project) string {
	var projects []string
	last := ""
	for _, name := range p.Under(p.Dir) {
		rest := strings.TrimPrefix(name, p.Dir+"/")
		sub, _, nested := strings.Cut(rest, "/")
		if !nested || sub == last || len(projects) == 5 {
			continue
		}
		last = sub
		if found, _ := lead(toolchain.Project{Tree: p.Tree, Dir: path.Join(p.Dir, sub)}, Toolchains()); len(found) > 0 {
			projects = append(projects, fmt.Sprintf("%s/ (%s)", sub, found[0].Toolchain.Name))
		}
	}
	if len(projects) > 0 {
		return "this folder is not a project, but these are: " + strings.Join(projects, ", ")
	}
	return fmt.Sprintf("none of the %d files here is a manifest or a test of a known framework", len(p.Under(p.Dir)))
}

// plainToolchain runs an explicit command in a project of no known language.
func plainToolchain() toolchain.Toolchain {
	return toolchain.Toolchain{
		Name:      "plain",
		Version:   func(toolchain.Project) (string, error) { return "", nil },
		BaseImage: func(string) string { return "debian:bookworm-slim" },
		Plan: func(r toolchain.Request) (toolchain.Plan, error) {
			return toolchain.Plan{Test: toolchain.Step{Argv: r.Command, Dir: r.Dir}}, nil
		},
	}
}
