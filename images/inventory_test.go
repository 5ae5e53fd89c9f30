package images

import (
	"slices"
	"testing"

	"github.com/docker/docker/api/types/image"
)

// The listing has the form that Podman 4.3 gives.
func TestCachesAsPodmanListsThem(t *testing.T) {
	tester := map[string]string{labelKind: string(KindTester), labelParent: "sha256:base"}
	caches := newFamily([]image.Summary{
		{ID: "sha256:base", RepoTags: []string{"docker.io/library/node:24"}, Size: 100},
		{ID: "sha256:step", ParentID: "base", Labels: tester, Size: 105},
		{ID: "sha256:top", ParentID: "step", Labels: tester, Size: 110,
			RepoTags: []string{"docker.io/gsd-test/linux-node24:dev"}, RepoDigests: []string{"docker.io/gsd-test/linux-node24@sha256:1"}},
	}, "").caches(map[string]bool{"gsd-test/linux-node24:dev": true})
	if len(caches) != 1 {
		t.Fatalf("%d caches, want the Tester Image alone", len(caches))
	}
	if c := caches[0]; c.Name != "gsd-test/linux-node24:dev" || c.Bytes != 10 || !c.held {
		t.Errorf("%+v", c)
	}
}

func TestBuilderAsPodmanLabelsIt(t *testing.T) {
	caches := newFamily([]image.Summary{
		{ID: "sha256:base", RepoTags: []string{"docker.io/library/node:24"}, Size: 100},
		{ID: "sha256:go", RepoTags: []string{"docker.io/library/golang:1.26"}, Size: 200},
		{ID: "sha256:stage", ParentID: "go", Size: 208, Labels: map[string]string{labelKind: string(KindTester), labelParent: "sha256:base"}},
	}, "").caches(nil)
	if len(caches) != 1 || caches[0].Kind != KindBuilder || caches[0].Bytes != 8 {
		t.Errorf("%+v", caches)
	}
}

// The listing has the form that Docker 28 gives with the containerd store, after a shared step has gone.
func TestCachesInTheContainerdStore(t *testing.T) {
	caches := newFamily([]image.Summary{
		{ID: "sha256:base", RepoTags: []string{"node:24"}, Size: 200},
		{ID: "sha256:shared", ParentID: "sha256:gone", Size: 202},
		{ID: "sha256:another's", ParentID: "sha256:shared", Size: 203},
		{ID: "sha256:own", ParentID: "sha256:shared", Size: 205},
		{ID: "sha256:top", ParentID: "sha256:own", RepoTags: []string{"gsd-test/linux-node24:dev"}, Size: 210,
			Labels: map[string]string{labelKind: string(KindTester), labelParent: "sha256:base", labelParentBytes: "100"}},
	}, "").caches(nil)
	if len(caches) != 1 {
		t.Fatalf("%d caches, want the Tester Image alone", len(caches))
	}
	if c := caches[0]; c.Bytes != 10 || !slices.Equal(c.steps, []string{"sha256:own"}) {
		t.Errorf("%+v", c)
	}
}

func TestPulledTesterImagesAreCaches(t *testing.T) {
	tester := map[string]string{labelKind: string(KindTester), labelParent: "sha256:elsewhere", labelParentBytes: "100"}
	listed := []image.Summary{
		{ID: "sha256:pulled", Labels: tester, Size: 110, RepoTags: []string{"example.com/gsd:v1"}, RepoDigests: []string{"example.com/gsd@sha256:1"}},
		{ID: "sha256:unpushed", Labels: tester, Size: 110, RepoTags: []string{"example.com/gsd:v2"}},
		{ID: "sha256:another's", Labels: tester, Size: 120, RepoTags: []string{"example.com/gsd-ci:v1"}, RepoDigests: []string{"example.com/gsd-ci@sha256:2"}},
	}
	if caches := newFamily(listed, "example.com/gsd").caches(nil); len(caches) != 1 || caches[0].id != "sha256:pulled" || caches[0].Bytes != 110 {
		t.Errorf("want the pulled image alone, at its whole size: %+v", caches)
	}
	if caches := newFamily(listed, "").caches(nil); len(caches) != 0 {
		t.Errorf("with no repository: %+v", caches[0])
	}
}

func TestPulledImageThatHasLostItsTagKeepsItsSize(t *testing.T) {
	caches := newFamily([]image.Summary{{
		ID: "sha256:stale", Size: 110, RepoDigests: []string{"example.com/gsd@sha256:1"},
		Labels: map[string]string{labelKind: string(KindTester), labelParent: "sha256:elsewhere", labelParentBytes: "100"},
	}}, "example.com/gsd").caches(nil)
	if len(caches) != 1 || caches[0].Bytes != 110 {
		t.Errorf("want one cache of 110 bytes: %+v", caches)
	}
}
