package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"gsd"
	"gsd/internal/sys/home"
	"gsd/internal/sys/version"
	"gsd/spec"
)

// Missing is the problem of an image that the bench does not have.
const Missing = "missing"

// ownImages lists the images that the project's Dockerfile uses, if the recipe has one.
func (r Recipe) ownImages() []string {
	inputs, _ := readBuildInputs(r.Context.Files[r.Dockerfile]) // ReadContext has refused a file that cannot be read
	return inputs.images
}

// Refs returns the images that Check looks up.
func (r Recipe) Refs(platform string) []string {
	if r.Pulled() {
		return []string{r.Ref(platform)}
	}
	return []string{r.Ref(platform), r.base()}
}

// Check returns a recipe's image and what keeps it from running tests, or "" if it is current.
func (s *Store) Check(ctx context.Context, r Recipe) (image Image, problem string, err error) {
	image, err = s.find(ctx, r.Ref(s.Bench.Platform))
	if err != nil {
		return image, "", err
	}
	var base Image
	if !r.Pulled() {
		base, err = s.find(ctx, r.base())
		if err != nil {
			return image, "", err
		}
	}
	problem = r.Problem(image)
	if problem != "" {
		return image, problem, nil
	}
	if base.ID != "" && base.ID != image.Labels[labelParent] {
		return image, fmt.Sprintf("its base image %s has changed", base.Ref), nil
	}
	if r.Dockerfile != "" && image.Labels[labelFrom] != s.ownImagesKey(ctx, r) {
		return image, fmt.Sprintf("an image that %s starts from has changed", r.Dockerfile), nil
	}
	return image, "", nil
}

// ownImagesKey returns a key for the images that a recipe's own Dockerfile uses, as the bench has them now.
func (s *Store) ownImagesKey(ctx context.Context, r Recipe) string {
	var ids []string
	for _, name := range r.ownImages() {
		image, _ := s.find(ctx, name) // one that the bench lacks has no id
		ids = append(ids, image.ID)
	}
	return home.Key(ids...)
}

// Tester returns a recipe's image, current: built or pulled if it was not.
func (s *Store) Tester(ctx context.Context, r Recipe) (image Image, cached bool, err error) {
	ref := r.Ref(s.Bench.Platform)
	if s.Pull {
		if err := s.pullBases(ctx, r); err != nil {
			return Image{}, false, err
		}
	}
	check := func() (Image, string, error) { return s.Check(ctx, r) }
	produce := func(problem string) error {
		if r.Pulled() {
			s.announce("pulling", ref, problem)
			return s.pull(ctx, ref, "")
		}
		s.announce("building", ref, problem)
		return s.buildTester(ctx, r, ref)
	}
	image, cached, err = s.ensure(ctx, KindTester, ref, check, produce)
	if err != nil && r.Pulled() && spec.HintOf(err) == "" {
		err = spec.WithHint(err,
			"publish this gsd's images with `gsd images build --push`, or set [versions] to one that it published")
	}
	return image, cached, err
}

// announce tells the user why a Tester Image is being built or pulled.
func (s *Store) announce(action, ref, problem string) {
	if problem == Missing {
		s.Note(fmt.Sprintf("%s the Tester Image %s on %s; later runs reuse it", action, ref, s.Bench.Name))
	} else {
		s.Note(fmt.Sprintf("%s the stale Tester Image %s again on %s: %s", action, ref, s.Bench.Name, problem))
	}
}

// pullBases fetches the newest of the images that a recipe starts from.
func (s *Store) pullBases(ctx context.Context, r Recipe) error {
	names := r.ownImages()
	if r.Dockerfile == "" && !r.Pulled() {
		names = []string{r.Base}
	}
	for _, name := range names {
		if err := s.pull(ctx, name, ""); err != nil {
			return err
		}
	}
	return nil
}

// Publish builds a recipe's image and pushes it to the recipe's repository.
func (s *Store) Publish(ctx context.Context, r Recipe) (Image, error) {
	if r.Repository == "" {
		return Image{}, spec.WithHint(errors.New("there is no repository to publish images to"),
			"set [images] repository in the configuration")
	}
	ref := r.PublishedRef()
	r.Repository = "" // so that it is built, not pulled
	image, _, err := s.Tester(ctx, r)
	if err != nil {
		return Image{}, err
	}
	if err := s.Bench.Docker.ImageTag(ctx, image.ID, ref); err != nil {
		return Image{}, err
	}
	if err := s.push(ctx, ref); err != nil {
		return Image{}, err
	}
	image.Ref = ref
	return image, nil
}

