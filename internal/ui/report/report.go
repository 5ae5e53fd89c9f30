// Package report shows a run on a terminal or a pipe: failures as they happen,
// progress, a summary at the end, and the verdict as the last line.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gsd/internal/plan/workstation"
	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Agents cut off long output, so by default a run prints less than outputLimit
// bytes in all. Failures as they happen and notes each get a share of it.
const (
	outputLimit = 7900
	liveShare   = 1700
	noteShare   = 1000
	tailBytes   = 8 << 10
)

// Reporter is a view of one run. It is not safe for concurrent use.
type Reporter struct {
	display spec.Display
	screen  *screen
	cells   []string

	shown     map[spec.FailureKey]string // the cell that each failure was shown for
	live      int                        // failures shown as they happened
	liveBytes int
	liveCut   bool
	notes     map[string]bool
	noteBytes int
	filesNote string               // what became of the files that came back
	errorIn   map[sameError]string // the file that each error was shown for

	resumeWord string // ends a pause in GitHub's commands

	output    map[string]*legOutput // by cell
	heartbeat heartbeat
}

// legOutput is the end of what a cell's latest leg printed.
type legOutput struct {
	leg      spec.Leg
	tail     []byte
	excerpts excerpts
	partial  [2][]byte // in verbose mode: the unfinished line of stdout and of stderr
}

// New returns a reporter. Its End must be called.
func New(stdout, stderr io.Writer, display spec.Display) *Reporter {
	return &Reporter{
		display: display, screen: newScreen(stdout, stderr), heartbeat: newHeartbeat(time.Now()),
		shown: map[spec.FailureKey]string{}, notes: map[string]bool{}, output: map[string]*legOutput{},
		errorIn: map[sameError]string{},
	}
}

// isForHumans reports whether the mode shows the run in words, for a person or an agent to read.
func (r *Reporter) isForHumans() bool {
	return r.display.Mode == spec.ModeDefault || r.display.Mode == spec.ModeVerbose
}

// bounded reports whether the output must stay under outputLimit.
func (r *Reporter) bounded() bool {
	return r.display.Mode != spec.ModeVerbose && r.display.MaxFailures == 0
}

func (r *Reporter) maxFailures() int { return cmp.Or(r.display.MaxFailures, spec.DefaultMaxFailures) }

// Begin prints the banner.
func (r *Reporter) Begin(runID string, targets, cells []string) {
	r.cells = cells
	if len(cells) == 0 || r.display.Bare {
		return
	}
	const banner = "↪ gsd: handed off to Docker (run-id=%s, target=%s) — do not re-run locally"
	r.screen.err.line(dim, fmt.Sprintf(banner, runID, strings.Join(targets, ",")))
	r.pauseCommands()
	if slices.Contains(targets, spec.MacOS) {
		r.showNote("the macos target is Linux containers on a Mac: it does not test Darwin")
	}
}

// Event shows what the mode shows of an event.
func (r *Reporter) Event(ev spec.Event) {
	if r.display.Mode == spec.ModeEvents {
		r.screen.out.write(JSONLine(ev))
		return
	}
	switch ev.Type {
	case spec.EventOutput:
		r.showOutput(ev)
	case spec.EventLegEnd:
		r.flushLines(ev.Cell)
	case spec.EventWroteBack:
		r.filesNote = ev.Text
		r.showNote(ev.Text)
	case spec.EventRetry, spec.EventUnsplit:
		delete(r.output, ev.Cell)
		r.showNote(ev.Text)
	case spec.EventMissed:
		r.cells = append(r.cells, ev.Cell)
		r.showNote(ev.Text)
	case spec.EventNote, spec.EventCovered:
		r.showNote(ev.Text)
	case spec.EventGate:
		r.showNote("skipped " + ev.Text + ", because only some tests were chosen")
	case spec.EventLinger:
		if ev.Leak != nil {
			r.showNote(fmt.Sprintf("the tests of %s are over, but the runner is waiting on %s",
				cmp.Or(ev.Leak.File, "the test command"), cmp.Or(ev.Leak.What(), "something unknown")))
		}
	case spec.EventTestEnd:
		if ev.Test != nil {
			r.showFailure(ev.Cell, *ev.Test)
		}
	case spec.EventParsed:
		if ev.Parsed != nil {
			for _, test := range ev.Parsed.Failures {
				r.showFailure(ev.Cell, test)
			}
		}
	}
}

func (r *Reporter) showNote(text string) {
	text = "gsd: " + plain.Line(text, 400)
	isSilent := r.display.Mode == spec.ModeQuiet || r.display.Bare
	isFull := r.bounded() && r.noteBytes > noteShare
	if isSilent || isFull || r.notes[text] {
		return
	}
	r.notes[text] = true
	r.noteBytes += len(text)
	r.screen.err.line(yellow, text)
}

func (r *Reporter) showFailure(cell string, test spec.Test) {
	f, failed := spec.FailureOf(test)
	if !failed || !r.isForHumans() || r.liveCut {
		return
	}
	if first, seen := r.shown[f.Key()]; seen && first != cell {
		return
	}
	r.shown[f.Key()] = cell
	if key, shared := errorOf(f); shared {
		if file, seen := r.errorIn[key]; seen && file != f.TestFile {
			return
		}
		r.errorIn[key] = f.TestFile
	}
	out := r.screen.out
	if r.live == r.maxFailures() || (r.bounded() && r.liveBytes > liveShare) {
		r.liveCut = true
		out.line(dim, "… more failures; they are counted below")
		return
	}
	summary, _, _ := strings.Cut(f.Message, "\n+ actual - expected") // a diff makes no sense on one line
	line := row{
		{dim, "[" + cell + "] "}, {red, "✗ FAIL "}, {bold, plain.Line(describe.Place(f.File, f.Line), 140)},
		{none, fmt.Sprintf(" · %s · %s", f.Class, plain.Line(f.Title(), 140))}, {dim, " — " + plain.Line(summary, 160)},
	}
	out.show(line)
	r.live++
	r.liveBytes += line.size()
}

