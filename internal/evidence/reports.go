package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gsd/internal/sys/plain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Reports turns the JUnit XML and TAP files that a test leg wrote into events. It holds one file at a time.
type Reports struct {
	Translator Translator
	// Wanted lists where reports are looked for, besides those that hooks promise.
	Wanted []spec.Report
	// Dir is where the test command runs, from the project root.
	Dir string
	// Files lists the project's files. It is called only if there is a report.
	Files func() []string

	index    sourceIndex
	hooked   hookedTests
	promised map[string]origin // by path, until the report has come
	matched  map[string]bool   // the globs that have matched a report
	cases    int
	faults   []spec.Test
	download *spec.LegError // the first that a build tool could not make

	open *origin // the report whose pieces are coming in
	data []byte
}

// origin is what is known of a report from outside it.
type origin struct {
	path      string // in the container
	framework string
	dir       string // the folder that the report's paths start from
	testFile  string // if it is the report of one file
	wanted    bool   // it matched a glob, so a hook may have reported the same tests
}

// maxCause bounds the text that says why a download failed.
const maxCause = 2000

var errTooLarge = fmt.Errorf("a report may have %s, and all of them together %s",
	spec.Size(wire.MaxReport), spec.Size(wire.MaxAllReports))

// Events takes each record of a container's log. It returns the events that the
// record stands for, and whether it was a piece of a report.
func (r *Reports) Events(rec wire.Record) (events []spec.Event, isReport bool) {
	if rec.File != nil || rec.Kind == wire.KindLegEnd {
		events = r.read()
	}
	if rec.File != nil && rec.File.Report {
		r.begin(rec.Path)
	}
	if rec.Kind == wire.KindFile && r.open != nil {
		r.data = append(r.data, rec.Data...)
		wasRefused := rec.File != nil && rec.File.TooLarge
		if wasRefused || len(r.data) > wire.MaxReport {
			r.fault(*r.open, errTooLarge)
			r.open, r.data = nil, nil
		}
		return events, true
	}

	rec.Events = slices.DeleteFunc(rec.Events, r.takeNotice)
	for _, ev := range r.Translator.Events(rec) {
		if ev.Type == spec.EventTestEnd && len(r.Wanted) > 0 {
			r.hooked.add(*ev.Test)
		}
		events = append(events, ev)
	}
	return events, false
}

// takeNotice keeps the two hook events that matter only when the tests end: the promise of a report, and a failed
// download. It returns false for any other event.
func (r *Reports) takeNotice(raw json.RawMessage) bool {
	if !bytes.Contains(raw, []byte(`"type":"report"`)) && !bytes.Contains(raw, []byte(`"type":"download_failed"`)) {
		return false
	}
	var sent struct {
		Type      string `json:"type"`
		Framework string `json:"framework"`
		Path      string `json:"path"`
		Dir       string `json:"dir"`
		TestFile  string `json:"test_file"`
		Text      string `json:"text"`
	}
	if json.Unmarshal(raw, &sent) != nil {
		return false
	}
	if sent.Type == "download_failed" {
		r.download = cmp.Or(r.download, &spec.LegError{
			Leg:     spec.LegTest,
			Message: "the build could not fetch a dependency: " + plain.Line(sent.Text, maxCause),
			Hint:    "check its name and version, and that the container can reach its repository",
		})
		return true
	}
	if sent.Type != "report" {
		return false
	}
	if r.promised == nil {
		r.promised = map[string]origin{}
	}
	name := path.Join(wire.ReportsDir, path.Base(strings.ReplaceAll(sent.Path, `\`, "/")))
	r.promised[name] = origin{
		path: name, framework: sent.Framework, dir: Relative(sent.Dir + "/."), testFile: sent.TestFile,
	}
	return true
}

func (r *Reports) begin(name string) {
	from, promised := r.promised[name]
	delete(r.promised, name)
	if !promised {
		from = origin{path: name, dir: cmp.Or(r.Dir, "."), wanted: true}
	}
	if r.matched == nil {
		r.matched = map[string]bool{}
	}
	for _, wanted := range r.Wanted {
		name := Relative(name)
		if doublestar.MatchUnvalidated(wanted.Glob, name) || doublestar.MatchUnvalidated(wanted.Glob+"/**", name) {
			r.matched[wanted.Glob] = true
			from.framework = cmp.Or(from.framework, wanted.Framework)
		}
	}
	r.open = &from
}

// read returns the events of the report that has come in.
func (r *Reports) read() []spec.Event {
	from, data := r.open, r.data
	r.open, r.data = nil, nil
	if from == nil || from.framework == "" {
		return nil
	}
	cases, err := readReport(data)
	r.cases += len(cases)
	if r.cases > maxCases {
		cases, err = nil, errTooComplex
	}
	if err != nil {
		r.fault(*from, err)
	}

	events := []spec.Event{{Type: spec.EventRunnerStart, Runner: from.path, Framework: from.framework}}
	taken := map[int]bool{}
	for _, c := range cases {
		test := r.test(c, *from)
		if !from.wanted || !r.hooked.take(c, test.File, taken) {
			events = append(events, spec.Event{Type: spec.EventTestEnd, Runner: from.path, Test: &test})
		}
	}
	return append(events, spec.Event{Type: spec.EventRunnerEnd, Runner: from.path})
}

func readReport(data []byte) ([]reportCase, error) {
	data = bytes.TrimLeft([]byte(plain.Decode(data)), "\r\n")
	switch {
	case len(data) == 0:
		return nil, errors.New("it is empty")
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		return readJUnit(data)
	default:
		return readTAP(data)
	}
}

func (r *Reports) sources() sourceIndex {
	if r.index == nil {
		r.index = newSourceIndex(r.Files())
	}
	return r.index
}

func (r *Reports) fault(from origin, cause error) {
	name := Relative(from.path)
	if !from.wanted {
		name = cmp.Or(Relative(from.testFile), from.framework)
	}
	r.faults = append(r.faults, spec.Test{
		TestRef: spec.TestRef{Name: name, File: Relative(from.testFile)},
		Scope:   spec.ScopeSuite, Status: spec.StatusFailed,
		Problem: &spec.Problem{Class: spec.ClassUnknown, Message: "its report is incomplete: " + cause.Error()},
	})
}

// Close returns the events that keep a run from passing if a report was missing or could not
// be read, and the error of a command that failed after a download did.
func (r *Reports) Close(end *wire.End) []spec.Event {
	if end.ExitCode == nil {
		return nil // the tests were cut short, and so were their reports
	}
	// A command that failed needs no report to show it, and its own output says more.
	if *end.ExitCode == 0 {
		for _, name := range slices.Sorted(maps.Keys(r.promised)) {
			r.fault(r.promised[name], errors.New("the runner ended without writing it"))
		}
		for _, wanted := range r.Wanted {
			if wanted.Required && !r.matched[wanted.Glob] {
				r.fault(origin{path: wanted.Glob, wanted: true},
					fmt.Errorf("the test command wrote no such file; check reports in %s", spec.ProjectFile))
			}
		}
	}
	var events []spec.Event
	for _, fault := range r.faults {
		events = append(events, spec.Event{Type: spec.EventTestEnd, Test: &fault}, spec.Event{Type: spec.EventLost})
	}
	if r.download != nil && *end.ExitCode != 0 {
		r.download.Code = *end.ExitCode
		events = append(events, spec.Event{Type: spec.EventError, Error: r.download})
	}
	return events
}
