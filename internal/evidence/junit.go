package evidence

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// junitReader collects the cases of a JUnit report. There is no standard for
// the format, so it reads what the common writers agree on.
type junitReader struct {
	cases []reportCase

	open    []xml.StartElement // the elements around the next token, outermost first
	current *reportCase
	text    *string // where the text of the open element goes, if anywhere
	// claimsFailure says that a suite's totals include a failure, and retried that a test failed and then passed.
	claimsFailure, retried bool
}

// controlReference matches a reference to a control character. XML forbids them, but colour codes get into reports.
var controlReference = lazy.Regexp(`&#(?:x0*(?:1?[0-8bcefBCEF]|1[9adAD])|0*(?:[0-8]|1[124-9]|2\d|3[01]));`)

// readJUnit returns the cases of a report, as far as it can be read. The decoder expands no entities.
func readJUnit(data []byte) ([]reportCase, error) {
	if !utf8.Valid(data) {
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data) // it takes any bytes
	}
	data = controlReference().ReplaceAll(data, []byte(escapeMark))
	data = bytes.Map(func(r rune) rune {
		isControl := r < ' ' && r != '\t' && r != '\n' && r != '\r'
		if isControl || r == 0xFFFE || r == 0xFFFF {
			return []rune(escapeMark)[0]
		}
		return r
	}, data)
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	var r junitReader
	sawRoot := false
	for {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && sawRoot:
			return r.cases, r.checkTotals()
		case errors.Is(err, io.EOF):
			return nil, errors.New("it has no <testsuite>")
		case err != nil:
			return r.cases, err
		case len(r.open) > maxDepth || len(r.cases) > maxCases:
			return nil, errTooComplex
		}
		switch token := token.(type) {
		case xml.StartElement:
			sawRoot = sawRoot || strings.HasPrefix(token.Name.Local, "testsuite")
			r.start(token)
		case xml.EndElement:
			r.end(token)
		case xml.CharData:
			if r.text != nil && len(*r.text) < maxText {
				*r.text += clip(string(token))
			}
		}
	}
}

// escapeMark stands for a control character while a report is decoded.
const escapeMark = "␛"

func attr(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if err != nil || !(n >= 0 && n < 1e9) {
		return 0
	}
	return n
}

func (r *junitReader) start(element xml.StartElement) {
	r.text = nil
	switch element.Name.Local {
	case "testsuites", "testsuite":
		r.claimsFailure = r.claimsFailure || number(attr(element, "failures"))+number(attr(element, "errors")) > 0
	case "testcase":
		r.endCase()
		r.startCase(element)
	case "failure", "error":
		r.fail(element)
	case "flakyFailure", "flakyError":
		r.retried = true
	case "skipped":
		if r.current != nil && r.current.Status != spec.StatusFailed {
			r.current.Status = spec.StatusSkipped
		}
	case "system-out", "system-err":
		if r.current != nil {
			r.text = &r.current.output
		}
	}
	r.open = append(r.open, element)
}

func (r *junitReader) end(element xml.EndElement) {
	r.open, r.text = r.open[:len(r.open)-1], nil
	endsFailureOfSuite := r.current != nil && r.current.Scope == spec.ScopeSuite
	if element.Name.Local == "testcase" || endsFailureOfSuite {
		r.endCase()
	}
}

func (r *junitReader) startCase(element xml.StartElement) {
	c := reportCase{class: clip(attr(element, "classname"))}
	c.Name, c.File, c.Line = attr(element, "name"), attr(element, "file"), int(number(attr(element, "line")))
	c.Status, c.DurationMs = spec.StatusPassed, number(attr(element, "time"))*1000
	switch status := strings.ToLower(attr(element, "status")); {
	case slices.Contains([]string{"notrun", "disabled", "skipped"}, status):
		c.Status = spec.StatusSkipped
	case slices.Contains([]string{"fail", "failed", "failure", "error"}, status):
		c.Status = spec.StatusFailed
	}
	for _, suite := range slices.Backward(r.open) {
		c.File = cmp.Or(c.File, attr(suite, "file"), attr(suite, "filepath"))
	}
	// Where the outermost suite is the file, those inside it are the test's own.
	inFile := false
	for _, suite := range r.open {
		if inFile {
			c.suites = append(c.suites, attr(suite, "name"))
		}
		inFile = inFile || (c.File != "" && attr(suite, "name") == c.File)
	}
	r.current = &c
}

func (r *junitReader) fail(element xml.StartElement) {
	if r.current == nil && len(r.open) > 0 { // the suite itself failed
		r.startCase(r.open[len(r.open)-1])
		r.current.Scope = spec.ScopeSuite
	}
	if r.current == nil || r.current.Problem != nil {
		return
	}
	class := spec.ClassAssertion
	if element.Name.Local == "error" {
		class = spec.ClassThrow
	}
	r.current.Status = spec.StatusFailed
	r.current.Problem = &spec.Problem{Class: class, Message: clip(attr(element, "message"))}
	r.current.kind = attr(element, "type")
	r.text = &r.current.Problem.Stack
}

func (r *junitReader) endCase() {
	if r.current != nil {
		r.cases = append(r.cases, *r.current)
	}
	r.current = nil
}

func (r *junitReader) checkTotals() error {
	if r.claimsFailure && !r.retried && !slices.ContainsFunc(r.cases, reportCase.failed) {
		return errors.New("its totals count a failure that it does not list")
	}
	return nil
}
