package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"

	"gsd/internal/runtime/bench"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// Image is an image on a bench, or in a cluster's registry.
type Image struct {
	// Ref is its name. ID stands for its content; for a cluster it is a reference that can be pulled.
	Ref, ID  string
	Platform string // such as "linux/amd64"
	Labels   map[string]string
	Size     int64
	LastUsed time.Time
	// Config says how its containers run.
	Config dockerspec.DockerOCIImageConfig `json:"-"`

	created time.Time
}

// IsLayer reports whether the image holds a project's packages or sources.
// It goes by a label, which is inherited, so another name or a further build does not hide that.
func (i Image) IsLayer() bool { return i.Labels[labelProject] != "" }

// ParentID returns the ID of the image that a layer adds to.
func (i Image) ParentID() string { return i.Labels[labelOver] }

// Content stands for all that the image holds but the watchdog and the hooks, and so outlasts a release of gsd.
func (i Image) Content() string {
	return cmp.Or(i.Labels[labelContent], i.Labels[labelToolchain], i.ID)
}

// Depth returns how many layers lie between the Tester Image and the top of this one.
func (i Image) Depth() int {
	depth, _ := strconv.Atoi(i.Labels[labelDepth]) // a Tester Image has no such label
	return depth
}

// CheckService refuses an image that would show another project's files to a service.
func (i Image) CheckService() error {
	if i.IsLayer() {
		return spec.WithHint(fmt.Errorf("%s is one of gsd's cache images", i.Ref), "use an ordinary image")
	}
	return nil
}

// Store is the images of one Docker engine, as one cell or command sees them.
type Store struct {
	Bench *bench.Bench
	Dir   string       // the workstation's cache, for locks and the record of use
	Log   io.Writer    // takes the output of builds and pulls
	Note  func(string) // takes a line for the user
	Pull  bool         // look for newer base images even if the Tester Image is current

	made    bool
	lookups Lookups
}

// LookAhead starts to look up images that are about to be used, as [Lookups.Start] does.
func (s *Store) LookAhead(ctx context.Context, refs ...string) (count func() int) {
	return s.lookups.Start(ctx, s.inspect, refs...)
}

// find returns an image, with no ID if the bench does not have it.
func (s *Store) find(ctx context.Context, ref string) (Image, error) {
	return s.lookups.Find(ctx, s.inspect, ref)
}

func (s *Store) inspect(ctx context.Context, ref string) (Image, error) {
	found, err := s.Bench.Docker.ImageInspect(ctx, ref)
	if bench.IsNotFound(err) {
		return Image{Ref: ref}, nil
	}
	if err != nil {
		return Image{}, fmt.Errorf("look up %s on %s: %w", ref, s.Bench.Name, err)
	}
	image := Image{
		Ref:      ref,
		ID:       found.ID,
		Platform: found.Os + "/" + found.Architecture,
		Size:     found.Size,
		LastUsed: found.Metadata.LastTagTime,
	}
	image.created, _ = time.Parse(time.RFC3339Nano, found.Created) // with no date it counts as old
	if found.Config != nil {
		image.Labels = found.Config.Labels
		image.Config = *found.Config
	}
	return image, nil
}

// checkFunc looks up an image, and says what keeps it from being used. The problem is "" if nothing does.
type checkFunc func() (image Image, problem string, err error)

// ensure returns the image that check accepts, and calls produce first if there is none.
// Runs that want the same image at once share the work.
func (s *Store) ensure(
	ctx context.Context, kind Kind, ref string, check checkFunc, produce func(problem string) error,
) (image Image, cached bool, err error) {
	image, problem, err := check()
	if err != nil || problem == "" {
		return image, true, err
	}

	unlock, err := home.Lock(ctx, s.Dir, string(kind), s.Bench.Key()+ref, func() {
		s.Note("waiting for another run to finish " + ref)
	})
	if err != nil {
		return Image{}, false, err
	}
	defer unlock()
	image, problem, err = check()
	if err != nil || problem == "" {
		return image, true, err
	}

	s.made = true
	if err := produce(problem); err != nil {
		return Image{}, false, err
	}
	image, problem, err = check()
	if err == nil && problem != "" {
		err = fmt.Errorf("%s on %s cannot be used: %s", ref, s.Bench.Name, problem)
	}
	return image, false, err
}

// Service returns the image of a service. If the bench lacks it, Service pulls it: for platform, unless that is "".
func (s *Store) Service(ctx context.Context, ref, platform string) (Image, error) {
	image, err := s.find(ctx, ref)
	if image.ID != "" && !image.IsFor(platform) {
		pinned, pinErr := pinnedTo(ctx, ref, platform)
		if pinErr != nil {
			return image, spec.WithHint(
				fmt.Errorf("%s on %s is for %s, and not for %s: %w", ref, s.Bench.Name, image.Platform, platform, pinErr),
				"remove the `platform`, or pull the image for it")
		}
		ref = pinned
		image, err = s.find(ctx, ref)
	}
	if err == nil && image.ID == "" {
		if err := s.pull(ctx, ref, platform); err != nil {
			return image, spec.WithHint(err, pullHint)
		}
		image, err = s.find(ctx, ref)
	}
	if err != nil {
		return image, err
	}
	return image, image.CheckService()
}

// Made reports whether the store has added an image to the bench.
func (s *Store) Made() bool { return s.made }
