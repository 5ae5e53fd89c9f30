package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"gsd/internal/sys/lazy"
	"gsd/spec"
)

const (
	// usualStart is how long a Pod may take to start before the reason is asked for and shown.
	usualStart = 4 * time.Second
	// secondChance is how long a wait that looks hopeless goes on. In that
	// time the kubelet tries a pull again, and an autoscaler notices the Pod.
	secondChance = 25 * time.Second
)

// delay is a reason for which a Pod has not started.
type delay struct {
	words string // the cluster's own
	hint  string
	// limit is how long it may last. With 0, that is the bench's queue timeout.
	limit time.Duration
}

// Await implements [executor.Runtime].
func (c *Cluster) Await(ctx context.Context, id string, tell func(reason string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	begun := time.Now()
	events := eventLog{cluster: c, news: make(chan *corev1.Event)}
	var current delay
	var since time.Time // when the delay took its present limit
	for {
		state, changed := c.pods.state(id)
		if why := state.whyStopped(); why != "" {
			return spec.WithHint(errors.New(why+" before its work began"), "run the tests again")
		}
		if state.started() {
			return nil
		}

		if time.Since(begun) >= min(usualStart, c.QueueTimeout.Duration) {
			events.watch(ctx, id, state.pod)
			latest := c.findDelay(state.pod, events.seen)
			if latest.words != current.words {
				tell(latest.words)
			}
			if latest.limit != current.limit {
				since = time.Now()
			}
			current = latest
		}
		if current.limit > 0 && time.Since(since) >= current.limit {
			return spec.WithHint(fmt.Errorf("the Pod cannot start: %s", current.words), "%s", current.hint)
		}
		if current.words != "" && time.Since(begun) >= c.QueueTimeout.Duration {
			err := fmt.Errorf("the Pod has not started in %s: %s", c.QueueTimeout, current.words)
			return spec.WithHint(err, "%s; if the cluster is only busy, raise the bench's queue_timeout", current.hint)
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case event := <-events.news:
			events.seen = append(events.seen, event)
		case <-time.After(time.Second): // only to look at the clock
		}
	}
}

// eventLog gathers the events of a Job and of its Pod.
type eventLog struct {
	cluster *Cluster
	watched []string
	news    chan *corev1.Event
	seen    []*corev1.Event
}

// watch starts to pass on the Pod's events, earlier ones first. While there is no Pod, it takes the Job's.
func (l *eventLog) watch(ctx context.Context, name string, pod *corev1.Pod) {
	if pod != nil {
		name = pod.Name
	}
	if slices.Contains(l.watched, name) {
		return
	}
	l.watched = append(l.watched, name)
	go func() {
		for live := true; live; live = pause(ctx, 5*retryPause) {
			request := l.cluster.request(http.MethodGet, "events").Param("fieldSelector", "involvedObject.name="+name)
			watchEach(ctx, request, func(event *corev1.Event, _ watch.EventType) {
				select {
				case l.news <- event:
				case <-ctx.Done():
				}
			})
		}
	}()
}

// lastEvent returns the message of the last event that has one of these reasons, or "".
func lastEvent(events []*corev1.Event, reasons ...string) string {
	for _, event := range slices.Backward(events) {
		if slices.Contains(reasons, event.Reason) {
			return event.Message
		}
	}
	return ""
}

// findDelay says why a Pod has not started. The Pod is nil if its Job has not made it.
func (c *Cluster) findDelay(pod *corev1.Pod, events []*corev1.Event) delay {
	look := fmt.Sprintf("see `kubectl get events -n %s`", c.namespace)
	if pod == nil {
		refusal := lastEvent(events, "FailedCreate")
		// Each try names another Pod, which is no news.
		refusal = refusedPod().ReplaceAllString(refusal, "the Pod")
		switch {
		case refusal == "":
			return delay{words: cmp.Or(lastEvent(events, "Suspended"), "the Job has no Pod yet"), hint: look}
		case !strings.Contains(refusal, "quota"):
			return delay{refusal, "ask the cluster's administrator about that rule", time.Nanosecond}
		case fitsEmptyQuota(refusal):
			return delay{words: refusal, hint: fmt.Sprintf(quotaHint, c.namespace)}
		}
		return delay{refusal, fmt.Sprintf(quotaHint, c.namespace), time.Nanosecond}
	}

	scheduled := condition(pod, corev1.PodScheduled)
	if scheduled.Status == corev1.ConditionFalse {
		wait := delay{
			words: cmp.Or(scheduled.Message, scheduled.Reason),
			hint:  "check the bench's node_selector, tolerations, platform, cpu_request and memory_request",
		}
		if fitsNoNode(scheduled.Message) && lastEvent(events, "TriggeredScaleUp", "Nominated") == "" {
			wait.limit = secondChance
		}
		return wait
	}

	for _, status := range pod.Status.ContainerStatuses {
		waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
		words := cmp.Or(lastEvent(events, "Failed"), waiting.Reason)
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName":
			hint := "check that the cluster's nodes can reach " + c.Repository + "; if it needs a login, set image_pull_secrets"
			return delay{cmp.Or(waiting.Message, words), hint, secondChance}
		case "CreateContainerConfigError", "CreateContainerError":
			return delay{cmp.Or(waiting.Message, words), look, secondChance}
		}
	}
	words := lastEvent(events, "Pulling", "FailedCreatePodSandBox", "FailedMount")
	return delay{words: cmp.Or(words, "its node is starting it"), hint: look}
}

var (
	refusedPod   = lazy.Regexp(`^Error creating: pods "[^"]*"`)
	quotaAmounts = lazy.Regexp(`requested: (\S+), used: \S+, limited: (\S+)`)
	// The scheduler says this of each node that would not take the Pod even if it were empty.
	hopelessNodes = lazy.Regexp(`preemption: 0/(\d+) nodes are available: (\d+) Preemption is not helpful`)
)

// fitsNoNode reports whether the scheduler has found that no node would do, however long the Pod waited.
func fitsNoNode(message string) bool {
	counts := hopelessNodes().FindStringSubmatch(message)
	return counts != nil && counts[1] == counts[2]
}

// fitsEmptyQuota reports whether a quota that has refused a Pod would take it once other Pods have ended.
func fitsEmptyQuota(message string) bool {
	lists := quotaAmounts().FindStringSubmatch(message)
	if lists == nil {
		// A new quota has no status yet. Any other message is about a request or a limit that is missing.
		return strings.Contains(message, "status unknown")
	}
	limits := amounts(lists[2])
	for name, requested := range amounts(lists[1]) {
		if requested.Cmp(limits[name]) > 0 {
			return false
		}
	}
	return true
}

// amounts reads a list such as "pods=1,limits.memory=4Gi".
func amounts(list string) map[string]resource.Quantity {
	all := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(item, "=")
		all[name], _ = resource.ParseQuantity(amount) // the API server has written it
	}
	return all
}
