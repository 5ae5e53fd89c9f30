package transcript

import "slices"

// keptRuns is how many finished runs a Counter can still take back.
const keptRuns = 32

// run is one execution of a runner, or the sum of several.
type run struct {
	start  int  // the number of its first line
	open   bool // the runner itself has printed a banner or a result
	banner bool

	seen            Totals // results as they went by
	marks, dots     int    // what the closing summary is checked against
	listed          int    // failures named, stored or not
	failures        []*FailedTest
	byName          map[string][]*FailedTest // those stored and not yet claimed
	claims          int
	uncountedPasses bool

	ended   bool
	counts  Totals // the closing summary
	claimed int    // how many marks that summary implies
	cutOff  bool
}

// confirmed reports whether the closing summary matches what led up to it.
func (r *run) confirmed() bool {
	matchesResults := r.claimed > 0 && (r.claimed == r.marks || r.claimed == r.dots)
	matchesFailures := r.listed > 0 && r.listed == r.counts.faults()
	return r.ended && (matchesResults || matchesFailures)
}

// overclaims reports whether a summary counts more results than the runner showed.
func (r *run) overclaims(claimed int) bool { return r.marks > 0 && claimed > r.marks }

// isCredible reports whether there is more to the run than a bare summary, which any test could print.
func (r *run) isCredible() bool { return r.open || r.listed > 0 || r.confirmed() }

func (r *run) add(o *run) {
	r.start = max(r.start, o.start)
	r.counts.add(o.counts)
	r.listed += o.listed
	r.failures = append(r.failures, o.failures...)
	r.uncountedPasses = r.uncountedPasses || o.uncountedPasses
	r.cutOff = r.cutOff || o.cutOff
}

// Counter counts one framework's runs in one stream of lines.
type Counter struct {
	stream *stream
	cur    run
	nested int // depth of runs that a test started; nothing in them counts

	recent             []run
	credible, doubtful run // the sums of the older runs that are credible, and of the others
	scratch            FailedTest
}

// Begin reports a runner's banner. Until the run ends, no other framework's parser sees the lines. A banner inside a
// run must have been printed by a test, so it begins a nested run that does not count.
func (t *Counter) Begin() {
	if t.nested > 0 || t.Open() {
		t.nested++
		return
	}
	if t.cur.ended && t.cur.isCredible() {
		t.finishRun()
	}
	t.cur = run{start: t.stream.line, open: true, banner: true}
	t.stream.owner = t
}

// Open reports whether a run has begun and not ended.
func (t *Counter) Open() bool { return t.cur.open && !t.cur.ended }

// Nested reports whether the lines are those of a run that a test started.
func (t *Counter) Nested() bool { return t.nested > 0 }

// Saw reports that the runner is at work, with any results that the line showed. If the closing summary never comes,
// these results are the run's counts.
func (t *Counter) Saw(c Totals) {
	if t.advance() {
		t.cur.open = true
		t.cur.seen.add(c)
	}
}

// Mark is like Saw, for a line that the runner always prints once for each test or file. End compares the number of
// marks with the closing summary, to tell a real summary from one that a test printed.
func (t *Counter) Mark(c Totals) {
	t.Saw(c)
	if t.nested == 0 {
		t.cur.marks++
	}
}

// Dots reports progress characters. Other programs print dots too, and tests
// break them up, so they can confirm a summary but never refute one.
func (t *Counter) Dots(c Totals) {
	if c.Tests() > 0 && t.advance() {
		t.cur.dots += c.Tests()
		t.cur.seen.add(c)
	}
}

// advance prepares cur for a new result, and reports whether that result counts. If results follow a summary that was
// never confirmed, a test printed that summary, and so the run is open again.
func (t *Counter) advance() bool {
	if t.nested > 0 {
		return false
	}
	if t.cur.confirmed() {
		t.finishRun()
	}
	t.cur.ended = false
	if !t.cur.open {
		t.cur.start = t.stream.line
	}
	return true
}

// Fail lists a failure of the latest run, before or after its summary, and
// returns it for details to be filled in.
func (t *Counter) Fail(name string) *FailedTest {
	if t.nested == 0 {
		t.cur.listed++
	}
	if t.nested > 0 || len(t.cur.failures) >= t.stream.reading.limit || t.stream.reading.room == 0 {
		t.scratch = FailedTest{}
		return &t.scratch
	}
	t.stream.reading.room--
	f := &FailedTest{Name: name}
	t.cur.failures = append(t.cur.failures, f)
	if t.cur.byName == nil {
		t.cur.byName = map[string][]*FailedTest{}
	}
	t.cur.byName[name] = append(t.cur.byName[name], f)
	return f
}

