package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	fakeregistry "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"gsd/images"
	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/spec"
)

// fixture is a registry in this process, and one workstation's cache.
type fixture struct {
	*testing.T
	host, dir string
	recipe    images.Recipe

	mu       sync.Mutex
	requests []string
	login    string // if set, the Authorization header that the registry asks for
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	f := &fixture{T: t, dir: t.TempDir()}
	handler := fakeregistry.New(fakeregistry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.requests = append(f.requests, r.Method+" "+r.URL.Path)
		refused := f.login != "" && r.Header.Get("Authorization") != f.login
		f.mu.Unlock()
		if refused {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "members only", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.host = server.Listener.Addr().String()
	f.recipe = images.Recipe{
		Name: "node24", OS: spec.Linux, Toolchain: "node", Version: "v1", Repository: f.host + "/gsd",
	}
	return f
}

// store returns the store of a new run, whose sandboxes export the given bytes.
func (f *fixture) store(exported []byte) *Store {
	return &Store{
		Repository: f.recipe.Repository, Mirror: f.host + "/hub", Dir: f.dir, Log: io.Discard, Note: func(string) {},
		Export: func(_ context.Context, _ string, w io.Writer) error {
			_, err := w.Write(exported)
			return err
		},
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// file is an entry of a test's layer. A name that ends in a slash is a folder.
type file struct {
	name, content, link string
	uid                 int
}

func (f *fixture) archive(files ...file) []byte {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)
	for _, file := range files {
		header := &tar.Header{Name: file.name, Mode: 0o755, Uid: file.uid, Size: int64(len(file.content))}
		if file.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.link
		}
		f.must(archive.WriteHeader(header))
		_, err := io.WriteString(archive, file.content)
		f.must(err)
	}
	f.must(errors.Join(archive.Close(), compressed.Close()))
	return buffer.Bytes()
}

func (f *fixture) image(architecture string, config v1.Config, files ...file) v1.Image {
	configFile := &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: config}
	image, err := mutate.ConfigFile(empty.Image, configFile)
	f.must(err)
	image, err = mutate.AppendLayers(image, static.NewLayer(f.archive(files...), types.DockerLayer))
	f.must(err)
	return image
}

func (f *fixture) publish(ref string, image remote.Taggable) {
	location, err := name.ParseReference(ref)
	f.must(err)
	f.must(remote.Push(location, image))
}

// publishTester publishes an image with the sentinels of a recipe.
func (f *fixture) publishTester(recipe images.Recipe, architecture string) {
	labels := map[string]string{images.LabelVersion: recipe.Version, images.LabelRecipe: recipe.Digest()}
	labels[reaper.Prefix+"toolchain"] = "the same"
	hook := file{name: "opt/gsd/hooks/hook", content: recipe.Version}
	watchdog := file{name: "opt/gsd/bin/gsd-watchdog", content: "the watchdog"}
	f.publish(recipe.PublishedRef(), f.image(architecture, v1.Config{Labels: labels}, hook, watchdog))
}

func (f *fixture) tester() images.Image {
	f.publishTester(f.recipe, "amd64")
	tester, _, err := f.store(nil).Tester(f.Context(), f.recipe)
	f.must(err)
	return tester
}

// pull returns an image as a node would get it.
func (f *fixture) pull(id string) (v1.Config, map[string]file) {
	image, err := f.store(nil).openByID(f.Context(), id)
	f.must(err)
	files := map[string]file{}
	for entry, err := range entriesOf(image) {
		f.must(err)
		content, err := io.ReadAll(entry.content)
		f.must(err)
		found := file{name: entry.Name, content: string(content), link: entry.Linkname, uid: entry.Uid}
		if entry.Typeflag == tar.TypeDir {
			found.name += "/"
		}
		files[found.name] = found
	}
	configFile, err := image.ConfigFile()
	f.must(err)
	return configFile.Config, files
}

func (f *fixture) wantError(err error, text, hint string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || !strings.Contains(spec.HintOf(err), hint) {
		f.Errorf("got %v with the hint %q, want %q with the hint %q", err, spec.HintOf(err), text, hint)
	}
}

var deps = images.Layer{Kind: images.KindDeps, Key: "lockfile", Project: "shop"}

func saveAtOnce(save func(string) error) error { return save("pod") }

func TestTesterMustBePublishedAndCurrent(t *testing.T) {
	f := newFixture(t)
	const command = "`gsd images build --push node24`"
	_, _, err := f.store(nil).Tester(t.Context(), f.recipe)
	f.wantError(err, "is not published", command)

	other := f.recipe
	other.Base = "another-base"
	f.publishTester(other, "amd64")
	_, _, err = f.store(nil).Tester(t.Context(), f.recipe)
	f.wantError(err, "is stale: its "+images.LabelRecipe, command)

	f.publishTester(f.recipe, "arm64")
	_, _, err = f.store(nil).Tester(t.Context(), f.recipe)
	f.wantError(err, "it is for linux/arm64", command)

	tester := f.tester()
	if !strings.HasPrefix(tester.ID, f.recipe.Repository+"@sha256:") {
		t.Errorf("the id %q is not a reference by digest", tester.ID)
	}
}

func TestProjectsOwnRecipeIsSavedForPublishing(t *testing.T) {
	f := newFixture(t)
	f.tester() // the stock image must not be taken for it
	f.recipe.Packages = []string{"jq"}
	_, _, err := f.store(nil).Tester(t.Context(), f.recipe)
	saved, _ := filepath.Glob(filepath.Join(f.dir, home.Registry, "recipe-*"))
	if len(saved) != 1 {
		t.Fatalf("the saved recipes are %q", saved)
	}
	f.wantError(err, "is not published", saved[0])

	recipe, err := ReadRecipe(saved[0])
	f.must(err)
	f.publishTester(recipe, "amd64")
	_, _, err = f.store(nil).Tester(t.Context(), f.recipe)
	f.must(err)

	f.must(os.WriteFile(saved[0], []byte("{}"), 0o600))
	_, err = ReadRecipe(saved[0])
	f.wantError(err, "is not the recipe of an image", "running it again")
}

func TestDockerCredentialsAreUsed(t *testing.T) {
	f := newFixture(t)
	tester := f.tester()
	secret := base64.StdEncoding.EncodeToString([]byte("me:secret"))
	f.mu.Lock()
	f.login = "Basic " + secret
	f.mu.Unlock()
	_, _, err := f.store(nil).Tester(t.Context(), f.recipe)
	f.wantError(err, "members only", "docker login "+f.host)

	config := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, f.host, secret)
	f.must(os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), config, 0o600))
	_, _, err = f.store(f.archive()).Layer(t.Context(), deps, tester, saveAtOnce)
	f.must(err)
}

