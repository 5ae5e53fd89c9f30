package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"gsd/reaper/watchdog/shim"
)

func TestTakesOptions(t *testing.T) {
	for task, want := range map[string]bool{
		"deno test -A":                   true,
		"deno lint && CI=1 deno test":    true,
		"deno test && deno lint":         false,
		"deno test a.ts; deno test b.ts": false,
		"deno test -- --own":             false,
		"cd api && deno test":            false,
		"deno test > log":                false,
	} {
		if got := takesOptions(task); got != want {
			t.Errorf("%s: got %v", task, got)
		}
	}
}

func TestNarrowKeepsTheProjectsExclusions(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"deno.jsonc":  {Data: []byte("{\n// a comment\n\"test\": {\"exclude\": [\"a/old\",],},}")},
		"a/x_test.ts": {},
		"a/y_test.ts": {},
		"b/z_test.ts": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	selection := shim.Selection{Paths: map[string][]string{dir + "/a/x_test.ts": {"cart > adds"}}}
	got := strings.ReplaceAll(strings.Join(narrow(selection, dir, "deno test"), " "), dir+"/", "")
	const want = "--permit-no-files --ignore=a/y_test.ts,b,deno.jsonc,a/old --filter=/^(cart > adds|cart)$/"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
