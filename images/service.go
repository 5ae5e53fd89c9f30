package images

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/spec"
)

// LabelsOfRunImage returns the labels, as NAME=VALUE, of an image that a run's tests build. They have the image and
// the containers of its build reaped with the run. If a step is saved after that, a prune finds it by its kind.
func LabelsOfRunImage(claim reaper.Claim) []string {
	labels := []string{labelKind + "=" + string(KindCustom)}
	for _, key := range []string{reaper.LabelRunID, reaper.LabelDeadline, reaper.LabelServiceOf} {
		labels = append(labels, key+"="+claim.Labels()[key])
	}
	return labels
}

// IsFor reports whether an image is for a platform, such as "linux/x86_64". Every image is for "".
func (i Image) IsFor(platform string) bool {
	usualNames := strings.NewReplacer("x86_64", "amd64", "x86-64", "amd64", "aarch64", "arm64")
	wanted := "linux/" + strings.TrimPrefix(usualNames.Replace(strings.ToLower(platform)), "linux/")
	return platform == "" || platform == "linux" || strings.HasPrefix(wanted+"/", i.Platform+"/")
}

// pinnedTo returns a name, by digest, for one platform's image. To pull it changes none of the bench's tags.
func pinnedTo(ctx context.Context, ref, platform string) (string, error) {
	named, err := name.ParseReference(ref)
	if err != nil {
		return "", err
	}
	index, err := remote.Index(named, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return "", err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return "", err
	}
	for _, one := range list.Manifests {
		if p := one.Platform; p != nil && (Image{Platform: p.OS + "/" + p.Architecture}).IsFor(platform) {
			return named.Context().Digest(one.Digest.String()).String(), nil
		}
	}
	return "", errors.New("its registry has none for that platform")
}

// BuildService returns the image of a service that has `build`. It builds one only if something in it has changed.
func (s *Store) BuildService(ctx context.Context, build spec.ServiceBuild, files Context) (Image, error) {
	recipe := Recipe{Dockerfile: build.Dockerfile, Context: files}
	unavailable := s.provideOwnImages(ctx, recipe)
	settings, _ := json.Marshal(build) // it is plain data
	ref := namespace + string(KindCustom) + ":" + home.Key(string(settings), files.Digest, s.ownImagesKey(ctx, recipe))

	check := func() (image Image, problem string, err error) {
		if image, err = s.find(ctx, ref); image.ID == "" {
			problem = Missing
		}
		return image, problem, err
	}
	image, _, err := s.ensure(ctx, KindCustom, ref, check, func(string) error {
		err := s.build(ctx, buildRequest{
			ref: ref, dockerfile: build.Dockerfile, context: files, args: build.Args, target: build.Target,
			platform:    build.Platform,
			fromProject: true, labels: map[string]string{labelKind: string(KindCustom)},
		})
		if err != nil {
			return errors.Join(unavailable, err)
		}
		return nil
	})
	if err != nil {
		return image, err
	}
	return image, image.CheckService()
}
