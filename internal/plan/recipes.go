package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gsd/images"
	"gsd/internal/catalog"
	"gsd/internal/project"
	"gsd/internal/suite"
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

func (in Input) hasOwnImage(s suite.Suite) bool {
	return in.Spec.Image != "" || s.Config.Image != "" || s.Config.Dockerfile != ""
}

// recipe returns the recipe of the image that a suite is tested in.
func (in Input) recipe(s suite.Suite, toolVersion, target string) (images.Recipe, error) {
	r := stockRecipe(in.User, s.Toolchain, toolVersion, target)
	r.Packages = s.Config.Packages
	switch {
	case in.hasOwnImage(s):
	case len(s.Guests) > 0 && r.OS != spec.Windows:
		return in.withGuests(r, s)
	default:
		return r, nil
	}
	r.Name, r.Custom = "custom", true
	if r.Base = cmp.Or(in.Spec.Image, s.Config.Image); r.Base != "" {
		return r, nil
	}
	var err error
	r.Dockerfile = s.Config.Dockerfile
	r.Context, err = in.context(r.Dockerfile)
	return r, err
}

// context returns the files that a Dockerfile reads.
func (in Input) context(dockerfile string) (images.Context, error) {
	if known, ok := in.contexts[dockerfile]; ok {
		return known, nil
	}
	read, err := images.ReadContext(in.Files, dockerfile)
	if err == nil && in.contexts != nil {
		in.contexts[dockerfile] = read
	}
	return read, err
}

// Recipes returns the recipes of the chosen images for a bench, as seen from a project.
// It opens the project only if the choice names no image.
func Recipes(open func() (project.Project, error), config spec.Config, bench spec.Bench, choice ImageChoice) ([]images.Recipe, error) {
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
		p, err := open()
		if err != nil {
			return nil, err
		}
		in := InputFor(p, spec.Spec{Bench: bench.Name}, config)
		ownImage := p.Config.Image != "" || p.Config.Dockerfile != ""
		if ownImage && len(p.Config.Suites) == 0 {
			in.Spec.TestCommand = []string{"true"} // its image is the same whatever its tests are
		}
		// Where there are no tests to run, what is meant is the default image.
		plan, err := Make(in)
		if err != nil && ownImage {
			return nil, err
		}
		for _, cell := range plan.Cells {
			add(cell.Recipe)
		}
		if len(plan.Cells) == 0 && !choice.All {
			names = []string{"node"}
		}
	}

	empty := toolchain.Source{Tree: toolchain.MapTree{}, Dir: "."}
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
