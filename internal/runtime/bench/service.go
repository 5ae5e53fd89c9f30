package bench

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// ServiceConfig describes the container of a service. Its Claim names the test container.
type ServiceConfig struct {
	ContainerConfig
	Service string
	Tmpfs   []string
	Tuning  spec.Tuning
	// Program is a volume that the test container has filled with the watchdog's program.
	Program Volume
}

// ProgramDir is where a test container must mount the volume that takes the watchdog's program to its services.
var ProgramDir = path.Dir(wire.Program)

// DroppedCapabilities are those of Docker's defaults that a service does without.
var DroppedCapabilities = []string{"NET_RAW", "MKNOD"}

// CreateKeeper creates the keeper of a Docker API, beside the test container that the claim names.
func (b *Bench) CreateKeeper(ctx context.Context, name string, claim reaper.Claim, limits spec.Limits) (string, error) {
	tests, err := b.Docker.ContainerInspect(ctx, claim.ServiceOf)
	if err != nil {
		return "", err
	}
	claim.Keeper = true
	c := ContainerConfig{Name: name, ImageID: tests.Image, Claim: claim, Limits: limits}
	config, host := b.configure(c)
	config.Entrypoint = []string{wire.Program, wire.KeeperArg}
	host.NetworkMode, host.Sysctls = container.NetworkMode("container:"+claim.ServiceOf), nil
	host.AutoRemove, host.CapDrop = false, []string{"ALL"}
	id, _, err := b.create(ctx, c, config, host) // its warnings are those of the test container
	return id, err
}

// CreateService creates a container on the network of a test container, and returns a function that starts it.
func (b *Bench) CreateService(ctx context.Context, c ServiceConfig) (start func(context.Context) error, err error) {
	config, host := b.configure(c.ContainerConfig)
	config.Entrypoint = []string{wire.Program, wire.ServiceArg, c.Service}
	config.OpenStdin, config.StdinOnce = false, false
	config.AttachStdin, config.AttachStdout, config.AttachStderr = false, false, false

	host.NetworkMode = container.NetworkMode("container:" + c.Claim.ServiceOf)
	host.Sysctls = nil // the network is the test container's to set up
	host.CapDrop = DroppedCapabilities
	host.Mounts = append(host.Mounts, mount.Mount{
		Type:          mount.TypeVolume,
		Source:        c.Program.Name,
		Target:        c.Program.Target,
		ReadOnly:      true,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true},
	})
	host.ShmSize = cmp.Or(int64(c.Tuning.ShmSize), host.ShmSize)
	for name, limit := range c.Tuning.Ulimits {
		host.Ulimits = append(host.Ulimits, &container.Ulimit{Name: name, Soft: limit.Soft, Hard: limit.Hard})
	}
	host.Tmpfs = map[string]string{}
	for _, tmpfs := range c.Tmpfs {
		folder, options, _ := strings.Cut(tmpfs, ":")
		host.Tmpfs[folder] = options
	}
	id, _, err := b.create(ctx, c.ContainerConfig, config, host) // its warnings are those of the test container
	return func(ctx context.Context) error {
		if err := b.Docker.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
			return fmt.Errorf("start its container on %s: %w", b.Name, err)
		}
		return nil
	}, err
}
