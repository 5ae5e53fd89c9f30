package images

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/docker/docker/api/types/container"

	"gsd/internal/bench"
	"gsd/internal/home"
	"gsd/reaper"
)

// Layer is a cached step on top of another image.
type Layer struct {
	Kind    Kind
	Key     string // stands for every input but the parent
	Project string // a key for the project that made it
	Renew   bool   // make it again even if it is there
}

// Ref returns the name of the layer on top of the image that has the name
// parent. Names can be worked out before any image is looked up; a layer's
// label then says whether it was made from that very image.
func (l Layer) Ref(parent string) string {
	return namespace + string(l.Kind) + ":" + home.Key(parent, l.Key)
}

// Layer returns a layer on top of parent. If it must be made, fill runs a
// container of parent and, only if all went well, calls save with its id.
func (s *Store) Layer(ctx context.Context, l Layer, parent Image, fill func(save func(containerID string) error) error) (image Image, cached bool, err error) {
	ref := l.Ref(parent.Ref)
	check := func() (Image, string, error) {
		image, err := s.find(ctx, ref)
		switch labels := image.Labels; {
		case l.Renew || image.ID == "":
			return image, Missing, err
		case labels[labelParent] != parent.ID || labels[LabelRecipe] != parent.Labels[LabelRecipe] || labels[LabelVersion] != parent.Labels[LabelVersion]:
			return image, "it was made from another image", err
		}
		return image, "", err
	}
	return s.ensure(ctx, l.Kind, ref, check, func(string) error {
		l.Renew = false
		return fill(func(containerID string) error {
			labels := reaper.Unclaimed()
			maps.Copy(labels, madeFrom(l.Kind, parent))
			labels[labelProject] = l.Project
			var changes []string // Podman ignores the labels of a Config
			for _, name := range slices.Sorted(maps.Keys(labels)) {
				changes = append(changes, fmt.Sprintf("LABEL %s=%q", name, labels[name]))
			}
			_, err := s.Bench.Docker.ContainerCommit(ctx, containerID, container.CommitOptions{Reference: ref, Changes: changes, Config: &container.Config{}})
			if err != nil {
				return fmt.Errorf("save the %s layer on %s: %w", l.Kind, s.Bench.Name, err)
			}
			return nil
		})
	})
}

// Count returns how many of the named images the bench has.
func (s *Store) Count(ctx context.Context, refs ...string) (n int) {
	s.LookAhead(ctx, refs...)
	for _, ref := range refs {
		if image, err := s.find(ctx, ref); err == nil && image.ID != "" {
			n++
		}
	}
	return n
}

// CacheVolume returns a project's volume for a named cache.
func CacheVolume(project, name, target string) bench.Volume {
	return bench.Volume{
		Name: "gsd-test-" + name + "-" + project, Target: target,
		Labels: map[string]string{labelKind: string(KindCache), labelProject: project},
	}
}
