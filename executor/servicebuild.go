package executor

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// maxBuildFolder bounds the folder that a service is built from, whether or not its Dockerfile copies all of it.
const maxBuildFolder = 512 << 20

// EngineImages is an image source that has a Docker engine. The images of a cluster have its nodes' platform.
type EngineImages interface {
	// ServiceFor is [ImageSource.Service], but pulls the image for a platform, unless that is "".
	ServiceFor(ctx context.Context, ref, platform string) (images.Image, error)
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
	engine, hasEngine := s.images.(EngineImages)
	switch {
	case service.Build == nil && hasEngine:
		return engine.ServiceFor(ctx, service.Image, service.Platform)
	case service.Build == nil:
		return s.images.Service(ctx, service.Image)
	case !hasEngine:
		return images.Image{}, spec.WithHint(errors.New("it is built from a Dockerfile, which a cluster cannot do"),
			"name an image for it in %s: [services.%s] image = \"...\"", spec.ProjectFile, service.Name)
	}
	folder, err := s.readFolder(service.Build.Context)
	if err != nil {
		return images.Image{}, err
	}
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

// readFolder returns a folder of the snapshot, less the env files that no image may hold.
func (s *setup) readFolder(dir string) (folderTree, error) {
	sources := s.executor.Sources
	archive, err := sources.Part(func(name string) bool {
		isOutside := strings.HasPrefix(name, "../") || toolchain.Within(name, ".git")
		return toolchain.Within(name, dir) && !isOutside && !slices.Contains(sources.EnvFiles, name)
	}, maxBuildFolder)
	tree := folderTree{MapTree: toolchain.MapTree{}, modes: map[string]fs.FileMode{}}
	if err != nil {
		return tree, err
	}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			tree.paths = tree.MapTree.Paths()
			return tree, nil
		}
		if err != nil {
			return tree, err
		}
		name := strings.TrimPrefix(entry.Name, dir+"/")
		switch entry.Typeflag {
		case wire.TypeRemove:
			delete(tree.MapTree, name)
		case tar.TypeReg, tar.TypeSymlink:
			content, _ := io.ReadAll(entries)
			tree.MapTree[name], tree.modes[name] = string(content)+entry.Linkname, entry.FileInfo().Mode()
		}
	}
}
