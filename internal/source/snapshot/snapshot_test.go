package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gsd/internal/source/git"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(root, name, text string) {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
	must(0, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
}

func inGit(t *testing.T, dir string, args ...string) string {
	options := []string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgSign=false"}
	return must(git.Run(t.Context(), dir, append(options, args...)...))
}

// contents describes every file below root but for those in .git.
func contents(root string) map[string]string {
	all := map[string]string{}
	must(0, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			all[name[len(root):]] = "-> " + must(os.Readlink(name))
		case !entry.IsDir():
			all[name[len(root):]] = fmt.Sprint(must(entry.Info()).Mode()&0o100, string(must(os.ReadFile(name))))
		}
		return err
	}))
	return all
}

// Whatever is done to a tree, its base and its delta unpack to the tree as it is, with git's view of it.
func TestSnapshotsFollowRandomEdits(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and the exec bit")
	}
	root, cache := t.TempDir(), t.TempDir()
	inGit(t, root, "init", "-q")
	for i := range deltaFiles + 1 {
		write(root, fmt.Sprint("bulk/", i), "x")
	}
	random := rand.New(rand.NewPCG(1, 2))
	bases := map[string]bool{}
	for round := range 25 {
		for range 4 {
			name := []string{"a", "a/b", "a/b/c", "a.b", "a0", "é", "bulk/1"}[random.IntN(7)]
			full := filepath.Join(root, name)
			vacate := func() {
				for dir := filepath.Dir(full); dir != root; dir = filepath.Dir(dir) {
					if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
						_ = os.Remove(dir)
					}
				}
				_ = os.RemoveAll(full)
				_ = os.MkdirAll(filepath.Dir(full), 0o755)
			}
			switch random.IntN(7) {
			case 0:
				vacate()
			case 1:
				vacate()
				must(0, os.Symlink("nowhere", full))
			case 2:
				_ = os.Chmod(full, 0o755)
			case 3:
				inGit(t, root, "add", "-A")
			case 4:
				inGit(t, root, "commit", "-q", "--allow-empty", "-m", "m")
			default:
				vacate()
				write(root, name, fmt.Sprint(random.IntN(3)))
			}
		}
		if round == 12 {
			write(root, "large", strings.Repeat("x", deltaBytes+1))
		}

		s := must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), cache))
		bases[s.BaseDigest] = true
		saved, copied := t.TempDir(), t.TempDir()
		must(0, s.Save(saved))
		loaded := must(Load(saved))
		must(0, wire.Extract(io.MultiReader(loaded.Base(), loaded.Delta()), copied))
		if !maps.Equal(contents(copied), contents(root)) {
			t.Fatalf("round %d: the files differ", round)
		}
		status := inGit(t, root, "status", "--porcelain")
		got := inGit(t, copied, "status", "--porcelain")
		if got != status || loaded.Tested().Dirty != (status != "" || s.Commit == "") {
			t.Fatalf("round %d: git says\n%s\nin the copy, and\n%s\nin the tree", round, got, status)
		}
		inGit(t, copied, "fsck", "--connectivity-only")
		if digest := must(Digest(t.Context(), s.Options, t.TempDir())); digest != s.Digest {
			t.Fatalf("round %d: the digest depends on the cache", round)
		}
		must(0, s.Close())
		must(0, loaded.Close())
	}
	if len(bases) != 2 || bases[""] {
		t.Errorf("there were %d bases, want the first and one for the large file", len(bases))
	}
}

func TestWhatWasReadIsWhatIsShipped(t *testing.T) {
	root := t.TempDir()
	write(root, "package.json", "before")
	tree := must(List(t.Context(), Options{Root: root}))
	must(tree.Read("package.json"))
	write(root, "package.json", "after!")
	delta := must(io.ReadAll(must(tree.Capture(t.Context(), t.TempDir())).Delta()))
	if !strings.Contains(string(delta), "before") {
		t.Error("the plan and the snapshot saw different manifests")
	}
}

func TestFileThatGoesAfterTheListing(t *testing.T) {
	root := t.TempDir()
	write(root, "a.tmp", "saved")
	tree := must(List(t.Context(), Options{Root: root}))
	must(0, os.Rename(filepath.Join(root, "a.tmp"), filepath.Join(root, "a")))
	sums := must(must(tree.Capture(t.Context(), t.TempDir())).Entries(func(string) bool { return true }))
	if len(sums) != 1 || sums["a"].Sum == "" {
		t.Errorf("the snapshot has %v", sums)
	}
}

func TestFolderOutsideGit(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		".gitignore": "*.log\n!keep.log\n/top\nout/\n", "sub/.gitignore": "local\n",
		"a.log": "", "keep.log": "", "top": "", "sub/top": "", "sub/local": "", "local": "", "sub/out/x": "",
		"env/pyvenv.cfg": "", "env/bin/python": "",
	} {
		write(root, name, text)
	}
	tree := must(List(t.Context(), Options{Root: root, Include: []string{"a.log"}, Exclude: []string{"local"}}))
	want := []string{".gitignore", "a.log", "keep.log", "sub/.gitignore", "sub/top"}
	if !slices.Equal(tree.Paths(), want) {
		t.Errorf("got %q", tree.Paths())
	}
	if !tree.LeftBehind("sub/out") || tree.LeftBehind("sub") || !tree.Ignores("out/index.js") {
		t.Error("what stays behind is misjudged")
	}
}

