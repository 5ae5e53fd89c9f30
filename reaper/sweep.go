package reaper

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
)

// removeTimeout bounds one removal.
const removeTimeout = 20 * time.Second

// Engine is the part of Docker's API that reaping needs.
type Engine interface {
	ContainerList(ctx context.Context, options container.ListOptions) ([]container.Summary, error)
	ContainerKill(ctx context.Context, id, signal string) error
	ContainerRemove(ctx context.Context, id string, options container.RemoveOptions) error
	NetworkList(ctx context.Context, options network.ListOptions) ([]network.Summary, error)
	NetworkDisconnect(ctx context.Context, id, containerID string, force bool) error
	NetworkRemove(ctx context.Context, id string) error
	ImageList(ctx context.Context, options image.ListOptions) ([]image.Summary, error)
	ImageRemove(ctx context.Context, id string, options image.RemoveOptions) ([]image.DeleteResponse, error)
	VolumeList(ctx context.Context, options volume.ListOptions) (volume.ListResponse, error)
	VolumeRemove(ctx context.Context, name string, force bool) error
}

// Container is one of gsd's containers.
type Container struct {
	Name     string    `json:"container"`
	RunID    string    `json:"run_id"`
	Owner    string    `json:"owner"`
	Deadline time.Time `json:"deadline"`
	// IsJob marks a cluster's Job, which stays when its client has gone, and is not kept for its log.
	IsJob bool `json:"-"`

	id        string
	async     bool
	state     string
	created   time.Time
	serviceOf string
	keeper    bool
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
			serviceOf: c.Labels[LabelServiceOf], keeper: c.Labels[LabelKeeper] != "",
		}
		if until, err := strconv.ParseInt(c.Labels[LabelStandby], 10, 64); err == nil {
			one.applyClaim(names[cmp.Or(one.serviceOf, c.ID)], time.UnixMilli(until).UTC())
		}
		ours = append(ours, one)
	}
	return ours, err
}

// Sweep reaps the containers that are overdue at now, the time on the bench's
// clock. It goes on after a failure, and sweeps may overlap.
func Sweep(ctx context.Context, engine Engine, now time.Time, policy Policy) ([]Reaped, error) {
	containers, err := List(ctx, engine)
	done, failures := policy.Apply(containers, now, func(r Reaped) error {
		if r.Action == stopped {
			return settled(engine.ContainerKill(ctx, r.id, "KILL"))
		}
		if r.keeper {
			return RemoveServices(ctx, engine, r.serviceOf)
		}
		return Remove(ctx, engine, r.id)
	})
	return done, errors.Join(err, failures)
}

// Remove removes a container by force, even after ctx has been cancelled.
func Remove(ctx context.Context, engine Engine, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	return settled(engine.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true}))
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
