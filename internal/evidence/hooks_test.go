package evidence

import (
	"slices"
	"strings"
	"testing"

	"gsd/spec"
)

func TestHooksCanSayOnlyWhatHooksSay(t *testing.T) {
	for _, raw := range []string{
		`{"type":"exit","exit":{"code":0}}`, `{"type":"cell_start"}`, `{"type":"test_end"}`,
		`{"type":"test_end","test":{"line":"x"}}`, `[]`,
	} {
		if ev := (Translator{}).fromHook([]byte(raw)); ev.Type != spec.EventLost || ev.Exit != nil {
			t.Errorf("%s gives %+v", raw, ev)
		}
	}
}

func TestFramesInTheProjectsOwnCode(t *testing.T) {
	text, frames := Translator{Private: []string{"node_modules"}}.stack(`Error
    at check (/work/project/node_modules/chai/index.js:1:2)
    at file:///work/project/test/caf%C3%A9%20x.js?v=1:7:3
    at node:internal/test_runner:3:4
    at C:\work\project\win\a.js:8:1
  File "/work/project/tests/a.py", line 9, in test`)
	want := []spec.Frame{{File: "test/café x.js", Line: 7}, {File: "win/a.js", Line: 8}, {File: "tests/a.py", Line: 9}}
	if !slices.Equal(frames, want) || strings.Contains(text, "project") {
		t.Errorf("got %v in\n%s", frames, text)
	}
}
