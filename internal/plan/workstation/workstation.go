// Package workstation reads what a command in the user's shell would find around
// it and a container lacks: the time zone, the certificate authorities, and the
// settings of installers. It never returns a login.
package workstation

import (
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/thlib/go-timezone-local/tzlocal"

	"gsd/internal/source/private"
	"gsd/internal/sys/plain"
)

// maxFile is past the size of any real file of settings or certificates.
const maxFile = 4 << 20

// TimeZone returns the workstation's zone, such as "Asia/Tokyo", or "" for UTC, which a container has already.
// It also reports whether the zone comes from TZ, in which case the tests natively see that variable.
func TimeZone() (zone string, fromTZ bool) {
	zone, fromTZ = os.LookupEnv("TZ")
	zone = strings.TrimPrefix(zone, ":")
	if !fromTZ || zone == "/etc/localtime" {
		zone, _ = tzlocal.LocalTZ() // a zone with no name cannot be passed on
		if path.Base(zone) == "UTC" {
			zone = ""
		}
	}
	if _, name, isPath := strings.Cut(zone, "zoneinfo/"); isPath {
		zone = name
	}
	return zone, fromTZ
}

// read returns the text of a regular file, or "". A fault in the file is for its own tool to report.
func read(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := os.ReadFile(name)
	return plain.Decode(data)
}

// inHome returns a path below the user's home, or "" if there is no home.
func inHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, name)
}

// inFolder returns a path below the folder that a variable names or, by default, below one in the home.
func inFolder(variable, fallback, name string) string {
	if dir := os.Getenv(variable); dir != "" {
		return filepath.Join(dir, name)
	}
	return inHome(filepath.Join(fallback, name))
}

// portable returns a setting with no credentials in its URLs. It reports false
// if the setting names a file or a server that only the workstation can reach.
func portable(value string) (string, bool) {
	value = private.WithoutLogin(value)
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n,|", r) }
	for word := range strings.FieldsFuncSeq(value, isSeparator) {
		scheme, rest, isURL := strings.Cut(word, "://")
		if !isURL {
			if filepath.IsAbs(word) || strings.ContainsAny(word[:1], "./~") {
				return "", false
			}
			continue
		}
		address, err := url.Parse("//" + rest)
		if err != nil || strings.HasSuffix(scheme, "file") || isLoopback(address.Hostname()) {
			return "", false
		}
	}
	return value, true
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
