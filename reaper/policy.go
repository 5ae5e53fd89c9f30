package reaper

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
)

const (
	// keepLog is how long past its deadline an async container keeps its log for `gsd wait`.
	keepLog = 24 * time.Hour
	// startLimit is far more than a client takes between creating a container and starting it.
	startLimit = 5 * time.Minute
)

// Policy says what a sweep takes besides what is overdue.
type Policy struct {
	// All takes every container of this user's.
	All bool
	// Over reports whether a run of this user's is known to have no more use for its containers.
	Over func(runID string) bool
	// Awaited reports whether a run of this user's may yet take its result from a container's log, however late.
	Awaited func(runID string) bool
}

// RunIsOver is the reason for reaping a container that nobody has a use for, which is no news to the user.
const RunIsOver = "its run is over"

const (
	removed = "removed"
	stopped = "stopped"
)

// Reaped is what a sweep did to one container.
type Reaped struct {
	Container
	Action string `json:"action"` // "removed", or "stopped" for one whose log is still wanted
	Why    string `json:"why"`
}

func (r Reaped) String() string {
	return fmt.Sprintf("%s %s (run-id=%s, %s)", r.Action, r.Name, r.RunID, r.Why)
}

// Apply calls reap for each container that is due at now, and returns those that it reaped. It goes on after a failure.
func (p Policy) Apply(all []Container, now time.Time, reap func(Reaped) error) (done []Reaped, failures error) {
	for _, c := range all {
		action, why := p.judge(c, now)
		if action == "" && c.outlives(all) {
			action, why = removed, RunIsOver
		}
		if action == "" {
			continue
		}
		r := Reaped{c, action, why}
		if err := reap(r); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.Name, err))
			continue
		}
		done = append(done, r)
	}
	return done, failures
}

// judge says what to do with a container, and why. The action is "" for one that stays as it is.
func (p Policy) judge(c Container, now time.Time) (action, why string) {
	late := now.Sub(c.Deadline)
	overdue := fmt.Sprintf("%s past its deadline", late.Round(time.Second))
	mine := c.Owner == Owner()
	neverStarted := c.state == container.StateCreated
	outlastsClient := c.async || c.IsJob || c.keeper || neverStarted
	switch {
	case c.state == container.StateRemoving:
		return "", ""
	case mine && p.All:
		return removed, "asked for"
	case neverStarted && c.serviceOf == "" && now.Sub(c.created) > startLimit:
		return removed, "never started"
	case mine && outlastsClient && p.Over != nil && p.Over(c.RunID):
		return removed, RunIsOver
	case c.waiting && c.state == container.StateExited:
		return removed, RunIsOver // the engine does not remove a standby that waited for an async run
	case late <= 0:
		return "", ""
	case !c.async:
		return removed, overdue
	}
	awaited := mine && p.Awaited != nil && p.Awaited(c.RunID)
	switch {
	case late > keepLog && !awaited:
		return removed, overdue
	case c.live():
		return stopped, overdue
	}
	return "", ""
}

// outlives reports whether c was made beside a test container that has ended, and will not exit by itself.
// A service that is not running is such a container. So is a keeper, which stands for all of a Docker API.
func (c Container) outlives(all []Container) bool {
	stays := c.keeper || c.state == container.StatePaused || c.state == container.StateCreated
	if c.serviceOf == "" || !stays {
		return false
	}
	return !slices.ContainsFunc(all, func(other Container) bool {
		return other.id == c.serviceOf && (other.live() || other.state == container.StateCreated)
	})
}
