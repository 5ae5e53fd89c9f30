#!/bin/sh
# The hook needs each Go test announced, which the testing package does only when testing.Verbose is true.
# This makes it announce them when the hook asks, and leaves that function and all line numbers as they are.
set -eu
cd "$(go env GOROOT)/src/testing"

# With any other source, the hook asks for verbose output instead.
if ! grep -q 'json: chatty\.json}' testing.go || ! grep -q 'if Verbose() {' testing.go; then
  exit 0
fi
sed -i 's/if Verbose() {/if gsdFrames() || Verbose() {/' testing.go fuzz.go
sed -i 's/json: chatty\.json}/json: gsdFrames() || chatty.json \&\& !gsdAsked}/' testing.go
sed -i 's/chatty\.on/(gsdFrames() || chatty.on)/' example.go run_example.go
cat >gsd.go <<'GO'
// This file is added by gsd's Tester Image.

package testing

import (
	"bytes"
	"os"
	"runtime/debug"
)

var gsdAsked = os.Getenv("GSD_GO_FRAMES") != ""

func init() { os.Unsetenv("GSD_GO_FRAMES") }

// gsdFrames reports whether to announce tests as -test.v=test2json does. Those that a test runs are left alone.
func gsdFrames() bool {
	if !gsdAsked || bytes.Contains(debug.Stack(), []byte("\ntesting.tRunner(")) {
		return false
	}
	if !chatty.json {
		chatty.json = true
	}
	return true
}
GO