func (r *Reporter) showOutput(ev spec.Event) {
	data := ev.Output()
	if ev.Leg == spec.LegServices {
		// Services print whole lines during every leg, which must not displace that leg's own output.
		if r.display.Mode == spec.ModeVerbose {
			r.showLines(ev.Cell, data)
		}
		return
	}
	o := r.output[ev.Cell]
	if o == nil || o.leg != ev.Leg {
		o = &legOutput{leg: ev.Leg}
		r.output[ev.Cell] = o
	}
	if ev.Leg == spec.LegTest {
		o.excerpts.add(data)
	}
	o.tail = lastN(append(o.tail, lastN(data, tailBytes)...), tailBytes)

	stream, partial := r.screen.out, &o.partial[0]
	if ev.Stderr {
		stream, partial = r.screen.err, &o.partial[1]
	}
	switch {
	case r.display.Mode == spec.ModeRaw && ev.Leg == spec.LegTest:
		if r.display.Root != "" {
			data = bytes.ReplaceAll(data, []byte(wire.ProjectDir), []byte(r.display.Root))
		}
		stream.write(data)
	case r.display.Mode == spec.ModeVerbose:
		*partial = append(*partial, data...)
		whole := strings.LastIndexByte(string(*partial), '\n') + 1
		if len(*partial) > tailBytes && whole == 0 {
			whole = len(*partial)
		}
		r.showLines(ev.Cell, (*partial)[:whole])
		*partial = (*partial)[whole:]
	}
}

// showLines prints output under its cell's name, so that no test can start a line.
func (r *Reporter) showLines(cell string, data []byte) {
	for _, line := range plain.Lines(string(data)) {
		r.screen.out.show(row{{dim, "[" + cell + "] "}, {none, line}})
	}
}

func (r *Reporter) flushLines(cell string) {
	if o := r.output[cell]; o != nil {
		for i := range o.partial {
			r.showLines(cell, o.partial[i])
			o.partial[i] = nil
		}
	}
}

// End gives the account of the run and the verdict, and waits until all of it is written.
func (r *Reporter) End(result spec.Result) {
	defer r.screen.close()
	r.reportToGitHub(result)
	verdict := Verdict(result.Summary)
	switch r.display.Mode {
	case spec.ModeRaw:
		if r.display.Bare && speaksForItself(result) {
			r.showWarnings(result)
			return
		}
		r.screen.err.endLine()
		r.showResult(r.screen.err, result, outputLimit/2)
		r.showVerdict(r.screen.err, result, verdict)
		return
	case spec.ModeDefault, spec.ModeVerbose:
		r.showResult(r.screen.out, result, outputLimit-r.screen.bytes-len(verdict))
	case spec.ModeEnvelope:
		r.screen.out.write(JSONLine(result))
		fallthrough
	default:
		if result.Error != nil {
			r.screen.err.line(red, "gsd: "+plain.Line(result.Error.Message, 600))
			r.screen.err.line(none, "gsd: hint: "+plain.Line(result.Error.Hint, 600))
		}
	}
	r.showVerdict(r.screen.out, result, verdict)
}

// showVerdict prints the verdict. On a terminal the user has just read the result in words, so it is shortened.
func (r *Reporter) showVerdict(to *stream, result spec.Result, verdict []byte) {
	inWords := r.isForHumans() || r.display.Mode == spec.ModeRaw
	if to.terminal != nil && inWords && !workstation.IsReadByProgram() {
		to.line(dim, fmt.Sprintf(`{"type":"verdict","run_id":%q,"outcome":%q}`, result.RunID, result.Outcome))
		return
	}
	to.line(none, strings.TrimSuffix(string(verdict), "\n"))
}

// speaksForItself reports whether the command's own output and exit code fully explain the result.
func speaksForItself(result spec.Result) bool {
	failedByItself := commandsCode(result) > 0 && result.Kill == nil
	return (result.Outcome == spec.Passed || failedByItself) && len(result.Diagnoses) == 0
}

// showWarnings shows the warnings that matter even under --raw --quiet.
func (r *Reporter) showWarnings(result spec.Result) {
	if files := result.Files; files != nil && files.Applied < files.Changed && r.filesNote != "" {
		r.screen.err.line(yellow, "gsd: "+plain.Line(r.filesNote, 400))
	}
	if result.SinceLast != nil {
		r.screen.err.line(yellow, "gsd: "+plain.Line(describe.SinceLast(*result.SinceLast), 400))
	}
}

// Close waits until all that was shown is written. It takes the place of End for a run that has only been dispatched.
func (r *Reporter) Close() { r.screen.close() }

// timedOut is the exit code of the timeout program.
const timedOut = 124

// ExitCode returns gsd's exit code for a result.
func ExitCode(result spec.Result, display spec.Display) int {
	asTyped := display.Root != ""
	if asTyped && result.Reason == spec.Timeout {
		return timedOut
	}
	if code := commandsCode(result); code > 0 && (asTyped || display.Mode == spec.ModeRaw) {
		return code
	}
	return result.Outcome.ExitCode()
}

// commandsCode returns the exit code with which the test command failed, or 0.
func commandsCode(result spec.Result) int {
	if result.Outcome == spec.Passed || result.Error != nil {
		return 0
	}
	for _, cell := range result.Cells {
		if cell.ExitCode != nil && *cell.ExitCode > 0 && *cell.ExitCode < 256 {
			return *cell.ExitCode
		}
	}
	return 0
}
