package images

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"

	"gsd/internal/bench"
	"gsd/internal/home"
	"gsd/spec"
)

// Image is an image on a bench.
type Image struct {
	Ref, ID  string
	Labels   map[string]string
	Size     int64
	LastUsed time.Time
	// Config says how its containers run.
	Config dockerspec.DockerOCIImageConfig `json:"-"`

	platform string
	created  time.Time
}

// Store is the images of one bench, as one cell or command sees them.
type Store struct {
	Bench *bench.Bench
	Dir   string       // the workstation's cache, for locks and the record of use
	Log   io.Writer    // takes the output of builds and pulls
	Note  func(string) // takes a line for the user
	Pull  bool         // look for newer base images even if the Tester Image is current

	made  bool
	ahead sync.Map // from a reference to its look-up under way, a chan lookUp
}

type lookUp struct {
	image Image
	err   error
}

// LookAhead starts to look up images side by side, so that using them one after
// the other costs a single round trip.
func (s *Store) LookAhead(ctx context.Context, refs ...string) {
	for _, ref := range refs {
		answer := make(chan lookUp, 1)
		s.ahead.Store(ref, answer)
		go func() {
			image, err := s.inspect(ctx, ref)
			answer <- lookUp{image, err}
		}()
	}
}

// find returns an image, with no ID if the bench does not have it.
func (s *Store) find(ctx context.Context, ref string) (Image, error) {
	answer, ok := s.ahead.LoadAndDelete(ref)
	if !ok {
		return s.inspect(ctx, ref)
	}
	select {
	case found := <-answer.(chan lookUp):
		return found.image, found.err
	case <-ctx.Done():
		return Image{}, ctx.Err()
	}
}

func (s *Store) inspect(ctx context.Context, ref string) (Image, error) {
	found, err := s.Bench.Docker.ImageInspect(ctx, ref)
	if bench.IsNotFound(err) {
		return Image{Ref: ref}, nil
	}
	if err != nil {
		return Image{}, fmt.Errorf("look up %s on %s: %w", ref, s.Bench.Name, err)
	}
	image := Image{Ref: ref, ID: found.ID, Size: found.Size, LastUsed: found.Metadata.LastTagTime, platform: found.Os + "/" + found.Architecture}
	image.created, _ = time.Parse(time.RFC3339Nano, found.Created) // with no date it counts as old
	if found.Config != nil {
		image.Labels, image.Config = found.Config.Labels, *found.Config
	}
	return image, nil
}

// ensure returns the image that check accepts, making it if need be. Runs that
// want the same one at once share the work. Check returns what is wrong with it, or "".
func (s *Store) ensure(ctx context.Context, kind Kind, ref string, check func() (Image, string, error), produce func(flaw string) error) (image Image, cached bool, err error) {
	image, flaw, err := check()
	if err != nil || flaw == "" {
		return image, true, err
	}
	unlock, err := home.Lock(ctx, s.Dir, string(kind), s.Bench.Key()+ref, func() {
		s.Note("waiting for another run to finish " + ref)
	})
	if err != nil {
		return Image{}, false, err
	}
	defer unlock()
	if image, flaw, err = check(); err != nil || flaw == "" {
		return image, true, err
	}
	s.made = true
	if err := produce(flaw); err != nil {
		return Image{}, false, err
	}
	if image, flaw, err = check(); err == nil && flaw != "" {
		err = fmt.Errorf("%s on %s cannot be used: %s", ref, s.Bench.Name, flaw)
	}
	return image, false, err
}

// Service returns the image of a service, which it pulls if the bench does not have it.
func (s *Store) Service(ctx context.Context, ref string) (Image, error) {
	image, err := s.provide(ctx, ref, false)
	if err == nil && image.Labels[labelProject] != "" {
		// Such an image holds another project's packages or sources.
		err = spec.WithHint(fmt.Errorf("%s is one of gsd's cache images", ref), "use an ordinary image")
	}
	return image, err
}

// Made reports whether the store has added an image to the bench.
func (s *Store) Made() bool { return s.made }
