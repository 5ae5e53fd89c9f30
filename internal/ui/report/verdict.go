package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/spec"
)

// verdictLimit is the verdict's share of outputLimit.
const verdictLimit = 3600

// Verdict returns the verdict line: the summary, with its texts and lists cut
// as far as is needed to keep the line short. The artifacts have them whole.
func Verdict(summary spec.Summary) []byte {
	for size := 200; ; size /= 2 {
		line := JSONLine(spec.Verdict{Type: "verdict", Summary: Brief(summary, size)})
		if len(line) <= verdictLimit || size < 50 {
			return line
		}
	}
}

// Brief returns a copy of s in which a name or a message has at most size bytes.
func Brief(s spec.Summary, size int) spec.Summary {
	items := min(size/40+1, 5)
	short := func(text string) string { return plain.Line(text, size) }
	file := func(name string) string { return plain.Line(name, 2*size) }
	ref := func(t spec.TestRef) spec.TestRef {
		return spec.TestRef{File: file(t.File), Name: short(t.Name), Line: t.Line}
	}

	s.Top = firstN(s.Top, len(s.Top), func(f spec.TopFailure) spec.TopFailure {
		f.File, f.Name, f.Message = file(f.File), short(f.Name), short(f.Message)
		f.Project = short(f.Project)
		return f
	})
	s.Leaks = firstN(s.Leaks, items, func(l spec.Leak) spec.Leak {
		return spec.Leak{File: file(l.File), Process: short(l.Process), Handles: firstN(l.Handles, items, short)}
	})
	s.NotRun = firstN(s.NotRun, items, func(o spec.Omission) spec.Omission {
		return spec.Omission{What: file(o.What), Why: short(o.Why)}
	})
	s.Attempts = firstN(s.Attempts, items, func(a spec.DiscardedAttempt) spec.DiscardedAttempt {
		return spec.DiscardedAttempt{Cell: a.Cell, Why: short(a.Why)}
	})
	s.Rates = firstN(s.Rates, items, func(r spec.Rate) spec.Rate {
		r.File, r.Name = file(r.File), short(r.Name)
		return r
	})
	if since := s.SinceLast; since != nil {
		s.SinceLast = &spec.SinceLast{RunID: since.RunID, Removed: since.Removed, NewlySkipped: since.NewlySkipped}
	}
	s.LeftBehind = firstN(s.LeftBehind, items, file)
	s.Diagnoses = firstN(s.Diagnoses, 3, func(d spec.Diagnosis) spec.Diagnosis {
		d.Summary = plain.Line(d.Summary, 2*size)
		d.Advice = plain.Line(d.Advice, 3*size)
		d.Evidence = firstN(d.Evidence, 2, short)
		return d
	})
	if s.Error != nil {
		failure := *s.Error
		failure.Message = plain.Line(failure.Message, 4*size)
		failure.Hint = plain.Line(failure.Hint, 4*size)
		s.Error = &failure
	}
	if s.Kill != nil {
		kill := *s.Kill
		kill.InFlightTests = firstN(kill.InFlightTests, items, ref)
		kill.Handles = firstN(kill.Handles, 2*items, short)
		kill.Hint = plain.Line(kill.Hint, 4*size)
		kill.Cause = plain.Line(kill.Cause, 4*size)
		kill.Stack = strings.Join(firstN(describe.Frames(kill.Stack), items, short), "\n")
		if kill.LastActiveTest != nil {
			kill.LastActiveTest = new(ref(*kill.LastActiveTest))
		}
		s.Kill = &kill
	}
	return s
}

// firstN returns the first n of a list, each shortened, and never nil.
func firstN[T any](list []T, n int, shorten func(T) T) []T {
	result := []T{}
	for _, item := range list[:min(len(list), n)] {
		result = append(result, shorten(item))
	}
	return result
}

// JSONLine returns v as one line of JSON with nothing that a terminal or GitHub Actions would act on.
func JSONLine(v any) []byte {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err) // gsd's own types always encode
	}
	data := bytes.ReplaceAll(line.Bytes(), []byte(oldCommandMark), []byte(`#\u0023[`))
	// JSON itself lets DEL and the C1 controls through.
	isControl := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
	if !bytes.ContainsFunc(data, isControl) {
		return data
	}
	var safe bytes.Buffer
	for _, r := range string(data) {
		if isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes()
}
