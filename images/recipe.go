// Package images provides what containers are made from: Tester Images, checked
// by their sentinels, and the dependency and source layers on top of them.
package images

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"gsd"
	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/spec"
)

// The labels of gsd's images and volumes.
const (
	// The sentinels of a Tester Image, which its layers inherit.
	LabelVersion = reaper.Prefix + "image-version"
	LabelRecipe  = reaper.Prefix + "recipe"

	labelKind        = reaper.Prefix + "kind"
	labelParent      = reaper.Prefix + "parent"  // the id of the image that it was made from
	labelOver        = reaper.Prefix + "over"    // the id of the image that a layer takes the place of
	labelContent     = reaper.Prefix + "content" // a random text that a layer gets when it is made, and then keeps
	labelDepth       = reaper.Prefix + "depth"
	labelToolchain   = reaper.Prefix + "toolchain" // a key for all of a Tester Image but the watchdog and the hooks
	labelParentBytes = reaper.Prefix + "parent-bytes"
	labelFrom        = reaper.Prefix + "from" // a key for the images that a project's Dockerfile uses
	labelProject     = reaper.Prefix + "project"
)

// Kind is the purpose of an image or a volume.
type Kind string

// The kinds.
const (
	KindCustom  Kind = "custom"  // built from a project's Dockerfile
	KindBuilder Kind = "builder" // the stage that compiles the watchdog
	KindTester  Kind = "tester"
	KindDeps    Kind = "deps"
	KindSource  Kind = "source"
	KindCache   Kind = "cache" // a volume
)

// namespace starts the name of every image that gsd makes.
const namespace = "gsd-test/"

// Recipe says which Tester Image a cell needs.
type Recipe struct {
	Name      string // the toolchain and its version: "node24"
	OS        string // of the container
	Toolchain string // the name of its file in Dockerfiles/
	Base      string // the toolchain's official image, or the user's own

	Custom     bool    // Base is the user's own
	Dockerfile string  // if set, the path in Context of the file that Base is built from
	Context    Context // the project's files that Dockerfile reads
	Packages   []string
	Added      []AddedToolchain // further toolchains

	Version    string // the expected image-version sentinel
	Repository string // if set, where the image is published
}

// AddedToolchain is a toolchain that is copied into a Tester Image from its official image.
type AddedToolchain struct {
	Toolchain, Base string
}

// NeedsLibraries reports whether the toolchain must bring system libraries with it into another image.
func (t AddedToolchain) NeedsLibraries() bool {
	return strings.Contains(fragment("added/"+t.Toolchain), "install-packages.sh")
}

// Stock reports whether the image is one of gsd's own, which no project has changed.
func (r Recipe) Stock() bool { return !r.Custom && len(r.Packages) == 0 && len(r.Added) == 0 }

// Pulled reports whether a Docker engine gets the image from a registry, and does not build it.
func (r Recipe) Pulled() bool { return r.Repository != "" && r.Stock() }

// Ref returns the image's name on a Docker engine.
func (r Recipe) Ref(platform string) string {
	if r.Pulled() {
		return r.PublishedRef()
	}
	return fmt.Sprintf("%s%s-%s:%s-%s", namespace, r.OS, r.Name, r.versionTag(), home.Key(r.Digest(), platform)[:12])
}

// PublishedRef returns the image's name in the recipe's repository.
// A project's own image also has a key in its tag, since many projects share the repository.
func (r Recipe) PublishedRef() string {
	ref := fmt.Sprintf("%s:%s-%s-%s", r.Repository, r.versionTag(), r.OS, r.Name)
	if r.Stock() {
		return ref
	}
	return ref + "-" + home.Key(r.Digest())[:12]
}

// versionTag spells the version for a tag, which cannot hold the "+" of "+dirty".
func (r Recipe) versionTag() string { return strings.ReplaceAll(r.Version, "+", "-") }

