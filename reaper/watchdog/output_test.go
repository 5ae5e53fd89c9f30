//go:build linux || windows

package watchdog

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gsd/reaper/watchdog/wire"
)

func TestSecretsAreBlankedHoweverOutputIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const secret = "abac"
		pieces := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("abc")), 0, 6, -1)).Draw(t, "pieces")
		var got, held, clean []byte
		for _, piece := range pieces {
			clean, held = redact(append(held, piece...), []string{secret}, false)
			got = append(got, clean...)
		}
		clean, _ = redact(held, []string{secret}, true)
		if want := strings.ReplaceAll(strings.Join(pieces, ""), secret, "[secret]"); string(got)+string(clean) != want {
			t.Fatalf("got %s%s, want %s", got, clean, want)
		}
	})
}

func TestEnvironment(t *testing.T) {
	got := environment([]string{"A=1", "LIST=old", "A=2"}, []wire.Var{
		{Name: "LIST", Value: "new", Sep: " "}, {Name: "EMPTY", Value: "only", Sep: " "}, {Name: "B", Value: "x=y"},
	})
	if want := []string{"A=2", "LIST=new old", "EMPTY=only", "B=x=y"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
