package images

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/spec"
)

// startsFrom lists what a Dockerfile's FROM instructions name: images, or its own stages.
func startsFrom(dockerfile []byte) (names []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(dockerfile), "\ufeff")) {
		words := slices.DeleteFunc(strings.Fields(line), func(w string) bool { return strings.HasPrefix(w, "--") })
		if len(words) > 1 && strings.EqualFold(words[0], "FROM") {
			names = append(names, words[1])
		}
	}
	return names
}

// CopiedBy returns those of a project's files that a Dockerfile's COPY and ADD
// instructions may name. Only they are sent to the builder, so that only a
// change to them builds the image again.
func CopiedBy(dockerfile string, files []string) ([]string, error) {
	var patterns []string
	for line := range strings.Lines(strings.ReplaceAll(dockerfile, "\\\n", " ")) {
		words := strings.Fields(line)
		if len(words) < 2 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if strings.Contains(line, namespace+string(KindDeps)) || strings.Contains(line, namespace+string(KindSource)) {
			return nil, spec.WithHint(fmt.Errorf("the Dockerfile uses one of gsd's cache images: %s", strings.TrimSpace(line)),
				"start from an ordinary image, such as node:24-bookworm")
		}
		fromStage := slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "--from=") })
		if verb := strings.ToUpper(words[0]); verb != "COPY" && verb != "ADD" || fromStage {
			continue
		}
		args := slices.DeleteFunc(words[1:], func(w string) bool { return strings.HasPrefix(w, "--") })
		var listed []string
		if json.Unmarshal([]byte(strings.Join(args, " ")), &listed) == nil {
			args = listed
		}
		for _, source := range args[:max(len(args)-1, 0)] {
			if source = path.Join(".", source); source == "." || strings.Contains(source, "$") {
				source = "**"
			}
			patterns = append(patterns, source, source+"/**")
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
	}), nil
}
