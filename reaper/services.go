package reaper

import (
	"context"
	"errors"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"golang.org/x/sync/errgroup"
)

// ServicesOf is the filter for all that has been made beside a test container.
func ServicesOf(id string) filters.KeyValuePair { return filters.Arg("label", LabelServiceOf+"="+id) }

// ListServices returns the services of a test container, and the containers of its Docker API.
func ListServices(ctx context.Context, engine Engine, id string) ([]container.Summary, error) {
	return engine.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(ServicesOf(id))})
}

// RemoveServices removes all that has been made beside a test container, even after ctx has been cancelled.
// A keeper goes last, and only if all else has gone, so that a later sweep knows to try again.
func RemoveServices(ctx context.Context, engine Engine, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*removeTimeout)
	defer cancel()
	all, err := ListServices(ctx, engine, id)
	keeper := slices.IndexFunc(all, func(c container.Summary) bool { return c.Labels[LabelKeeper] != "" })
	var removing errgroup.Group
	removing.SetLimit(4)
	for i, c := range all {
		if i != keeper {
			removing.Go(func() error { return Remove(ctx, engine, c.ID) })
		}
	}
	if err = errors.Join(err, removing.Wait()); err != nil || keeper < 0 {
		return err
	}
	for _, remove := range []func(context.Context, Engine, string) error{removeNetworks, removeVolumes, removeImages} {
		removing.Go(func() error { return remove(ctx, engine, id) })
	}
	if err := removing.Wait(); err != nil {
		return err
	}
	return Remove(ctx, engine, all[keeper].ID)
}

func removeNetworks(ctx context.Context, engine Engine, id string) error {
	all, err := engine.NetworkList(ctx, network.ListOptions{Filters: filters.NewArgs(ServicesOf(id))})
	for _, n := range all {
		_ = engine.NetworkDisconnect(ctx, n.ID, id, true) // the test container may have left already
		err = errors.Join(err, gone(engine.NetworkRemove(ctx, n.ID)))
	}
	return err
}

func removeVolumes(ctx context.Context, engine Engine, id string) error {
	all, err := engine.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(ServicesOf(id))})
	for _, v := range all.Volumes {
		err = errors.Join(err, gone(engine.VolumeRemove(ctx, v.Name, false)))
	}
	return err
}

// removeImages removes what the tests have built. An image takes the earlier steps of its build with it.
func removeImages(ctx context.Context, engine Engine, id string) error {
	all, err := engine.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(ServicesOf(id))})
	for _, built := range all {
		_, removeErr := engine.ImageRemove(ctx, built.ID, image.RemoveOptions{PruneChildren: true})
		err = errors.Join(err, gone(removeErr))
	}
	return err
}

// gone drops the error for something that another sweep has removed.
func gone(err error) error {
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return err
}
