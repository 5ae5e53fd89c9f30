// Package mocha reads the text output of mocha. Its hook reports live events.
package mocha

import (
	"strings"

	"gsd/internal/evidence/transcript"
)

// maxTitle bounds a title that is spread over lines.
const maxTitle = 1000

type textParser struct {
	summary *transcript.Totals // while its further lines may follow
	unnamed int                // failures that the closing list has yet to name
	inTitle bool
	failure *transcript.FailedTest
}

// NewTextParser returns a parser for mocha's spec, list and dot reporters.
func NewTextParser() transcript.Parser { return &textParser{} }

func (p *textParser) Line(line string, t *transcript.Counter) {
	text := transcript.Unindent(line)
	indent := len(line) - len(text)
	if indent == 2 && p.total(text, t) {
		return
	}
	title, numbered := transcript.Numbered(text)
	if p.summary != nil && !numbered {
		p.unnamed = 0 // The list follows a real summary at once.
	}
	p.summary = nil
	switch {
	case numbered && indent == 2 && p.unnamed > 0:
		p.unnamed--
		title, whole := strings.CutSuffix(title, ":")
		p.failure, p.inTitle = t.Fail(title), !whole
	case p.inTitle:
		text, last := strings.CutSuffix(text, ":")
		p.failure.Name += " " + text
		p.inTitle = !last && len(p.failure.Name) < maxTitle
	case isPassedLine(line):
		p.failure = nil
		t.Mark(transcript.Totals{Passed: 1})
	case numbered && indent >= 2 && t.Open():
		t.Saw(transcript.Totals{Failed: 1})
	case indent == 2 && (text[0] == '.' || strings.HasPrefix(text, "․")):
		if dots := strings.ReplaceAll(text, "․", "."); strings.Trim(dots, ".,!") == "" {
			t.Dots(transcript.Totals{Passed: strings.Count(dots, "."), Failed: strings.Count(dots, "!")})
		}
	case indent <= 1 && strings.HasPrefix(text, "Exception during run: "):
		p.failure = t.FailOutsideTest("Exception during run")
		p.failure.SetMessage(text[len("Exception during run: "):])
	case strings.HasPrefix(line, "Error: No test files found"):
		t.End(transcript.Totals{}, 0)
	case indent == 0 && line[0] == '>':
		p.failure = nil // npm has gone on to another script
	default:
		p.failure.Detail(text)
	}
}

// total reads a line of the closing summary and reports whether it was one.
func (p *textParser) total(text string, t *transcript.Counter) bool {
	number, label, _ := strings.Cut(text, " ")
	n, ok := transcript.Number(number)
	switch {
	case !ok:
		return false
	case strings.HasPrefix(label, "passing (") && strings.HasSuffix(label, ")"):
		p.summary = t.End(transcript.Totals{Passed: n}, n)
		p.unnamed, p.inTitle, p.failure = 0, false, nil
	case label == "pending" && p.summary != nil:
		p.summary.Skipped = n
	case label == "failing" && p.summary != nil:
		p.summary.Failed, p.unnamed = n, n
	default:
		return false
	}
	return true
}

// isPassedLine reports whether line is a passed test's, perhaps after output that lacked a newline.
func isPassedLine(line string) bool {
	at := strings.IndexByte(line, "✔"[0])
	if at < 2 || line[at-2:at] != "  " {
		return false
	}
	rest := line[at:]
	if !strings.HasPrefix(rest, "✔ ") && !strings.HasPrefix(rest, "✓ ") && !strings.HasPrefix(rest, "√ ") {
		return false
	}
	// Node's own runner uses the same tick, with a fraction in the duration.
	duration := rest[strings.LastIndexByte(rest, ' ')+1:]
	return !strings.HasSuffix(duration, "ms)") || !strings.Contains(duration, ".")
}
