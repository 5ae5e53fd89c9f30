package toolchain

import (
	"fmt"
	"testing"
)

func TestCalls(t *testing.T) {
	for script, want := range map[string]string{
		`rspec`:                               `[{["rspec"] []}]`,
		`lint && A=1 bundle exec rspec "a b"`: `[{["env" "A=1" "bundle" "exec" "rspec"] ["a b"]}]`,
		`bin/rspec a; rspec b`:                `[{["bin/rspec"] ["a"]} {["rspec"] ["b"]}]`,
		`echo rspec`:                          `[]`,
		`cd sub && rspec`:                     `[]`,
		`export A=1; rspec`:                   `[]`,
		`rspec $FILES`:                        `[]`,
		`rspec "`:                             `[]`,
	} {
		if got := fmt.Sprintf("%q", Calls([]string{"sh", "-c", script}, "rspec")); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

func TestSequenceKeepsWordsOutOfTheScript(t *testing.T) {
	got := fmt.Sprint(Sequence([][]string{{"a", "$(x)"}, {"b"}}))
	if want := `[sh -c status=0; "${1}" "${2}" || status=$?; "${3}" || status=$?; exit $status sh a $(x) b]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
