package shell

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestQuotedTextStaysText(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ReplaceAll(rapid.String().Draw(t, "text"), "\x00", "")
		out, err := exec.Command("sh", "-c", "printf %s "+Quote(text)).Output()
		if err != nil || string(out) != text {
			t.Fatalf("got %q, %v", out, err)
		}
	})
}

func TestProgramsOfAScript(t *testing.T) {
	var programs []string
	for _, words := range Commands(`A=1 env B=2 "go" test; for z in a; do timeout 5 node $(which x); done`) {
		programs = append(programs, Unwrap(words)[0])
	}
	if want := []string{"go", "node", "which"}; !slices.Equal(programs, want) {
		t.Errorf("got %q, want %q", programs, want)
	}
}

func TestRecipes(t *testing.T) {
	const makefile = `
GO ?= go
.PHONY: test
all: test
test: unit test # both
	@$(GO) test \
./...
unit:
	-cd web && echo $$PWD
other:
	cargo test
`
	want := []string{"go test  ./...\n", "cd web && echo $PWD\n"}
	for _, targets := range [][]string{nil, {"test"}} {
		if got := Recipes(makefile, targets...); !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", targets, got, want)
		}
	}
}

func TestRecipesSeePastFunctions(t *testing.T) {
	const makefile = `
RUN := $(shell [ "$$CI" != true ] && echo $(WRAPPER))
define TESTS
	@$(RUN) pytest $(1) $(if $(N),-n $(N)) || [ $$? -eq 5 ]
endef
test:
	$(call TESTS,unit)
`
	got := Commands(strings.Join(Recipes(makefile, "test"), ""))
	if len(got) != 2 || !slices.Equal(got[0], []string{"pytest"}) || got[1][1] != "$?" {
		t.Errorf("got %q", got)
	}
}
