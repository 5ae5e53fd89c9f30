package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"

	"gsd/images"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// lookupTimeout bounds one look-up, with its login and its retries.
const lookupTimeout = 30 * time.Second

// locate says where an image is: a layer in the repository, and an image of Docker Hub at the mirror if there is one.
func (s *Store) locate(ref string) (name.Reference, error) {
	if tag, ok := images.LayerTag(ref); ok {
		ref = s.Repository + ":" + tag
	}
	location, err := name.ParseReference(ref)
	if err != nil {
		return nil, spec.WithHint(err, "check the image's name, and [images] repository in the configuration")
	}
	repository := location.Context()
	// gsd's own repository may be on Docker Hub too. It is written to, so it never goes through the mirror.
	own, _ := name.NewRepository(s.Repository)
	if s.Mirror == "" || repository.RegistryStr() != name.DefaultRegistry || repository.Name() == own.Name() {
		return location, nil
	}
	mirrored := s.Mirror + "/" + repository.RepositoryStr() + strings.TrimPrefix(location.Name(), repository.Name())
	location, err = name.ParseReference(mirrored, name.StrictValidation)
	if err != nil {
		return nil, spec.WithHint(err, `write [images] mirror like "mirror.example.com" or "example.com/hub"`)
	}
	return location, nil
}

// client returns the one client of this store, which logs in to each repository only once.
func (s *Store) client() *remote.Puller {
	s.once.Do(func() {
		s.puller, _ = remote.NewPuller( // these options cannot be refused
			remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(parsePlatform(s.platform())))
	})
	return s.puller
}

func parsePlatform(text string) v1.Platform {
	system, processor, _ := strings.Cut(text, "/")
	architecture, variant, _ := strings.Cut(processor, "/")
	return v1.Platform{OS: system, Architecture: architecture, Variant: variant}
}

func (s *Store) fitsPlatform(image images.Image) bool {
	want := parsePlatform(s.platform())
	return image.Platform == want.OS+"/"+want.Architecture
}

// open returns an image whose layers are fetched only when they are read. Of an index, it is the store's platform.
func (s *Store) open(ctx context.Context, location name.Reference) (v1.Image, error) {
	descriptor, err := s.client().Get(ctx, location)
	if err != nil {
		return nil, err
	}
	return descriptor.Image()
}

// openByID opens an image that the store has returned.
func (s *Store) openByID(ctx context.Context, id string) (v1.Image, error) {
	location, err := name.NewDigest(id)
	if err != nil {
		return nil, err
	}
	image, err := s.open(ctx, location)
	if err != nil {
		return nil, explain("read", location, err)
	}
	return image, nil
}

// inspect implements [images.InspectFunc].
func (s *Store) inspect(ctx context.Context, ref string) (images.Image, error) {
	location, err := s.locate(ref)
	if err != nil {
		return images.Image{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := s.lookUp(ctx, location)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return images.Image{}, explain("look up", location, err)
	}
	return found.image(ref), nil
}

// lookUp costs one request for an image that this workstation has seen before.
// That is a HEAD, which Docker Hub does not count as a pull.
func (s *Store) lookUp(ctx context.Context, location name.Reference) (record, error) {
	head, err := s.client().Head(ctx, location)
	if statusOf(err) == http.StatusNotFound {
		return record{}, err
	}
	if err != nil {
		// The answer to a GET has the registry's own words. Some registries also leave the digest out of a HEAD.
		descriptor, err := s.client().Get(ctx, location)
		if err != nil {
			return record{}, err
		}
		head = &descriptor.Descriptor
	}

	pinned := location.Context().Digest(head.Digest.String())
	var known record
	if home.ReadJSON(s.recordFile(pinned), &known) == nil {
		return known, nil
	}
	image, err := s.open(ctx, pinned)
	if err != nil {
		return record{}, err
	}
	return s.remember(pinned, image)
}

// push writes an image under the name ref. It sends only the layers that the registry lacks.
func (s *Store) push(ctx context.Context, ref string, image v1.Image) (images.Image, error) {
	location, err := s.locate(ref)
	if err != nil {
		return images.Image{}, err
	}
	digest, err := image.Digest()
	if err != nil {
		return images.Image{}, err
	}
	fmt.Fprintln(s.Log, "pushing", location)
	err = remote.Write(location, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return images.Image{}, explain("push", location, err)
	}
	pushed, err := s.remember(location.Context().Digest(digest.String()), image)
	return pushed.image(ref), err
}

// record is what the workstation keeps of an image. It is filed by digest, so it is never out of date.
type record struct {
	ID       string
	Platform string
	Size     int64 // of its layers, compressed
	Config   dockerspec.DockerOCIImageConfig
}

func (r record) image(ref string) images.Image {
	return images.Image{
		Ref: ref, ID: r.ID, Platform: r.Platform, Size: r.Size, Labels: r.Config.Labels, Config: r.Config,
	}
}

func (s *Store) recordFile(pinned name.Digest) string {
	return filepath.Join(s.Dir, home.Registry, home.Key(pinned.Name(), s.platform()))
}

// remember describes the image that pinned leads to, and keeps the description. Pinned may name an index.
func (s *Store) remember(pinned name.Digest, image v1.Image) (record, error) {
	digest, err := image.Digest()
	if err != nil {
		return record{}, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return record{}, err
	}
	data, err := image.RawConfigFile()
	if err != nil {
		return record{}, err
	}
	var file dockerspec.DockerOCIImage
	if err := json.Unmarshal(data, &file); err != nil {
		return record{}, fmt.Errorf("read its configuration: %w", err)
	}

	described := record{
		ID:       pinned.Context().Digest(digest.String()).Name(),
		Platform: file.OS + "/" + file.Architecture,
		Config:   file.Config,
	}
	for _, layer := range manifest.Layers {
		described.Size += layer.Size
	}
	_ = home.WriteJSON(s.recordFile(pinned), described) // without the file, the next look-up is only slower
	return described, nil
}

// statusOf returns the HTTP status with which a registry refused a request, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// explain adds the action and the next step to a registry's error.
func explain(action string, location name.Reference, err error) error {
	registry := location.Context().RegistryStr()
	err = fmt.Errorf("%s %s: %w", action, location, err)
	switch statusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		return spec.WithHint(err, "check the name, and log in on this machine as someone who may do that: "+
			"`docker login %s`, or `crane auth login %[1]s` without Docker", registry)
	default:
		return spec.WithHint(err,
			"check that this machine reaches %s, and that it has the image for the bench's platform", registry)
	}
}
