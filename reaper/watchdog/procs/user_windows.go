package procs

import (
	"os"
	"path/filepath"
	"strings"

	"gsd/reaper/watchdog/wire"
)

// On Windows the legs run as the watchdog's own user.

func userEnv() []string { return nil }

// AsUser runs f.
func AsUser(f func() error) error { return f() }

func sameVariable(a, b string) bool { return strings.EqualFold(a, b) }

// SetUpImage adds the folders.
func SetUpImage() error {
	for _, dir := range []string{wire.ProjectDir, wire.HomeDir, wire.CacheDir, filepath.FromSlash(wire.RunDir)} {
		if err := os.MkdirAll(filepath.FromSlash(dir), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// SetTimeZone does nothing, since Windows has other names for the zones.
func SetTimeZone(string) []wire.Var { return nil }

// WithOpenRoot runs f, since the legs' user may make folders anywhere.
func WithOpenRoot(f func() error) error { return f() }

// CloseDownloads does nothing, since the legs run as the watchdog does.
func CloseDownloads() {}
