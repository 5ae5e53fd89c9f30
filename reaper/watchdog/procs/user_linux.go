package procs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"gsd/reaper/watchdog/wire"
)

// The user that the legs run as.
const (
	userName = "gsd"
	userID   = wire.UserID
	groupID  = wire.GroupID
)

// gitIdentity lets tests commit, as they can for anyone who has set up git.
const gitIdentity = "[user]\n\tname = gsd\n\temail = gsd@example.com\n"

// preferIPv4 makes glibc give 127.0.0.1 first for localhost. A server that listens on that name would otherwise
// take ::1, which Node's clients do not try in a container whose only IPv6 address is the loopback.
const preferIPv4 = "# Added by gsd.\nprecedence ::ffff:0:0/96 100"

// userEnv returns what a login would set. An image's own locale is kept.
func userEnv() []string {
	locale := cmp.Or(os.Getenv("LANG"), "C.UTF-8")
	return []string{"HOME=" + wire.HomeDir, "USER=" + userName, "LOGNAME=" + userName, "LANG=" + locale}
}

// userCredential makes a new process the user's. In a Pod, the watchdog is that user already.
func userCredential() *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: userID, Gid: groupID}
}

// forbidNewPrivileges keeps a setuid program from making any later process root.
// The engine has an option for this, but with it snap's Docker can start no container.
func forbidNewPrivileges() error {
	const setNoNewPrivs = 38
	if _, _, errno := syscall.AllThreadsSyscall(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0); errno != 0 {
		return fmt.Errorf("forbid new privileges: %w", errno)
	}
	return nil
}

func sameVariable(a, b string) bool { return a == b }

// SetUpImage adds the user, its folders and the resolver's setting. It needs no tool in the image.
// In an image that has them already, it only removes the hooks, to make room for newer ones.
func SetUpImage() error {
	if _, err := os.Stat(wire.RunDir); err == nil {
		return os.RemoveAll(wire.HooksDir)
	}
	for file, entry := range map[string]string{
		"/etc/passwd":   fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh", userName, userID, groupID, wire.HomeDir),
		"/etc/group":    fmt.Sprintf("users:x:%d:", groupID),
		"/etc/gai.conf": preferIPv4,
	} {
		old, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		text := strings.TrimSuffix(string(old), "\n") + "\n"
		if !strings.Contains(text, entry) {
			if err := os.WriteFile(file, []byte(text+entry+"\n"), 0o644); err != nil {
				return err
			}
		}
	}
	for _, dir := range []string{filepath.Dir(wire.ProjectDir), wire.ProjectDir, wire.HomeDir, wire.CacheDir} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, userID, groupID)); err != nil {
			return err
		}
	}
	gitConfig := filepath.Join(wire.HomeDir, ".gitconfig")
	if err := AsUser(func() error { return os.WriteFile(gitConfig, []byte(gitIdentity), 0o644) }); err != nil {
		return err
	}
	return os.MkdirAll(filepath.FromSlash(wire.RunDir), 0o755)
}

// SetTimeZone sets the system's zone, unless that is "". Where it cannot, as in a Pod, it returns TZ for the steps.
func SetTimeZone(zone string) []wire.Var {
	if zone == "" {
		return nil
	}
	file := filepath.Join("/usr/share/zoneinfo", zone)
	if _, err := os.Stat(file); err == nil && os.Getenv("TZ") == "" && os.RemoveAll("/etc/localtime") == nil {
		// Java may read /etc/timezone first.
		if errors.Join(os.Symlink(file, "/etc/localtime"), os.WriteFile("/etc/timezone", []byte(zone+"\n"), 0o644)) == nil {
			return nil
		}
	}
	return []wire.Var{{Name: "TZ", Value: zone}}
}

// claimCaches gives the user the volumes, which the engine makes as root. The results of steps stay the watchdog's.
func claimCaches() (err error) {
	for _, parent := range []string{wire.CacheDir, downloadsDir} {
		caches, _ := os.ReadDir(parent) // there may be none
		for _, cache := range caches {
			if cache.Name() != wire.ResultsCache && cache.Name() != wire.Downloads {
				err = errors.Join(err, os.Chown(filepath.Join(parent, cache.Name()), userID, groupID))
			}
		}
	}
	return err
}

// downloadsDir is the container's own, though each folder in it is shared with other runs.
var downloadsDir = filepath.Join(wire.CacheDir, wire.Downloads)

// CloseDownloads keeps the tests from writing in the caches that later installs draw on.
func CloseDownloads() { _ = os.Chmod(downloadsDir, 0o700) } // there may be none

// AsUser runs f with the user's access to files: what f creates is the user's,
// and it may look into the user's processes, which a container's root may not.
func AsUser(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	become := func(user, group int) error { return errors.Join(syscall.Setfsgid(group), syscall.Setfsuid(user)) }
	if err := become(userID, groupID); err != nil {
		return err
	}
	return errors.Join(f(), become(0, 0))
}

// WithOpenRoot lets the user make folders in / while f runs. That is where a folder such as ../../libs belongs.
func WithOpenRoot(f func() error) error {
	info, err := os.Stat("/")
	if err != nil || os.Chmod("/", 0o777) != nil {
		return f() // which fails only if it has such a folder to make
	}
	return errors.Join(f(), os.Chmod("/", info.Mode()))
}

// FindProgram resolves a command's name as a shell in dir would.
func FindProgram(name, dir, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		program := filepath.Join(folder, name)
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s: command not found", name)
}
