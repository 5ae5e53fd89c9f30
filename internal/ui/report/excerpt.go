package report

import (
	"bytes"
	"regexp"
	"slices"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
)

// These match the lines in which runners report a failure. Passing tests print errors too, so failedTest is preferred.
var (
	failedTest = lazy.Regexp(`^\W*(not ok |FAIL(ED|URE)?\b|Failures?:|Failed\b)`, `^\s*([✗✘✖×]|\(fail\))`, `\bFAILED\b`)
	anyError   = lazy.Regexp(`^\W*(\w*(Error|Exception)\b|error\b|ERROR\b|panic:|Traceback )`)
)

const (
	linesBeforeSign = 8
	closingLines    = 4
	maxSignLine     = 400
)

// excerpts keeps the lines around the first failed test and around the first error, from output of any length.
type excerpts struct {
	partial                    []byte // the line that has not ended yet
	recent                     []string
	aroundFailure, aroundError []string
}

func (e *excerpts) add(data []byte) {
	for piece := range bytes.Lines(data) {
		if len(e.aroundFailure) == tailLines {
			return
		}
		e.partial = append(e.partial, piece[:min(len(piece), maxSignLine-len(e.partial))]...)
		if piece[len(piece)-1] == '\n' {
			for _, line := range slices.DeleteFunc(plain.Lines(string(e.partial)), isBlank) {
				e.recent = append(lastN(e.recent, linesBeforeSign), line)
				e.aroundFailure = e.extend(e.aroundFailure, failedTest(), line)
				e.aroundError = e.extend(e.aroundError, anyError(), line)
			}
			e.partial = e.partial[:0]
		}
	}
}

// extend adds a line to an excerpt that has room. An empty excerpt begins at the first line that matches sign.
func (e *excerpts) extend(excerpt []string, sign *regexp.Regexp, line string) []string {
	switch {
	case excerpt == nil && sign.MatchString(line):
		return slices.Clone(e.recent)
	case excerpt != nil && len(excerpt) < tailLines:
		return append(excerpt, line)
	}
	return excerpt
}

// holdingFailure returns the lines around the first failure, followed by the last few lines.
// If the failure is among the last lines, or there is no sign of one, it returns last.
func (e *excerpts) holdingFailure(last []string) []string {
	lines := e.aroundFailure
	if lines == nil {
		lines = e.aroundError
	}
	if len(lines) < tailLines {
		return last
	}
	return slices.Concat(lines, []string{"…"}, lastN(last, closingLines))
}

// lastN returns the last n items of a list, or all if it has fewer.
func lastN[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
