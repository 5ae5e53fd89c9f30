package watchdog

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gsd/reaper/watchdog/wire"
)

// On Windows the legs run as the watchdog's own user.

func userEnv() []string { return nil }

func asUser(f func() error) error { return f() }

func sameVariable(a, b string) bool { return strings.EqualFold(a, b) }

// setUpImage adds the folders.
func setUpImage() error {
	for _, dir := range []string{wire.ProjectDir, wire.HomeDir, wire.CacheDir, filepath.FromSlash(wire.RunDir)} {
		if err := os.MkdirAll(filepath.FromSlash(dir), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// changeTime counts creation too, since a copy keeps the time at which its original was written.
func changeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		return time.Unix(0, max(stat.CreationTime.Nanoseconds(), stat.LastWriteTime.Nanoseconds()))
	}
	return info.ModTime()
}

// withOpenRoot runs f, since the legs' user may make folders anywhere.
func withOpenRoot(f func() error) error { return f() }

// untouchedBefore returns the zero time: a folder's times say nothing of the files below it.
func untouchedBefore(time.Time) time.Time { return time.Time{} }
