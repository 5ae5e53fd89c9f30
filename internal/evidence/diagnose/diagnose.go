// Package diagnose tells a failure of the tests from a failure of their
// surroundings, by a fixed table of signatures. It reads only what it is given.
package diagnose

import (
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/sys/plain"
	"gsd/spec"
)

const (
	maxEvidenceLines = 4
	maxEvidenceBytes = 200

	// Relevant keeps this much from each end of what it selects.
	keptBytes = 128 << 10
)

// Input is what is known about a command. The zero value of a field means unknown.
type Input struct {
	// Output is what the command printed. Pass a large log through Relevant first.
	Output string
	// ExitCode of 0 means success, which is never diagnosed. If it is nil, the output must show a failure.
	ExitCode *int

	// OOMKills and PidsLimitHits are the kernel's counters for the container.
	OOMKills, PidsLimitHits int
	DiskFull                bool
	MemoryLimit             int64
	PidsLimit               int
	InContainer             bool

	// Root is the project's path as the output spells it.
	Root string
	// Shipped returns the files that were in the container, relative to Root.
	Shipped func() []string
	// Ignored reports whether a path, relative to Root, exists on the workstation but is ignored by git.
	Ignored func(rel string) bool
	// FirstLine returns the start of a shipped file, up to its first newline, or "".
	FirstLine func(rel string) string
	// Provider returns the place where the project lists a Python module's package, and the command that installs it.
	Provider func(module string) (place, command string)
}

// scan is Input with its output cut into clean, trimmed lines.
type scan struct {
	Input
	lines []string
	clues []string // those of the signature being tried
}

// linesWithClues yields the lines that hold a clue, with their indexes.
func (q *scan) linesWithClues() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range q.lines {
			hasClue := slices.ContainsFunc(q.clues, func(word string) bool { return strings.Contains(line, word) })
			if hasClue && !yield(i, line) {
				return
			}
		}
	}
}

// finding is what a signature saw. With no evidence, it did not match.
type finding struct {
	summary, advice string
	evidence        []string
}

// Explain returns every diagnosis that the input supports, in a fixed
// order. The result is never nil.
func Explain(e Input) []spec.Diagnosis {
	q := &scan{Input: e}
	_ = plain.Scan(strings.NewReader(e.Output), func(line string) { // A strings.Reader cannot fail.
		q.lines = append(q.lines, strings.TrimSpace(line))
	})
	diagnoses := []spec.Diagnosis{}
	if !q.failed() {
		return diagnoses
	}
	for _, s := range signatures() {
		q.clues = s.clues
		if f := s.match(q); len(f.evidence) > 0 {
			diagnoses = append(diagnoses, spec.Diagnosis{
				Kind: s.kind, Summary: f.summary, Advice: f.advice, Evidence: trimEvidence(f.evidence),
			})
		}
	}
	return diagnoses
}

// failed reports whether the command is known to have failed. Agents' shells
// end a command's output with "[exit code: N]", so the last such note decides.
func (q *scan) failed() bool {
	if q.ExitCode != nil {
		return *q.ExitCode != 0
	}
	if q.OOMKills > 0 || q.PidsLimitHits > 0 || q.DiskFull {
		return true
	}
	for _, line := range slices.Backward(q.lines) {
		if _, note, ok := strings.Cut(line, "[exit code:"); ok {
			digits, _, closed := strings.Cut(note, "]")
			if code, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64); closed && err == nil {
				return code != 0
			}
		}
	}
	return false
}

// trimEvidence makes a few short, distinct lines of the evidence.
func trimEvidence(evidence []string) []string {
	var lines []string
	for _, line := range evidence {
		line = plain.Line(line, maxEvidenceBytes)
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		if len(lines) == maxEvidenceLines {
			break
		}
	}
	return lines
}

// Relevant reduces a log of any size to a bounded text for Input.Output. A
// short log stays whole. Of a long one it keeps both ends and, from the middle,
// the first lines that bear on each signature, with their neighbours.
func Relevant(r io.Reader) (string, error) {
	var (
		head         strings.Builder
		older, newer []byte // the tail, in two halves so that dropping its start is cheap
		clues        = newClueFilter(&head)
	)
	err := plain.Scan(r, func(line string) {
		if head.Len() < keptBytes {
			head.WriteString(line + "\n")
			return
		}
		if len(newer) >= keptBytes {
			clues.keep(string(older))
			older, newer = newer, older[:0]
		}
		newer = append(append(newer, line...), '\n')
	})
	return head.String() + string(older) + string(newer), err
}
