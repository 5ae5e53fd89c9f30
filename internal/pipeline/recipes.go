package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gsd/images"
	"gsd/internal/catalog"
	"gsd/internal/toolchain"
	"gsd/internal/version"
	"gsd/spec"
)

// ImageChoice says which Tester Images are meant. With nothing set, it is those of the project at hand.
type ImageChoice struct {
	Names []string // a toolchain, with or without a version: "go", "node22"
	Node  []string
	All   bool // those of the project, every toolchain at its default version, and each Node of the matrix
}

// stockRecipe returns the recipe of gsd's own image for a version of a toolchain.
func stockRecipe(config spec.Config, t toolchain.Toolchain, toolVersion, target string) images.Recipe {
	r := images.Recipe{
		Name: t.Name + toolVersion, OS: spec.ContainerOS(target), Toolchain: t.Name, Base: t.BaseImage(toolVersion),
		Version: cmp.Or(config.Versions[target], version.String()), Repository: config.Images.Repository,
	}
	if r.OS == spec.Windows {
		r.Base = images.WindowsBase
	}
	return r
}

// Recipes returns the recipes of the chosen images for a bench, as seen from a folder.
func Recipes(ctx context.Context, folder string, config spec.Config, bench spec.Bench, choice ImageChoice) ([]images.Recipe, error) {
	var recipes []images.Recipe
	add := func(r images.Recipe) {
		if !slices.ContainsFunc(recipes, func(old images.Recipe) bool { return old.Ref("") == r.Ref("") }) {
			recipes = append(recipes, r)
		}
	}
	names := slices.Clone(choice.Names)
	for _, major := range choice.Node {
		names = append(names, "node"+major)
	}
	if len(names) == 0 {
		project, err := Open(ctx, folder)
		if err != nil {
			return nil, err
		}
		plan := planner{Project: project, spec: spec.Spec{Bench: bench.Name}, config: config}
		if project.hasOwnImage() {
			plan.spec.TestCommand = []string{"true"} // its image is the same whatever its tests are
		}
		// Where there are no tests to run, what is meant is the default image.
		cells, err := plan.cells()
		if err != nil && project.hasOwnImage() {
			return nil, err
		}
		for _, cell := range cells {
			add(cell.Recipe)
		}
		if len(cells) == 0 && !choice.All {
			names = []string{"node"}
		}
	}

	empty := toolchain.Project{Tree: toolchain.MapTree{}, Dir: "."}
	var known []string
	for _, t := range catalog.Toolchains() {
		known = append(known, t.Name)
		usual, _ := t.Version(empty) // an empty project has nothing to get wrong
		var versions []string
		all := choice.All && stockRecipe(config, t, usual, bench.OS).Buildable() == nil
		if all {
			versions = []string{usual}
		}
		if all && t.Matrix != nil {
			if versions = config.Node[bench.OS]; len(versions) == 0 {
				versions, _ = t.Matrix(empty)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			wanted, ok := strings.CutPrefix(strings.TrimPrefix(name, bench.ContainerOS()+"-"), t.Name)
			if ok = ok && strings.Trim(wanted, "0123456789.") == ""; ok {
				versions = append(versions, cmp.Or(wanted, usual))
			}
			return ok
		})
		for _, v := range versions {
			r := stockRecipe(config, t, v, bench.OS)
			if err := r.Buildable(); err != nil {
				return nil, err
			}
			add(r)
		}
	}
	if len(names) > 0 {
		return nil, spec.WithHint(fmt.Errorf("unknown image %q", names[0]), "name a toolchain (%s), with or without a version, as in node22", strings.Join(known, ", "))
	}
	return recipes, nil
}
