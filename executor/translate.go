package executor

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// translate returns the events that a record stands for.
func (m pathMapper) translate(rec wire.Record) []spec.Event {
	var ev spec.Event
	switch leg := spec.Leg(rec.Leg); rec.Kind {
	case wire.KindLegStart:
		ev = spec.Event{Type: spec.EventLegStart, Leg: leg}
	case wire.KindLegEnd:
		ev = spec.Event{Type: spec.EventLegEnd, Leg: leg, DurationMs: rec.Ms}
	case wire.KindOutput:
		ev = spec.OutputEvent(leg, rec.Stderr, rec.Data)
	case wire.KindNote:
		ev = spec.Event{Type: spec.EventNote, Text: rec.Text}
	case wire.KindLeak:
		ev = spec.Event{Type: spec.EventLeak, Leak: &spec.Leak{File: Relative(rec.Path), Process: cmp.Or(rec.Text, "unknown")}}
	case wire.KindEvents:
		events := make([]spec.Event, len(rec.Events))
		for i, raw := range rec.Events {
			events[i] = m.fromHook(raw)
		}
		return events
	default:
		return nil
	}
	return []spec.Event{ev}
}

// fromHook reads a hook's event. Any test can write one, so it may say only what hooks say.
func (m pathMapper) fromHook(raw []byte) spec.Event {
	var said struct {
		Type      spec.EventType `json:"type"`
		Runner    string         `json:"runner"`
		Framework string         `json:"framework"`
		TestFile  string         `json:"test_file"`
		Test      *spec.Test     `json:"test"`
		Leak      *spec.Leak     `json:"leak"`
		Files     []string       `json:"files"`
	}
	if json.Unmarshal(raw, &said) != nil {
		return spec.Event{Type: spec.EventLost}
	}
	ev := spec.Event{Type: said.Type, Runner: said.Runner}
	switch {
	case said.Type == spec.EventRunnerStart || said.Type == spec.EventRunnerEnd:
		ev.Framework, ev.TestFile = said.Framework, Relative(said.TestFile)
	case said.Type == spec.EventRunnerFiles:
		for _, file := range said.Files {
			ev.Files = append(ev.Files, Relative(file))
		}
	case said.Type == spec.EventLinger || said.Type == spec.EventGate:
	case said.Type == spec.EventLeak && said.Leak != nil:
		ev.Leak = said.Leak
		ev.Leak.File = Relative(ev.Leak.File)
	case (said.Type == spec.EventTestStart || said.Type == spec.EventTestEnd) && said.Test != nil:
		ev.Test = said.Test
		ev.Test.File = Relative(ev.Test.File)
		if ev.Test.Scope != spec.ScopeTest {
			ev.Test.Name = Relative(ev.Test.Name) // often a file's path
		}
		if p := ev.Test.Problem; p != nil {
			stack, frames := m.stack(p.Stack)
			if p.Stack, p.File = stack, Relative(p.File); p.File == "" && len(frames) > 0 {
				p.File, p.Line = frames[0].File, frames[0].Line
			}
		}
	default:
		return spec.Event{Type: spec.EventLost}
	}
	return ev
}

func exitEvent(end *wire.End) spec.Event {
	return spec.Event{Type: spec.EventExit, Exit: &spec.Exit{
		Code: end.ExitCode, PeakMemoryBytes: end.PeakMemory, OOMKills: end.OOMKills, PidsLimitHits: end.PidsHits, DiskFull: end.DiskFull,
	}}
}

func (m pathMapper) killEvent(kill *wire.Kill, atDeadline spec.Reason) spec.Event {
	ev := spec.Event{Type: spec.EventKill, Kill: &spec.Kill{
		Reason: atDeadline, ReapedBy: spec.InContainer, EffectiveDeadlineMs: kill.LimitMs, ElapsedMs: kill.ElapsedMs, SignalChain: kill.Signals,
	}}
	if kill.Stalled {
		ev.Kill.Reason = spec.Stalled
	}
	for _, answer := range kill.Probes {
		probe := spec.Probe{Runner: answer.Runner}
		var stack strings.Builder
		for line := range strings.Lines(answer.Output) {
			if handles, ok := strings.CutPrefix(line, "handles:"); !ok {
				stack.WriteString(line)
			} else if handles = strings.TrimSpace(handles); handles != "" {
				probe.Handles = strings.Split(handles, ", ")
			}
		}
		probe.Stack, probe.Frames = m.stack(strings.TrimRight(stack.String(), "\n"))
		ev.Probes = append(ev.Probes, probe)
	}
	return ev
}

// pathMapper turns the container's paths into the project's.
type pathMapper struct {
	private []string // names of folders that hold other people's code
}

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
	if rest, ok := strings.CutPrefix(clean, wire.ProjectDir+"/"); ok {
		return path.Clean(rest)
	}
	return name
}

var framePattern = sync.OnceValue(func() *regexp.Regexp {
	root := strings.ReplaceAll(wire.ProjectDir+"/", "/", `[/\\]`)
	return regexp.MustCompile(`((?:file://)?(?:/?C:)?` + root + `[^\n]+?)(:|", line )(\d+)`)
})

// stack spells a stack's paths from the project root, and returns its frames in the project's own code.
func (m pathMapper) stack(text string) (string, []spec.Frame) {
	var frames []spec.Frame
	text = framePattern().ReplaceAllStringFunc(text, func(match string) string {
		parts := framePattern().FindStringSubmatch(match)
		file := Relative(parts[1])
		if !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool { return slices.Contains(m.private, dir) }) {
			line, _ := strconv.Atoi(parts[3])
			frames = append(frames, spec.Frame{File: file, Line: line})
		}
		return file + parts[2] + parts[3]
	})
	return text, frames
}
