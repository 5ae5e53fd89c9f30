package toolchain

import (
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string][]string{
		`go test -tags "a b" -run='^X$' "" ./...`: {"go", "test", "-tags", "a b", "-run=^X$", "", "./..."},
		"pytest -q\r\n":         {"pytest", "-q"},
		"go vet && go test":     nil,
		"go vet\ngo test":       nil,
		"go test $(go list)":    nil,
		`pytest "$HOME"`:        nil,
		"pytest tests/*.py":     nil,
		"pytest >log":           nil,
		"CGO_ENABLED=0 go test": nil,
		"":                      nil,
	} {
		command := []string{"sh", "-c", text}
		if want == nil {
			want = command
		}
		if got := Words(command); !slices.Equal(got, want) {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}