// Listed reports whether the latest run lists a failure under name.
func (t *Counter) Listed(name string) bool { return len(t.cur.byName[name]) > 0 }

// Claim returns a failure that the runner has named before, so that details can be added. It returns nil if the name is
// new. Failures with the same name are claimed in order, each once.
func (t *Counter) Claim(name string) *FailedTest {
	r := &t.cur
	if same := r.byName[name]; len(same) > 0 && t.nested == 0 {
		r.byName[name] = same[1:]
		return same[0]
	}
	if r.claims < r.listed-len(r.failures) {
		r.claims++ // It is taken for one of those past the cap.
		return new(FailedTest)
	}
	return nil
}

// Relist forgets the latest run's failures, for a runner that is about to list them again.
func (t *Counter) Relist() {
	if t.nested == 0 {
		t.stream.reading.room += len(t.cur.failures)
		t.cur.failures, t.cur.byName, t.cur.listed = nil, nil, 0
	}
}

// FailOutsideTest is Fail for a file, package or hook that broke outside any test.
func (t *Counter) FailOutsideTest(name string) *FailedTest {
	t.Saw(Totals{Errors: 1})
	return t.Fail(name)
}

// UncountedPasses reports that tests passed which the text neither names nor counts.
func (t *Counter) UncountedPasses() { t.cur.uncountedPasses = true }

// End reports a closing summary that implies the given number of marks or dots.
// It returns the counts, for a summary of several lines to add to.
func (t *Counter) End(c Totals, claimed int) *Totals {
	if t.nested > 0 {
		t.nested--
		return new(Totals)
	}
	r := &t.cur
	if r.confirmed() {
		t.finishRun()
	}
	if r.ended && !r.overclaims(r.claimed) && r.overclaims(claimed) {
		return new(Totals)
	}
	if n := len(t.recent) - 1; n >= 0 && r.overclaims(claimed) && claimed == r.marks+t.recent[n].marks {
		// The summary before this one matched by chance: the two are one run.
		before := t.recent[n]
		t.recent = t.recent[:n]
		r.start, r.marks = before.start, claimed
		r.listed += before.listed
		r.failures = append(before.failures, r.failures...)
	}
	if !r.open {
		r.start = t.stream.line
	}
	r.ended, r.counts, r.claimed = true, c, claimed
	if !r.overclaims(claimed) {
		t.stream.closed(t)
	}
	return &r.counts
}

// Finish ends a run whose runner gives no totals: its counts are the results seen.
func (t *Counter) Finish() {
	t.nested = 0
	t.End(t.cur.seen, t.cur.marks)
	t.finishRun()
}

// finishRun moves the current run to the finished ones.
func (t *Counter) finishRun() {
	r := t.cur
	t.cur = run{}
	r.open, r.byName = r.isCredible(), nil
	r.cutOff = !r.ended || r.overclaims(r.claimed)
	if !r.ended {
		r.counts = r.seen
	}
	r.counts.Errors = max(r.counts.Errors, r.seen.Errors)
	if r.counts.faults() == 0 {
		// A clean summary does not undo the failures that went before it.
		r.counts.Errors = r.listed
		sawUnnamedFailure := r.listed == 0 && r.seen.Failed > 0
		r.cutOff = r.cutOff || sawUnnamedFailure
	}
	if len(t.recent) == keptRuns {
		t.fold()
	}
	t.recent = append(t.recent, r)
}

// fold adds the finished runs to the sums, after which they cannot be taken back.
func (t *Counter) fold() {
	for i := range t.recent {
		if r := &t.recent[i]; r.open {
			t.credible.add(r)
		} else {
			t.doubtful.add(r)
		}
	}
	t.recent = t.recent[:0]
}

// retract drops what this counter saw while another framework's run was open. It also drops progress dots that turn out
// to belong to that run.
func (t *Counter) retract(other *run) {
	line := other.start
	hasOthersDots := t.cur.dots > 0 && !t.cur.isCredible() && other.confirmed()
	if t.cur.start >= line || hasOthersDots {
		t.cur, t.nested = run{}, 0
	}
	if n := len(t.recent); n > 0 && t.recent[n-1].start >= line {
		t.recent = slices.DeleteFunc(t.recent, func(r run) bool { return r.start >= line })
	}
}

// close finishes every run at the end of the text. Dots alone are a run only
// when the framework is known to be the one that ran.
func (t *Counter) close(named bool) {
	if t.cur.dots > 0 && !t.cur.ended && (named || len(t.recent) > 0) {
		t.cur.open = true
	}
	if t.cur.ended || t.cur.isCredible() {
		t.cur.start = max(t.cur.start, 1)
		t.finishRun()
	}
	t.fold()
}
