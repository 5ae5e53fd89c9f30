// Package project opens a working tree: its root, its files and its gsd.toml.
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan"
	"gsd/internal/plan/workstation"
	"gsd/internal/source/pathdeps"
	"gsd/internal/source/snapshot"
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
		return "", "", spec.WithHint(fmt.Errorf("cannot use %s as the project: %w", folder, err),
			"give the project's folder, or a folder in it")
	}
	root = snapshot.FindRoot(ctx, abs)
	dir, err = filepath.Rel(root, abs)
	return root, snapshot.Spelling(root, filepath.ToSlash(dir)), err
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
	Config spec.ProjectConfig
}

// Open lists the project that a folder is in.
func Open(ctx context.Context, folder string) (Project, error) {
	root, dir, err := Locate(ctx, folder)
	if err != nil {
		return Project{}, err
	}
	return OpenAt(ctx, snapshot.Options{Root: root, Inputs: true}, dir, root)
}

// OpenAt lists a project, with what the gsd.toml in configDir includes and excludes.
func OpenAt(ctx context.Context, opts snapshot.Options, dir, configDir string) (p Project, err error) {
	p.Dir = dir
	if p.Config, err = readProjectFile(configDir); err != nil {
		return p, err
	}
	opts.Include, opts.Exclude, opts.MirrorTokens = p.Config.Include, p.Config.Exclude, workstation.Tokens
	if p.Tree, err = snapshot.List(ctx, opts); err != nil {
		return p, spec.LegSnapshot.Fail(err)
	}
	return p, nil
}

func readProjectFile(folder string) (spec.ProjectConfig, error) {
	if err := spec.CheckNotPipe(filepath.Join(folder, spec.ProjectFile)); err != nil {
		return spec.ProjectConfig{}, err
	}
	file, err := os.OpenInRoot(folder, spec.ProjectFile)
	if errors.Is(err, fs.ErrNotExist) {
		return spec.ProjectConfig{}, nil
	}
	if err != nil {
		return spec.ProjectConfig{}, spec.WithHint(err,
			"make %s a file that you can read, or a link to one inside the project", spec.ProjectFile)
	}
	defer file.Close()
	return spec.ParseProject(file)
}

// CheckOutside refuses a link or a path dependency that leads to something which is not sent.
func (p Project) CheckOutside() error {
	return p.Tree.CheckOutside(p.Dir, append(pathdeps.Find(p.Files()), p.Tree.Links()...))
}

// Files returns the project as toolchains see it.
func (p Project) Files() toolchain.Source { return toolchain.Source{Tree: p.Tree, Dir: p.Dir} }

// Input returns what the planner needs of the project.
func (p Project) Input(s spec.Spec, user spec.Config) plan.Input {
	return plan.Input{Spec: s, User: user, Project: p.Config, Files: p.Files()}
}

// Opener returns a function that opens the project which a folder is in, for [plan.Recipes].
func Opener(ctx context.Context, folder string) func() (plan.Input, error) {
	return func() (plan.Input, error) {
		p, err := Open(ctx, folder)
		return p.Input(spec.Spec{}, spec.Config{}), err
	}
}