func TestTooManyFilesAreRefused(t *testing.T) {
	found := make([]candidate, maxFiles+5)
	for i := range found {
		found[i].path = []string{"app/[data]/x/1", "app/[data]/x/2", "app/[data]/y", "app/[data]/z", "src/a/1"}[i%5]
	}
	found[0].path = "app/main.js"
	err := (&lister{}).inspect(t.Context(), found)
	if err == nil || !strings.Contains(err.Error(), "app/[data] (800003 files), src") ||
		!strings.Contains(spec.HintOf(err), `exclude = ["app/\\[data]"] in`) {
		t.Errorf("got %v; %s", err, spec.HintOf(err))
	}
}

func TestHintBringsATreeWithinItsSize(t *testing.T) {
	err := checkSize([]file{
		{Path: "assets/a", Stamp: stamp{Size: 9 << 30}}, {Path: "assets/b", Stamp: stamp{Size: 9 << 30}},
		{Path: "pkg/db/dump.sql", Stamp: stamp{Size: 20 << 30}}, {Path: "pkg/db/db.go", Stamp: stamp{Size: 100}},
		{Path: "go.mod", Stamp: stamp{Size: 10}},
	})
	if err == nil ||
		!strings.Contains(err.Error(), "more than 16GiB; the most is in pkg/db/dump.sql (20GiB), assets (18GiB)") ||
		!strings.Contains(spec.HintOf(err), `exclude = ["pkg/db/dump.sql", "assets"] in`) {
		t.Errorf("got %v; %s", err, spec.HintOf(err))
	}
}

// The walk stops at the limit on files, so one that counted what is excluded would leave out what comes after it.
func TestWalkPassesOverWhatIsExcluded(t *testing.T) {
	root := t.TempDir()
	write(root, "data/x", "")
	write(root, "test/x", "")
	found := must((&Tree{Options: Options{Root: root, Exclude: []string{"data"}}}).walk(t.Context()))
	if !slices.Equal(found, []candidate{{path: "test/x"}}) {
		t.Errorf("got %v", found)
	}
}

func TestDamagedBaseIsMadeAgain(t *testing.T) {
	root, cache := t.TempDir(), t.TempDir()
	for i := range deltaFiles + 1 {
		write(root, fmt.Sprint(i), "x")
	}
	for name, damage := range map[string]func(archive string) error{
		"removed": os.Remove,
		"emptied": func(archive string) error { return os.Truncate(archive, 0) },
		"cut":     func(archive string) error { return os.Truncate(archive, 1024) },
	} {
		first := must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), cache))
		whole := first.Base().Size()
		must(0, errors.Join(first.Close(), damage(first.base.Name())))
		second := must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), cache))
		if size := second.Base().Size(); size != whole {
			t.Errorf("%s: the base has %d of %d bytes", name, size, whole)
		}
		must(0, second.Close())
	}
}

// With core.ignoreCase, git goes on listing a path as it was spelled before.
func TestRenameOfCaseAloneInALargeTree(t *testing.T) {
	root, cache, copied := t.TempDir(), t.TempDir(), t.TempDir()
	for i := range deltaFiles + 1 {
		write(root, fmt.Sprint("bulk/", i), "x")
	}
	write(root, "Dir/File", "x")
	inGit(t, root, "init", "-q")
	inGit(t, root, "config", "core.ignoreCase", "true")
	inGit(t, root, "add", "-A")
	must(0, must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), cache)).Close())

	must(0, os.Rename(filepath.Join(root, "Dir/File"), filepath.Join(root, "Dir/file")))
	must(0, os.Rename(filepath.Join(root, "Dir"), filepath.Join(root, "dir")))
	s := must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), cache))
	must(0, errors.Join(wire.Extract(io.MultiReader(s.Base(), s.Delta()), copied), s.Close()))
	if !maps.Equal(contents(copied), contents(root)) || s.Delta().Size() == 0 {
		t.Error("the delta does not bring the spelling that is on disk")
	}
}

func TestEditsThatGitOverlooksAreDirty(t *testing.T) {
	for _, flag := range []string{"--assume-unchanged", "--skip-worktree"} {
		root := t.TempDir()
		write(root, "local config", "committed")
		inGit(t, root, "init", "-q")
		inGit(t, root, "add", "-A")
		inGit(t, root, "commit", "-qm", "m")
		inGit(t, root, "update-index", flag, "local config")
		for text, dirty := range map[string]bool{"committed": false, "edited": true} {
			write(root, "local config", text)
			s, copied := must(must(List(t.Context(), Options{Root: root})).Capture(t.Context(), t.TempDir())), t.TempDir()
			must(0, wire.Extract(s.Delta(), copied))
			if status := inGit(t, copied, "status", "--porcelain"); s.Tested().Dirty != dirty || status != "" {
				t.Errorf("%s, %s: dirty = %v, and git says %q in the copy", flag, text, s.Tested().Dirty, status)
			}
		}
	}
}
