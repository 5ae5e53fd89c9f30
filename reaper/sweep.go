package reaper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

const (
	// keepLog is how long past its deadline an async container keeps its log for `gsd wait`.
	keepLog = 24 * time.Hour
	// startLimit is far more than a client takes between creating a container and starting it.
	startLimit = 5 * time.Minute
	// removeTimeout bounds one removal.
	removeTimeout = 20 * time.Second
)

// Engine is the part of Docker's API that reaping needs.
type Engine interface {
	ContainerList(ctx context.Context, options container.ListOptions) ([]container.Summary, error)
	ContainerKill(ctx context.Context, id, signal string) error
	ContainerRemove(ctx context.Context, id string, options container.RemoveOptions) error
}

// Container is one of gsd's containers.
type Container struct {
	Name     string    `json:"container"`
	RunID    string    `json:"run_id"`
	Owner    string    `json:"owner"`
	Deadline time.Time `json:"deadline"`

	id        string
	async     bool
	state     string
	created   time.Time
	serviceOf string
	waiting   bool // it is part of a standby that no run has claimed
}

func (c Container) live() bool {
	return c.state == container.StateRunning || c.state == container.StatePaused
}

// Busy reports whether the container takes up one of its bench's places. A service
// shares its test container's, and a standby has none until it is claimed.
func (c Container) Busy(now time.Time) bool {
	starting := c.state == container.StateCreated && now.Sub(c.created) < 10*time.Second
	return c.serviceOf == "" && !c.waiting && (c.live() || starting) && now.Before(c.Deadline)
}

// List returns gsd's containers, whoever started them. One without a run id and a readable deadline is not gsd's.
func List(ctx context.Context, engine Engine) ([]Container, error) {
	labelled := filters.NewArgs(filters.Arg("label", LabelRunID))
	all, err := engine.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled})
	names := map[string]string{}
	for _, c := range all {
		if len(c.Names) > 0 {
			names[c.ID] = c.Names[0]
		}
	}
	var ours []Container
	for _, c := range all {
		deadline, err := strconv.ParseInt(c.Labels[LabelDeadline], 10, 64)
		if err != nil || c.Labels[LabelRunID] == "" || len(c.Names) == 0 {
			continue
		}
		one := Container{
			Name: strings.TrimPrefix(c.Names[0], "/"), RunID: c.Labels[LabelRunID], Owner: c.Labels[LabelOwner],
			Deadline: time.UnixMilli(deadline).UTC(),
			id:       c.ID, async: c.Labels[LabelAsync] == "true", state: c.State, created: time.Unix(c.Created, 0),
			serviceOf: c.Labels[LabelServiceOf],
		}
		if until, err := strconv.ParseInt(c.Labels[LabelStandby], 10, 64); err == nil {
			one.applyClaim(names[cmp.Or(one.serviceOf, c.ID)], time.UnixMilli(until).UTC())
		}
		ours = append(ours, one)
	}
	return ours, err
}

// Policy says what a sweep takes besides what is overdue.
type Policy struct {
	// All takes every container of this user's.
	All bool
	// Over reports whether a run of this user's is known to have no more use for its containers.
	Over func(runID string) bool
	// Awaited reports whether a run of this user's may yet take its result from a container's log, however late.
	Awaited func(runID string) bool
}

// The reasons for which a container is reaped before it is overdue.
const (
	RunIsOver = "its run is over"
	AskedFor  = "asked for"
)

// Overdue is the reason for reaping a container whose deadline has passed.
func (c Container) Overdue(now time.Time) string {
	return fmt.Sprintf("%s past its deadline", now.Sub(c.Deadline).Round(time.Second))
}

// Reaped is what a sweep did to one container.
type Reaped struct {
	Container
	Action string `json:"action"` // "removed", or "stopped" for one whose log is still wanted
	Why    string `json:"why"`
}

func (r Reaped) String() string {
	return fmt.Sprintf("%s %s (run-id=%s, %s)", r.Action, r.Name, r.RunID, r.Why)
}

// Sweep reaps the containers that are overdue at now, the time on the bench's
// clock. It goes on after a failure, and sweeps may overlap.
func Sweep(ctx context.Context, engine Engine, now time.Time, policy Policy) ([]Reaped, error) {
	containers, err := List(ctx, engine)
	var done []Reaped
	for _, c := range containers {
		r, ok := policy.judge(c, now)
		if !ok && c.outlives(containers) {
			r, ok = Reaped{c, "removed", RunIsOver}, true
		}
		if !ok {
			continue
		}
		var failure error
		if r.Action == "stopped" {
			failure = settled(engine.ContainerKill(ctx, c.id, "KILL"))
		} else {
			failure = Remove(ctx, engine, c.id)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.Name, failure))
			continue
		}
		done = append(done, r)
	}
	return done, err
}

// outlives reports whether c is a service that cannot exit by itself, and whose test container has ended.
func (c Container) outlives(all []Container) bool {
	if c.serviceOf == "" || c.state != container.StatePaused && c.state != container.StateCreated {
		return false
	}
	return !slices.ContainsFunc(all, func(other Container) bool {
		return other.id == c.serviceOf && (other.live() || other.state == container.StateCreated)
	})
}

func (p Policy) judge(c Container, now time.Time) (Reaped, bool) {
	late := now.Sub(c.Deadline)
	overdue := c.Overdue(now)
	mine := c.Owner == Owner()
	switch {
	case c.state == container.StateRemoving:
		return Reaped{}, false
	case mine && p.All:
		return Reaped{c, "removed", AskedFor}, true
	case c.state == container.StateCreated && now.Sub(c.created) > startLimit:
		return Reaped{c, "removed", "never started"}, true
	case mine && (c.async || c.state == container.StateCreated) && p.Over != nil && p.Over(c.RunID):
		return Reaped{c, "removed", RunIsOver}, true
	case c.waiting && c.state == container.StateExited:
		return Reaped{c, "removed", RunIsOver}, true // one that waited for an async run is not removed by the engine
	case late <= 0:
		return Reaped{}, false
	case !c.async || late > keepLog && (!mine || p.Awaited == nil || !p.Awaited(c.RunID)):
		return Reaped{c, "removed", overdue}, true
	default:
		return Reaped{c, "stopped", overdue}, c.live()
	}
}

// Remove removes a container by force, even after ctx has been cancelled.
func Remove(ctx context.Context, engine Engine, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	return settled(engine.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true}))
}

// RemoveServices removes the services of a test container, even after ctx has been cancelled.
func RemoveServices(ctx context.Context, engine Engine, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	ofIt := filters.NewArgs(filters.Arg("label", LabelServiceOf+"="+id))
	services, err := engine.ContainerList(ctx, container.ListOptions{All: true, Filters: ofIt})
	for _, service := range services {
		err = errors.Join(err, Remove(ctx, engine, service.ID))
	}
	return err
}

// settled accepts that a container has gone, or stopped, or is being removed by someone else.
// Podman can call the kill of a container that has just stopped an internal error, so its words count too.
func settled(err error) error {
	if err == nil || cerrdefs.IsNotFound(err) || cerrdefs.IsConflict(err) {
		return nil
	}
	if strings.Contains(err.Error(), "can only kill running containers") {
		return nil
	}
	return err
}
