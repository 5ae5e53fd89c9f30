package kube

import (
	"context"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"gsd/reaper"
)

// podTracker follows this user's Pods over one watch, however many there are.
type podTracker struct {
	cluster *Cluster

	mu      sync.Mutex
	jobs    map[string]jobState // by the Job's name
	changed chan struct{}       // closed, and replaced, at each change
}

// jobState is what is known of a Job.
type jobState struct {
	runID string
	pod   *corev1.Pod // as last seen; nil until the Job has one
	gone  bool        // the Pod no longer exists, or this process has removed the Job
	// logEnded means that the relay has said that the watchdog's log will grow no more.
	logEnded bool
}

// state returns what is known of a Job, and a channel that is closed when that may have changed.
func (t *podTracker) state(job string) (jobState, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.jobs[job], t.changed
}

// update changes what is known of a Job.
func (t *podTracker) update(job string, change func(*jobState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.jobs[job]
	change(&state)
	t.jobs[job] = state
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *podTracker) request() *rest.Request {
	owned := reaper.LabelOwner + "=" + labelValue(reaper.Owner())
	return t.cluster.request(http.MethodGet, "pods").Param("labelSelector", owned)
}

func (t *podTracker) see(pod *corev1.Pod, change watch.EventType) {
	t.update(pod.Labels[batchv1.JobNameLabel], func(state *jobState) {
		state.runID, state.pod = pod.Annotations[reaper.LabelRunID], pod
		state.gone = state.gone || change == watch.Deleted
	})
}

// busy counts the Jobs whose tests have yet to end, but for those of one run.
func (t *podTracker) busy(except string) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, state := range t.jobs {
		if state.runID != except && state.runID != "" && state.whyStopped() == "" {
			count++
		}
	}
	return count
}

// list reads all the Pods, and returns the version from which a watch must go on.
func (t *podTracker) list(ctx context.Context) (version string, err error) {
	missing := t.jobsWithPods()
	var pods corev1.PodList
	if err := t.request().Timeout(requestTimeout).Do(ctx).Into(&pods); err != nil {
		return "", err
	}
	for i, pod := range pods.Items {
		t.see(&pods.Items[i], watch.Added)
		delete(missing, pod.Labels[batchv1.JobNameLabel])
	}
	for job := range missing {
		t.update(job, func(state *jobState) { state.gone = true })
	}
	return pods.ResourceVersion, nil
}

func (t *podTracker) jobsWithPods() map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	jobs := map[string]bool{}
	for job, state := range t.jobs {
		if state.pod != nil {
			jobs[job] = true
		}
	}
	return jobs
}

// follow watches the Pods until ctx ends. When a watch breaks, it lists them again.
func (t *podTracker) follow(ctx context.Context, version string) {
	for {
		if version != "" {
			watchEach(ctx, t.request().Param("resourceVersion", version), t.see)
		}
		if !pause(ctx, retryPause) {
			return
		}
		version, _ = t.list(ctx) // those who wait for a Pod have their own time limits
	}
}

// watchEach hands visit each change to the objects that a request lists, until the watch breaks.
func watchEach[T runtime.Object](ctx context.Context, request *rest.Request, visit func(T, watch.EventType)) {
	watcher, err := request.Param("watch", "true").Watch(ctx)
	if err != nil {
		return // the caller tries again
	}
	defer watcher.Stop()
	for change := range watcher.ResultChan() {
		object, ok := change.Object.(T)
		if !ok {
			return
		}
		visit(object, change.Type)
	}
}
