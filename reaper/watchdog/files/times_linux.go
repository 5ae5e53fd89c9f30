package files

import (
	"io/fs"
	"syscall"
	"time"

	"gsd/reaper/watchdog/wire"
)

// ChangeTime returns when a file's content, mode or place last changed.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}

// UntouchedBefore returns a time that spares a walk most folders: nothing has changed below a folder that is older.
// That holds on an overlay, where the first write to a file of the image copies up every folder above it.
func UntouchedBefore(started time.Time) time.Time {
	const overlayMagic = 0x794c7630
	var disk syscall.Statfs_t
	if syscall.Statfs(wire.ProjectDir, &disk) != nil || disk.Type != overlayMagic {
		return time.Time{}
	}
	return started.Add(-2 * time.Second) // file times may be that coarse
}