func TestLayerIsMadeOnceAndShared(t *testing.T) {
	f := newFixture(t)
	tester := f.tester()
	exported := f.archive(file{name: "work/package.js", content: "installed"})
	var fills atomic.Int32
	fill := func(save func(string) error) error {
		fills.Add(1)
		return save("pod")
	}
	var cells sync.WaitGroup
	for range 4 {
		cells.Go(func() {
			if _, _, err := f.store(exported).Layer(t.Context(), deps, tester, fill); err != nil {
				t.Error(err)
			}
		})
	}
	cells.Wait()

	f.dir = t.TempDir() // another workstation
	layer, cached, err := f.store(nil).Layer(t.Context(), deps, tester, fill)
	f.must(err)
	if !cached || fills.Load() != 1 {
		t.Errorf("cached = %v after %d fills, want one fill", cached, fills.Load())
	}
	config, files := f.pull(layer.ID)
	if files["/work/package.js"].content != "installed" || files["/opt/gsd/bin/gsd-watchdog"].content == "" {
		t.Errorf("the image has the files %v", files)
	}
	if config.Labels[images.LabelRecipe] != f.recipe.Digest() || layer.ParentID() != tester.ID || !layer.IsLayer() {
		t.Errorf("the image has the labels %v", config.Labels)
	}
	_, err = f.store(nil).Service(t.Context(), layer.ID, "")
	f.wantError(err, "one of gsd's cache images", "ordinary image")
}

func TestLayerOutlastsARelease(t *testing.T) {
	f := newFixture(t)
	packages := f.archive(file{name: "package", content: "installed"})
	_, _, err := f.store(packages).Layer(t.Context(), deps, f.tester(), saveAtOnce)
	f.must(err)

	f.recipe.Version = "v9"
	tester := f.tester()
	refuse := func(func(string) error) error { return errors.New("it installs again") }
	layer, cached, err := f.store(nil).Layer(t.Context(), deps, tester, refuse)
	f.must(err)
	_, files := f.pull(layer.ID)
	if !cached || files["/package"].content != "installed" || files["/opt/gsd/hooks/hook"].content != "v9" {
		t.Errorf("cached = %v, and the image has the files %v", cached, files)
	}
	if problem := deps.Problem(layer, tester); problem != "" {
		t.Error(problem)
	}
}

