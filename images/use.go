package images

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gsd/internal/sys/home"
)

// Touch records that images and volumes are in use. Labels never change, so it
// tags each image again: every client can read when that was. Podman and the
// containerd store do not note it, so the workstation keeps a record too.
// A use that is not recorded costs only an early eviction.
func (s *Store) Touch(ctx context.Context, images []Image, volumes []string) {
	for _, name := range volumes {
		_ = home.WriteFile(s.useFile(name), nil)
	}
	for _, image := range images {
		_ = home.WriteFile(s.useFile(image.ID), nil)
		if s.Bench.Now().Sub(image.LastUsed) > time.Minute {
			_ = s.Bench.Docker.ImageTag(ctx, image.Ref, image.Ref)
		}
	}
}

func (s *Store) useFile(name string) string {
	return filepath.Join(s.Dir, home.Uses, home.Key(s.Bench.Key(), name))
}

// findLastUses finds out when each cache was last used. The engine keeps no such record
// of a volume, so a volume counts as used whenever one of its project's layers was.
func (s *Store) findLastUses(ctx context.Context, caches []*Cache) error {
	for _, c := range caches {
		info, err := os.Stat(s.useFile(cmp.Or(c.id, c.Name)))
		if err == nil {
			c.usedAt(s.Bench.Now().Add(-time.Since(info.ModTime())))
		}
	}
	tagged := slices.DeleteFunc(slices.Clone(caches), func(c *Cache) bool { return len(c.tags) == 0 })
	for batch := range slices.Chunk(tagged, 8) {
		for _, c := range batch {
			s.LookAhead(ctx, c.id)
		}
		for _, c := range batch {
			found, err := s.find(ctx, c.id)
			if err != nil {
				return err
			}
			c.usedAt(found.LastUsed)
		}
	}
	for _, volume := range caches {
		for _, layer := range tagged {
			if volume.Kind == KindCache && volume.project == layer.project {
				volume.usedAt(layer.LastUsed)
			}
		}
	}
	return nil
}

// usedAt moves the last use forward to t, and never back.
func (c *Cache) usedAt(t time.Time) {
	if t.After(c.LastUsed) {
		c.LastUsed = t.UTC()
	}
}
