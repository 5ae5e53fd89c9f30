package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gsd/reaper"
	"gsd/spec"
)

func TestWatchdogKillsWhatIgnoresSIGTERM(t *testing.T) {
	p := newProject(t, nodeProject(passes+`
process.on('SIGTERM', () => {});
test('stubborn', () => new Promise(() => require('net').createServer().listen(0)));`))
	const request = `{"repo": ".", "budget": {"estimateMs": 1000, "overrunFactor": 2, "minDeadlineMs": 5000}}`
	r := p.gsdWithInput(request, "submit", "--execute").
		want(spec.Reaped, spec.EstimateOverrun).wantStuck("a.test.js", 4, "stubborn").wantCounts(1, 0, 0)
	kill := r.cell().Kill
	r.require(kill.EffectiveDeadlineMs == 5000, "the deadline was %d ms", kill.EffectiveDeadlineMs)
	r.require(slices.Equal(kill.SignalChain, []string{"SIGTERM", "SIGKILL"}), "the signals were %v", kill.SignalChain)
	r.require(strings.Contains(strings.Join(kill.Handles, " "), "TCP"), "the open handles are %v", kill.Handles)
	r.require(strings.Count(r.stdout, "\n") == 2, "there is more than the envelope and the verdict")
	p.awaitNoContainer(r.verdict().RunID)
	p.gsd("stats").wantText("Killed for running too long", "stubborn")
}

func TestStallAndHardCap(t *testing.T) {
	p := newProject(t, nil)
	p.configure("[limits]\nstall_timeout = '2s'\nhard_cap = '5s'")
	p.gsd("run", "--", "sleep", "600").want(spec.Reaped, spec.Stalled)
	p.gsd("run", "--", "sh", "-c", "while sleep 0.2; do echo alive; done").want(spec.Reaped, spec.HardCap)
}

func TestProcessLeftBehindIsNamedAndEnded(t *testing.T) {
	p := newProject(t, nodeProject(`test('spawns', () => {
cp.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).unref();
});`))
	r := p.gsd("run").want(spec.Passed, "").wantCounts(1, 0, 0).wantText("leak: a.test.js left behind process `sleep 600`")
	r.require(len(r.verdict().Leaks) == 1, "the leaks are %v", r.verdict().Leaks)
	p.gsd("stats").wantText("Leaked", "sleep 600")
}

func TestContainerGoesWithItsClient(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			for leg, config := range map[spec.Leg]string{
				spec.LegBuild: "test = 'true'\nbuild = 'sleep 600'",
				spec.LegTest:  "test = 'sleep 600'",
			} {
				p := newProject(t, files{"gsd.toml": config})
				client := p.start("run")
				id := p.awaitLeg(leg).RunID
				check(t, client.cmd.Process.Signal(signal))
				if r := client.wait(); signal != os.Kill {
					r.want(spec.InfraError, spec.Cancelled)
				}
				p.awaitNoContainer(id)
				p.gsd("wait").want(spec.InfraError, spec.Cancelled)
			}
		})
	}
}

func TestSecondTier(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ wedge, timeout string }{
		"paused":           {"docker pause", "8s"},
		"stopped watchdog": {"docker kill -s STOP", "8s"},
		"killed":           {"docker kill", "5m"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, nodeProject(passes+waits))
			client := p.start("run", "--timeout", c.timeout)
			id := p.awaitTest().RunID
			p.sh(c.wedge + " " + p.containers(id)[0])
			r := client.wait().want(spec.Reaped, spec.ExternalReaper).wantCounts(1, 0, 0)
			kill := r.verdict().Kill
			r.require(kill.ReapedBy == spec.External && kill.LastActiveTest.Name == "waits", "the kill is %+v", kill)
			p.awaitNoContainer(id)
		})
	}
}

