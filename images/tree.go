package images

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/api/types/image"
)

// imageTree is all the images of an engine, and which was made from which. Its maps go by id.
type imageTree struct {
	images     map[string]image.Summary
	isStep     map[string]bool // the image only exists for the next instruction of a build
	children   map[string]int
	repository string // that Tester Images are pulled from, or ""
}

func newImageTree(listed []image.Summary, repository string) imageTree {
	t := imageTree{
		images:     map[string]image.Summary{},
		isStep:     map[string]bool{},
		children:   map[string]int{},
		repository: shortName(repository),
	}
	for _, img := range listed {
		img.RepoTags = shortNames(img.RepoTags)
		img.RepoDigests = shortNames(img.RepoDigests)
		if img.ParentID != "" && !strings.Contains(img.ParentID, ":") {
			img.ParentID = "sha256:" + img.ParentID // Podman leaves the algorithm out of this one field
		}
		t.images[img.ID] = img
	}
	for _, img := range t.images {
		t.isStep[img.ParentID] = !hasName(t.images[img.ParentID])
		t.children[img.ParentID]++
	}
	// A parent that gsd has recorded is a finished image, even if a newer one has since taken its name.
	for _, img := range listed {
		delete(t.isStep, img.Labels[labelParent])
	}
	return t
}

// shortNames drops Docker's placeholder for no name, and shortens the rest.
func shortNames(long []string) []string {
	var short []string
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

func namesOf(img image.Summary) []string { return slices.Concat(img.RepoTags, img.RepoDigests) }

func hasName(img image.Summary) bool { return len(img.RepoTags)+len(img.RepoDigests) > 0 }

// baseOf returns the finished image that another was made from. It has no ID if the engine does not have it.
func (t imageTree) baseOf(img image.Summary) image.Summary {
	base := t.images[img.ParentID]
	for t.isStep[base.ID] && base.ParentID != "" {
		base = t.images[base.ParentID]
	}
	if base.ID == "" {
		return t.images[img.Labels[labelParent]]
	}
	return base
}

// ownSteps returns the steps that lead to an image and to no other, the last first.
func (t imageTree) ownSteps(img image.Summary) []string {
	var ids []string
	step := t.images[img.ParentID]
	for t.isStep[step.ID] && t.children[step.ID] == 1 && step.ParentID != "" {
		ids = append(ids, step.ID)
		step = t.images[step.ParentID]
	}
	return ids
}

// isOurs reports whether gsd made or pulled an image.
// Labels alone cannot tell, since whatever is built on one of gsd's images inherits them.
func (t imageTree) isOurs(img image.Summary) bool {
	if img.Labels[labelKind] == "" {
		return false
	}
	if !hasName(img) {
		return t.baseOf(img).Labels[labelKind] != img.Labels[labelKind]
	}
	// A digest shows that the registry has had the image, so it can be pulled again.
	canPull := len(img.RepoDigests) > 0
	for _, name := range namesOf(img) {
		inRepository := strings.HasPrefix(name, t.repository+":") || strings.HasPrefix(name, t.repository+"@")
		pulled := canPull && inRepository
		if !pulled && !strings.HasPrefix(name, namespace) {
			return false
		}
	}
	return true
}

// classify returns the kind of one of gsd's images, and how many of its bytes belong to its base.
func (t imageTree) classify(img image.Summary) (kind Kind, inherited int64) {
	kind = Kind(img.Labels[labelKind])
	parentID := img.Labels[labelParent]
	base := t.baseOf(img)
	if !hasName(img) && kind == KindTester && hasName(base) && base.ID != parentID {
		return KindBuilder, base.Size // Podman puts a build's labels on each of its stages
	}
	recorded, _ := strconv.ParseInt(img.Labels[labelParentBytes], 10, 64) // not every kind has the label
	if hasName(img) && !strings.HasPrefix(namesOf(img)[0], namespace) {
		recorded = 0 // a pulled image has brought its base along
	}
	// The size in the listing is preferred. With the containerd store, Docker 28 gives
	// another size when it is asked for one image, and that is the one that was recorded.
	return kind, cmp.Or(t.images[parentID].Size, recorded, base.Size)
}

// cacheOf describes one of gsd's images.
func (t imageTree) cacheOf(img image.Summary) *Cache {
	kind, inherited := t.classify(img)
	name := fmt.Sprintf("%.12s", strings.TrimPrefix(img.ID, "sha256:"))
	if len(img.RepoTags) > 0 {
		name = img.RepoTags[0]
	}
	return &Cache{
		Kind:     kind,
		Name:     name,
		Bytes:    max(img.Size-inherited, 0),
		LastUsed: time.Unix(img.Created, 0).UTC(),
		id:       img.ID,
		tags:     img.RepoTags,
		steps:    t.ownSteps(img),
		project:  img.Labels[labelProject],
	}
}

// caches returns gsd's images. It marks as kept those that are needed, by id or by name,
// and those that a needed image or someone else's image is built on.
func (t imageTree) caches(needed map[string]bool) []*Cache {
	var caches []*Cache
	byID := map[string]*Cache{}
	for id, img := range t.images {
		if !t.isStep[id] && t.isOurs(img) {
			byID[id] = t.cacheOf(img)
			caches = append(caches, byID[id])
		}
	}
	nearest := func(img image.Summary) *Cache {
		for img.ID != "" && byID[img.ID] == nil {
			img = t.baseOf(img)
		}
		return byID[img.ID]
	}
	for id, cache := range byID {
		cache.parent = nearest(t.baseOf(t.images[id]))
	}
	for id, img := range t.images {
		foreign := byID[id] == nil && !t.isStep[id]
		neededByName := slices.ContainsFunc(img.RepoTags, func(tag string) bool { return needed[tag] })
		if foreign || needed[id] || neededByName {
			nearest(img).keep()
		}
	}
	return caches
}
