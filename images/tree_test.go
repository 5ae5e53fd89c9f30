package images

import (
	"slices"
	"testing"

	"github.com/docker/docker/api/types/image"
)

// testerLabels returns the labels of a Tester Image that was built on an image of 100 bytes.
func testerLabels(parentID string) map[string]string {
	return madeFrom(KindTester, Image{ID: parentID, Size: 100})
}

func onlyCache(t *testing.T, caches []*Cache) *Cache {
	t.Helper()
	if len(caches) != 1 {
		t.Fatalf("got %d caches, want 1", len(caches))
	}
	return caches[0]
}

// The listing has the form that Podman 4.3 gives.
func TestCachesAsPodmanListsThem(t *testing.T) {
	const name = "gsd-test/linux-node24:dev"
	listed := []image.Summary{
		{ID: "sha256:base", RepoTags: []string{"docker.io/library/node:24"}, Size: 100},
		{ID: "sha256:step", ParentID: "base", Labels: testerLabels("sha256:base"), Size: 105},
		{
			ID: "sha256:top", ParentID: "step", Labels: testerLabels("sha256:base"), Size: 110,
			RepoTags:    []string{"docker.io/" + name},
			RepoDigests: []string{"docker.io/gsd-test/linux-node24@sha256:1"},
		},
	}
	got := onlyCache(t, newImageTree(listed, "").caches(map[string]bool{name: true}))
	if got.Name != name || got.Bytes != 10 || !got.kept {
		t.Errorf("got %+v, want the Tester Image, of 10 bytes and kept", got)
	}
}

func TestBuilderAsPodmanLabelsIt(t *testing.T) {
	listed := []image.Summary{
		{ID: "sha256:base", RepoTags: []string{"docker.io/library/node:24"}, Size: 100},
		{ID: "sha256:go", RepoTags: []string{"docker.io/library/golang:1.26"}, Size: 200},
		{ID: "sha256:stage", ParentID: "go", Labels: testerLabels("sha256:base"), Size: 208},
	}
	got := onlyCache(t, newImageTree(listed, "").caches(nil))
	if got.Kind != KindBuilder || got.Bytes != 8 {
		t.Errorf("got %+v, want a builder of 8 bytes", got)
	}
}

// The listing has the form that Docker 28 gives with the containerd store, after a shared step has gone.
func TestCachesInTheContainerdStore(t *testing.T) {
	listed := []image.Summary{
		{ID: "sha256:base", RepoTags: []string{"node:24"}, Size: 200},
		{ID: "sha256:shared", ParentID: "sha256:gone", Size: 202},
		{ID: "sha256:foreign", ParentID: "sha256:shared", Size: 203},
		{ID: "sha256:own", ParentID: "sha256:shared", Size: 205},
		{
			ID: "sha256:top", ParentID: "sha256:own", Labels: testerLabels("sha256:base"), Size: 210,
			RepoTags: []string{"gsd-test/linux-node24:dev"},
		},
	}
	got := onlyCache(t, newImageTree(listed, "").caches(nil))
	if got.Bytes != 10 || !slices.Equal(got.steps, []string{"sha256:own"}) {
		t.Errorf("got %+v, want 10 bytes and only its own step", got)
	}
}

func TestPulledTesterImagesAreCaches(t *testing.T) {
	labels := testerLabels("sha256:elsewhere")
	listed := []image.Summary{
		{
			ID: "sha256:pulled", Labels: labels, Size: 110,
			RepoTags: []string{"example.com/gsd:v1"}, RepoDigests: []string{"example.com/gsd@sha256:1"},
		},
		{ID: "sha256:unpushed", Labels: labels, Size: 110, RepoTags: []string{"example.com/gsd:v2"}},
		{
			ID: "sha256:foreign", Labels: labels, Size: 120,
			RepoTags: []string{"example.com/gsd-ci:v1"}, RepoDigests: []string{"example.com/gsd-ci@sha256:2"},
		},
	}
	got := onlyCache(t, newImageTree(listed, "example.com/gsd").caches(nil))
	if got.id != "sha256:pulled" || got.Bytes != 110 {
		t.Errorf("got %+v, want the pulled image at its whole size", got)
	}

	caches := newImageTree(listed, "").caches(nil)
	if len(caches) != 0 {
		t.Errorf("with no repository, got %+v", caches[0])
	}
}

func TestPulledImageThatHasLostItsTagKeepsItsSize(t *testing.T) {
	listed := []image.Summary{{
		ID: "sha256:stale", Labels: testerLabels("sha256:elsewhere"), Size: 110,
		RepoDigests: []string{"example.com/gsd@sha256:1"},
	}}
	got := onlyCache(t, newImageTree(listed, "example.com/gsd").caches(nil))
	if got.Bytes != 110 {
		t.Errorf("got %+v, want 110 bytes", got)
	}
}