func (s *Store) buildTester(ctx context.Context, r Recipe, ref string) error {
	base, err := s.baseImage(ctx, r)
	if err != nil {
		return err
	}
	files := toolsContext(r, base.Platform)
	inputs, err := readBuildInputs(files.Files["Dockerfile"]) // with no BASE, these are the images of the tools
	if err != nil {
		return err
	}
	for _, name := range inputs.images {
		if _, err := s.provide(ctx, name, true); err != nil {
			return err
		}
	}
	args := map[string]*string{"BASE": &base.Ref}
	if len(r.Packages) > 0 {
		args["PACKAGES"] = new(strings.Join(r.Packages, " "))
	}
	if r.OS == spec.Windows && !r.Custom {
		args["VERSION"] = new(strings.TrimPrefix(r.Name, r.Toolchain))
	}
	labels := madeFrom(KindTester, base)
	maps.Copy(labels, map[string]string{
		labelFrom:                       s.ownImagesKey(ctx, r),
		labelToolchain:                  home.Key(r.toolchainKey(), base.ID),
		LabelVersion:                    r.Version,
		LabelRecipe:                     r.Digest(),
		ocispec.AnnotationTitle:         "gsd Tester Image " + r.OS + "-" + r.Name,
		ocispec.AnnotationDescription:   "A toolchain with the watchdog and the test hooks of gsd " + version.String(),
		ocispec.AnnotationVersion:       r.Version,
		ocispec.AnnotationBaseImageName: base.Ref,
	})
	return s.build(ctx, buildRequest{ref: ref, dockerfile: "Dockerfile", context: files, args: args, labels: labels})
}

// toolsContext returns the files of a recipe's build. Where this gsd has no programs for the platform, the build
// compiles them.
func toolsContext(r Recipe, platform string) Context {
	files := Context{Files: maps.Clone(embedded().Files), Modes: maps.Clone(embedded().Modes)}
	tools := "watchdog"
	programs, err := gsd.Programs.ReadFile("bin/programs/" + strings.ReplaceAll(platform, "/", "-") + ".tar.gz")
	if err == nil {
		tools = "prebuilt"
		files.Files["programs.tar.gz"], files.Modes["programs.tar.gz"] = programs, 0o644
	}
	files.Files["Dockerfile"], files.Modes["Dockerfile"] = r.dockerfile(tools), 0o644
	return files
}

// provideOwnImages provides the images that a project's Dockerfile uses.
// Its error matters only if the build fails, since a stage that is never built can do without its image.
func (s *Store) provideOwnImages(ctx context.Context, r Recipe) (unavailable error) {
	for _, name := range r.ownImages() {
		_, err := s.provide(ctx, name, false)
		unavailable = errors.Join(unavailable, err)
	}
	return unavailable
}

// buildOwn builds the project's Dockerfile.
func (s *Store) buildOwn(ctx context.Context, r Recipe) error {
	unavailable := s.provideOwnImages(ctx, r)
	err := s.build(ctx, buildRequest{
		ref: r.base(), dockerfile: r.Dockerfile, context: r.Context, fromProject: true,
		labels: map[string]string{labelKind: string(KindCustom)},
	})
	switch {
	case err == nil:
		return nil
	case unavailable != nil:
		return errors.Join(unavailable, err)
	}
	return spec.WithHint(err, "fix %s, whose paths are relative to the project root; "+
		"if it needs build secrets or arguments, build it yourself and set `image`", r.Dockerfile)
}

// baseImage provides the image that a recipe starts from.
func (s *Store) baseImage(ctx context.Context, r Recipe) (Image, error) {
	if r.Dockerfile != "" {
		if err := s.buildOwn(ctx, r); err != nil {
			return Image{}, err
		}
	}
	base, err := s.provide(ctx, r.base(), !r.Custom)
	if err != nil {
		return Image{}, err
	}
	if base.IsLayer() {
		err := fmt.Errorf("%s is, or builds on, one of gsd's cache images", cmp.Or(r.Dockerfile, r.Base))
		return Image{}, spec.WithHint(err, "start from an ordinary image, such as node:24-bookworm")
	}
	return base, nil
}

// madeFrom returns the labels that say what an image is for, and what it was made from.
func madeFrom(kind Kind, parent Image) map[string]string {
	return map[string]string{
		labelKind:        string(kind),
		labelParent:      parent.ID,
		labelParentBytes: strconv.FormatInt(parent.Size, 10),
	}
}
