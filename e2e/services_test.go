package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gsd/reaper"
	"gsd/spec"
)

// withCache is a project with a service, whose one test file holds body.
func withCache(body string) files {
	return nodeProject(body).with(files{"gsd.toml": "[services.cache]\nimage = 'redis:8'\n"})
}

const pingsCache = `
test('pings', async () => {
  const socket = require('node:net').connect(6379, 'cache').end('PING\r\n');
  assert.equal(String(await require('node:events').once(socket, 'data')), '+PONG\r\n');
});`

// serviceOf returns the container of a run's one service, and that container's own volume.
func (p *project) serviceOf(runID string) (container, volume string) {
	p.t.Helper()
	container = p.sh(fmt.Sprintf("docker ps -q --filter label=%s=%s --filter name=-cache$", reaper.LabelRunID, runID))
	const dataVolume = `{{range .Mounts}}{{if eq .Destination "/data"}}{{.Name}}{{end}}{{end}}`
	return container, p.sh(fmt.Sprintf("docker inspect --format '%s' %s", dataVolume, container))
}

func (p *project) awaitNoVolume(name string) {
	p.t.Helper()
	eventually(p.t, "the volume is gone", func() bool { return p.sh("docker volume ls -q --filter name="+name) == "" })
}

func TestServiceGoesWithAKilledClient(t *testing.T) {
	p := newProject(t, withCache(waits))
	client := p.start("run")
	id := p.awaitTest().RunID
	service, volume := p.serviceOf(id)
	caps := p.sh("docker inspect --format '{{.HostConfig.Memory}} {{.HostConfig.PidsLimit}}' " + service)
	if strings.HasPrefix(caps, "0 ") || !strings.HasSuffix(caps, fmt.Sprint(" ", spec.DefaultPids)) {
		t.Errorf("the service's caps on memory and processes are %s", caps)
	}
	check(t, client.cmd.Process.Signal(os.Kill))
	client.wait()
	p.awaitNoContainer(id)
	p.awaitNoVolume(volume)
}

func TestPausedServiceIsRemoved(t *testing.T) {
	t.Parallel()
	t.Run("by its client", func(t *testing.T) {
		p := newProject(t, withCache(waits))
		client := p.start("run", "--timeout", "12s")
		id := p.awaitTest().RunID
		service, volume := p.serviceOf(id)
		p.sh("docker pause " + service)
		client.wait().want(spec.Reaped, spec.Timeout)
		p.awaitNoContainer(id)
		p.awaitNoVolume(volume)
	})
	t.Run("by a sweep", func(t *testing.T) {
		p := newProject(t, withCache(waits))
		client := p.start("run")
		id := p.awaitTest().RunID
		service, _ := p.serviceOf(id)
		p.sh("docker pause " + service)
		check(t, client.cmd.Process.Signal(os.Kill))
		client.wait()
		eventually(t, "the test container is gone", func() bool { return len(p.containers(id)) <= 1 })
		p.gsd("run", "--", "true") // every run sweeps its bench
		p.awaitNoContainer(id)
	})
}

func TestServiceOutlivesAKilledWorker(t *testing.T) {
	const pauses = "test('pauses', () => new Promise((done) => setTimeout(done, 2000)));"
	p := newProject(t, withCache(pauses+pingsCache))
	id := p.dispatch()
	worker, err := os.FindProcess(p.awaitTest().PID)
	check(t, err)
	check(t, worker.Kill())
	r := p.gsd("wait", id).wantPass(2)
	r.require(strings.Contains(r.log(spec.LegServices), "Ready to accept connections"), "the service's log was lost")
	p.awaitNoContainer(id)
}

func TestServiceOverSSH(t *testing.T) {
	p := newProject(t, withCache(pingsCache)).useSSH("")
	p.configure(benchEntry("far", "ssh://gsd-bench-1", 64))
	p.gsd("run").wantPass(1)
}

// The example's tests empty their table, and so would fail each other on a shared database.
func TestWorktreesOfTheExampleRunAtOnce(t *testing.T) {
	p := newExample(t, "shop")
	p.followManual("services.md").wantPass(5)

	var runs []*process
	for i := range 3 {
		tree := *p
		tree.dir = t.TempDir()
		p.sh(fmt.Sprintf("git worktree add -q -b w%d %s", i, tree.dir))
		runs = append(runs, tree.start("run", "apps/api"))
	}
	for _, run := range runs {
		r := run.wait().wantPass(2)
		r.require(!strings.Contains(r.stderr, "start again"), "a worktree had to learn of the database again")
	}
	r := p.gsd("run", "apps/api").wantPass(2)
	r.require(strings.Contains(r.log(spec.LegServices), "Skipping initialization"), "the empty database was not kept")
}
