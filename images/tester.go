package images

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"gsd/internal/home"
	"gsd/internal/version"
	"gsd/spec"
)

// Missing is the flaw of an image that the bench does not have.
const Missing = "missing"

// compiler names the image that the recipe's watchdog.Dockerfile starts from.
func (r Recipe) compiler() string {
	if r.OS == spec.Windows {
		return "golang:1.26-windowsservercore-ltsc2022"
	}
	return "golang:1.26-alpine"
}

// Refs returns the images that Check looks up.
func (r Recipe) Refs(platform string) []string {
	if r.Pulled() {
		return []string{r.Ref(platform)}
	}
	return []string{r.Ref(platform), r.base()}
}

// Check returns a recipe's image and what keeps it from running tests, or "" if it is current.
func (s *Store) Check(ctx context.Context, r Recipe) (image Image, flaw string, err error) {
	image, err = s.find(ctx, r.Ref(s.Bench.Platform))
	if err != nil {
		return image, "", err
	}
	var base Image
	if !r.Pulled() {
		if base, err = s.find(ctx, r.base()); err != nil {
			return image, "", err
		}
	}
	if image.ID == "" {
		return image, Missing, nil
	}
	for _, sentinel := range [][2]string{{LabelVersion, r.Version}, {LabelRecipe, r.Digest()}} {
		if found := image.Labels[sentinel[0]]; found != sentinel[1] {
			return image, fmt.Sprintf("its %s is %q, expected %q", sentinel[0], found, sentinel[1]), nil
		}
	}
	if base.ID != "" && base.ID != image.Labels[labelParent] {
		return image, fmt.Sprintf("its base image %s has changed", base.Ref), nil
	}
	if r.Dockerfile != "" && image.Labels[labelFrom] != s.origins(ctx, r) {
		return image, fmt.Sprintf("an image that %s starts from has changed", r.Dockerfile), nil
	}
	return image, "", nil
}

// origins stands for the images that a recipe's own Dockerfile starts from, as the bench has them now.
func (s *Store) origins(ctx context.Context, r Recipe) string {
	var ids []string
	for _, name := range startsFrom(r.Context[r.Dockerfile]) {
		image, _ := s.find(ctx, name) // a stage, or a name with a variable in it, has no id
		ids = append(ids, image.ID)
	}
	return home.Key(ids...)
}

// Tester returns a recipe's image, current: built or pulled if it was not.
func (s *Store) Tester(ctx context.Context, r Recipe) (image Image, cached bool, err error) {
	ref := r.Ref(s.Bench.Platform)
	image, cached, err = s.ensure(ctx, KindTester, ref,
		func() (Image, string, error) { return s.Check(ctx, r) },
		func(flaw string) error {
			verb := "building"
			if r.Pulled() {
				verb = "pulling"
			}
			if flaw == Missing {
				s.Note(fmt.Sprintf("%s the Tester Image %s on %s; later runs reuse it", verb, ref, s.Bench.Name))
			} else {
				s.Note(fmt.Sprintf("%s the stale Tester Image %s again on %s: %s", verb, ref, s.Bench.Name, flaw))
			}
			if r.Pulled() {
				return s.pull(ctx, ref)
			}
			return s.buildTester(ctx, r, ref)
		})
	if err != nil && r.Pulled() && spec.HintOf(err) == "" {
		err = spec.WithHint(err, "publish this gsd's images with `gsd images build --push`, or set [versions] to one that it published")
	}
	return image, cached, err
}

// Publish builds a recipe's image and pushes it to the recipe's repository.
func (s *Store) Publish(ctx context.Context, r Recipe) (Image, error) {
	if !r.Pulled() {
		return Image{}, spec.WithHint(errors.New("only gsd's own images can be published, and only to a repository"),
			"set [images] repository in the configuration, and run this outside a project that has an image of its own")
	}
	ref := r.Ref(s.Bench.Platform)
	r.Repository = ""
	image, _, err := s.Tester(ctx, r)
	if err != nil {
		return Image{}, err
	}
	if err := s.Bench.Docker.ImageTag(ctx, image.ID, ref); err != nil {
		return Image{}, err
	}
	image.Ref = ref
	return image, s.push(ctx, ref)
}

func (s *Store) buildTester(ctx context.Context, r Recipe, ref string) error {
	base, err := s.baseImage(ctx, r)
	if err != nil {
		return err
	}
	if _, err := s.pullIfMissing(ctx, r.compiler()); err != nil {
		return err
	}
	files := maps.Clone(embedded().files)
	files["Dockerfile"] = r.dockerfile()
	args := map[string]*string{"BASE": &base.Ref}
	if len(r.Packages) > 0 {
		args["PACKAGES"] = new(strings.Join(r.Packages, " "))
	}
	if r.OS == spec.Windows && !r.Custom {
		args["VERSION"] = new(strings.TrimPrefix(r.Name, r.Toolchain))
	}
	labels := madeFrom(KindTester, base)
	maps.Copy(labels, map[string]string{
		labelFrom:                       s.origins(ctx, r),
		LabelVersion:                    r.Version,
		LabelRecipe:                     r.Digest(),
		ocispec.AnnotationTitle:         "gsd Tester Image " + r.OS + "-" + r.Name,
		ocispec.AnnotationDescription:   "A toolchain with the watchdog and the test hooks of gsd " + version.String(),
		ocispec.AnnotationVersion:       r.Version,
		ocispec.AnnotationBaseImageName: base.Ref,
	})
	return s.build(ctx, buildRequest{
		ref: ref, dockerfile: "Dockerfile", files: files, args: args, labels: labels,
		executable: func(name string) bool { return bytes.HasPrefix(files[name], []byte("#!")) },
	})
}

// baseImage provides the image that a recipe starts from.
func (s *Store) baseImage(ctx context.Context, r Recipe) (Image, error) {
	if r.Dockerfile != "" {
		err := s.build(ctx, buildRequest{
			ref: r.base(), dockerfile: r.Dockerfile, files: r.Context, private: true,
			labels:     map[string]string{labelKind: string(KindCustom)},
			executable: func(name string) bool { return slices.Contains(r.Executable, name) },
		})
		if err != nil {
			return Image{}, spec.WithHint(err, "mend %s; its paths are relative to the project root", r.Dockerfile)
		}
	}
	base, err := s.pullIfMissing(ctx, r.base())
	if err != nil {
		return Image{}, err
	}
	// Layers hold other projects' packages and sources. Their label is inherited, so no other name hides one.
	if base.Labels[labelProject] != "" {
		return Image{}, spec.WithHint(fmt.Errorf("%s is, or builds on, one of gsd's cache images", cmp.Or(r.Dockerfile, r.Base)),
			"start from an ordinary image, such as node:24-bookworm")
	}
	return base, nil
}

func madeFrom(kind Kind, parent Image) map[string]string {
	return map[string]string{labelKind: string(kind), labelParent: parent.ID, labelParentBytes: strconv.FormatInt(parent.Size, 10)}
}
