package e2e

import (
	"testing"

	"gsd/spec"
)

func TestCheckMergesOntoTheBase(t *testing.T) {
	p := newProject(t, files{
		"shared": "start\n", "gsd.toml": "test = 'cat shared *.txt; ls'\ninclude = ['local.env']", ".gitignore": "local.env",
	})
	p.sh(`git branch -m master; git checkout -q -b work; echo committed > committed.txt; git add -A; git commit -qm work
		git checkout -q master; echo upstream > upstream.txt; git add -A; git commit -qm upstream; git checkout -q work
		echo untracked > untracked.txt; touch local.env`)
	fingerprint := "find . -type f -exec cksum {} + | sort"
	before := p.sh(fingerprint)

	r := p.gsd("--raw").wantCode(0).wantText("start\ncommitted\nuntracked\nupstream\n", "local.env", "merged onto master")
	tested := r.verdict().Tested
	r.require(tested.Commit == p.sh("git rev-parse HEAD"), "the commit is %s", tested.Commit)
	r.require(tested.Base == p.sh("git rev-parse master"), "the base is %s", tested.Base)
	r.require(tested.Dirty && !tested.ChangedSince, "tested is %+v", tested)
	p.gsd("--raw", "--head", "work").wantCode(0).wantText("start\ncommitted\nupstream\n")
	p.gsd("run", "--raw").wantCode(0).wantText("start\ncommitted\nuntracked\ncommitted.txt")
	p.gsd("wait", p.dispatch("--raw", "--head", "master")).wantCode(0).wantText("start\nupstream\n")
	p.gsd("--base", "nope").want(spec.InfraError, spec.Usage).wantText(`unknown ref "nope"`)
	if after := p.sh(fingerprint); after != before {
		t.Errorf("the repository changed from\n%s\nto\n%s", before, after)
	}

	// The remote's default branch outranks master.
	p.sh(`git checkout -q -b trunk master; echo theirs > shared; git commit -qam theirs
git checkout -q work; echo ours > shared
git update-ref refs/remotes/origin/trunk trunk
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk`)
	before = p.sh(fingerprint)
	p.gsd().wantLegFailure(spec.LegMerge, 19).wantText("origin/trunk conflicts in: shared")
	if p.sh(fingerprint) != before {
		t.Error("a conflict changed the repository")
	}
}

func TestMergeKeepsTheConfigAndMovesSubmodules(t *testing.T) {
	p := newProject(t, files{".gitignore": "gsd.toml", "gsd.toml": "test = 'cat lib/*'"})
	p.sh(`git init -q ../lib; echo 1 > ../lib/a; echo b > ../lib/b; git -C ../lib add .; git -C ../lib commit -qm one
		git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm sub; git branch work
		echo 2 > lib/a; git -C lib commit -qam two; git commit -qam bump
		git checkout -q work; git submodule -q update; echo edited > lib/b`)
	p.gsd("--raw").wantCode(0).wantText("2\nedited\n")
	p.gsd("run", "--raw", "--head", "work").wantCode(0).wantText("1\nb\n")
}

func TestMergeShipsWhatTheBaseNoLongerExcludes(t *testing.T) {
	p := newProject(t, files{"gsd.toml": "test = 'cat slow/*'\nexclude = ['slow']", "slow/a": "committed\n"})
	p.sh(`git branch work; echo "test = 'cat slow/*'" > gsd.toml; git commit -qam all
git checkout -q work; echo edited > slow/a`)
	r := p.gsd("--raw").wantCode(0)
	r.require(r.stdout == "edited\n" && !r.verdict().Tested.ChangedSince, "the folder is not as it is in the work")
	p.gsd("run", "--raw", "--head", "main").wantCode(0).wantText("committed\n")
}

func TestMergeUsesDriversAndLocalLFSContent(t *testing.T) {
	p := newProject(t, files{
		"gsd.toml": "test = 'cat version data.bin'", ".gitattributes": "version merge=ours\n", "version": "1\n",
	})
	p.sh(`git config merge.ours.driver true; git lfs install --local; git lfs track '*.bin'
		echo old > data.bin; git add -A; git commit -qm data; git branch work
		echo newer > data.bin; echo 2 > version; git commit -qam theirs
		git checkout -q work; echo 3 > version; git commit -qam ours`)
	p.gsd("--raw").wantCode(0).wantText("3\nnewer\n")
}