// Problem compares an image's sentinels with the recipe. It says what keeps the image from running tests, or "".
func (r Recipe) Problem(image Image) string {
	if image.ID == "" {
		return Missing
	}
	sentinels := []struct{ label, want string }{{LabelVersion, r.Version}, {LabelRecipe, r.Digest()}}
	for _, sentinel := range sentinels {
		found := image.Labels[sentinel.label]
		if found != sentinel.want {
			return fmt.Sprintf("its %s is %q, expected %q", sentinel.label, found, sentinel.want)
		}
	}
	return ""
}

// Digest returns the recipe sentinel: a digest of the Dockerfile, the watchdog and the hooks.
func (r Recipe) Digest() string {
	dockerfile := r.dockerfile("watchdog")
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%q\n%s", embedded().Digest, r.base(), r.Packages, dockerfile))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// base names the image that the recipe starts from.
func (r Recipe) base() string {
	if r.Dockerfile == "" {
		return r.Base
	}
	return namespace + string(KindCustom) + ":" + home.Key(r.Dockerfile, r.Context.Digest)
}

// dockerfile joins the files that Dockerfiles/README.md describes. Tools names the one that provides gsd's programs.
func (r Recipe) dockerfile(tools string) []byte {
	return []byte(r.fragment(tools) + r.toolchainSteps() + r.fragment("tester"))
}

// toolchainSteps returns the instructions that come before gsd's own files are added.
func (r Recipe) toolchainSteps() string {
	text := r.fragment(r.Toolchain)
	if r.Custom {
		text = r.fragment("custom")
	}
	for _, other := range r.Added {
		text += strings.ReplaceAll(fragment("added/"+other.Toolchain), "${IMAGE}", other.Base)
		text += strings.TrimPrefix(fragment(other.Toolchain), "FROM ${BASE}\n")
	}
	if len(r.Packages) > 0 {
		text += r.fragment("packages")
	}
	return text
}

// toolchainKey stands for those instructions, and for the files and the arguments that they use.
func (r Recipe) toolchainKey() string {
	inputs, _ := readBuildInputs([]byte(r.toolchainSteps())) // the build finds fault with a bad one
	texts := append([]string{r.toolchainSteps()}, r.Packages...)
	for _, name := range inputs.sources {
		texts = append(texts, string(embedded().Files[name]))
	}
	return home.Key(texts...)
}

// fragment returns a file of Dockerfiles/ for the recipe's system.
func (r Recipe) fragment(name string) string {
	if r.OS == spec.Windows {
		name = "windows/" + name
	}
	return fragment(name)
}

// fragment returns a file of Dockerfiles/, or "" if there is none. A test checks that each toolchain has one.
func fragment(name string) string {
	data, _ := gsd.Recipes.ReadFile("Dockerfiles/" + name + ".Dockerfile")
	return string(data)
}

// embedded is the build context of every Tester Image.
var embedded = sync.OnceValue(func() Context {
	files := map[string][]byte{"src/go.mod": []byte("module gsd\n\ngo 1.26\n")}
	// Reading an embedded tree cannot fail.
	_ = fs.WalkDir(gsd.Recipes, ".", func(name string, entry fs.DirEntry, _ error) error {
		target := placeInContext(name)
		if target != "" && !entry.IsDir() {
			files[target], _ = gsd.Recipes.ReadFile(name)
		}
		return nil
	})
	modes := map[string]fs.FileMode{}
	for name, content := range files {
		modes[name] = 0o644
		if bytes.HasPrefix(content, []byte("#!")) {
			modes[name] = 0o755
		}
	}
	return newContext(files, modes)
})

// placeInContext returns where an embedded file goes: Go sources in src/, hooks in hooks/,
// and scripts at the top. It returns "" for a file that no build needs.
func placeInContext(name string) string {
	hook, isHook := strings.CutPrefix(name, "internal/lang/framework/")
	switch {
	case strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/"):
		return ""
	case strings.HasSuffix(name, ".go"):
		return "src/" + name
	case isHook:
		return "hooks/" + strings.Replace(hook, "/hook/", "/", 1)
	case strings.HasSuffix(name, ".sh") || strings.HasSuffix(name, ".ps1"):
		return path.Base(name)
	}
	return ""
}
