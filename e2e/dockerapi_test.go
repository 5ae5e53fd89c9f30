package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gsd/reaper"
	"gsd/spec"
)

// callsDocker gives a Node test file api, which makes one request, and startRedis, which returns a port on localhost.
const callsDocker = `
const api = (method, path, body) => new Promise((resolve, reject) => {
  const socketPath = process.env.DOCKER_HOST.slice('unix://'.length);
  require('node:http').request({ socketPath, method, path }, async (answer) => {
    const text = await require('node:stream/consumers').text(answer);
    resolve({ status: answer.statusCode, body: text && JSON.parse(text) });
  }).on('error', reject).end(JSON.stringify(body));
});
const startRedis = async () => {
  const HostConfig = { PublishAllPorts: true, Binds: ['named:/named'] };
  const { Id } = (await api('POST', '/containers/create', { Image: 'redis:8', HostConfig })).body;
  await api('POST', '/containers/' + Id + '/start');
  return (await api('GET', '/containers/' + Id + '/json')).body.NetworkSettings.Ports['6379/tcp'][0].HostPort;
};
const ask = async (port, command) => {
  for (;;) { // until it listens, the connection is dropped
    const socket = require('node:net').connect(port, 'localhost');
    socket.write(command + '\r\n');
    const answer = await new Promise((done) => socket.on('data', done).on('error', () => {}).on('close', () => done()));
    socket.destroy();
    if (answer) return String(answer).trim();
    await new Promise((done) => setTimeout(done, 20));
  }
};
`

// ofRun returns what a docker command lists of a run.
func (p *project) ofRun(runID, command string) []string {
	p.t.Helper()
	return strings.Fields(p.sh(fmt.Sprintf("docker %s -q --filter label=%s=%s", command, reaper.LabelRunID, runID)))
}

func (p *project) awaitNothingLeft(runID string) {
	p.t.Helper()
	p.awaitNoContainer(runID)
	left := slices.Concat(p.ofRun(runID, "network ls"), p.ofRun(runID, "volume ls"), p.ofRun(runID, "images -a"))
	if len(left) > 0 {
		p.t.Errorf("these networks, volumes and images are left: %v", left)
	}
}

func TestTestsStartContainers(t *testing.T) {
	p := newProject(t, nodeProject(callsDocker+`
const sh = (line) => cp.execSync(line, { encoding: 'utf8', stdio: 'pipe' }).trim();
test('compose', async () => {
  sh('docker compose up -d --wait && docker compose run --rm job');
  assert.equal(await ask(6379, 'INCR n'), ':2');
  assert.equal(sh('docker compose exec -T cache cat /files/a.txt'), 'mounted');
  assert.equal(sh('docker compose cp cache:/files/a.txt /tmp/a && cat /tmp/a'), 'mounted');
  assert.equal(sh('echo piped | docker run -i --rm redis:8 cat'), 'piped');
  sh('docker compose down -v');
  sh('docker network create n && docker create --network n -v v:/v redis:8');
  sh('docker container prune -f && docker network prune -f && docker volume prune -af');
  assert.equal(sh('docker ps -aq; docker volume ls -q; docker network ls --format {{.Name}}'), 'bridge');
});
test('a build', async () => {
  assert.equal(sh('docker build -q -t redis:own files >/dev/null && docker run --rm redis:own cat /b'), 'mounted');
  sh('docker rmi redis:own');
  assert.equal((await api('GET', '/images/redis:own/json')).status, 404);
});
test('two of a kind', async () => {
  for (const port of await Promise.all([startRedis(), startRedis()])) assert.equal(await ask(port, 'INCR n'), ':1');
});
test('sees nothing else', async () => {
  assert.equal((await api('GET', '/containers/json?all=1')).body.length, 2);
  assert.equal((await api('GET', '/containers/' + require('node:os').hostname() + '/json')).status, 404);
  assert.equal((await api('POST', '/images/create?fromImage=localhost:1/none')).status, 404);
});
test('a loop is stopped', async () => {
  let answer;
  do answer = await api('POST', '/containers/create', { Image: 'redis:8' }); while (answer.status == 201);
  throw new Error(answer.body.message);
});`).with(files{"files/a.txt": "mounted", "files/Dockerfile": "FROM redis:8\nCOPY a.txt /\nRUN cp /a.txt /b",
		"compose.yaml": `
services:
  cache:
    image: redis:8
    ports: ["6379:6379"]
    volumes: ["./files:/files", "data:/data"]
    healthcheck: {test: redis-cli ping, interval: 200ms, retries: 300}
  job: {image: "redis:8", command: redis-cli -h cache incr n, profiles: [job]}
volumes: {data: {}}`}))

	r := p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCounts(4, 1, 0)
	r.wantText("A request to Docker was refused: the tests may have at most 32", "The tests started containers of redis:8")
	r.require(slices.Equal(r.cell().Containers, []string{"redis:8", "redis:own"}), "the result does not list the image")
	r.require(strings.Contains(r.log(spec.LegServices), "project-cache-1 | "), "a removed container's log was lost")
	r.require(len(r.verdict().Attempts) == 0, "gsd started the service that the tests had started themselves")
	p.awaitNothingLeft(r.verdict().RunID)
}

