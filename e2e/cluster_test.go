package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gsd/reaper"
	"gsd/spec"
)

// clusterConfig returns a configuration whose only bench is the cluster of scripts/dev-cluster.
// Lines that are added to it are keys of that bench.
func clusterConfig(t *testing.T) string {
	t.Helper()
	return readFile(t, devBench(t, "GSD_CLUSTER_CONFIG"))
}

// noDocker stands for a workstation that has no Docker.
const noDocker = "DOCKER_HOST=unix:///nowhere.sock"

// newClusterProject is newProject on a workstation that has the cluster, with more settings, and no Docker.
func newClusterProject(t *testing.T, content files, settings string) *project {
	t.Helper()
	config := clusterConfig(t)
	p := newProject(t, content).withEnv(noDocker)
	p.configure(config + settings)
	return p
}

// kubectl runs a command line as the cluster's administrator.
func (p *project) kubectl(line string) string {
	p.t.Helper()
	return p.sh(devCluster(p.t) + " kubectl " + line)
}

func devCluster(t *testing.T) string {
	script, err := filepath.Abs("../scripts/dev-cluster")
	check(t, err)
	return script
}

func ofRun(runID string) string { return "--selector " + reaper.LabelRunID + "=" + runID }

func (p *project) awaitNoJob(runID string) {
	p.t.Helper()
	eventually(p.t, "the Job and its Pod are gone", func() bool {
		return p.kubectl("get jobs,pods --all-namespaces --output name "+ofRun(runID)) == ""
	})
}

// passesThenWaits has one test that passes, so that a run which is cut short looks like a pass so far.
var passesThenWaits = nodeProject(passes + "\n" + waits)

func TestClusterNamesWhatEndedAPod(t *testing.T) {
	const killsWatchdog = "test('kills', () => { process.kill(1, 'SIGKILL'); process.kill(1, 'SIGQUIT'); });"
	const fillsMemory = "test('fills', () => { for (const all = []; ; ) all.push(Buffer.alloc(1 << 24, 1)); });"
	deleted := newClusterProject(t, passesThenWaits, "")
	evicted := newClusterProject(t, passesThenWaits, "")
	cancelled := newClusterProject(t, passesThenWaits, "")
	blocking := deleted.start("run")
	async := evicted.dispatch()
	cancelled.dispatch()
	killer := newClusterProject(t, nodeProject(killsWatchdog), "").start("run")
	hungry := newClusterProject(t, nodeProject(fillsMemory), "").start("run", "--memory", "256m")

	id := deleted.awaitTest().RunID
	deleted.kubectl("delete pods --wait=false " + ofRun(id))
	blocking.wait().want(spec.Reaped, spec.ExternalReaper).wantText("the Pod was deleted")
	deleted.awaitNoJob(id)

	evicted.awaitTest()
	pod := evicted.kubectl("get pods --output 'jsonpath={.items[0].metadata.name}' " + ofRun(async))
	const eviction = `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`
	evicted.write(files{"eviction.json": fmt.Sprintf(eviction, pod)})
	evicted.kubectl("create --filename eviction.json --raw /api/v1/namespaces/gsd/pods/" + pod + "/eviction")
	evicted.gsd("wait", async).want(spec.Reaped, spec.ExternalReaper).wantText("the Pod was evicted")

	id = cancelled.awaitTest().RunID
	cancelled.gsd("ls").wantText(id[:8], "running")
	cancelled.gsd("cancel", id)
	cancelled.gsd("wait", id).want(spec.InfraError, spec.Cancelled)
	cancelled.awaitNoJob(id)

	killer.wait().want(spec.Reaped, spec.ExternalReaper).wantText("the watchdog of the Pod's tests container exited")
	hungry.wait().wantCode(1).wantText("memory")
}

// It runs alone, since it takes the API server from every other test.
func TestClusterResultSurvives(t *testing.T) {
	parallel.Store(t, true)
	// The output is more than the kubelet keeps of a container's log.
	const untilTold = `test('waits to be told', async () => {
  while (!fs.existsSync('/tmp/go')) await new Promise((done) => setTimeout(done, 50));
});
test('prints', () => { for (let i = 0; i < 12000; i++) console.log(String(i).padStart(999, '.')); });`
	blocking := newClusterProject(t, nodeProject(untilTold), "")
	async := newClusterProject(t, nodeProject(untilTold), "")
	client := blocking.start("run", "--raw")
	async.dispatch()
	ids := []string{blocking.awaitTest().RunID, async.awaitTest().RunID}

	worker, err := os.FindProcess(async.awaitTest().PID)
	check(t, err)
	check(t, worker.Kill())
	blocking.sh(devCluster(t) + " restart-api")
	for _, id := range ids {
		pod := blocking.kubectl("get pods --output name " + ofRun(id))
		blocking.kubectl("exec " + pod + " --container tests -- touch /tmp/go")
	}

	r := client.wait().wantPass(2)
	lines := strings.Count(r.stdout, strings.Repeat(".", 990))
	r.require(lines == 12000, "%d lines of output came, want 12000", lines)
	async.gsd("wait", ids[1]).wantPass(2)
}

