package snapshot

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gsd/internal/source/git"
	"gsd/reaper/watchdog/wire"
)

// unpack takes a snapshot, and returns it with a folder that holds it as a container would.
func unpack(t *testing.T, opts Options, cache string) (*Snapshot, string) {
	s := must(must(List(t.Context(), opts)).Capture(t.Context(), cache))
	t.Cleanup(func() { _ = s.Close() })
	copied := filepath.Join(t.TempDir(), "project")
	must(0, wire.ExtractAll(io.MultiReader(s.Base(), s.Delta()), copied))
	return s, copied
}

func commitAll(t *testing.T, root string) {
	inGit(t, root, "add", "-A")
	inGit(t, root, "commit", "-qm", "work")
}

// addCommits puts empty commits on the branch main.
func addCommits(t *testing.T, root string, count int) {
	var stream strings.Builder
	for i := range count {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter t <t@example.com> %d +0000\ndata 0\n", 1e9+int64(i))
	}
	must(git.Command{Dir: root, Stdin: stream.String()}.Run(t.Context(), "fast-import", "--quiet"))
}

func TestGitAnswersAsInTheWorkingTree(t *testing.T) {
	for _, commits := range []int{1, deltaCommits + 1} {
		root, cache := t.TempDir(), t.TempDir()
		inGit(t, root, "init", "-q", "-b", "main")
		addCommits(t, root, commits)
		write(root, "edited", "one\n")
		write(root, "renamed", strings.Repeat("line\n", 20))
		commitAll(t, root)
		inGit(t, root, "tag", "-am", "first", "v1.0.0")
		inGit(t, root, "remote", "add", "origin", "https://example.com/o/r.git")
		inGit(t, root, "update-ref", "refs/remotes/origin/main", "main")
		inGit(t, root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
		first, _ := unpack(t, Options{Root: root}, cache)

		inGit(t, root, "checkout", "-qb", "work", "--track", "origin/main")
		inGit(t, root, "mv", "renamed", "moved")
		write(root, "moved", strings.Repeat("line\n", 21))
		write(root, "edited", "two\n")
		commitAll(t, root)
		inGit(t, root, "tag", "light")
		s, copied := unpack(t, Options{Root: root}, cache)
		if s.BaseDigest != first.BaseDigest || (s.BaseDigest != "") != (commits > 1) || s.Delta().Size() > 32<<10 {
			t.Errorf("%d commits: the base is %q, and the delta has %d bytes", commits, s.BaseDigest, s.Delta().Size())
		}
		for _, question := range []string{
			"describe", "describe --tags --dirty --long", "log --oneline --decorate", "tag -n",
			"branch -avv", "remote -v", "log --format=%h -- edited",
			"merge-base main HEAD", "diff --name-only main...", "diff origin/HEAD", "show --stat",
			"rev-list --count HEAD", "rev-parse --is-shallow-repository --abbrev-ref @{upstream}", "status -sb",
		} {
			words := strings.Fields(question)
			if got, want := inGit(t, copied, words...), inGit(t, root, words...); got != want {
				t.Errorf("git %s says\n%s\nin the copy, and\n%s\nin the tree", question, got, want)
			}
		}
	}
}

func TestWhatStaysBehindIsInNoObjectOrCache(t *testing.T) {
	for _, filler := range []int{0, deltaFiles + 1} {
		root, cache := t.TempDir(), t.TempDir()
		inGit(t, root, "init", "-q", "-b", "main")
		inGit(t, root, "remote", "add", "origin", "https://SECRET:SECRET@example.com/r.git?token=SECRET")
		for i := range filler {
			write(root, fmt.Sprint("bulk/", i), "x")
		}
		write(root, "deleted", "SECRET that was deleted")
		write(root, "key.pem", "SECRET, first version")
		write(root, "old.pem", "SECRET under another name")
		commitAll(t, root)
		inGit(t, root, "checkout", "-qb", "work")
		inGit(t, root, "rm", "-q", "deleted")
		write(root, "key.pem", "SECRET, second version")
		write(root, "added", "new")
		commitAll(t, root)
		unpack(t, Options{Root: root}, cache)

		inGit(t, root, "rm", "-q", "--cached", "key.pem")
		inGit(t, root, "mv", "old.pem", "new.pem")
		write(root, ".env.local", "SECRET=1")
		s, copied := unpack(t, Options{Root: root, Exclude: []string{"key.pem", "new.pem"}}, cache)
		must(0, os.Remove(filepath.Join(copied, ".env.local")))
		all := inGit(t, copied, "cat-file", "--batch-all-objects", "--batch") +
			fmt.Sprint(contents(copied), contents(cache)) + inGit(t, copied, "config", "--local", "--list")
		if strings.Contains(all, "SECRET") {
			t.Errorf("with the base %q, a secret got out", s.BaseDigest)
		}
		if got := inGit(t, copied, "diff", "--name-only", "main..."); got != "added\ndeleted\nkey.pem\n" {
			t.Errorf("the branch changed %q", got)
		}
	}
}

func TestShallowCloneThatIsDeepened(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("git makes its own files read-only")
	}
	root, cache := t.TempDir(), t.TempDir()
	inGit(t, root, "init", "-q", "-b", "main")
	addCommits(t, root, deltaCommits+10)
	write(root, ".git/shallow", inGit(t, root, "rev-parse", fmt.Sprint("HEAD~", deltaCommits+1)))
	for range 2 {
		_, copied := unpack(t, Options{Root: root}, cache)
		if got, want := inGit(t, copied, "rev-list", "HEAD"), inGit(t, root, "rev-list", "HEAD"); got != want {
			t.Errorf("the copy has %d commits, not %d", strings.Count(got, "\n"), strings.Count(want, "\n"))
		}
		must(0, os.RemoveAll(filepath.Join(root, ".git/shallow")))
	}
}

func TestPartialCloneIsCopiedWithoutFetching(t *testing.T) {
	origin := t.TempDir()
	inGit(t, origin, "init", "-q", "-b", "main")
	inGit(t, origin, "config", "uploadpack.allowFilter", "true")
	for i := range 4 {
		write(origin, "dir/large", strings.Repeat(fmt.Sprintln(i), 1000))
		write(origin, "small", fmt.Sprint(i))
		commitAll(t, origin)
	}
	for _, filter := range []string{"blob:none", "tree:0", "blob:limit=1k"} {
		root := t.TempDir()
		clone := git.Command{Dir: root, Env: []string{"GIT_ALLOW_PROTOCOL=file", "GIT_NO_LAZY_FETCH=0"}}
		must(clone.Run(t.Context(), "clone", "-q", "--no-local", "--filter="+filter, origin, "."))
		// The index now names content that the clone has never had.
		must(clone.Run(t.Context(), "read-tree", "HEAD~2"))
		before := inGit(t, root, "count-objects", "-v")
		_, copied := unpack(t, Options{Root: root}, t.TempDir())
		for _, question := range []string{"log --oneline", "ls-files --stage", "show HEAD:dir/large"} {
			words := strings.Fields(question)
			if got, want := inGit(t, copied, words...), inGit(t, root, words...); got != want {
				t.Errorf("%s: git %s says %q in the copy, and %q in the clone", filter, question, got, want)
			}
		}
		if inGit(t, root, "count-objects", "-v") != before {
			t.Errorf("%s: the clone has gained objects", filter)
		}
	}
}
