package images

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"gsd/internal/source/archive"

	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/registry"
)

type buildRequest struct {
	ref, dockerfile string
	target          string // the stage, if not the last
	platform        string // if not the bench's
	context         Context
	args            map[string]*string
	labels          map[string]string
	fromProject     bool // the Dockerfile is the project's, not gsd's
}

// build makes an image. The images that it needs should be on the bench: BuildKit can pull only for the docker command.
func (s *Store) build(ctx context.Context, r buildRequest) error {
	options := build.ImageBuildOptions{
		Version:     build.BuilderV1,
		Tags:        []string{r.ref},
		Dockerfile:  r.dockerfile,
		Target:      r.target,
		Platform:    cmp.Or(r.platform, s.Bench.Platform),
		BuildArgs:   s.Bench.ProxyArgs(r.args),
		Labels:      r.labels,
		Remove:      true,
		ForceRemove: true,
	}
	// The classic builder silently skips a heredoc, and on the containerd store it cannot build for another
	// platform. gsd's own recipes still use it, since BuildKit leaves a cache that a prune cannot find.
	if s.Bench.HasBuildKit() && (r.fromProject || s.Bench.Platform != "") {
		options.Version = build.BuilderBuildKit
	} else if r.fromProject {
		options.AuthConfigs = allCredentials()
	}
	response, err := s.Bench.Docker.ImageBuild(ctx, archive.Pack(r.context.Files, r.context.Modes), options)
	if err == nil {
		err = s.logProgress(response.Body)
	}
	if err != nil {
		return fmt.Errorf("build %s on %s: %w", r.ref, s.Bench.Name, err)
	}
	return nil
}

func allCredentials() map[string]registry.AuthConfig {
	all, _ := config.LoadDefaultConfigFile(io.Discard).GetAllCredentials() // public images need none
	credentials := map[string]registry.AuthConfig{}
	for server, auth := range all {
		credentials[server] = registry.AuthConfig(auth)
	}
	return credentials
}
