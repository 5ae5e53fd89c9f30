package executor

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"gsd/spec"
)

func TestHooksCanSayOnlyWhatHooksSay(t *testing.T) {
	for _, raw := range []string{`{"type":"exit","exit":{"code":0}}`, `{"type":"cell_start"}`, `{"type":"test_end"}`, `{"type":"test_end","test":{"line":"x"}}`, `[]`} {
		if ev := (pathMapper{}).fromHook([]byte(raw)); ev.Type != spec.EventLost || ev.Exit != nil {
			t.Errorf("%s gives %+v", raw, ev)
		}
	}
}

func TestFramesInTheProjectsOwnCode(t *testing.T) {
	text, frames := pathMapper{private: []string{"node_modules"}}.stack(`Error
    at check (/work/project/node_modules/chai/index.js:1:2)
    at file:///work/project/test/caf%C3%A9%20x.js?v=1:7:3
    at node:internal/test_runner:3:4
    at C:\work\project\win\a.js:8:1
  File "/work/project/tests/a.py", line 9, in test`)
	if want := []spec.Frame{{File: "test/café x.js", Line: 7}, {File: "win/a.js", Line: 8}, {File: "tests/a.py", Line: 9}}; !slices.Equal(frames, want) || strings.Contains(text, "project") {
		t.Errorf("got %v in\n%s", frames, text)
	}
}

func TestGlobsMatchAsTheyDoOnTheWorkstation(t *testing.T) {
	join := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4), func(s []string) string { return strings.Join(s, "/") })
	}
	rapid.Check(t, func(t *rapid.T) {
		glob := join("a", "é.b", "*", "*.b", "?", "**/a", "[ab]", "[!a]", "{a,é.b}", `\*`, "(").Draw(t, "glob")
		name := join("a", "b", "é.b", "*", "(", "a\nb").Draw(t, "name")
		want := doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
		if got := regexp.MustCompile(globToRegexp(glob)).MatchString(name); got != want {
			t.Fatalf("got %v from %s", got, globToRegexp(glob))
		}
	})
}
