package images

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"

	"gsd/internal/runtime/bench"
	"gsd/internal/sys/home"
	"gsd/reaper"
)

// Layer is a cached step on top of another image.
type Layer struct {
	Kind    Kind
	Key     string // stands for every input but the parent
	Project string // a key for the project that made it
	Renew   bool   // make it again even if it is there
	// From, if it has an ID, is an earlier layer on the same parent that this one is made from.
	From Image
}

// Ref returns the layer's name, given its parent's. A name needs no look-up, so all of a cell's images can be
// looked up at once. The parent's name may have moved to a newer image since, which [Layer.Problem] notices.
func (l Layer) Ref(parent string) string {
	return namespace + string(l.Kind) + ":" + home.Key(parent, l.Key)
}

// LastingRef returns a second name of a dependency layer, which is the same under every release of gsd whose
// Tester Image has the same toolchain. For any other layer it returns "".
func (l Layer) LastingRef(parent Image) string {
	if l.Kind != KindDeps || parent.Labels[labelToolchain] == "" {
		return ""
	}
	return l.Ref(parent.Labels[labelToolchain])
}

// Base returns the image whose container is saved as the layer.
func (l Layer) Base(parent Image) Image {
	if l.From.ID != "" {
		return l.From
	}
	return parent
}

// LayerTag returns the tag that a layer has in a registry, such as "deps-KEY", if ref is a layer's name.
func LayerTag(ref string) (tag string, ok bool) {
	name, ok := strings.CutPrefix(ref, namespace)
	return strings.Replace(name, ":", "-", 1), ok
}

// Labels returns the labels of the layer when it is newly made on top of parent.
func (l Layer) Labels(parent Image) map[string]string {
	labels := l.CarriedLabels(parent, l.Base(parent))
	labels[labelContent] = rand.Text()
	return labels
}

// CarriedLabels returns the labels that make an earlier layer serve as this one on top of parent.
func (l Layer) CarriedLabels(parent, earlier Image) map[string]string {
	labels := reaper.Unclaimed()
	maps.Copy(labels, madeFrom(l.Kind, earlier))
	labels[labelOver], labels[labelDepth] = parent.ID, strconv.Itoa(earlier.Depth()+1)
	labels[LabelVersion], labels[LabelRecipe] = parent.Labels[LabelVersion], parent.Labels[LabelRecipe]
	labels[labelProject] = l.Project
	return labels
}

// Problem says why an image cannot serve as this layer on top of parent, or "" if it can.
func (l Layer) Problem(image, parent Image) string {
	if l.Renew || image.ID == "" {
		return Missing
	}
	sameSentinels := image.Labels[LabelRecipe] == parent.Labels[LabelRecipe] &&
		image.Labels[LabelVersion] == parent.Labels[LabelVersion]
	if image.ParentID() != parent.ID || !sameSentinels {
		return "it was made from another image"
	}
	return ""
}

// Layer returns a layer on top of parent. If it must be made, fill runs a
// container of its base and, only if all went well, calls save with its id.
func (s *Store) Layer(
	ctx context.Context, layer Layer, parent Image, fill func(save func(containerID string) error) error,
) (image Image, cached bool, err error) {
	ref := layer.Ref(parent.Ref)
	check := func() (Image, string, error) {
		image, err := s.find(ctx, ref)
		return image, layer.Problem(image, parent), err
	}
	lasting := layer.LastingRef(parent)
	save := func(containerID string) error {
		err := s.commit(ctx, containerID, ref, layer.Labels(parent))
		if err == nil && lasting != "" {
			err = s.Bench.Docker.ImageTag(ctx, ref, lasting)
		}
		if err != nil {
			return fmt.Errorf("save the %s layer on %s: %w", layer.Kind, s.Bench.Name, err)
		}
		return nil
	}
	carried := false
	image, cached, err = s.ensure(ctx, layer.Kind, ref, check, func(string) error {
		carried = !layer.Renew && lasting != "" && s.carryOver(ctx, layer, parent) == nil
		layer.Renew = false // so that the check accepts the new image
		if carried {
			return nil
		}
		return fill(save)
	})
	return image, cached || carried, err
}

// carryOver makes a layer from the one that another release of gsd has made. It adds the parent's watchdog and hooks.
func (s *Store) carryOver(ctx context.Context, layer Layer, parent Image) error {
	earlier, err := s.find(ctx, layer.LastingRef(parent))
	if err != nil || earlier.ID == "" {
		return errors.Join(err, errors.New("there is no earlier layer"))
	}
	labels := labelInstruction(layer.CarriedLabels(parent, earlier))
	text := fmt.Sprintf("FROM %s AS tools\nFROM %s\n%s%s\n", parent.Ref, earlier.Ref, fragment("tester"), labels)
	files := newContext(map[string][]byte{"Dockerfile": []byte(text)}, map[string]fs.FileMode{"Dockerfile": 0o644})
	return s.build(ctx, buildRequest{ref: layer.Ref(parent.Ref), dockerfile: "Dockerfile", context: files})
}

// labelInstruction returns the line of a Dockerfile that sets some labels.
func labelInstruction(labels map[string]string) string {
	words := []string{"LABEL"}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		words = append(words, fmt.Sprintf("%s=%q", name, labels[name]))
	}
	return strings.Join(words, " ")
}

// commit saves a container as an image. The labels go as changes, since Podman ignores those of a Config.
func (s *Store) commit(ctx context.Context, containerID, ref string, labels map[string]string) error {
	options := container.CommitOptions{Reference: ref, Config: &container.Config{}}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		options.Changes = append(options.Changes, fmt.Sprintf("LABEL %s=%q", name, labels[name]))
	}
	_, err := s.Bench.Docker.ContainerCommit(ctx, containerID, options)
	return err
}

// CacheVolume returns a project's volume for a named cache.
func CacheVolume(project, name, target string) bench.Volume {
	return bench.Volume{
		Name:   "gsd-test-" + path.Base(name) + "-" + project,
		Target: target,
		Labels: map[string]string{labelKind: string(KindCache), labelProject: project},
	}
}