func TestLabelsAndCaps(t *testing.T) {
	p := newProject(t, nodeProject(waits).with(files{"gsd.toml": "[limits]\nmemory = '900t'\npids = 500"}))
	p.sh("git checkout -q -b feature/Ünïcode")
	id := p.dispatch("--timeout", "10m", "--setup-timeout", "10m", "--cpus", "0.5")
	p.awaitLeg(spec.LegTest)
	var name string
	var deadline, memory, swap, pids, benchMemory int64
	format := fmt.Sprintf("{{.Name}} {{index .Config.Labels %q}}", reaper.LabelDeadline) +
		" {{.HostConfig.Memory}} {{.HostConfig.MemorySwap}} {{.HostConfig.PidsLimit}}"
	inspected := p.sh(fmt.Sprintf("docker inspect -f '%s' %s; docker info -f {{.MemTotal}}", format, p.containers(id)[0]))
	_, err := fmt.Sscan(inspected, &name, &deadline, &memory, &swap, &pids, &benchMemory)
	check(t, err)
	if name != "/gsd-feature--n-code-linux-node24-"+id[:8] {
		t.Errorf("the container is named %s", name)
	}
	if left := time.Until(time.UnixMilli(deadline)); left < 15*time.Minute || left > 21*time.Minute {
		t.Errorf("%s has %v left", name, left)
	}
	if memory != benchMemory/2 || swap != memory || pids != 500 {
		t.Errorf("memory %d of %d, swap %d, pids %d", memory, benchMemory, swap, pids)
	}
	const want = "500000000 800 false" // half a CPU, first to die, no TTY
	got := p.sh("docker inspect -f '{{.HostConfig.NanoCpus}} {{.HostConfig.OomScoreAdj}} {{.Config.Tty}}' " + name)
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	p.gsd("cancel").wantCode(0).wantText("state=done", "outcome=infra_error")
	if left := p.containers(id); len(left) > 0 {
		t.Errorf("cancel left %v", left)
	}
	p.gsd("wait").want(spec.InfraError, spec.Cancelled)
}

func TestCapsAreNamedFromTheKernel(t *testing.T) {
	p := newProject(t, nodeProject(`test('hog', () => { for (const all = []; ;) all.push(Buffer.alloc(1e7, 1)); });`))
	p.gsd("run", "--memory", "200m").wantCode(1).wantDiagnosis("out-of-memory")
	p.gsd("run", "--pids", "64", "--", "sh", "-c", "for i in $(seq 100); do sleep 600 & done; wait").
		wantCode(1).wantDiagnosis("process-cap")
	r := p.gsd("run", "--", "sh", "-c", "kill -9 $$").want(spec.Failed, spec.CommandFailed)
	r.require(*r.cell().ExitCode == 137 && len(r.verdict().Diagnoses) == 0, "exit code 137 alone was diagnosed")
	p.gsd("run", "--memory", "2g", "--", "sh", "-c", "head -c 1100000000 /dev/zero > /dev/shm/full").
		wantCode(1).wantDiagnosis("disk-full")
}

func TestSweep(t *testing.T) {
	p := newProject(t, nil)
	now, tag := time.Now(), "e2e-"+unique()
	plant := func(name, labels string) {
		p.sh(fmt.Sprintf("docker run -d --network none --name %s-%s %s debian:bookworm-slim sleep 600", tag, name, labels))
	}
	claim := func(deadline time.Time) string {
		return fmt.Sprintf("-l %s=%s -l %s=%d -l %s=someone@else",
			reaper.LabelRunID, tag, reaper.LabelDeadline, deadline.UnixMilli(), reaper.LabelOwner)
	}
	t.Cleanup(func() { p.sh("docker ps -aq --filter name=" + tag + " | xargs -r docker rm -f") })
	plant("healthy", claim(now.Add(time.Hour)))
	plant("foreign", "-l "+reaper.LabelDeadline+"=1")
	plant("garbled", "-l "+reaper.LabelRunID+"=x -l "+reaper.LabelDeadline+"=soon")
	// They fall due together, so that the two sweeps below meet.
	due := now.Add(6 * time.Second)
	plant("overdue", claim(due))
	plant("async", claim(due)+" -l "+reaper.LabelAsync+"=true")
	plant("abandoned", claim(due.Add(-24*time.Hour))+" -l "+reaper.LabelAsync+"=true")
	time.Sleep(time.Until(due))

	one, other := p.start("reap"), p.start("reap")
	one.wait().wantCode(0)
	other.wait().wantCode(0)
	eventually(t, "only what was overdue is gone", func() bool {
		left := p.sh("docker ps -a --filter name=" + tag + " --format '{{.Names}}={{.State}}' | cut -d- -f3 | sort | xargs")
		return left == "async=exited foreign=running garbled=running healthy=running"
	})
}

func TestLateChildStillFails(t *testing.T) {
	p := newProject(t, nodeProject(`test('forgets to wait', () => {
cp.exec('sleep 4; exit 1', (err) => assert.ifError(err));
});`))
	p.gsd("run").want(spec.Failed, spec.TestsFailed)
}
