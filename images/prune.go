package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/image"

	"gsd/internal/runtime/bench"
)

// Cache is an image or a volume that gsd keeps on a bench, and can make again.
type Cache struct {
	Kind     Kind      `json:"kind"`
	Name     string    `json:"name"`
	Bytes    int64     `json:"bytes"` // for an image, without the bytes of its base
	LastUsed time.Time `json:"last_used"`

	project string
	kept    bool // something needs it, so it is not evicted

	// Only an image has these.
	id     string
	tags   []string
	steps  []string // the steps of its build that no other image shares
	parent *Cache   // the nearest of gsd's images that it is built on
}

// PruneLimits says what may stay on a bench.
type PruneLimits struct {
	Bytes   int64            // 0 leaves only what is in use
	Spare   []string         // names of images and volumes that a run is about to use
	Volumes map[string]int64 // from [Store.VolumeSizes]; a volume that it lacks counts as empty

	Repository string // if set, the Tester Images that were pulled from here count too
}

// Pruned is what a prune did.
type Pruned struct {
	Removed    []*Cache `json:"removed"`
	FreedBytes int64    `json:"freed_bytes"`
	UsedBytes  int64    `json:"used_bytes"` // by what is left
}

// VolumeSizes measures the cache volumes. That can take seconds, as the engine walks every file in them.
func (s *Store) VolumeSizes(ctx context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	volumes, err := s.volumes(ctx)
	if err != nil || len(volumes) == 0 {
		return sizes, err
	}
	for _, v := range volumes {
		sizes[v.Name] = 0
	}
	onlyVolumes := types.DiskUsageOptions{Types: []types.DiskUsageObject{types.VolumeObject}}
	usage, err := s.Bench.Docker.DiskUsage(ctx, onlyVolumes)
	if err != nil {
		return nil, fmt.Errorf("measure the volumes on %s: %w", s.Bench.Name, err)
	}
	for _, v := range usage.Volumes {
		_, ours := sizes[v.Name] // Podman gives no labels in this answer
		if ours && v.UsageData != nil {
			sizes[v.Name] = max(v.UsageData.Size, 0)
		}
	}
	return sizes, nil
}

// Prune removes the least recently used of gsd's images and volumes until the
// rest fit the limit. Nothing is forced, so what a container uses always stays.
// It goes on after a failure, and prunes may overlap.
func (s *Store) Prune(ctx context.Context, limits PruneLimits) (Pruned, error) {
	caches, err := s.inventory(ctx, limits)
	if err == nil && !fits(total(caches), limits.Bytes) {
		err = s.findLastUses(ctx, caches)
	}
	if err != nil {
		return Pruned{}, fmt.Errorf("list the caches on %s: %w", s.Bench.Name, err)
	}
	pruned := evict(caches, limits.Bytes, func(c *Cache) bool {
		failure := s.remove(ctx, c)
		if failure == nil || bench.IsNotFound(failure) {
			return true
		}
		if !cerrdefs.IsConflict(failure) { // a conflict is a use that has begun since the inventory
			err = errors.Join(err, fmt.Errorf("remove %s from %s: %w", c.Name, s.Bench.Name, failure))
		}
		return false
	})
	return pruned, err
}

// fits reports whether nothing more needs to go. With a limit of 0, even empty caches do.
func fits(used, limit int64) bool { return limit > 0 && used <= limit }

func total(caches []*Cache) int64 {
	var bytes int64
	for _, c := range caches {
		bytes += c.Bytes
	}
	return bytes
}

// keep protects a cache, and all that it is built on, from eviction. The cache may be nil.
func (c *Cache) keep() {
	for ; c != nil; c = c.parent {
		c.kept = true
	}
}

// evict calls remove on caches until the rest fit limit: the least recently
// used first, and none before those built on it. Remove reports whether it is gone.
func evict(caches []*Cache, limit int64, remove func(*Cache) bool) Pruned {
	depth := map[*Cache]int{}
	for _, c := range caches {
		for below := c.parent; below != nil; below = below.parent {
			below.usedAt(c.LastUsed)
			depth[c]++
		}
	}
	slices.SortFunc(caches, func(a, b *Cache) int {
		return cmp.Or(a.LastUsed.Compare(b.LastUsed), depth[b]-depth[a])
	})

	pruned := Pruned{Removed: []*Cache{}, UsedBytes: total(caches)}
	for _, c := range caches {
		if fits(pruned.UsedBytes, limit) {
			break
		}
		if c.kept || !remove(c) {
			c.keep()
			continue
		}
		pruned.Removed = append(pruned.Removed, c)
		pruned.FreedBytes += c.Bytes
		pruned.UsedBytes -= c.Bytes
	}
	return pruned
}

func (s *Store) remove(ctx context.Context, c *Cache) error {
	if c.Kind == KindCache {
		return s.Bench.Docker.VolumeRemove(ctx, c.Name, false)
	}
	// The last removal goes by the id, which the engine refuses if the image has gained a child meanwhile.
	// A removal by name would succeed, and leave the image with no name.
	refs := []string{c.id}
	if len(c.tags) > 1 {
		refs = slices.Concat(c.tags[1:], refs)
	}
	for _, ref := range refs {
		if _, err := s.Bench.Docker.ImageRemove(ctx, ref, image.RemoveOptions{PruneChildren: true}); err != nil {
			return err
		}
	}
	// The containerd store leaves all the steps behind once an earlier one has gone with another image.
	for _, id := range c.steps {
		_, err := s.Bench.Docker.ImageRemove(ctx, id, image.RemoveOptions{})
		if bench.IsNotFound(err) || cerrdefs.IsConflict(err) {
			break // the rest have gone with the image, or a new build uses them
		}
		if err != nil {
			return err
		}
	}
	return nil
}
