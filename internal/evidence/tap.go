package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// tapBlock is a TAP stream, or a subtest in one.
type tapBlock struct {
	points  []*tapPoint
	planned int       // -1 until its plan is seen
	pending *tapBlock // the subtest that the next point will close
	// misplanned says that it has a second plan, or a plan between two points.
	misplanned bool
	planEnds   bool // its plan came after a point
}

// tapPoint is an "ok" or "not ok" line.
type tapPoint struct {
	id       int // -1 if it has no number
	name     string
	status   spec.Status
	yaml     []string
	comments []string
	subtest  *tapBlock
}

var (
	tapPointLine = lazy.Regexp(`^(not )?ok(?:\s+(\d+))?(?:\s+-)?(\s.*)?$`)
	tapPlanLine  = lazy.Regexp(`^1\.\.(\d+)\s*(?:#.*)?$`)
	// tapComment splits a description at its first "#" that is not escaped, and follows a space or an escaped backslash.
	tapComment = lazy.Regexp(`^((?:\\.|[^\\])*?(?:\s|\\\\))#(.*)`)
	// tapDirective matches what follows that "#". Old producers write "# Skipped", but "#todos" is only a word.
	tapDirective = lazy.Regexp(`(?i)^(?:\s*(?:skip|todo)\b|\s+skip)`)
	tapUnescaper = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

const bailOut = "Bail out!"

// tapReader collects the blocks of a report, which may hold several streams in a row.
type tapReader struct {
	streams []*tapBlock
	last    *tapPoint
	points  int
	// yamlEnd is the line that will close the YAML under the last point, while that is open.
	yamlEnd string
	// lastIndent is that of the last point.
	lastIndent int
}

// readTAP returns the cases of a report in TAP 12 to 14, as far as it can be read.
// A point that closes a subtest is no case of its own.
func readTAP(data []byte) ([]reportCase, error) {
	r := tapReader{streams: []*tapBlock{{planned: -1}}}
	var fault error
	for line := range strings.Lines(string(data)) {
		fault = r.take(strings.TrimRight(line, " \r\n"))
		if fault != nil {
			break
		}
	}
	var cases []reportCase
	for _, stream := range r.streams {
		if err := stream.flatten(nil, &cases); fault == nil {
			fault = err
		}
	}
	return cases, fault
}

func (r *tapReader) take(line string) error {
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text)
	switch {
	case r.yamlEnd != "" && line == r.yamlEnd:
		r.yamlEnd = ""
	case r.yamlEnd != "" && (indent > r.lastIndent || text == ""):
		r.last.yaml = appendBounded(r.last.yaml, line)
	case r.last != nil && text == "---" && indent > r.lastIndent:
		r.yamlEnd = line[:indent] + "..."
	case strings.EqualFold(text[:min(len(text), len(bailOut))], bailOut):
		return fmt.Errorf("the runner said %q", clip(text))
	case strings.HasPrefix(text, "#"):
		if r.last != nil && r.last.status == spec.StatusFailed && !strings.HasPrefix(text, "# Subtest") {
			r.last.comments = appendBounded(r.last.comments, strings.TrimSpace(text[1:]))
		}
	case indent/4 > maxDepth || r.points > maxCases:
		return errTooComplex
	case indent%4 == 0:
		r.yamlEnd = ""
		r.takeStatement(text, indent)
	}
	return nil
}

func appendBounded(lines []string, line string) []string {
	if len(lines) == 1000 {
		return lines
	}
	return append(lines, line)
}

// takeStatement takes a line that may be a point or a plan. TAP ignores any other.
func (r *tapReader) takeStatement(text string, indent int) {
	stream := r.block(0)
	if strings.HasPrefix(text, "TAP version ") && indent == 0 {
		if stream.planned >= 0 || len(stream.points) > 0 {
			r.streams = append(r.streams, &tapBlock{planned: -1})
		}
	} else if plan := tapPlanLine().FindStringSubmatch(text); plan != nil {
		if indent == 0 && stream.planned >= 0 {
			r.nextStream()
		}
		r.block(indent).addPlan(wholeNumber(plan[1]))
		r.last = nil
	} else if fields := tapPointLine().FindStringSubmatch(text); fields != nil {
		r.last, r.lastIndent = newTAPPoint(fields[1] == "", wholeNumber(fields[2]), fields[3]), indent
		if indent == 0 && stream.planned == len(stream.points) && r.last.id <= 1 {
			r.nextStream()
		}
		r.block(indent).addPoint(r.last)
		r.points++
	} else if text == "}" {
		// node-tap may put a subtest after its point, in braces.
		if block := r.block(indent); len(block.points) > 0 && block.pending != nil {
			block.points[len(block.points)-1].subtest, block.pending = block.pending, nil
		}
	}
}

// nextStream begins a stream that has no version line. A subtest that is open is its first.
func (r *tapReader) nextStream() {
	ended := r.block(0)
	r.streams = append(r.streams, &tapBlock{planned: -1, pending: ended.pending})
	ended.pending = nil
}

// wholeNumber returns the value of some digits, or -1 for none.
func wholeNumber(digits string) int {
	n, err := strconv.Atoi(digits) // too many digits give the largest number
	if errors.Is(err, strconv.ErrSyntax) {
		return -1
	}
	return n
}

func (b *tapBlock) addPlan(planned int) {
	b.misplanned = b.misplanned || b.planned >= 0
	b.planned, b.planEnds = planned, len(b.points) > 0
}

