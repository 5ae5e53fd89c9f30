// Package home finds the folders that gsd keeps on the workstation, and writes files in them safely.
package home

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

const folder = "gsd-test"

func xdg(variable, fallback string) string {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		user, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		base = filepath.Join(user, fallback)
	}
	return filepath.Join(base, folder)
}

// ConfigFile returns the path of the user's configuration, or "" if there is no home.
func ConfigFile() string {
	if dir := xdg("XDG_CONFIG_HOME", ".config"); dir != "" {
		return filepath.Join(dir, "config.toml")
	}
	return ""
}

// UsualState returns the folder for what must be kept, or "" if there is no home.
func UsualState() string { return xdg("XDG_STATE_HOME", ".local/state") }

// State returns UsualState. If that cannot be written, as in an agent's sandbox, it returns a temporary folder.
func State() (string, error) { return firstWritable(withSpare(UsualState(), "state")) }

// StateDirs returns the folders that State may have returned.
func StateDirs() []string {
	dirs := withSpare(UsualState(), "state")
	spare := len(dirs) - 1
	if !Private(dirs[spare]) {
		return dirs[:spare]
	}
	return dirs
}

// Cache returns a writable folder for what can be made again.
func Cache() (string, error) {
	return firstWritable(withSpare(xdg("XDG_CACHE_HOME", ".cache"), "cache"))
}

func withSpare(usual, kind string) []string {
	// Each usual folder has a spare of its own, so that separate stores stay separate.
	spare := filepath.Join(os.TempDir(), fmt.Sprintf("%s-%d-%s-%s", folder, os.Getuid(), kind, Key(usual)[:8]))
	if usual == "" {
		return []string{spare}
	}
	return []string{usual, spare}
}

func firstWritable(dirs []string) (string, error) {
	var failures error
	for _, dir := range dirs {
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			err = Writable(dir)
		}
		if err == nil && dir == dirs[len(dirs)-1] && !Private(dir) {
			err = fmt.Errorf("%s is not private to this user", dir)
		}
		if err == nil {
			return dir, nil
		}
		failures = errors.Join(failures, err)
	}
	return "", failures
}

// Writable returns what keeps a file from being written in dir, or nil.
func Writable(dir string) error {
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("\n") // a full disk still takes an empty file
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// Key returns a short name for a combination of texts, fit for a file or a Docker object.
func Key(parts ...string) string {
	hash := sha256.New()
	buffered := bufio.NewWriter(hash) // takes a long text without copying it whole, and cannot fail
	for i, part := range parts {
		if i > 0 {
			_ = buffered.WriteByte(0)
		}
		_, _ = buffered.WriteString(part)
	}
	_ = buffered.Flush()
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// WriteFile replaces a private file in one step: a reader sees the old content
// or the new, whenever the writer is killed.
func WriteFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(filepath.Dir(name), ".tmp")
	if err != nil {
		return err
	}
	_, err = tmp.Write(data)
	if err = errors.Join(err, tmp.Close()); err == nil {
		err = robustio.Rename(tmp.Name(), name) // Windows refuses while a reader has the file open
	}
	if err != nil {
		_ = os.Remove(tmp.Name()) // the first error is the one to report
	}
	return err
}

// RemoveOlder removes the entries of a folder that have not changed for age: those that match, or all if match is nil.
func RemoveOlder(dir string, age time.Duration, match func(name string) bool) {
	entries, _ := os.ReadDir(dir) // it may not have been made yet
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && (match == nil || match(entry.Name())) && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // the next prune tries again
		}
	}
}
