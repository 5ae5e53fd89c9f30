//go:build linux || windows

package watchdog

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gsd/reaper/watchdog/wire"
)

// bundleVariables name the file of all trusted authorities to OpenSSL, Go, uv, pip, requests, curl, git and cargo.
var bundleVariables = []string{
	"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// trust returns the variables that make programs trust authorities, given as
// PEM, besides the image's own. It writes the files that they name into dir.
// The image's own files stay as they are, since a layer would pass a change on to other users.
func trust(authorities []byte, dir string) ([]wire.Var, error) {
	if len(authorities) == 0 {
		return nil, nil
	}
	own := readFirst(os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
	added := certificatesNotIn(own, authorities)
	if len(added) == 0 {
		return nil, nil
	}

	// Node adds its file to a list of its own, and reads it at every start, so that file is kept short.
	const forNode = "NODE_EXTRA_CA_CERTS"
	bundle, extra := filepath.Join(dir, "authorities.pem"), filepath.Join(dir, "extra-authorities.pem")
	env := []wire.Var{{Name: forNode, Value: extra}}
	for _, name := range bundleVariables {
		env = append(env, wire.Var{Name: name, Value: bundle})
	}
	return env, errors.Join(
		os.WriteFile(bundle, slices.Concat(added, own), 0o644),
		os.WriteFile(extra, slices.Concat(added, readFirst(os.Getenv(forNode))), 0o644))
}

// readFirst returns the content of the first file that can be read, if any.
func readFirst(names ...string) []byte {
	for _, name := range names {
		if data, err := os.ReadFile(name); err == nil {
			return data
		}
	}
	return nil
}

func certificatesNotIn(known, wanted []byte) (added []byte) {
	seen := map[string]bool{}
	for block, rest := pem.Decode(known); block != nil; block, rest = pem.Decode(rest) {
		seen[string(block.Bytes)] = true
	}
	for block, rest := pem.Decode(wanted); block != nil; block, rest = pem.Decode(rest) {
		if !seen[string(block.Bytes)] {
			added = append(added, pem.EncodeToMemory(block)...)
		}
	}
	return added
}