func (b *tapBlock) addPoint(point *tapPoint) {
	b.misplanned = b.misplanned || b.planEnds
	point.subtest, b.pending = b.pending, nil
	b.points = append(b.points, point)
}

// block returns the open block whose lines have an indent.
func (r *tapReader) block(indent int) *tapBlock {
	block := r.streams[len(r.streams)-1]
	for range indent / 4 {
		if block.pending == nil {
			block.pending = &tapBlock{planned: -1}
		}
		block = block.pending
	}
	return block
}

func newTAPPoint(ok bool, id int, description string) *tapPoint {
	point := &tapPoint{id: id, status: spec.StatusFailed}
	if ok {
		point.status = spec.StatusPassed
	}
	if parts := tapComment().FindStringSubmatch(description); parts != nil {
		if tapDirective().MatchString(parts[2]) {
			description, point.status = parts[1], spec.StatusSkipped
		} else if strings.HasPrefix(parts[2], " time=") { // node-tap's own directive
			description = parts[1]
		}
	}
	point.name = tapUnescaper.Replace(strings.TrimSpace(strings.TrimSuffix(description, " {")))
	return point
}

// flatten appends the block's cases, and reports the first sign that it is not whole.
func (b *tapBlock) flatten(suites []string, cases *[]reportCase) error {
	var fault error
	for i, point := range b.points {
		c := point.asCase(suites, i+1)
		if point.subtest != nil {
			before := len(*cases)
			fault = cmp.Or(fault, point.subtest.flatten(append(slices.Clip(suites), c.Name), cases))
			inner := (*cases)[before:]
			if c.Status == spec.StatusSkipped {
				excuse(inner)
			}
			if !c.failed() || slices.ContainsFunc(inner, reportCase.failed) {
				continue
			}
			c.Scope = spec.ScopeSuite
		}
		*cases = append(*cases, c)
	}
	if b.pending != nil {
		_ = b.pending.flatten(suites, cases) // check reports that it was cut short
	}
	return cmp.Or(fault, b.check())
}

// excuse turns the failures in a subtest into skips. That is what SKIP or TODO on the subtest's closing point means.
func excuse(cases []reportCase) {
	for i := range cases {
		if cases[i].failed() {
			cases[i].Status, cases[i].Problem = spec.StatusSkipped, nil
		}
	}
}

// check compares the block's points with its plan. They may come in any order.
func (b *tapBlock) check() error {
	switch {
	case b.pending != nil:
		return errors.New("it ends inside a subtest")
	case b.planned < 0:
		return errors.New("it is neither JUnit XML nor TAP with a plan such as 1..3")
	case b.misplanned:
		return errors.New("its plan must come once, before or after all of its tests")
	case b.planned != len(b.points):
		return fmt.Errorf("it plans %d tests and has %d", b.planned, len(b.points))
	}
	seen := map[int]bool{}
	for i, point := range b.points {
		id := point.id
		if id < 0 {
			id = i + 1
		}
		if id < 1 || id > b.planned {
			return fmt.Errorf("test %d is outside its plan, 1..%d", id, b.planned)
		}
		if seen[id] {
			return fmt.Errorf("it has test %d twice", id)
		}
		seen[id] = true
	}
	return nil
}

func (p *tapPoint) asCase(suites []string, ordinal int) reportCase {
	c := reportCase{suites: suites}
	c.Name, c.Status = cmp.Or(p.name, fmt.Sprint("test ", ordinal)), p.status
	fields := yamlFields(p.yaml)
	c.DurationMs = number(fields["duration_ms"])
	if !c.failed() {
		return c
	}
	c.Problem = &spec.Problem{
		Class:    spec.ClassAssertion,
		Message:  cmp.Or(fields["message"], fields["error"], fields["diff"], fields["source"]),
		Expected: cmp.Or(fields["expected"], fields["wanted"]),
		Actual:   cmp.Or(fields["actual"], fields["found"], fields["got"]),
		Stack:    strings.TrimSpace(cmp.Or(fields["stack"], fields["at"]) + "\n" + fields["location"]),
	}
	if c.Problem.Expected == "" { // as when a value should differ
		c.Problem.Actual = ""
	}
	if len(p.yaml) == 0 {
		c.Problem.Message = strings.Join(p.comments, "\n")
	}
	at := yamlFields(strings.Split(fields["at"], "\n"))
	c.Problem.File = cmp.Or(at["file"], at["fileName"])
	c.Problem.Line = int(number(cmp.Or(at["line"], at["lineNumber"])))
	return c
}

// yamlFields returns the text under each of the outermost keys of a point's YAML.
// Runners write values as their language prints them, which a YAML library would refuse.
func yamlFields(lines []string) map[string]string {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	fields := map[string]string{}
	for len(lines) > 0 {
		end := 1
		for end < len(lines) && (lines[end] == "" || indentOf(lines[end]) > indentOf(lines[0])) {
			end++
		}
		key, value, _ := strings.Cut(strings.TrimSpace(lines[0]), ":")
		value = strings.TrimSpace(value)
		if len(value) > 1 && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0] {
			value = value[1 : len(value)-1]
		}
		if end > 1 {
			var below []string
			for _, line := range lines[1:end] {
				below = append(below, line[min(indentOf(lines[1]), indentOf(line)):])
			}
			value = strings.TrimSpace(strings.TrimLeft(value, "|>+-") + "\n" + strings.Join(below, "\n"))
		}
		fields[key] = clip(value)
		lines = lines[end:]
	}
	return fields
}
