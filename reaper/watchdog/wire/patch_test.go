package wire

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPatchTurnsAnyFileIntoAnyOther(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(rapid.StringMatching(`[abc]{0,3}`))
		from, to := records.Draw(t, "from"), records.Draw(t, "to")
		if err := os.WriteFile(name, []byte(strings.Join(from, "")), 0o644); err != nil {
			t.Fatal(err)
		}
		err := applyPatch(name, bytes.NewReader(Patch(from, to)))
		if got, _ := os.ReadFile(name); err != nil || string(got) != strings.Join(to, "") {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestPatchGrowsWithTheChange(t *testing.T) {
	var from []string
	for i := range 10_000 {
		from = append(from, strconv.Itoa(i)+"\n")
	}
	to := slices.Delete(slices.Clone(from), 5000, 6000)
	to[3], to[8000] = "first", "last"
	patch := Patch(from, to)
	if len(patch) > 100 {
		t.Errorf("three changes take %d bytes", len(patch))
	}

	name := filepath.Join(t.TempDir(), "other")
	if err := os.WriteFile(name, []byte("short"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := applyPatch(name, bytes.NewReader(patch)); err == nil {
		t.Error("it was applied to another file")
	}
}
