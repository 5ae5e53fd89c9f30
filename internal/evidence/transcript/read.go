package transcript

import (
	"fmt"
	"io"
	"strings"

	"gsd/internal/sys/plain"
)

const (
	// MaxFailures is the most failures that a Summary lists, whatever is asked for.
	MaxFailures = 2000

	maxStreams = 512
	maxField   = 500
)

// Parser knows the lines of one framework.
type Parser interface {
	// Line takes the next line that is not blank, free of colour and of any task runner's prefix.
	Line(line string, t *Counter)
}

// Format names a framework and makes parsers for it.
type Format struct {
	Name string
	New  func() Parser
}

// reading is the state of one call of Read.
type reading struct {
	formats  []Format
	limit    int // failures stored for each run
	room     int // failures that may still be stored, in all
	streams  []*stream
	byPrefix map[string]*stream
	overflow bool
}

// stream is the lines of one task. A task runner interleaves several.
type stream struct {
	reading  *reading
	line     int
	parsers  []Parser
	counters []Counter
	owner    *Counter // the one whose banner opened the current run
}

// Read sums up the runs in r, in bounded memory. Given several formats, it
// recognises which of them ran. It lists at most maxFailures failures, or
// MaxFailures if that is not positive. Only a failure to read is an error.
func Read(r io.Reader, formats []Format, maxFailures int) (Summary, error) {
	if maxFailures <= 0 || maxFailures > MaxFailures {
		maxFailures = MaxFailures
	}
	rd := &reading{formats: formats, limit: maxFailures, room: 2 * MaxFailures, byPrefix: map[string]*stream{}}
	root := rd.stream("")
	err := plain.Scan(r, func(line string) {
		prefix, rest := "", line
		if root.owner == nil {
			prefix, rest = cutTask(line)
		}
		if prefix == "" {
			root.feed(line)
		} else if s := rd.stream(prefix); s != nil && rest != "" {
			s.feed(rest)
		}
	})
	if err != nil {
		return Summary{}, fmt.Errorf("read test output: %w", err)
	}
	return rd.summary(), nil
}

// stream returns the stream of a task, or nil if there are too many.
func (rd *reading) stream(prefix string) *stream {
	if s, ok := rd.byPrefix[prefix]; ok {
		return s
	}
	if len(rd.streams) == maxStreams {
		rd.overflow = true
		return nil
	}
	s := &stream{reading: rd}
	for _, f := range rd.formats {
		s.parsers = append(s.parsers, f.New())
		s.counters = append(s.counters, Counter{stream: s})
	}
	rd.streams = append(rd.streams, s)
	rd.byPrefix[prefix] = s
	return s
}

func (s *stream) feed(line string) {
	s.line++
	owner := s.owner
	for i, p := range s.parsers {
		if t := &s.counters[i]; owner == nil || owner == t {
			p.Line(line, t)
		}
	}
}

// closed records that the current run of t has ended.
func (s *stream) closed(t *Counter) {
	s.owner = nil
	for i := range s.counters {
		if other := &s.counters[i]; other != t {
			other.retract(&t.cur)
		}
	}
}

// sumRuns adds up the runs, and names the framework that ran the most tests. A bare summary with no results before it
// is doubtful. It counts only if the text has no credible run, and then the last such summary wins.
func (rd *reading) sumRuns() (total run, framework string) {
	var lead, lastDoubtful run
	var lastDoubtfulName string
	for i, format := range rd.formats {
		var credible, doubtful run
		for _, s := range rd.streams {
			t := &s.counters[i]
			t.close(len(rd.formats) == 1)
			credible.add(&t.credible)
			doubtful.add(&t.doubtful)
		}
		if credible.start > 0 {
			credible.uncountedPasses = credible.uncountedPasses || doubtful.uncountedPasses
			total.add(&credible)
			if framework == "" || credible.counts.Tests() > lead.counts.Tests() {
				lead, framework = credible, format.Name
			}
		}
		if doubtful.start > lastDoubtful.start {
			lastDoubtful, lastDoubtfulName = doubtful, format.Name
		}
	}
	if framework == "" {
		return lastDoubtful, lastDoubtfulName
	}
	return total, framework
}

func (rd *reading) summary() Summary {
	total, framework := rd.sumRuns()
	s := Summary{
		Framework: framework,
		Totals:    total.counts,
		Failures:  []FailedTest{},
		Parsed:    framework != "",
		Complete:  framework != "" && !total.cutOff && !rd.overflow,
		Uncounted: total.uncountedPasses,
	}
	if len(rd.formats) == 1 {
		s.Framework = rd.formats[0].Name
	}
	for _, f := range total.failures[:min(len(total.failures), rd.limit)] {
		s.Failures = append(s.Failures, FailedTest{
			Name:    plain.Line(f.Name, maxField),
			File:    plain.Line(f.File, maxField),
			Line:    f.Line,
			Message: plain.Line(f.Message, maxField),
		})
	}
	s.Truncated = total.listed > len(s.Failures)

	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(!s.Parsed, "no test run was recognised in the text")
	note(s.Parsed && !s.Complete, "a run has no closing summary that matches its tests, so the counts may be wrong")
	note(rd.overflow, "only the first %d tasks were read", maxStreams-1)
	note(s.Errors > 0, "errors outside any test: %d", s.Errors)
	note(s.Uncounted, "the text does not count passing tests; run with -v")
	note(s.Complete && !s.Uncounted && s.Tests()+s.Errors == 0, "no tests ran")
	note(s.Truncated, "%d of %d failures are listed", len(s.Failures), total.listed)
	s.Note = strings.Join(notes, "; ")
	return s
}
