package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/go-units"

	"gsd/spec"
)

// baseLife is how old the bench's copy of an official image may be before gsd looks for a newer one.
const baseLife = 30 * 24 * time.Hour

// provide returns an image that a build needs, and pulls it if the bench has none for its configured platform.
// Where a registry answers, an official one is also pulled if it is old or for another processor.
// The user's own is not, since it may have been built on the bench.
func (s *Store) provide(ctx context.Context, ref string, official bool) (Image, error) {
	found, err := s.find(ctx, ref)
	if err != nil {
		return found, err
	}
	native := strings.HasPrefix(s.Bench.NativePlatform(), found.Platform)
	usable := found.ID != "" && (native || s.Bench.Platform == "")
	if usable && (!official || native && time.Since(found.created) < baseLife) {
		return found, nil
	}
	err = s.pull(ctx, ref)
	switch {
	case err == nil:
		return s.find(ctx, ref)
	case usable && ctx.Err() == nil:
		fmt.Fprintf(s.Log, "using the %s that the bench has: %v\n", ref, err)
		return found, nil
	}
	return Image{}, spec.WithHint(err,
		"check the image's name and the bench's way to its registry; a private one needs `docker login` here")
}

func (s *Store) pull(ctx context.Context, ref string) error {
	return s.transfer("pull", ref, func(auth string) (io.ReadCloser, error) {
		return s.Bench.Docker.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: auth, Platform: s.Bench.Platform})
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
		err = s.relay(progress)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s %s on %s: %w", verb, ref, s.Bench.Name, err)
	if text := err.Error(); strings.Contains(text, "unauthorized") || strings.Contains(text, "no basic auth") {
		return spec.WithHint(err, "run `docker login %s` on this machine", reference.Domain(named))
	}
	return err
}

// relay writes the engine's progress messages to the log, and returns the error among them.
func (s *Store) relay(messages io.ReadCloser) error {
	defer messages.Close()
	var shown time.Time
	trace := traceLog{out: s.Log, shown: map[string]bool{}}
	for dec := json.NewDecoder(messages); ; {
		var m struct {
			Stream, Status, ID string
			Aux                json.RawMessage
			ProgressDetail     struct{ Current, Total float64 }
			ErrorDetail        struct{ Message string }
		}
		if err := dec.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch progress := m.ProgressDetail; {
		case m.ErrorDetail.Message != "":
			return errors.New(m.ErrorDetail.Message)
		case m.ID == "moby.buildkit.trace":
			var status []byte
			_ = json.Unmarshal(m.Aux, &status) // progress that cannot be read is no fault of the build
			trace.write(status)
		case m.Stream != "":
			fmt.Fprint(s.Log, m.Stream)
		case progress.Total == 0 && m.Status != "":
			fmt.Fprintln(s.Log, strings.TrimSpace(m.ID+" "+m.Status))
		case progress.Total > 0 && time.Since(shown) > time.Second:
			shown = time.Now()
			fmt.Fprintf(s.Log, "%s %s %s of %s\n", m.ID, m.Status, units.HumanSize(progress.Current), units.HumanSize(progress.Total))
		}
	}
}
