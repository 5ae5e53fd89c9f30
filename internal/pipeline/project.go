package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/catalog"
	"gsd/internal/snapshot"
	"gsd/internal/toolchain"
	"gsd/spec"
)

// Locate returns the root of the project that a folder is in, and the folder's path from there.
func Locate(ctx context.Context, folder string) (root, dir string, err error) {
	abs, err := realPath(folder)
	if err == nil {
		if info, statErr := os.Stat(abs); statErr != nil || !info.IsDir() {
			err = errors.New("not a folder")
		}
	}
	if err != nil {
		return "", "", spec.WithHint(fmt.Errorf("cannot use %s as the project: %w", folder, err), "give the project's folder, or a folder in it")
	}
	root = snapshot.FindRoot(ctx, abs)
	dir, err = filepath.Rel(root, abs)
	return root, filepath.ToSlash(dir), err
}

func realPath(name string) (string, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// Project is a working tree with its configuration.
type Project struct {
	Tree   *snapshot.Tree
	Dir    string // the user's folder, from the root
	Config spec.Project
}

// Open lists the project that a folder is in.
func Open(ctx context.Context, folder string) (Project, error) {
	root, dir, err := Locate(ctx, folder)
	if err != nil {
		return Project{}, err
	}
	return openAt(ctx, root, dir, root)
}

// openAt lists the project at root, with the gsd.toml in the folder configured.
func openAt(ctx context.Context, root, dir, configured string) (p Project, err error) {
	p.Dir = dir
	if p.Config, err = readProjectFile(configured); err != nil {
		return p, err
	}
	if p.Tree, err = snapshot.List(ctx, snapshot.Options{Root: root, Include: p.Config.Include, Exclude: p.Config.Exclude}); err != nil {
		return p, spec.LegSnapshot.Fail(err)
	}
	return p, nil
}

func readProjectFile(folder string) (spec.Project, error) {
	file, err := os.OpenInRoot(folder, spec.ProjectFile)
	if errors.Is(err, fs.ErrNotExist) {
		return spec.Project{}, nil
	}
	if err != nil {
		return spec.Project{}, spec.WithHint(err, "make %s a file that you can read, or a link to one inside the project", spec.ProjectFile)
	}
	defer file.Close()
	return spec.ParseProject(file)
}

// Files returns the project as toolchains see it.
func (p Project) Files() toolchain.Project { return toolchain.Project{Tree: p.Tree, Dir: p.Dir} }

// Detect says how the project would be tested.
func (p Project) Detect() (toolchain.Detection, error) {
	own := spec.Argv(p.Config.Test)
	choice, err := catalog.Choose(p.Files(), "", own)
	if err != nil || own == nil {
		return choice.Detection, err
	}
	plan, err := choice.Toolchain.Plan(toolchain.Request{Project: toolchain.Project{Tree: p.Tree, Dir: "."}, Command: own})
	choice.Framework, choice.Command, choice.Reason = plan.Framework, own, "test in "+spec.ProjectFile
	return choice.Detection, err
}

// selectPaths turns the user's paths and globs into files and folders from the
// root. Absolute ones are taken from root, the place of the user's own tree.
func (p Project) selectPaths(root string, patterns []string) ([]string, error) {
	files := p.Files()
	var selected []string
	for _, pattern := range patterns {
		name := path.Join(p.Dir, strings.TrimSuffix(filepath.ToSlash(pattern), "/..."))
		if filepath.IsAbs(pattern) {
			abs, _ := realPath(pattern) // one that does not exist matches nothing
			name, _ = filepath.Rel(root, abs)
			name = filepath.ToSlash(name)
		}
		var matches []string
		switch {
		case pattern == "" || !filepath.IsLocal(name):
			return nil, spec.WithHint(fmt.Errorf("path %q is not in the project", pattern), "give a file or folder under %s", root)
		case files.Has(name) || len(files.Under(name)) > 0:
			matches = []string{name}
		case p.Tree.LeftBehind(name):
			return nil, spec.WithHint(fmt.Errorf("path %q matches nothing that is shipped: it is ignored, excluded or empty", pattern),
				"to ship ignored files, list them under `include` in gsd.toml")
		default:
			matches = slices.DeleteFunc(slices.Clone(files.Paths()), func(file string) bool { return !doublestar.MatchUnvalidated(name, file) })
		}
		if len(matches) == 0 {
			return nil, spec.WithHint(fmt.Errorf("path %q matches no file", pattern),
				"paths are relative to the current folder; choose tests by name with -t, and put a command after --")
		}
		selected = append(selected, matches...)
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}

// failuresOf returns the tests that failed or were stuck in a run, and that still exist.
func (p Project) failuresOf(result spec.Result) ([]spec.TestRef, error) {
	var tests []spec.TestRef
	seen := map[spec.TestRef]bool{}
	add := func(test spec.TestRef) {
		gone := test.File != "" && !p.Files().Has(test.File) && len(p.Files().Under(test.File)) == 0 &&
			!p.Files().Ignores(test.File) // a build may make it again
		if !seen[test] && !gone && test != (spec.TestRef{}) {
			seen[test] = true
			tests = append(tests, test)
		}
	}
	for _, cell := range result.Cells {
		for _, f := range cell.Failures {
			if f.Scope != spec.ScopeTest {
				f.Name = ""
			}
			add(spec.TestRef{File: f.TestFile, Name: f.Name})
		}
		if cell.Kill != nil && cell.Kill.LastActiveTest != nil {
			add(spec.TestRef{File: cell.Kill.LastActiveTest.File, Name: cell.Kill.LastActiveTest.Name})
		}
	}
	if len(tests) == 0 {
		return nil, spec.WithHint(fmt.Errorf("the last run, %s, has no failed test to run again", result.RunID), "run without --failed")
	}
	return tests, nil
}
