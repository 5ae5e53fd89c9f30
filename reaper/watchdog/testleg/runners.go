//go:build linux || windows

package testleg

import (
	"encoding/json"
	"slices"
	"sync"
	"time"
)

// pipeGrace is how long an orphan may hold the pipes of a process that has exited, before the runner is said to linger.
const pipeGrace = time.Second

// hookEvent holds the fields of the hooks' events that the watchdog itself acts on.
type hookEvent struct {
	Type   string   `json:"type"`
	Runner string   `json:"runner"`
	PID    int      `json:"pid"`
	Argv   []string `json:"argv"`
	Files  []string `json:"files"`
	Pipes  []uint64 `json:"pipes"`
	Test   struct {
		ID string `json:"id"`
	} `json:"test"`
	Leak json.RawMessage `json:"leak"`
}

// probe is a hook's event that says which command prints the stack of one of its processes.
type probe struct {
	hookEvent
	exitedAt time.Time
}

// runners is what the hooks' events have told of the runners' state.
type runners struct {
	mu        sync.Mutex
	known     []probe
	inFlight  map[[2]string]bool // by runner and test
	lingering []hookEvent
	kept      []string // files to send back, by their absolute paths
}

// note takes in an event, and reports whether the client needs it too.
func (r *runners) note(line []byte) (forClient bool) {
	var ev hookEvent
	_ = json.Unmarshal(line, &ev) // the client finds fault with what is malformed
	r.mu.Lock()
	defer r.mu.Unlock()
	test := [2]string{ev.Runner, ev.Test.ID}
	switch ev.Type {
	case "probe":
		r.known = append(r.known, probe{hookEvent: ev})
		return false
	case "keep":
		r.kept = append(r.kept, ev.Files...)
		return false
	case "linger":
		r.lingering = append(r.lingering, ev)
	case "test_start":
		r.inFlight[test] = true
		fallthrough
	case "runner_start":
		// The runner was not finished after all.
		r.lingering = slices.DeleteFunc(r.lingering, func(old hookEvent) bool { return old.Runner == ev.Runner })
	case "test_end":
		delete(r.inFlight, test)
	}
	return true
}

// testing reports whether a test has started and not ended.
func (r *runners) testing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.inFlight) > 0
}

func (r *runners) probes() []probe {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.known)
}

// leaks returns what holds each process whose tests are over and that is still alive.
func (r *runners) leaks(alive func(pid int) bool) []json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lingering = slices.DeleteFunc(r.lingering, func(ev hookEvent) bool { return !alive(ev.PID) })
	var leaks []json.RawMessage
	for _, ev := range r.lingering {
		leaks = append(leaks, ev.Leak)
	}
	return leaks
}

// abandonedPipes returns, once, the pipes of the processes that exited a while ago.
func (r *runners) abandonedPipes(alive func(pid int) bool) []uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	overdue := func(p probe) bool { return !p.exitedAt.IsZero() && now.Sub(p.exitedAt) >= pipeGrace }
	var pipes []uint64
	for i, p := range r.known {
		if p.exitedAt.IsZero() && !alive(p.PID) {
			r.known[i].exitedAt = now
		} else if overdue(p) {
			pipes = append(pipes, p.Pipes...)
		}
	}
	r.known = slices.DeleteFunc(r.known, overdue)
	return pipes
}
