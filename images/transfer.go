package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"gsd/spec"
)

// maxBaseAge is how old the bench's copy of an official image may be before gsd looks for a newer one.
const maxBaseAge = 30 * 24 * time.Hour

// provide returns an image that a build needs, and pulls it if the bench has none for its configured platform.
// It also tries to pull an official image that is old, or that is for another processor.
// It never replaces the user's own image, which may have been built on the bench.
func (s *Store) provide(ctx context.Context, ref string, official bool) (Image, error) {
	found, err := s.find(ctx, ref)
	if err != nil {
		return found, err
	}
	native := strings.HasPrefix(s.Bench.NativePlatform(), found.Platform)
	usable := found.ID != "" && (native || s.Bench.Platform == "")
	fresh := native && time.Since(found.created) < maxBaseAge
	if usable && (fresh || !official) {
		return found, nil
	}
	err = s.pull(ctx, ref, "")
	switch {
	case err == nil:
		return s.find(ctx, ref)
	case usable && ctx.Err() == nil:
		fmt.Fprintf(s.Log, "using the %s that the bench has: %v\n", ref, err)
		return found, nil
	}
	return Image{}, spec.WithHint(err, pullHint)
}

const pullHint = "check the image's name and the bench's way to its registry; a private one needs `docker login` here"

// pull fetches an image for a platform or, given "", for the bench's.
func (s *Store) pull(ctx context.Context, ref, platform string) error {
	platform = cmp.Or(platform, s.Bench.Platform)
	return s.transfer("pull", ref, func(auth string) (io.ReadCloser, error) {
		return s.Bench.Docker.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: auth, Platform: platform})
	})
}

func (s *Store) push(ctx context.Context, ref string) error {
	return s.transfer("push", ref, func(auth string) (io.ReadCloser, error) {
		return s.Bench.Docker.ImagePush(ctx, ref, image.PushOptions{RegistryAuth: auth})
	})
}

// transfer talks to an image's registry with the credentials that the docker command would use.
func (s *Store) transfer(verb, ref string, start func(auth string) (io.ReadCloser, error)) error {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return fmt.Errorf("%q is not the name of an image: %w", ref, err)
	}
	server := reference.Domain(named)
	if server == "docker.io" {
		server = "https://index.docker.io/v1/"
	}
	login, _ := config.LoadDefaultConfigFile(io.Discard).GetAuthConfig(server) // public images need none
	auth, err := registry.EncodeAuthConfig(registry.AuthConfig(login))
	if err != nil {
		return err
	}
	progress, err := start(auth)
	if err == nil {
		err = s.logProgress(progress)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s %s on %s: %w", verb, ref, s.Bench.Name, err)
	if strings.Contains(err.Error(), "unauthorized") || strings.Contains(err.Error(), "no basic auth") {
		return spec.WithHint(err, "run `docker login %s` on this machine", reference.Domain(named))
	}
	return err
}
