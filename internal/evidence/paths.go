package evidence

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/sys/lazy"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Relative returns a path or file URL of the container as a path from the project root, if it is in the project.
func Relative(name string) string {
	clean := name
	if rest, isURL := strings.CutPrefix(name, "file://"); isURL {
		rest, _, _ = strings.Cut(rest, "?")
		if decoded, err := url.PathUnescape(rest); err == nil {
			clean = strings.Replace(decoded, "/C:/", "/", 1)
		}
	} else if rest, onWindows := strings.CutPrefix(name, "C:"); onWindows {
		clean = strings.ReplaceAll(rest, `\`, "/")
	}
	if rest, ok := strings.CutPrefix(clean+"/", wire.ProjectDir+"/"); ok {
		return path.Clean(rest)
	}
	return name
}

// framePattern matches a file of the project and a line, as in /work/a.js:3 or File "/work/a.py", line 3.
var framePattern = lazy.Regexp(
	`((?:file://)?(?:/?C:)?` + strings.ReplaceAll(wire.ProjectDir+"/", "/", `[/\\]`) + `[^\n]+?)(:|", line )(\d+)`)

// stack spells a stack's paths from the project root, and returns its frames in the project's own code.
func (m Translator) stack(text string) (string, []spec.Frame) {
	var frames []spec.Frame
	text = framePattern().ReplaceAllStringFunc(text, func(match string) string {
		parts := framePattern().FindStringSubmatch(match)
		file := Relative(parts[1])
		isPrivate := func(dir string) bool { return slices.Contains(m.Private, dir) }
		if !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), isPrivate) {
			line, _ := strconv.Atoi(parts[3])
			frames = append(frames, spec.Frame{File: file, Line: line})
		}
		return file + parts[2] + parts[3]
	})
	return text, frames
}
