package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// maxBuildFolder bounds the folder that a service is built from, whether or not its Dockerfile copies all of it.
const maxBuildFolder = 512 << 20

// ServiceBuilder is an image source that has a Docker engine to build with.
type ServiceBuilder interface {
	// BuildService returns the image of a service that has `build`.
	BuildService(ctx context.Context, build spec.ServiceBuild, files images.Context) (images.Image, error)
}

// serviceImage returns a service's image, and refuses one that is not for the service's platform.
func (s *setup) serviceImage(ctx context.Context, service spec.Service) (images.Image, error) {
	image, err := s.pullOrBuild(ctx, service)
	if err == nil && !image.IsFor(service.Platform) {
		err = spec.WithHint(fmt.Errorf("it asks for %s, and its image here is for %s", service.Platform, image.Platform),
			"remove its `platform`, or use a bench of that platform")
	}
	return image, err
}

func (s *setup) pullOrBuild(ctx context.Context, service spec.Service) (images.Image, error) {
	if service.Build == nil {
		return s.images.Service(ctx, service.Image, service.Platform)
	}
	engine, hasEngine := s.images.(ServiceBuilder)
	if !hasEngine {
		return images.Image{}, spec.WithHint(errors.New("it is built from a Dockerfile, which a cluster cannot do"),
			"name an image for it in %s: [services.%s] image = \"...\"", spec.ProjectFile, service.Name)
	}
	contents, modes, err := s.executor.Sources.Folder(service.Build.Context, maxBuildFolder)
	if err != nil {
		return images.Image{}, err
	}
	folder := folderTree{contents, modes, toolchain.MapTree(contents).Paths()}
	files, err := images.ReadContext(toolchain.Source{Tree: folder, Dir: "."}, service.Build.Dockerfile)
	if err != nil {
		return images.Image{}, err
	}
	return engine.BuildService(ctx, *service.Build, files)
}

// folderTree is a folder of the snapshot, as a tree of its own.
type folderTree struct {
	toolchain.MapTree
	modes map[string]fs.FileMode
	paths []string
}

func (t folderTree) Paths() []string { return t.paths }

func (t folderTree) IsLink(name string) bool { return t.modes[name]&fs.ModeSymlink != 0 }

func (t folderTree) Entry(name string) ([]byte, fs.FileMode, error) {
	data, err := t.Read(name)
	return data, t.modes[name], err
}