func TestTestcontainers(t *testing.T) {
	p := newProject(t, nil)
	p.awaitNothingLeft(p.followManual("containers.md").wantPass(1).verdict().RunID)
}

func TestStartedContainersEndWithTheRun(t *testing.T) {
	t.Parallel()
	// begin waits until the tests' container runs, and returns it with the run's state.
	begin := func(p *project) (s state, started string) {
		s = p.awaitTest()
		eventually(p.t, "the tests' container runs", func() bool {
			started = strings.Join(p.ofRun(s.RunID, "ps --filter ancestor=redis:8"), "")
			return started != ""
		})
		return s, started
	}
	startsAndWaits := nodeProject(callsDocker + "before(startRedis);" + waits)

	t.Run("a killed client", func(t *testing.T) {
		p := newProject(t, startsAndWaits)
		client := p.start("run")
		s, _ := begin(p)
		check(t, client.cmd.Process.Signal(os.Kill))
		client.wait()
		eventually(t, "nothing runs", func() bool { return len(p.ofRun(s.RunID, "ps")) == 0 })
		p.gsd("run", "--", "true") // every run sweeps its bench
		p.awaitNothingLeft(s.RunID)
	})
	t.Run("a killed worker", func(t *testing.T) {
		p := newProject(t, startsAndWaits)
		id := p.dispatch()
		s, _ := begin(p)
		worker, err := os.FindProcess(s.PID)
		check(t, err)
		check(t, worker.Kill())
		p.gsd("wait", id).wantLegFailure(spec.LegServices, 22).wantText("lost their Docker API")
		p.awaitNothingLeft(id)
	})
	t.Run("a hang with a paused container", func(t *testing.T) {
		p := newProject(t, startsAndWaits)
		client := p.start("run", "--timeout", "12s")
		s, started := begin(p)
		p.sh("docker pause " + started)
		client.wait().want(spec.Reaped, spec.Timeout)
		p.awaitNothingLeft(s.RunID)
	})
}

const usesRedis = callsDocker +
	`test('counts', async () => assert.equal(await ask(await startRedis(), 'INCR n'), ':1'));`

func TestStartedContainersOverSSH(t *testing.T) {
	p := newProject(t, nodeProject(usesRedis)).useSSH("")
	p.configure(benchEntry("far", "ssh://gsd-bench-1", 64))
	p.gsd("run").wantPass(1)
}

func TestASkipForWantOfDockerIsNoPass(t *testing.T) {
	const skips = `test('needs Docker', async (t) => { if ((await api('GET', '/version')).status != 200) t.skip(); });`
	p := newProject(t, nodeProject(callsDocker+passes+skips).with(files{"gsd.toml": "docker = false"}))
	p.gsd("run").want(spec.InfraError, spec.NotRun).wantText("docker = false")
}

func TestComposeFileMeansWhatItDoesToCompose(t *testing.T) {
	p := newProject(t, nodeProject(callsDocker+`
test('all is prepared', async () => {
  assert.equal(process.env.CACHE_HOST, 'cache');
  assert.equal(await ask(6379, 'EXISTS migrated hooked'), ':2');
  await require('node:events').once(require('node:net').connect(27017, 'mongo').unref(), 'connect');
});`).with(files{
		"gsd.toml":   "[services.cache]\n[services.mongo]",
		"Dockerfile": "FROM redis:8\nARG KEY\nENV KEY=$KEY\nCOPY migrate.sh /\n",
		"migrate.sh": "test -e /tried || { touch /tried; exit 1; }; redis-cli -h cache set $KEY 1",
		"slow.sh":    "sleep 2",
		"compose.yaml": `
services:
  app: {build: ., environment: {CACHE_HOST: cache}}
  cache:
    image: redis:8
    ports: ["6379:6379"]
    volumes: ["empty:/closed:ro"]
    post_start: [{command: "sh -c 'touch /closed/a || redis-cli set hooked 1'", user: nobody}]
    healthcheck: {test: "redis-cli get migrated | grep 1"}
  migrate: {build: {args: {KEY: migrated}}, command: sh /migrate.sh, restart: on-failure, depends_on: [cache]}
  mongo:
    image: mongo:8
    environment: {MONGO_INITDB_ROOT_USERNAME: root, MONGO_INITDB_ROOT_PASSWORD: secret}
    volumes: ["./slow.sh:/docker-entrypoint-initdb.d/slow.sh"]`,
	}))
	p.gsd("run").wantPass(1)
}
