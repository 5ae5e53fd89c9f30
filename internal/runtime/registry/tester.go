package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gsd/images"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// Check returns a recipe's published image and what keeps it from running tests, or "" if it is current.
func (s *Store) Check(ctx context.Context, recipe images.Recipe) (image images.Image, problem string, err error) {
	image, err = s.find(ctx, recipe.PublishedRef())
	if err != nil {
		return image, "", err
	}
	problem = recipe.Problem(image)
	if problem == "" && !s.fitsPlatform(image) {
		problem = fmt.Sprintf("it is for %s, and the bench's platform is %s", image.Platform, s.platform())
	}
	return image, problem, nil
}

// Tester returns a recipe's published image. A cluster cannot build one, so the error says how to publish it.
func (s *Store) Tester(ctx context.Context, recipe images.Recipe) (image images.Image, cached bool, err error) {
	image, problem, err := s.Check(ctx, recipe)
	switch {
	case err != nil || problem == "":
		return image, true, err
	case problem == images.Missing:
		err = fmt.Errorf("the Tester Image %s is not published, and a cluster cannot build it", image.Ref)
	default:
		err = fmt.Errorf("the Tester Image %s is stale: %s", image.Ref, problem)
	}
	return images.Image{}, false, spec.WithHint(err, "run `%s`, which needs a Docker engine", s.PublishCommand(recipe))
}

// PublishCommand returns the command that publishes a recipe's image. A project's own recipe can depend on
// the run's flags and command, so it is saved in a file for that command to read.
func (s *Store) PublishCommand(recipe images.Recipe) string {
	const command = "gsd images build --push"
	// A name such as "plain-node24" is a stock image too, but not one that the command knows.
	if recipe.Stock() && !strings.Contains(recipe.Name, "-") {
		return command + " " + recipe.Name
	}
	file := filepath.Join(s.Dir, home.Registry, "recipe-"+home.Key(recipe.PublishedRef())+".json")
	quoted, err := syntax.Quote(file, syntax.LangBash)
	if err != nil || home.WriteJSON(file, recipe) != nil {
		return command // in the project's folder, this publishes the image of a plain `gsd run`
	}
	return command + " --recipe " + quoted
}

// ReadRecipe reads a file that [Store.PublishCommand] has saved.
func ReadRecipe(file string) (images.Recipe, error) {
	var recipe images.Recipe
	err := home.ReadJSON(file, &recipe)
	_, unread := errors.AsType[*fs.PathError](err)
	if !unread && (err != nil || recipe.Name == "" || recipe.Version == "") {
		err = fmt.Errorf("%s is not the recipe of an image", file)
	}
	if err != nil {
		err = spec.WithHint(err, "give the file that a run on a cluster has named; running it again writes the file anew")
	}
	return recipe, err
}
