// Package registry provides a cluster's images. It keeps them all in one repository, and needs no Docker engine.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gsd/executor"
	"gsd/images"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// DefaultPlatform is that of a cluster whose bench names none.
const DefaultPlatform = "linux/amd64"

// Store is the images of one cluster, as one cell or command sees them.
// The ID of each image that it returns is a reference by digest, which a node can pull.
type Store struct {
	Repository string
	Mirror     string       // a registry that stands in for Docker Hub, or ""
	Platform   string       // of the cluster's nodes, or "" for [DefaultPlatform]
	Dir        string       // the workstation's cache
	Log        io.Writer    // takes a line for each push
	Note       func(string) // takes a line for the user
	// Export writes what a sandbox has changed, as a layer's tar compressed with gzip.
	Export func(ctx context.Context, sandboxID string, w io.Writer) error

	lookups images.Lookups

	once   sync.Once
	puller *remote.Puller
}

var _ executor.ImageSource = (*Store)(nil)

func (s *Store) platform() string { return cmp.Or(s.Platform, DefaultPlatform) }

// Refs returns the name of a recipe's Tester Image, which is all that a cluster needs of it.
func (s *Store) Refs(recipe images.Recipe) []string { return []string{recipe.PublishedRef()} }

// LookAhead starts to look up images that are about to be used, as [images.Lookups.Start] does.
func (s *Store) LookAhead(ctx context.Context, refs ...string) (count func() int) {
	return s.lookups.Start(ctx, s.inspect, refs...)
}

// Upkeep returns no work, since old tags are the registry's to expire.
func (s *Store) Upkeep(executor.CacheUse) []executor.Task { return nil }

// find returns an image, with no ID if its registry does not have it.
func (s *Store) find(ctx context.Context, ref string) (images.Image, error) {
	return s.lookups.Find(ctx, s.inspect, ref)
}

// Service returns the image of a service, as its own registry has it now. Its platform is always the nodes'.
func (s *Store) Service(ctx context.Context, ref, _ string) (images.Image, error) {
	image, err := s.find(ctx, ref)
	if err != nil {
		return image, err
	}
	if image.ID == "" {
		return image, spec.WithHint(fmt.Errorf("no registry has the image %s", ref),
			"check its name; a cluster cannot use an image that only a Docker engine has")
	}
	if err := image.CheckService(); err != nil {
		return image, err
	}
	if !s.fitsPlatform(image) {
		return image, spec.WithHint(fmt.Errorf("%s is for %s, not %s", ref, image.Platform, s.platform()),
			"use an image for the cluster's nodes, or correct the bench's `platform`")
	}
	return image, nil
}

// ensure returns the image named ref if accept takes it. Otherwise it pushes the one that build makes.
// Runs on this workstation share the work. If two workstations race, each uses its own image, by digest.
func (s *Store) ensure(
	ctx context.Context, kind images.Kind, ref string, accept func(images.Image) bool, build func() (v1.Image, error),
) (image images.Image, cached bool, err error) {
	image, err = s.find(ctx, ref)
	if err != nil || accept(image) {
		return image, true, err
	}

	unlock, err := home.Lock(ctx, s.Dir, string(kind), s.Repository+ref, func() {
		s.Note("waiting for another run to finish " + ref)
	})
	if err != nil {
		return images.Image{}, false, err
	}
	defer unlock()
	image, err = s.inspect(ctx, ref)
	if err != nil || accept(image) {
		return image, true, err
	}

	built, err := build()
	if err != nil {
		return images.Image{}, false, err
	}
	image, err = s.push(ctx, ref, built)
	return image, false, err
}