func TestClusterCleansUpAfterDeadClients(t *testing.T) {
	alone := newClusterProject(t, passesThenWaits, "keep_log = '1s'")
	swept := newClusterProject(t, passesThenWaits, "")
	id := alone.dispatch("--timeout", "10s", "--env", "TOKEN=hunter2")
	client := swept.start("run")

	worker, err := os.FindProcess(alone.awaitTest().PID)
	check(t, err)
	check(t, worker.Kill())
	job := alone.kubectl("get jobs,pods --output yaml " + ofRun(id))
	for _, setting := range []string{"activeDeadlineSeconds:", "backoffLimit: 0", "automountServiceAccountToken: false"} {
		if !strings.Contains(job, setting) || strings.Contains(job, "hunter2") {
			t.Fatalf("the Job lacks %s, or holds a variable of the run:\n%s", setting, job)
		}
	}

	sweptID := swept.awaitTest().RunID
	check(t, client.cmd.Process.Kill())
	client.wait()
	swept.gsd("reap").wantCode(0).wantText("cluster: removed", sweptID)
	swept.awaitNoJob(sweptID)

	alone.awaitNoJob(id)
	alone.gsd("wait", id).want(spec.Reaped, spec.ExternalReaper).wantText("nobody read its log within 1s")
}

func TestClusterLayerHoldsNoSecret(t *testing.T) {
	manifest := `{"name": "a%s", "scripts": {"test": "node --test"}, "dependencies": {"ms": "2.1.3"}}`
	content := nodeProject(passes).with(files{"package.json": fmt.Sprintf(manifest, unique())})
	// The install writes this text, since it is part of the package.
	p := newClusterProject(t, content, "").withEnv("TOKEN=Tiny millisecond conversion utility")
	p.gsd("run", "--install-secret", "TOKEN").wantPass(1).wantText("wrote a secret into /work/project/node_modules/ms/")
}

// namespaceWithQuota makes a namespace that lasts for the test.
func (p *project) namespaceWithQuota(amounts string) string {
	namespace := "quota-" + strings.ToLower(unique())
	p.kubectl("create namespace " + namespace)
	p.t.Cleanup(func() { p.kubectl("delete namespace --wait=false " + namespace) })
	p.kubectl("create quota small --hard " + amounts + " --namespace " + namespace)
	return namespace
}

func TestClusterQueueIsChargedToNoBudget(t *testing.T) {
	holder := newClusterProject(t, nodeProject(waits), "")
	queued := newClusterProject(t, nil, "")
	config := strings.Replace(clusterConfig(t), "://gsd/gsd", "://admin/"+holder.namespaceWithQuota("pods=1"), 1)
	holder.configure(config)
	queued.configure(config)
	held := holder.dispatch()
	holder.awaitTest()

	id := queued.dispatch("--setup-timeout", "3s", "--", "node", "--version")
	eventually(t, "the run says why it waits", func() bool {
		return strings.Contains(readFile(t, queued.runFile(id, "events.jsonl")), "exceeded quota")
	})
	holder.gsd("cancel", held)
	queued.gsd("wait", id).want(spec.Passed, "").wantText("charged to no budget")
}

// closedToNodes returns a configuration in which the workstation can read the repository, and the node cannot.
func closedToNodes(t *testing.T, config string) string {
	registry := regexp.MustCompile(`repository = "([^/]+)`).FindStringSubmatch(config)[1]
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.UserAgent(), "containerd") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return strings.Replace(config, registry, server.Listener.Addr().String(), 1)
}

func TestClusterRefusals(t *testing.T) {
	config := clusterConfig(t)
	p := newClusterProject(t, nodeProject(passes), "")
	namespace := p.namespaceWithQuota("limits.memory=1Gi")
	kubeconfig := readFile(t, os.Getenv("KUBECONFIG"))
	const plugin = `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: "false"}, as: "`

	at := func(address string) string { return strings.Replace(config, "://gsd/gsd", "://"+address, 1) }
	cases := []struct{ config, kubeconfig, words, hint string }{
		{at("nowhere/gsd"), kubeconfig, `"nowhere" does not exist`, "kubectl config get-contexts"},
		{config, strings.ReplaceAll(kubeconfig, `token: "`, `token: "expired`), "Unauthorized", "log in"},
		{config, strings.ReplaceAll(kubeconfig, `token: "`, plugin), "executable false failed", "log in"},
		{at("gsd/default"), kubeconfig, `cannot list resource "pods"`, "cluster-role.yaml"},
		{at("admin/nowhere"), kubeconfig, `namespaces "nowhere" not found`, "create the namespace"},
		{at("admin/" + namespace), kubeconfig, "exceeded quota: small", "kubectl describe quota"},
		{config + "node_selector = { disk = 'tape' }", kubeconfig, "node affinity/selector", "node_selector"},
		{closedToNodes(t, config), kubeconfig, "403 Forbidden", "image_pull_secrets"},
	}
	var clients []*process
	for _, c := range cases {
		p := newClusterProject(t, nodeProject(passes), "")
		p.configure(c.config)
		writeFile(t, filepath.Join(p.home, "kubeconfig"), c.kubeconfig)
		clients = append(clients, p.withEnv("KUBECONFIG="+filepath.Join(p.home, "kubeconfig")).start("run"))
	}

	p.gsd("doctor").wantCode(0).wantText("Kubernetes v1.", "all the permissions", "is current")
	p.gsd("run", "--network", "none").wantCode(2).wantText("NetworkPolicy")
	p.write(files{"gsd.toml": "packages = ['never-published']"})
	p.gsd("run").wantCode(2).wantText("gsd images build")
	for i, c := range cases {
		r := clients[i].wait().wantCode(2)
		failure := r.verdict().Error
		r.require(strings.Contains(failure.Message, c.words) && strings.Contains(failure.Hint, c.hint),
			"want the words %q and the hint %q", c.words, c.hint)
		p.awaitNoJob(r.verdict().RunID)
	}
}
