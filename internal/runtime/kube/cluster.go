// Package kube is the executor's runtime on a Kubernetes cluster.
//
// A sandbox is a Job with one Pod, which needs nothing that the restricted profile forbids.
// The cluster learns only of images and limits. The job, its sources and its secrets go
// straight to the Pod's relay (see package wire), and the log comes back the same way.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"gsd/executor"
	"gsd/internal/runtime/registry"
	"gsd/spec"
)

// The defaults of a cluster's settings.
const (
	defaultCapacity      = 32
	defaultCPURequest    = 0.5
	defaultMemoryRequest = 512 << 20
	defaultMemory        = 4 << 30
	defaultQueueTimeout  = 15 * time.Minute
	defaultKeepLog       = 15 * time.Minute
)

// Cluster is an open connection to a namespace. It implements [executor.Runtime].
type Cluster struct {
	spec.Bench
	namespace string
	cacheDir  string

	config      *rest.Config
	client      *rest.RESTClient
	clockOffset atomic.Int64 // the API server's time minus ours, in nanoseconds

	pods     *podTracker
	stop     context.CancelFunc // ends the tracker's watch
	removals sync.WaitGroup
}

// Connect reaches a cluster and starts to follow this user's Pods. Its errors are failures of the connect leg.
func Connect(ctx context.Context, bench spec.Bench, cacheDir string) (*Cluster, error) {
	c := &Cluster{Bench: withDefaults(bench), cacheDir: cacheDir}
	if err := c.connect(ctx); err != nil {
		return nil, spec.LegConnect.Fail(fmt.Errorf("bench %s: %w", bench.Name, err))
	}
	return c, nil
}

func withDefaults(b spec.Bench) spec.Bench {
	b.Capacity = cmp.Or(b.Capacity, defaultCapacity)
	b.Platform = cmp.Or(b.Platform, registry.DefaultPlatform)
	b.CPURequest = cmp.Or(b.CPURequest, defaultCPURequest)
	b.MemoryRequest = cmp.Or(b.MemoryRequest, defaultMemoryRequest)
	b.QueueTimeout.Duration = cmp.Or(b.QueueTimeout.Duration, defaultQueueTimeout)
	b.KeepLog.Duration = cmp.Or(b.KeepLog.Duration, defaultKeepLog)
	return b
}

func (c *Cluster) connect(ctx context.Context) (err error) {
	contextName, namespace := c.ClusterAddress()
	c.namespace = namespace
	c.config, err = loadConfig(contextName)
	if err != nil {
		return err
	}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, &c.clockOffset} })
	c.client, err = rest.RESTClientFor(c.config)
	if err != nil {
		return spec.WithHint(err, "fix that context in your kubeconfig")
	}

	c.pods = &podTracker{cluster: c, jobs: map[string]jobState{}, changed: make(chan struct{})}
	version, err := c.pods.list(ctx)
	if err != nil {
		return c.explain(err)
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stop = stop
	go c.pods.follow(watching, version)
	return nil
}

// Close waits for the removals that are under way, and ends the connection.
func (c *Cluster) Close() {
	c.removals.Wait()
	c.stop()
}

// Describe implements [executor.Runtime].
func (c *Cluster) Describe() executor.Description {
	return executor.Description{Name: c.Name, Key: c.config.Host + "/" + c.namespace, Capacity: c.Capacity, Layers: true}
}

// Limits implements [executor.Runtime]. Only a node, and not a Pod, can have a cap on processes.
func (c *Cluster) Limits(limits, most spec.Limits) spec.Limits {
	limits.Memory = spec.LowerLimit(cmp.Or(limits.Memory, defaultMemory), most.Memory)
	limits.CPUs = spec.LowerLimit(limits.CPUs, most.CPUs)
	limits.Pids = 0
	return limits
}

// Now implements [executor.Runtime].
func (c *Cluster) Now() time.Time { return time.Now().Add(time.Duration(c.clockOffset.Load())) }

// Reachable implements [executor.Runtime].
func (c *Cluster) Reachable(ctx context.Context) bool {
	_, err := c.Version(context.WithoutCancel(ctx))
	return err == nil
}

// Busy implements [executor.Runtime]. It counts only this user's Pods, as the cluster shares itself out among users.
func (c *Cluster) Busy(_ context.Context, except string) (int, error) {
	return c.pods.busy(except), nil
}

// Images implements [executor.Runtime].
func (c *Cluster) Images(log io.Writer, note func(string)) executor.ImageSource {
	return &registry.Store{
		Repository: c.Repository, Mirror: c.Mirror, Platform: c.Platform,
		Dir: c.cacheDir, Log: log, Note: note, Export: c.export,
	}
}

// clockReader learns the API server's time from its answers.
type clockReader struct {
	next   http.RoundTripper
	offset *atomic.Int64
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.offset.Store(int64(time.Until(date)))
	}
	return response, nil
}
