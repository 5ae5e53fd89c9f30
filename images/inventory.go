package images

import (
	"context"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"
)

// inventory lists gsd's images and volumes, and marks those that must be kept.
func (s *Store) inventory(ctx context.Context, limits PruneLimits) ([]*Cache, error) {
	listed, err := s.Bench.Docker.ImageList(ctx, image.ListOptions{All: true})
	if err != nil {
		return nil, err
	}
	volumes, err := s.volumes(ctx)
	if err != nil {
		return nil, err
	}
	needed, err := s.usedByContainers(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range limits.Spare {
		needed[name] = true
	}

	caches := newImageTree(listed, limits.Repository).caches(needed)
	if limits.Bytes > 0 {
		keepNewestBuilder(caches)
	}
	for _, v := range volumes {
		created, _ := time.Parse(time.RFC3339, v.CreatedAt) // a volume with no date is evicted first
		caches = append(caches, &Cache{
			Kind:     KindCache,
			Name:     v.Name,
			Bytes:    limits.Volumes[v.Name],
			LastUsed: created.UTC(),
			project:  v.Labels[labelProject],
			kept:     needed[v.Name],
		})
	}
	return caches, nil
}

// usedByContainers returns the ids of the images, and the names of the volumes, that any container uses.
func (s *Store) usedByContainers(ctx context.Context) (map[string]bool, error) {
	containers, err := s.Bench.Docker.ContainerList(ctx, container.ListOptions{All: true})
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, c := range containers {
		used[c.ImageID] = true
		for _, mount := range c.Mounts {
			used[mount.Name] = true
		}
	}
	return used, nil
}

// keepNewestBuilder keeps the stage that last compiled the watchdog.
// A build that is under way will copy from it, although no container uses it.
func keepNewestBuilder(caches []*Cache) {
	builders := slices.DeleteFunc(slices.Clone(caches), func(c *Cache) bool { return c.Kind != KindBuilder })
	if len(builders) > 0 {
		slices.MaxFunc(builders, func(a, b *Cache) int { return a.LastUsed.Compare(b.LastUsed) }).keep()
	}
}

func (s *Store) volumes(ctx context.Context) ([]*volume.Volume, error) {
	onlyCaches := filters.NewArgs(filters.Arg("label", labelKind+"="+string(KindCache)))
	listed, err := s.Bench.Docker.VolumeList(ctx, volume.ListOptions{Filters: onlyCaches})
	return listed.Volumes, err
}
