package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"
)

// inventory lists gsd's images and volumes, holding those that something needs.
func (s *Store) inventory(ctx context.Context, bound PruneLimits) ([]*Cache, error) {
	listed, err := s.Bench.Docker.ImageList(ctx, image.ListOptions{All: true})
	if err != nil {
		return nil, err
	}
	volumes, err := s.volumes(ctx)
	if err != nil {
		return nil, err
	}
	containers, err := s.Bench.Docker.ContainerList(ctx, container.ListOptions{All: true})
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	for _, name := range bound.Spare {
		needed[name] = true
	}
	for _, c := range containers {
		needed[c.ImageID] = true
		for _, mount := range c.Mounts {
			needed[mount.Name] = true
		}
	}

	caches := newFamily(listed, bound.Repository).caches(needed)
	// A build that is under way has no container of the compiled watchdog, and will copy from it.
	builders := slices.DeleteFunc(slices.Clone(caches), func(c *Cache) bool { return c.Kind != KindBuilder })
	if len(builders) > 0 && bound.Bytes > 0 {
		slices.MaxFunc(builders, func(a, b *Cache) int { return a.LastUsed.Compare(b.LastUsed) }).hold()
	}
	for _, v := range volumes {
		created, _ := time.Parse(time.RFC3339, v.CreatedAt) // without a date it goes first
		caches = append(caches, &Cache{
			Kind: KindCache, Name: v.Name, Bytes: bound.Volumes[v.Name], LastUsed: created.UTC(),
			project: v.Labels[labelProject], held: needed[v.Name],
		})
	}
	return caches, nil
}

func (s *Store) volumes(ctx context.Context) ([]*volume.Volume, error) {
	listed, err := s.Bench.Docker.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", labelKind+"="+string(KindCache)))})
	return listed.Volumes, err
}

// family is all the images of a bench, with the steps of their builds.
type family struct {
	images   map[string]image.Summary
	steps    map[string]bool // images that are only there for the next instruction of a build
	children map[string]int
	pulled   string // the repository of Tester Images, if there is one
}

func newFamily(listed []image.Summary, repository string) family {
	f := family{images: map[string]image.Summary{}, steps: map[string]bool{}, children: map[string]int{}, pulled: shortName(repository)}
	for _, img := range listed {
		img.RepoTags, img.RepoDigests = shortNames(img.RepoTags), shortNames(img.RepoDigests)
		if img.ParentID != "" && !strings.Contains(img.ParentID, ":") {
			img.ParentID = "sha256:" + img.ParentID // Podman leaves it out here alone
		}
		f.images[img.ID] = img
	}
	for _, img := range f.images {
		f.steps[img.ParentID] = !named(f.images[img.ParentID])
		f.children[img.ParentID]++
	}
	for _, img := range listed {
		delete(f.steps, img.Labels[labelParent]) // it has lost its name to a newer one
	}
	return f
}

// shortNames drops Docker's placeholder for no name, and shortens the rest.
func shortNames(long []string) (short []string) {
	for _, name := range long {
		if !strings.HasPrefix(name, "<none>") {
			short = append(short, shortName(name))
		}
	}
	return short
}

// shortName drops the registry that Podman puts before a name that has none.
func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "docker.io/"), "localhost/")
}

func names(img image.Summary) []string { return slices.Concat(img.RepoTags, img.RepoDigests) }

func named(img image.Summary) bool { return len(img.RepoTags)+len(img.RepoDigests) > 0 }

// beneath returns the image that another was made from, if the bench knows it.
func (f family) beneath(img image.Summary) image.Summary {
	below := f.images[img.ParentID]
	for f.steps[below.ID] && below.ParentID != "" {
		below = f.images[below.ParentID]
	}
	if below.ID == "" {
		return f.images[img.Labels[labelParent]]
	}
	return below
}

// ownSteps returns the steps that lead to an image and to no other, the last first.
func (f family) ownSteps(img image.Summary) (ids []string) {
	for img = f.images[img.ParentID]; f.steps[img.ID] && f.children[img.ID] == 1 && img.ParentID != ""; img = f.images[img.ParentID] {
		ids = append(ids, img.ID)
	}
	return ids
}

// ours reports whether gsd made or pulled an image. Labels alone cannot tell, since whatever is built on it inherits them.
func (f family) ours(img image.Summary) bool {
	if img.Labels[labelKind] == "" {
		return false
	}
	if named(img) {
		return !slices.ContainsFunc(names(img), func(name string) bool {
			// A digest shows that the registry has had the image, so it can be pulled again.
			pulled := len(img.RepoDigests) > 0 && (strings.HasPrefix(name, f.pulled+":") || strings.HasPrefix(name, f.pulled+"@"))
			return !pulled && !strings.HasPrefix(name, namespace)
		})
	}
	return f.beneath(img).Labels[labelKind] != img.Labels[labelKind]
}

// classify returns the kind of one of gsd's images, and how many of its bytes are those of what it was made from.
func (f family) classify(img image.Summary) (kind Kind, inherited int64) {
	kind, parent, below := Kind(img.Labels[labelKind]), img.Labels[labelParent], f.beneath(img)
	noted, _ := strconv.ParseInt(img.Labels[labelParentBytes], 10, 64) // not every kind has the label
	switch {
	case !named(img) && kind == KindTester && named(below) && below.ID != parent:
		return KindBuilder, below.Size // Podman puts a build's labels on each of its stages
	case named(img) && !strings.HasPrefix(names(img)[0], namespace):
		noted = 0 // a pulled image has brought its base along
	}
	// The listing comes first: with the containerd store, Docker 28 measures an image otherwise when asked for it alone.
	return kind, cmp.Or(f.images[parent].Size, noted, below.Size)
}

// caches returns gsd's images. It holds those that are needed, by id or name, or are beneath one that is, or beneath another's image.
func (f family) caches(needed map[string]bool) (caches []*Cache) {
	byID := map[string]*Cache{}
	for id, img := range f.images {
		if f.steps[id] || !f.ours(img) {
			continue
		}
		kind, inherited := f.classify(img)
		c := &Cache{
			Kind: kind, Name: fmt.Sprintf("%.12s", strings.TrimPrefix(id, "sha256:")),
			Bytes: max(img.Size-inherited, 0), LastUsed: time.Unix(img.Created, 0).UTC(),
			id: id, tags: img.RepoTags, steps: f.ownSteps(img), project: img.Labels[labelProject],
		}
		if len(c.tags) > 0 {
			c.Name = c.tags[0]
		}
		byID[id], caches = c, append(caches, c)
	}
	nearest := func(img image.Summary) *Cache {
		for img.ID != "" && byID[img.ID] == nil {
			img = f.beneath(img)
		}
		return byID[img.ID]
	}
	for id, c := range byID {
		c.parent = nearest(f.beneath(f.images[id]))
	}
	for id, img := range f.images {
		foreign := byID[id] == nil && !f.steps[id]
		if foreign || needed[id] || slices.ContainsFunc(img.RepoTags, func(tag string) bool { return needed[tag] }) {
			nearest(img).hold()
		}
	}
	return caches
}
