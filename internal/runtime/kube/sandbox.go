package kube

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gsd/executor"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// statusLag is how long the cluster may take to report on a container that has exited.
const statusLag = 10 * time.Second

// Create implements [executor.Runtime]. The id is the name of a Job.
func (c *Cluster) Create(ctx context.Context, sandbox executor.Sandbox) (id string, warnings []string, err error) {
	if network := sandbox.Limits.Network; network != "" && network != "bridge" {
		err := fmt.Errorf("bench %s is a cluster, where a Pod cannot have the network %q", c.Name, network)
		return "", nil, spec.WithHint(err, "use a Docker bench, or drop the setting and give the namespace a NetworkPolicy")
	}
	job := c.newJob(sandbox)
	err = outlastOutage(ctx, func() error {
		// If the call were cancelled, a Job could appear that nobody knows of.
		request := c.request(http.MethodPost, "jobs").Body(job).Timeout(requestTimeout)
		return request.Do(context.WithoutCancel(ctx)).Error()
	})
	if err != nil && !apierrors.IsAlreadyExists(err) { // then only the answer to an earlier try was lost
		return "", nil, c.explain(fmt.Errorf("create a Job on bench %s: %w", c.Name, err))
	}
	c.pods.update(job.Name, func(state *jobState) { state.runID = sandbox.Claim.RunID })
	for _, service := range sandbox.Services {
		if service.Tuning.ShmSize > 0 || len(service.Tuning.Ulimits) > 0 {
			warnings = append(warnings, "a Pod cannot give the service "+service.Name+" its shm_size and ulimits")
		}
	}
	return job.Name, warnings, nil
}

// Start implements [executor.Runtime]. The Pod is running already, and its watchdog waits for the input.
func (c *Cluster) Start(ctx context.Context, id string, input io.Reader) (executor.Stream, error) {
	return c.open(ctx, id, wire.FrameResume, input, func() {
		if state, _ := c.pods.state(id); state.pod.Annotations[reaper.LabelAsync] != "true" {
			c.removals.Go(func() { _ = c.Remove(ctx, id) }) // failing that, the relay ends the Pod
		}
	})
}

// Replay implements [executor.Runtime].
func (c *Cluster) Replay(ctx context.Context, id string) (executor.Stream, error) {
	return c.open(ctx, id, wire.FrameAdopt, nil, nil)
}

// open starts to read the log of a Job's Pod from its beginning. Closing the stream calls closed, unless that is nil.
func (c *Cluster) open(
	ctx context.Context, id string, greeting wire.FrameKind, input io.Reader, closed func(),
) (executor.Stream, error) {
	state, _ := c.pods.state(id)
	if !state.hasRelay() {
		return nil, fmt.Errorf("the Job %s has no running Pod", id)
	}
	s, err := openStream(ctx, podRelay{c, id, state.pod.Name}, greeting, input)
	if err != nil {
		return nil, err
	}
	s.closed = closed
	return s, nil
}

// export writes the layer that a Pod's watchdog has packed. It follows the end of the log.
func (c *Cluster) export(ctx context.Context, id string, w io.Writer) error {
	s, err := c.open(ctx, id, wire.FrameResume, nil, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, s.Close)()

	log := wire.NewReader(s)
	for ended := false; !ended; {
		record, err := log.Next()
		if err != nil {
			return err
		}
		ended = record.Kind == wire.KindEnd
	}
	// Unpacking it on the way checks its length and its checksum.
	layer, err := gzip.NewReader(io.TeeReader(log.Rest(), w))
	if err == nil {
		_, err = io.Copy(io.Discard, layer)
	}
	return err
}

// Running implements [executor.Runtime].
func (c *Cluster) Running(ctx context.Context, id string) (bool, error) {
	if _, err := c.Version(ctx); err != nil {
		return true, err
	}
	timeout := time.After(statusLag)
	for {
		state, changed := c.pods.state(id)
		switch {
		case state.hasRelay() && !state.logEnded && state.pod.DeletionTimestamp == nil:
			return true, nil // there is more of the log to read
		case state.pod == nil || !state.started() || state.whyStopped() != "":
			return false, nil
		}
		select {
		case <-changed:
		case <-timeout:
			return false, nil
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
}

// WhyStopped implements [executor.Runtime].
func (c *Cluster) WhyStopped(id string) string {
	state, _ := c.pods.state(id)
	if state.pod == nil {
		return fmt.Sprintf("the Pod is gone: it was deleted or evicted, or nobody read its log within %s", c.KeepLog)
	}
	return state.whyStopped()
}

// Remove implements [executor.Runtime].
func (c *Cluster) Remove(ctx context.Context, id string) error {
	request := c.request(http.MethodDelete, "jobs").Name(id).Param("propagationPolicy", "Background")
	err := request.Timeout(requestTimeout).Do(context.WithoutCancel(ctx)).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return c.explain(err)
	}
	c.pods.update(id, func(state *jobState) { state.gone = true })
	return nil
}
