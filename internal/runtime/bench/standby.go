package bench

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/docker/docker/api/types/container"

	"gsd/internal/source/archive"
	"gsd/reaper/watchdog/wire"
)

// StartStandby gives a container its [wire.StandbyFile] and starts it.
// Nothing is attached, so its stdin stays open for the run that claims it.
func (b *Bench) StartStandby(ctx context.Context, id string, content []byte) error {
	dir, name := path.Split(wire.StandbyFile)
	packed := archive.Pack(map[string][]byte{name: content}, map[string]fs.FileMode{name: 0o600})
	err := b.Docker.CopyToContainer(ctx, id, dir, packed, container.CopyToContainerOptions{})
	if err == nil {
		err = b.Docker.ContainerStart(ctx, id, container.StartOptions{})
	}
	if err != nil {
		return fmt.Errorf("start a standby on %s: %w", b.Name, err)
	}
	return nil
}

// ClaimStandby attaches to the standby that has a name, and renames it. It returns
// its stdin and its output. Attaching comes first, so that a standby whose client dies ends at once.
func (b *Bench) ClaimStandby(ctx context.Context, name, claimedName string) (io.Writer, *Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	attached, err := b.attach(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if err := b.Docker.ContainerRename(ctx, name, claimedName); err != nil {
		attached.Close()
		return nil, nil, err
	}
	return attached.Conn, newStream(attached.Reader, attached.Conn), nil
}
