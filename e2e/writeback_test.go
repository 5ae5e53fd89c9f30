package e2e

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
)

// randomOperations returns a script that does things to the files in each folder. Many of them fail, which is fine.
func randomOperations(random *rand.Rand, folders int) string {
	names := []string{"a", "b", "new", "d", "d/f", "d/e", "d/e/g", "e", "e/f", "a/x", "link", "ignored", "ignored/a"}
	var script strings.Builder
	for folder := range folders {
		fmt.Fprintf(&script, "cd case%d\n", folder)
		for step := range 10 {
			from, to := names[random.IntN(len(names))], names[random.IntN(len(names))]
			operations := []string{
				"mv " + from + " " + to,
				"rm -r " + to + "; mv " + from + " " + to,
				"mv " + from + " swap && { mv " + to + " " + from + "; mv swap " + to + "; }",
				"mv " + from + " swap && mkdir " + from + " && mv swap " + from + "/x",
				"cp -RP " + from + " " + to,
				"rm -r " + from,
				"mkdir -p " + from,
				"test -f " + from + " && chmod +x " + from,
				fmt.Sprintf("echo %d.%d > %s", folder, step, from),
				fmt.Sprintf("echo %d.%d >> %s", folder, step, from),
				"ln -s " + path.Base(from) + " " + to,
			}
			fmt.Fprintln(&script, operations[random.IntN(len(operations))])
		}
		script.WriteString("cd ..\n")
	}
	return script.String() + "true\n"
}

// Whatever the tests do to the files, applying the run gives the tree that the container had,
// and every earlier content is still in the tree or is kept with the run.
func TestApplyLosesNothing(t *testing.T) {
	const describe = `find . -name .git -prune -o -name ignored -prune -o -type l -printf '%p -> %l\n' \
		-o -type f -printf '%p %m\n' -exec cksum {} + | LC_ALL=C sort`
	// The larger tree has a source layer, where a folder moves in another way.
	for _, folders := range []int{30, 80} {
		content := files{".gitignore": "ignored\n", "id": unique()}
		content["operations"] = randomOperations(rand.New(rand.NewPCG(13, uint64(folders))), folders)
		p := newProject(t, content)
		p.sh(fmt.Sprintf(`for i in $(seq 0 %d); do
				mkdir -p case$i/d/e case$i/e; ln -s b case$i/link
				for name in a d/f d/e/g; do echo committed $i $name > case$i/$name; done
			done
			git add -A; git commit -qm files
			for dir in case*; do for name in a b e/f; do echo uncommitted $dir $name > $dir/$name; done; done
			find case* -type f -exec cat {} + | sort > ../contents`, folders-1))

		r := p.gsd("run", "--raw", "--", "sh", "-c", "sh operations 2>/dev/null; "+describe).wantCode(0)
		p.gsd("apply").wantCode(0).wantText("copy a file from there")
		kept := p.runFile(r.verdict().RunID, "replaced")
		lost := p.sh("find case* " + kept + " -type f -exec cat {} + | sort -u | comm -13 - ../contents")
		r.require(lost == "", "this content is lost:\n%s", lost)
		p.write(files{"../want": r.stdout})
		if differences := p.sh(describe + " | diff ../want - || true"); differences != "" {
			t.Errorf("the tree differs from the container's:\n%s", differences)
		}
	}
}

func TestFileThatMovesIntoAnIgnoredFolderComesBack(t *testing.T) {
	p := newProject(t, files{".gitignore": "backup\n", "notes": "committed", "old/a": "a"})
	p.write(files{"notes": "a day of work"})
	p.gsd("run", "--write-back", "--", "sh", "-c", "mkdir backup; mv notes old backup; echo > backup/log").wantCode(0)
	got := p.sh("cat backup/notes backup/old/a; ls . backup")
	if got != "a day of worka.:\nbackup\n\nbackup:\nnotes\nold" {
		t.Errorf("the tree has %q", got)
	}
}
