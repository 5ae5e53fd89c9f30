package merge

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gsd/internal/source/snapshot"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// diverged returns a repository on the branch "work", which has changed one file while main has changed another.
func diverged(t *testing.T) string {
	config := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(config, []byte("[user]\nname = t\nemail = t@example.com\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	root := t.TempDir()
	sh(t, root, `git init -qb main; echo old >ours; echo old >theirs; git add .; git commit -qm start; git branch work
		echo main >theirs; git commit -qam theirs; git checkout -q work; echo work >ours; git commit -qam ours`)
	return root
}

// merged returns the folder in which the work, or else head, has been merged onto the default branch.
func merged(t *testing.T, root, head string) (string, error) {
	t.Helper()
	refs, err := Resolve(t.Context(), root, "", head, true)
	if err != nil || refs.BaseName != "main" || !refs.Needed() {
		t.Fatalf("resolved %+v, %v", refs, err)
	}
	tree, err := snapshot.List(t.Context(), snapshot.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	work, err := tree.Capture(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	work.Tested() // which waits for git
	dir, release, err := refs.Apply(t.Context(), work, tree.Repositories(), t.TempDir())
	if err == nil {
		t.Cleanup(release)
	}
	return dir, err
}

func TestUncommittedWorkIsMergedInACopy(t *testing.T) {
	root := diverged(t)
	const state = "git status --short; git for-each-ref; git count-objects; cat ours theirs"
	before := sh(t, root, "echo edited >ours; echo added >new; echo KEY=secret >.env; "+state)
	dir, err := merged(t, root, "")
	if err != nil {
		t.Fatal(err)
	}
	if got := sh(t, dir, "cat ours theirs new; git ls-files"); got != "edited main added new ours theirs" {
		t.Errorf("the copy has, and has committed: %s", got)
	}
	if after := sh(t, root, state); after != before {
		t.Errorf("the user's repository was %s, and is %s", before, after)
	}
}

func TestANamedBranchIsMergedWithoutTheUncommittedWork(t *testing.T) {
	root := diverged(t)
	sh(t, root, "echo edited >ours; echo added >new")
	dir, err := merged(t, root, "work")
	if err != nil {
		t.Fatal(err)
	}
	if got := sh(t, dir, "cat ours theirs; ls"); got != "work main ours theirs" {
		t.Errorf("the copy has: %s", got)
	}
}

func TestAConflictNamesItsFile(t *testing.T) {
	root := diverged(t)
	sh(t, root, "echo edited >theirs")
	if _, err := merged(t, root, ""); err == nil || !strings.HasSuffix(err.Error(), "conflicts in: theirs") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWorkThatLacksItsBaseIsMerged(t *testing.T) {
	root := diverged(t)
	if commit, _, err := ForkPoint(t.Context(), root, "", ""); err != nil || commit != sh(t, root, "git rev-parse work~") {
		t.Errorf("the work began at %s, %v", commit, err)
	}
	if _, err := Resolve(t.Context(), root, "absent", "", true); err == nil {
		t.Error("a base that does not exist was accepted")
	}
	if refs, err := Resolve(t.Context(), root, "", "", false); err != nil || refs.Needed() {
		t.Errorf("with no base asked for: %+v, %v", refs, err)
	}
	sh(t, root, "git merge -q --no-edit main")
	if refs, err := Resolve(t.Context(), root, "", "", true); err != nil || refs.Needed() {
		t.Errorf("with the base merged already: %+v, %v", refs, err)
	}
}
