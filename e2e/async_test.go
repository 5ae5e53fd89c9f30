package e2e

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"gsd/spec"
)

func TestAsyncFixesItsSnapshot(t *testing.T) {
	p := newProject(t, nodeProject(`test('slow', () => new Promise((done) => setTimeout(done, 3000)));`))
	// A command substitution returns only when nothing holds its pipe.
	first := strings.TrimPrefix(strings.Fields(p.sh(`echo "$(gsd run --async 2>&1 | grep ^dispatched)"`))[1], "run-id=")
	p.write(files{"a.test.js": nodeTest(`test('fails', () => assert.fail());`)})
	p.gsd("wait", "--timeout", "10ms").want(spec.Running, "")
	p.gsd("status").wantCode(0).wantText("state=running run-id=" + first + " pid=")
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantText("in flight: run-id=" + first)

	one, other := p.start("wait", first[:6]), p.start("wait", first)
	r := one.wait().wantPass(1)
	r.require(r.verdict().Tested.ChangedSince, "the edit went unnoticed")
	for _, again := range []*result{other.wait(), p.gsd("wait", first)} {
		same := reflect.DeepEqual(again.verdict(), r.verdict()) && again.stdout == r.stdout
		again.require(same, "waiting again gave another result than\n%s", r)
	}
	p.gsd("status", first).wantText("state=done run-id=" + first + " exit=0 outcome=passed")
	p.gsd("logs", first).wantText("slow")
	p.awaitNoContainer(first)
}

func TestWaitPrintsWhatTheBlockingRunDid(t *testing.T) {
	p := newProject(t, nodeProject(`test('fails', () => assert.deepStrictEqual({ a: [1] }, { a: [2] }));`))
	blocking := p.gsd("run").want(spec.Failed, spec.TestsFailed)
	r := p.gsd("wait").wantCode(1)
	r.require(r.stdout == blocking.stdout, "it differs from\n%s", blocking)
	r = p.gsd("wait", p.dispatch("--raw", "--", "sh", "-c", "echo out; exit 9")).wantCode(9)
	r.require(r.stdout == "out\n", "--raw was not kept with the run")
}

func TestAsyncRunSurvivesItsWorker(t *testing.T) {
	t.Parallel()
	kill := func(p *project, pid int) { p.sh(fmt.Sprintf("kill -9 %d", pid)) }
	t.Run("at once", func(t *testing.T) {
		p := newProject(t, nodeProject(passes))
		id := p.dispatch()
		p.sh(fmt.Sprintf("pgrep -f 'gsd worke[r] %s' | xargs -r kill -9", id))
		p.sh("rm a.test.js")
		p.gsd("wait", id).wantPass(1)
	})
	t.Run("install", func(t *testing.T) {
		p := dependent(t, "sleep 2")
		p.dispatch()
		kill(p, p.awaitLeg(spec.LegInstall).PID)
		p.awaitNoContainer(p.gsd("wait").wantPass(1).verdict().RunID)
	})
	t.Run("but not another version's plan", func(t *testing.T) {
		p := dependent(t, "sleep 30")
		id := p.dispatch()
		kill(p, p.awaitLeg(spec.LegInstall).PID)
		p.sh(`sed -i 's/sha256:/other:/g' "$XDG_STATE_HOME"/gsd-test/runs/` + id + "/*/work.json")
		p.gsd("wait").wantLegFailure(spec.LegImage, 10).wantText("run the tests again")
		p.awaitNoContainer(id)
	})
	const failsLate = `test('late', async () => {
await new Promise((done) => setTimeout(done, 3000));
fs.writeFileSync('made', '');
assert.fail('late');
});`
	for _, leg := range []spec.Leg{spec.LegBuild, spec.LegTest} {
		t.Run(string(leg), func(t *testing.T) {
			p := newProject(t, nodeProject(passes+failsLate).with(files{"gsd.toml": "build = 'sleep 3'"}))
			id := p.dispatch()
			pid := p.awaitLeg(leg).PID
			container := p.containers(id)[0]
			kill(p, pid)
			if leg == spec.LegTest {
				p.sh("docker wait " + container) // it ends with nobody watching
			}
			r := p.withEnv("DOCKER_HOST=unix:///another/engine").
				gsd("wait").want(spec.Failed, spec.TestsFailed).wantCounts(1, 1, 0)
			r.require(strings.HasPrefix(r.cell().Container, container), "the result is not from the first container")
			r.require(len(r.cell().ChangedFiles) == 1, "the file that the test made did not come back")
			p.awaitNoContainer(id)
		})
	}
	t.Run("and its container", func(t *testing.T) {
		p := newProject(t, nodeProject(passes+waits))
		id := p.dispatch()
		kill(p, p.awaitTest().PID)
		p.sh("docker kill " + p.containers(id)[0])
		p.gsd("wait").want(spec.Reaped, spec.ExternalReaper).wantCounts(1, 0, 0)
		p.awaitNoContainer(id)
	})
}

func TestRetention(t *testing.T) {
	p := newFolder(t, nodeProject(passes)).withEnv("DOCKER_HOST=unix:///nonexistent")
	p.configure("[storage]\nkeep_last_runs = 2")
	uncollected := p.dispatch()
	kept, plain := p.gsd("run", "--keep").verdict().RunID, p.gsd("run").verdict().RunID
	for range 4 {
		p.gsd("run")
	}
	p.gsd("status", plain).wantCode(2)
	p.gsd("status", kept).wantCode(0)
	p.gsd("wait", uncollected).wantLegFailure(spec.LegConnect, 20)
}

func TestStoreThatCannotBeWritten(t *testing.T) {
	p := newProject(t, nodeProject(passes)).withEnv("XDG_STATE_HOME="+os.DevNull, "XDG_CACHE_HOME="+os.DevNull)
	r := p.gsd("run").wantPass(1).wantText("cannot be written")
	p.gsd("status").wantText(r.verdict().RunID)
}

func TestFlakyTestIsNoticed(t *testing.T) {
	const fickle = `test('fickle', () => assert(Math.random() < Number(process.env.CHANCE)));`
	p := newProject(t, nodeProject(fickle+"\n"+passes))
	// A different environment explains a different result.
	p.gsd("run", "--env", "CHANCE=1").wantPass(2)
	p.gsd("run", "--env", "CHANCE=0").wantCode(1)
	first := p.gsd("run", "--env", "CHANCE=0.5").code
	r := p.gsd("stats").wantText("Slowest")
	r.require(!strings.Contains(r.stdout, "Both passed"), "a steady test was called flaky")

	eventually(t, "the test flips", func() bool { return p.gsd("run", "--env", "CHANCE=0.5").code != first })
	p.sh("git worktree add -q ../other")
	p.in("../other").gsd("stats").wantText("Both passed and failed on the same files\n      1×  a.test.js · fickle")
}
