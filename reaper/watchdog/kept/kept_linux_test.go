package kept

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gsd/reaper/watchdog/trace"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == trace.Arg {
		panic(trace.Exec(os.Args[2:]))
	}
	os.Exit(m.Run())
}

type failer interface {
	Fatalf(string, ...any)
	Skip(...any)
}

// machine stands for a working tree and a bench. Each run gets a new container, which is a folder.
type machine struct {
	failer
	dir   string
	renew bool
}

// image is what a container holds before the sources come.
const image = "mkdir -p home project/node_modules/dep; echo packaged >project/node_modules/dep/index"

func newMachine(t failer, dir, sources string) *machine {
	m := &machine{failer: t, dir: dir}
	m.sh(".", "rm -rf ./*; mkdir tree results")
	m.sh("tree", sources)
	return m
}

func (m *machine) must(err error) {
	if err != nil {
		m.Fatalf("%v", err)
	}
}

func (m *machine) sh(dir, script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Join(m.dir, dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (m *machine) newContainer() {
	m.sh(".", "rm -rf box; mkdir box; cd box; "+image+"; cp -a ../tree/. project")
}

// run runs steps in a new container. For each it returns "kept", "ran", or why it was not saved.
func (m *machine) run(steps ...string) (fates []string) {
	m.newContainer()
	project := filepath.Join(m.dir, "box/project")
	k := &Keeper{
		Dir: filepath.Join(m.dir, "results"), Renew: m.renew,
		Tree:    Tree{Roots: []string{project}, Installed: []string{"node_modules"}},
		Unseen:  []string{"/proc", "/dev"},
		Private: []string{project + "/secrets.env"},
		Secrets: []string{"hunter2"},
		AsUser:  func(f func() error) error { return f() },
		Fits:    func(size int64) bool { return size < 1<<20 },
	}
	for _, script := range steps {
		fates = append(fates, m.step(k, script))
	}
	return fates
}

func (m *machine) step(k *Keeper, script string) string {
	step := Step{Command: script}
	if found := k.Find(step); found != nil {
		defer found.Close()
		if found.Change == "" {
			m.must(k.Restore(found))
			return "kept"
		}
	}
	recording := k.Record(step)
	line, handover, err := trace.Wrap("/bin/sh", []string{"sh", "-c", script}, recording.Observer())
	m.must(err)
	var serving sync.WaitGroup
	serving.Go(handover.Serve)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.ExtraFiles = k.Tree.Roots[0], []*os.File{handover.File}
	_ = cmd.Run() // what a step leaves counts, however it exits
	m.must(handover.File.Close())
	serving.Wait()
	if recording.lost {
		m.Skip("this kernel cannot trace")
	}
	if _, err := recording.Finish(); err != nil {
		return err.Error()
	}
	return "ran"
}

// contents describes all that is in the container.
func (m *machine) contents() map[string]string {
	found := map[string]string{}
	m.must(filepath.WalkDir(filepath.Join(m.dir, "box"), func(name string, _ fs.DirEntry, err error) error {
		found[strings.TrimPrefix(name, m.dir)] = look(name, trace.Read).answer(trace.Read)
		return err
	}))
	return found
}

const sources = `mkdir -p src/deep; echo a >src/a; echo b >src/deep/b; echo c >c; echo old >made; ln -s src/a link
touch -d 2001-01-01 src/a src/deep/b c; touch -d 2002-01-01 made`

func TestWhatRunsAStepAgain(t *testing.T) {
	for _, c := range []struct{ step, edit, want string }{
		{"cp src/a out", "echo new >src/unrelated; echo more >>c", "kept"},
		{"cp src/a out", "touch src/a", "kept"},
		{"cp src/a out", "echo A >src/a", "ran"},
		{"cp link out", "echo A >src/a", "ran"},
		{"cp link out", "ln -sf c link", "ran"},
		{"ls src >out", "echo A >src/a", "kept"},
		{"ls src >out", "touch src/new", "ran"},
		{"touch src/new; ls src >out", "true", "kept"},
		{"test -e option || touch out", "touch option", "ran"},
		{"test -x c || touch out", "chmod +x c", "ran"},
		{"stat -c %s c >out", "echo longer >c; touch -d 2001-01-01 c", "ran"},
		{"test c -nt made && cp c made", "touch c", "ran"},
		{"test c -nt made && cp c made", "touch made", "kept"},
		{"echo new >made", "echo edited >made", "kept"},
		{"mv src moved", "echo B >src/deep/b", "ran"},
		{"mv src moved", "true", "kept"},
		{"cat secrets.env >out", "touch secrets.env", "it read secrets.env, which may hold a secret"},
		{"echo hunter$((1+1)) >out", "true", "it wrote a secret"},
		{"mkfifo pipe", "true", "it left pipe, which is no file, folder or link"},
		{"head -c 2097152 /dev/zero >out", "true", "its 2 MiB are too much to keep"},
	} {
		m := newMachine(t, t.TempDir(), sources)
		m.run(c.step)
		m.sh("tree", c.edit)
		if got := m.run(c.step)[0]; got != c.want {
			t.Errorf("`%s` after `%s`: got %q, want %q", c.step, c.edit, got, c.want)
		}
	}
}

func TestAStepDependsOnlyOnWhatItUsesOfEarlierOnes(t *testing.T) {
	m := newMachine(t, t.TempDir(), sources+"; echo token >secrets.env")
	steps := []string{
		"cp c ../home/c", "cp ../home/c one", "cp src/a two", "cp secrets.env ../home/s", "cp ../home/s three",
	}
	m.run(steps...)
	m.sh("tree", "echo C >c")
	got := m.run(steps...)
	if !slices.Equal(got[:3], []string{"ran", "ran", "kept"}) || !strings.Contains(got[4], "may hold a secret") {
		t.Errorf("got %q", got)
	}
}

func TestRenewReplacesEveryResult(t *testing.T) {
	m := newMachine(t, t.TempDir(), sources)
	const step = "date +%N >stamp"
	m.run(step)
	m.renew = true
	m.run(step)
	renewed := m.contents()
	m.renew = false
	if m.run(step)[0] != "kept" || !maps.Equal(m.contents(), renewed) {
		t.Error("the renewed result did not come back")
	}
}

func TestTimesComeBackInOrderAndAfterTheSources(t *testing.T) {
	m := newMachine(t, t.TempDir(), sources)
	const step = "cp c z; sleep 0.02; cp z y; touch -d 1999-01-01 dated; touch -d 1998-01-01 ../home/dated"
	m.run(step)
	time.Sleep(30 * time.Millisecond)
	m.sh("tree", "touch c; sleep 0.03")
	if got := m.run(step)[0]; got != "kept" {
		t.Fatal(got)
	}
	m.sh("box/project", `test y -nt z; test z -nt c
		test "$(date -r dated +%Y) $(date -r ../home/dated +%Y)" = "1999 1998"`)
}

func TestWarmGivesWhatAFreshRunGives(t *testing.T) {
	dir := t.TempDir()
	paths := []string{"c", "made", "link", "src", "src/a", "src/deep", "src/deep/b", "src/new", "out", "out/a"}
	anywhere := append([]string{"../home/x", "node_modules/dep", "node_modules/dep/index"}, paths...)
	// In these, %[1]s and %[2]s stand for paths.
	changes := []string{
		"echo 1 >%[1]s", "echo 22 >>%[1]s", "rm -rf %[1]s", "mkdir -p %[1]s", "mv %[1]s %[2]s", "cp -R %[1]s %[2]s",
		"ln -sfn %[1]s %[2]s", "chmod +x %[1]s", "rmdir %[1]s",
	}
	edits := append([]string{"touch %[1]s; sleep 0.01"}, changes...)
	actions := append([]string{
		"cat %[1]s >%[2]s", "ls %[1]s >%[2]s", "test -e %[1]s || echo absent >%[2]s", "test -x %[1]s && rm %[2]s",
		"(cd %[1]s && cat a) >%[2]s", "test c -nt made && cp c %[2]s", "find %[1]s | sort >found",
	}, changes...)
	script := func(forms, paths []string) *rapid.Generator[string] {
		line := rapid.Custom(func(t *rapid.T) string {
			path := rapid.SampledFrom(paths)
			form := rapid.SampledFrom(forms).Draw(t, "form") + " # %[1]s %[2]s"
			return fmt.Sprintf(form, path.Draw(t, "first"), path.Draw(t, "second"))
		})
		return rapid.Map(rapid.SliceOfN(line, 1, 3), func(lines []string) string { return strings.Join(lines, "\n") })
	}
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, dir, sources)
		steps := rapid.SliceOfN(script(actions, anywhere), 1, 3).Draw(t, "steps")
		// Two files that one step writes may or may not get the same time.
		writesBoth := func(text string) bool { return strings.Contains(text, "-nt") && strings.Count(text, " made") > 1 }
		if writesBoth(strings.Join(steps, "\n")) {
			t.Skip()
		}
		m.run(steps...)
		for _, edit := range rapid.SliceOfN(script(edits, paths), 1, 2).Draw(t, "edits") {
			m.sh("tree", "set +e; "+edit+"\ntrue")
			fates := m.run(steps...)
			warm := m.contents()
			m.newContainer()
			for _, step := range steps {
				m.sh("box/project", "set +e; "+step+"\ntrue")
			}
			if fresh := m.contents(); !maps.Equal(warm, fresh) {
				t.Fatalf("the steps were %q\nwarm:  %v\nfresh: %v", fates, warm, fresh)
			}
		}
	})
}
