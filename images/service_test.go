package images

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func TestPinnedToAPlatform(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := strings.TrimPrefix(server.URL, "http://") + "/db"

	var index v1.ImageIndex = empty.Index
	pinned := map[string]string{}
	for _, processor := range []string{"amd64", "arm64"} {
		image, _ := random.Image(8, 1)
		digest, _ := image.Digest()
		pinned[processor] = repository + "@" + digest.String()
		platform := &v1.Platform{OS: "linux", Architecture: processor}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	tag, _ := name.ParseReference(repository)
	if err := remote.WriteIndex(tag, index); err != nil {
		t.Fatal(err)
	}

	for platform, processor := range map[string]string{
		"linux/amd64": "amd64", "linux/x86_64": "amd64", "linux/arm64/v8": "arm64", "aarch64": "arm64", "linux/arm": "",
	} {
		if got, err := pinnedTo(t.Context(), repository, platform); got != pinned[processor] || (err != nil) != (got == "") {
			t.Errorf("%s: got %q, %v", platform, got, err)
		}
	}
}
