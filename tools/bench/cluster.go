//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"gsd/tools/internal/lab"
)

// bareJob takes a name, an image, and a script as JSON.
const bareJob = `apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 5
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsUser: 4242, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: tests
        image: %s
        command: [sh, -ec, %s]
        env: [{name: HOME, value: /tmp}]
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// clusterProject is a Node project whose runs go to the cluster.
func (b *bench) clusterProject(ctx context.Context, files lab.Files, tests int) (project, error) {
	config, err := lab.ClusterConfig()
	if err != nil {
		return project{}, err
	}
	usual := b.Project
	defer func() { b.Project = usual }()
	b.Project, err = b.Configured(config)
	if err != nil {
		return project{}, err
	}
	return b.nodeProject(ctx, b.workload, files, tests)
}

// cluster times one test beside a Job that has the same files in its command, from its creation until it is complete.
func (b *bench) cluster(ctx context.Context) error {
	files := lab.NodeProject(oneTest)
	p, err := b.clusterProject(ctx, files, 1)
	if err != nil {
		return err
	}
	_, cell, err := p.pass(ctx, "run")
	if err != nil {
		return err
	}
	script := []string{"cd /tmp"}
	for name, text := range files {
		script = append(script, fmt.Sprintf("mkdir -p $(dirname %[1]s); cat >%[1]s <<'END'\n%s\nEND", name, text))
	}
	script = append(script, "exec "+p.test)
	command, _ := json.Marshal(strings.Join(script, "\n")) // any string has a JSON form

	jobs := 0
	runJob := func(ctx context.Context) (sample, error) {
		jobs++
		name := fmt.Sprint(b.Branch, "-", jobs)
		file := b.Path("job.yaml")
		if err := os.WriteFile(file, fmt.Appendf(nil, bareJob, name, cell.ImageID, command), 0o600); err != nil {
			return sample{}, err
		}
		start := time.Now()
		_, err := b.Kubectl(ctx, "create", "--validate=false", "--filename", file)
		if err == nil {
			_, err = b.Kubectl(ctx, "wait", "--for=condition=complete", "job/"+name)
		}
		return sample{took: time.Since(start).Seconds()}, err
	}
	got, err := b.race(ctx, p.gsd(), contender{name: "bare Job", run: runJob})
	if err != nil {
		return err
	}
	b.atMost("gsd − bare Job", got["gsd"].took-got["bare Job"].took, 0.5, seconds)
	return nil
}

// clusterShards runs tests that wait for 2 s each in 1, 10 and 20 Pods, and counts the requests to the API server.
func (b *bench) clusterShards(ctx context.Context) error {
	const shards = 20
	files := lab.NodeProject("")
	delete(files, lab.TestFile)
	files["package.json"] = `{"name": "app", "scripts": {"test": "node --test --test-concurrency=1 test/*.test.js"}}`
	files["gsd.toml"] = fmt.Sprintf("shards = %d\n", shards)
	for i := range shards {
		test := "test('waits', () => new Promise((done) => setTimeout(done, 2000)));"
		files[fmt.Sprintf("test/%d.test.js", i)] = lab.NodeTests(test)
	}
	p, err := b.clusterProject(ctx, files, shards)
	if err != nil {
		return err
	}

	var requests atomic.Int64
	proxy, err := countingProxy(&requests)
	if err != nil {
		return err
	}
	defer proxy.Close()
	const kubeconfig = `{"clusters": [{"name": "gsd", "cluster": {"server": %q}}],
		"contexts": [{"name": "gsd", "context": {"cluster": "gsd"}}]}`
	if err := os.WriteFile(b.Path("kubeconfig"), fmt.Appendf(nil, kubeconfig, proxy.URL), 0o600); err != nil {
		return err
	}
	p.Project = p.With("KUBECONFIG=" + b.Path("kubeconfig"))

	for _, pods := range []int{1, shards / 2, shards} {
		requests.Store(0)
		got, err := p.inShards(pods).run(ctx)
		if err != nil {
			return err
		}
		b.medians = seconds(got.took)
		b.row(fmt.Sprintf("API requests with %d Pods", pods), fmt.Sprint(requests.Load()), "", "")
	}
	return nil
}

// countingProxy passes requests on to the API server of the current context.
func countingProxy(requests *atomic.Int64) (*httptest.Server, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	config.NextProtos = []string{"http/1.1"} // exec cannot go over HTTP/2
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	pass := func(r *httputil.ProxyRequest) {
		requests.Add(1)
		r.SetURL(server)
	}
	return httptest.NewServer(&httputil.ReverseProxy{Rewrite: pass, Transport: transport, FlushInterval: -1}), nil
}
