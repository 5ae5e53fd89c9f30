package images

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"gsd/internal/catalog"
)

func TestEveryToolchainHasARecipe(t *testing.T) {
	for _, toolchain := range catalog.Toolchains() {
		for _, system := range []string{"linux", "windows"} {
			r := Recipe{Toolchain: toolchain.Name, OS: system}
			r.Custom = system == "windows" && r.Buildable() != nil
			if text := r.dockerfile(); !bytes.Contains(text, []byte("FROM ${BASE}")) || !bytes.Contains(text, []byte("FROM "+r.compiler())) {
				t.Errorf("%s on %s:\n%s", toolchain.Name, system, text)
			}
		}
	}
}

func TestCopiedBy(t *testing.T) {
	files := []string{"a.txt", "b.txt", "conf/x", "with space", "src/main.js"}
	for dockerfile, want := range map[string][]string{
		"FROM x\n# COPY . .\nRUN echo COPY a.txt /":           {},
		"copy --chown=1 ./a.txt \\\n conf/ /etc/":             {"a.txt", "conf/x"},
		"ADD [\"with space\", \"/\"]\nCOPY --from=0 a.txt /x": {"with space"},
		"COPY *.txt /":  {"a.txt", "b.txt"},
		"COPY . /app":   files,
		"COPY $DIR /to": files,
	} {
		if got, err := CopiedBy(dockerfile, files); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q copies %q, %v", dockerfile, got, err)
		}
	}
	if _, err := CopiedBy("COPY --from=gsd-test/source:1 /work /loot", files); err == nil || !strings.Contains(err.Error(), "cache images") {
		t.Errorf("got %v", err)
	}
}