func TestLayerIsMadeAgainWhenAskedOrWhenItsParentChanges(t *testing.T) {
	f := newFixture(t)
	tester := f.tester()
	made := func(layer images.Layer, parent images.Image, content string) images.Image {
		t.Helper()
		store := f.store(f.archive(file{name: content}))
		image, cached, err := store.Layer(t.Context(), layer, parent, saveAtOnce)
		f.must(err)
		if cached {
			t.Errorf("%s came from the cache", content)
		}
		return image
	}
	source := images.Layer{Kind: images.KindSource, Key: "commit", Project: "shop"}
	renewed := deps
	renewed.Renew = true
	made(source, made(deps, tester, "old-packages"), "sources")
	top := made(source, made(renewed, tester, "new-packages"), "sources")

	_, files := f.pull(top.ID)
	if files["/new-packages"].name == "" || files["/old-packages"].name != "" {
		t.Errorf("the image has the files %v", files)
	}
}

func TestWarmRunAsksOnceForEachImage(t *testing.T) {
	f := newFixture(t)
	_, _, err := f.store(f.archive()).Layer(t.Context(), deps, f.tester(), saveAtOnce)
	f.must(err)

	f.requests = nil
	store := f.store(nil)
	testerRef := store.Refs(f.recipe)[0]
	store.LookAhead(t.Context(), testerRef, deps.Ref(testerRef))
	tester, _, err := store.Tester(t.Context(), f.recipe)
	f.must(err)
	_, _, err = store.Layer(t.Context(), deps, tester, nil)
	f.must(err)

	tag, _ := images.LayerTag(deps.Ref(testerRef))
	want := []string{"GET /v2/", "HEAD /v2/gsd/manifests/" + tag, "HEAD /v2/gsd/manifests/v1-linux-node24"}
	got := slices.Sorted(slices.Values(f.requests))
	if !slices.Equal(got, want) {
		t.Errorf("the requests were %q, want %q", got, want)
	}
}

func TestBadLayerIsNeverPushed(t *testing.T) {
	f := newFixture(t)
	tester := f.tester()
	limit := maxLayerBytes
	maxLayerBytes = 1 << 20
	t.Cleanup(func() { maxLayerBytes = limit })

	whole := f.archive(file{name: "a", content: "text"})
	for _, test := range []struct {
		exported []byte
		want     string
	}{
		{nil, "EOF"},
		{[]byte("this is not a layer"), "invalid header"},
		{whole[:len(whole)-4], "unexpected EOF"},
		{f.archive(file{name: "../outside"}), "outside its root"},
		{make([]byte, 2<<20), "more than 1MiB"},
		{f.archive(file{name: "zeros", content: string(make([]byte, 2<<20))}), "more than 1MiB"},
	} {
		_, _, err := f.store(test.exported).Layer(t.Context(), deps, tester, saveAtOnce)
		f.wantError(err, test.want, "")
	}
	// The executor tells a failed install from other errors, so that error must come back.
	failed := errors.New("the install failed")
	_, _, err := f.store(whole).Layer(t.Context(), deps, tester, func(func(string) error) error { return failed })
	if !errors.Is(err, failed) {
		t.Errorf("got %v, want the error of fill", err)
	}

	if f.store(nil).LookAhead(t.Context(), tester.Ref, deps.Ref(tester.Ref))() != 1 {
		t.Error("the repository should have the Tester Image and no layer")
	}
	left, _ := filepath.Glob(filepath.Join(f.dir, home.Registry, "layer-*"))
	if len(left) > 0 {
		t.Errorf("files were left: %q", left)
	}
}

func TestServiceComesThroughTheMirrorForTheBenchsPlatform(t *testing.T) {
	f := newFixture(t)
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{"arm64", "amd64"} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        f.image(architecture, v1.Config{Cmd: []string{architecture}}),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	f.publish(f.host+"/hub/library/postgres:17", index)
	for platform, want := range map[string]string{"": "amd64", "linux/arm64": "arm64"} {
		store := f.store(nil)
		store.Platform = platform
		service, err := store.Service(t.Context(), "postgres:17", "")
		f.must(err)
		pulled, _ := f.pull(service.ID)
		if service.Config.Cmd[0] != want || pulled.Cmd[0] != want {
			t.Errorf("platform %q got %q, and its id leads to %q", platform, service.Config.Cmd, pulled.Cmd)
		}
	}

	_, err := f.store(nil).Service(t.Context(), "postgres:71", "")
	f.wantError(err, "no registry has the image postgres:71", "check its name")
	f.publish(f.host+"/team/queue", f.image("arm64", v1.Config{}))
	_, err = f.store(nil).Service(t.Context(), f.host+"/team/queue", "")
	f.wantError(err, "is for linux/arm64, not linux/amd64", "platform")
}
