package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/api/types/volume"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// ContainerConfig describes a container whose first process is the watchdog.
type ContainerConfig struct {
	Name    string
	ImageID string
	Claim   reaper.Claim
	Limits  spec.Limits
	Volumes []Volume
}

// Volume is a cache that lasts between containers.
type Volume struct {
	Name, Target string
	Labels       map[string]string
}

// oomScore makes the kernel kill our processes before others when the bench is short of memory.
const oomScore = 800

// defaultMemory is half of a bench's memory. A small bench, such as Colima's default
// VM, gives more than half, since an install or a compiler needs about 2 GiB.
func defaultMemory(total int64) spec.Size {
	return spec.Size(max(total/2, min(2<<30, total/100*85)))
}

// Limits fills in the bench's defaults, and lowers the result to maxLimits.
func (b *Bench) Limits(limits, maxLimits spec.Limits) spec.Limits {
	limits.Memory = spec.LowerLimit(cmp.Or(limits.Memory, defaultMemory(b.Info.MemTotal)), maxLimits.Memory)
	limits.Pids = spec.LowerLimit(cmp.Or(limits.Pids, spec.DefaultPids), maxLimits.Pids)
	if b.ContainerOS() == spec.Windows {
		limits.Pids = 0 // Windows has no such limit
	}
	limits.CPUs = min(spec.LowerLimit(limits.CPUs, maxLimits.CPUs), float64(b.Info.NCPU))
	return limits
}

// OCIPlatform returns the platform that the bench is configured for, or nil for the engine's own.
func (b *Bench) OCIPlatform() *ocispec.Platform {
	if b.Platform == "" {
		return nil
	}
	fields := append(strings.SplitN(b.Platform, "/", 3), "")
	return &ocispec.Platform{OS: fields[0], Architecture: fields[1], Variant: fields[2]}
}

// Create creates a container and returns its id, with a warning for each limit that the bench cannot keep.
func (b *Bench) Create(ctx context.Context, c ContainerConfig) (id string, warnings []string, err error) {
	config, host := b.configure(c)
	return b.create(ctx, c, config, host)
}

func (b *Bench) create(
	ctx context.Context, c ContainerConfig, config *container.Config, host *container.HostConfig,
) (id string, warnings []string, err error) {
	// If the call were cancelled, a container could appear whose id nobody knows.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*connectTimeout)
	defer cancel()
	if b.isPodman() { // Podman drops the labels of a volume that a mount creates
		for _, v := range c.Volumes {
			if _, err := b.Docker.VolumeCreate(ctx, volume.CreateOptions{Name: v.Name, Labels: v.Labels}); err != nil {
				return "", nil, fmt.Errorf("create the volume %s on %s: %w", v.Name, b.Name, err)
			}
		}
	}
	platform := b.OCIPlatform()
	if c.Claim.ServiceOf != "" {
		platform = nil // its image has been chosen already, and may be for another processor
	}
	created, err := b.Docker.ContainerCreate(ctx, config, host, nil, platform, c.Name)
	if cerrdefs.IsConflict(err) {
		// Another run's id has the same start, or an earlier attempt at this run is still being removed.
		name := c.Name + "-" + home.Key(c.Claim.RunID, b.Now().String())[:6]
		created, err = b.Docker.ContainerCreate(ctx, config, host, nil, platform, name)
	}
	if err != nil {
		return "", nil, fmt.Errorf("create the container on %s: %w", b.Name, err)
	}
	return created.ID, created.Warnings, nil
}

// configure translates a container's description into Docker's settings.
func (b *Bench) configure(c ContainerConfig) (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image:        c.ImageID,
		Labels:       c.Claim.Labels(),
		Healthcheck:  &container.HealthConfig{Test: []string{"NONE"}},
		OpenStdin:    true,
		StdinOnce:    true,
		AttachStdin:  true,
		AttachStdout: true,
		AttachStderr: true,
	}
	host := &container.HostConfig{
		AutoRemove:  !c.Claim.Async,
		LogConfig:   container.LogConfig{Type: "none"},
		NetworkMode: container.NetworkMode(c.Limits.Network),
		Init:        new(false),
	}
	if b.ContainerOS() == spec.Windows {
		// A Windows engine refuses limits on swap and processes.
		host.Memory, host.NanoCPUs = int64(c.Limits.Memory), int64(c.Limits.CPUs*1e9)
		config.Entrypoint = []string{b.containerPath(wire.Program) + ".exe"}
		config.User = "ContainerAdministrator"
	} else {
		b.configureLinux(c, config, host)
	}
	config.WorkingDir = b.containerPath("/")
	if c.Claim.Async {
		// The log is the result, so neither the engine's default driver nor its rotation will do.
		host.LogConfig = container.LogConfig{Type: "json-file", Config: map[string]string{
			"max-size": "4g",
			"max-file": "1",
			"mode":     "blocking",
			"compress": "false", // the engine's own setting would apply, and it refuses to compress a single file
		}}
	}
	for _, v := range c.Volumes {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type:          mount.TypeVolume,
			Source:        v.Name,
			Target:        b.containerPath(v.Target),
			VolumeOptions: &mount.VolumeOptions{Labels: v.Labels},
		})
	}
	return config, host
}

func (b *Bench) configureLinux(c ContainerConfig, config *container.Config, host *container.HostConfig) {
	config.Entrypoint = []string{wire.Program}
	if !c.Claim.StandbyUntil.IsZero() {
		config.Entrypoint = append(config.Entrypoint, wire.StandbyArg)
	}
	config.User = "0:0"
	host.ShmSize = 1 << 30 // browsers need more than the default; it counts against the memory limit
	SetLimits(host, c.Limits)
	if b.turnsIPv6Off(host.NetworkMode) {
		host.Sysctls = map[string]string{"net.ipv6.conf.lo.disable_ipv6": "0"}
	}
}

// SetLimits gives a Linux container its caps.
func SetLimits(host *container.HostConfig, limits spec.Limits) {
	host.Memory, host.NanoCPUs, host.PidsLimit = int64(limits.Memory), int64(limits.CPUs*1e9), &limits.Pids
	host.MemorySwap = host.Memory // which leaves no swap
	host.OomScoreAdj = oomScore
}

// containerPath spells a path of a Tester Image as the bench's containers do.
func (b *Bench) containerPath(name string) string {
	if b.ContainerOS() == spec.Windows {
		return wire.OnWindows(name)
	}
	return name
}

// turnsIPv6Off reports whether a container would have no ::1, as on Docker before 26.
func (b *Bench) turnsIPv6Off(network container.NetworkMode) bool {
	ownNetwork := !network.IsHost() && !network.IsContainer()
	return ownNetwork && !b.noIPv6.Load() && !b.isPodman() && versions.LessThan(b.Docker.ClientVersion(), "1.45")
}

// ErrNoIPv6 means that a container could not be given ::1. Later containers do not ask for it.
var ErrNoIPv6 = errors.New("the bench's kernel has no IPv6")

// Start starts a container, feeds it input, and returns its output.
func (b *Bench) Start(ctx context.Context, id string, input io.Reader) (*Stream, error) {
	attached, err := b.attach(ctx, id)
	if err != nil {
		if b.isPodman() {
			// Podman sets the container up on attach, but only a start tells why it could not.
			startErr := b.Docker.ContainerStart(ctx, id, container.StartOptions{})
			if startErr != nil {
				err = startErr
			}
		}
		return nil, fmt.Errorf("attach to the container on %s: %w", b.Name, err)
	}
	go func() {
		// If this fails, so does the watchdog's read, and the log says so. Stdin
		// then stays open, since its end tells the watchdog that the client is gone.
		_, _ = io.Copy(attached.Conn, input)
	}()
	if err := b.Docker.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		attached.Close()
		if strings.Contains(err.Error(), "disable_ipv6") {
			b.noIPv6.Store(true)
			err = errors.Join(ErrNoIPv6, err)
		}
		return nil, fmt.Errorf("start the container on %s: %w", b.Name, err)
	}
	return newStream(attached.Reader, attached.Conn), nil
}

// attach gives up when ctx ends, which Docker's client does not once it has a connection.
func (b *Bench) attach(ctx context.Context, id string) (types.HijackedResponse, error) {
	type answer struct {
		types.HijackedResponse
		err error
	}
	answered := make(chan answer)
	go func() {
		options := container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true}
		attached, err := b.Docker.ContainerAttach(ctx, id, options)
		select {
		case answered <- answer{attached, err}:
		case <-ctx.Done():
			if err == nil {
				attached.Close()
			}
		}
	}()
	select {
	case a := <-answered:
		return a.HijackedResponse, a.err
	case <-ctx.Done():
		return types.HijackedResponse{}, ctx.Err()
	}
}

// Replay returns an async container's output from its beginning, and follows it.
func (b *Bench) Replay(ctx context.Context, id string) (*Stream, error) {
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true}
	logs, err := b.Docker.ContainerLogs(ctx, id, options)
	if err != nil {
		return nil, err
	}
	return newStream(logs, logs), nil
}

// Remove removes a container, if it is still there, even after ctx has been cancelled.
func (b *Bench) Remove(ctx context.Context, id string) error { return reaper.Remove(ctx, b.Docker, id) }

// Busy counts the containers that take up a place on the bench: every client's, but not those of the run except.
func (b *Bench) Busy(ctx context.Context, except string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	containers, err := reaper.List(ctx, b.Docker)
	busy := 0
	for _, c := range containers {
		if c.RunID != except && c.Busy(b.Now()) {
			busy++
		}
	}
	return busy, err
}

// Running reports whether a container whose output has ended is still running. The engine closes
// the output a moment before it records the exit, so the answer is yes only if it holds for a second.
func (b *Bench) Running(ctx context.Context, id string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	deadline := time.Now().Add(time.Second)
	for {
		found, err := b.Docker.ContainerInspect(ctx, id)
		switch {
		case IsNotFound(err):
			return false, nil
		case err != nil:
			return true, err
		case !found.State.Running:
			return false, nil
		case time.Now().After(deadline):
			return true, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// IsNotFound reports whether err says that a container or an image does not exist.
func IsNotFound(err error) bool { return cerrdefs.IsNotFound(err) }
