package report

import (
	"fmt"
	"strings"
	"time"

	"gsd/internal/sys/plain"
	"gsd/spec"
)

// In a pipe, the heartbeat slows down so that a long run stays within outputLimit. It never gets slower than
// slowestBeat, because an agent's shell gives up on a silent command.
const (
	firstBeat   = 10 * time.Second
	slowestBeat = 4 * time.Minute
)

// heartbeat times the heartbeat and the spinner.
type heartbeat struct {
	next     time.Time
	interval time.Duration
	frame    int
}

func newHeartbeat(now time.Time) heartbeat {
	return heartbeat{next: now.Add(firstBeat), interval: firstBeat}
}

// due reports whether it is time for a heartbeat.
func (p *heartbeat) due(now time.Time) bool {
	if now.Before(p.next) {
		return false
	}
	p.next = now.Add(p.interval)
	p.interval = min(p.interval*3/2, slowestBeat)
	return true
}

// Tick shows that the run is alive: a status on a terminal, a heartbeat on a pipe.
func (r *Reporter) Tick(tally *spec.Tally) { r.tick(tally, time.Now()) }

func (r *Reporter) tick(tally *spec.Tally, now time.Time) {
	if !r.isForHumans() {
		return
	}
	if r.screen.err.terminal == nil {
		if r.heartbeat.due(now) {
			r.screen.err.line(dim, Heartbeat(tally, now, r.lastLine))
		}
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	r.heartbeat.frame++
	var lines []string
	for _, cell := range tally.Cells() {
		p := cell.Progress()
		line := row{{cyan, string(spinner[r.heartbeat.frame%len(spinner)])}, {bold, " " + p.Cell}}
		state := estimate(p, now) + "  " + activity(cell, now, r.lastLine, 200)
		if p.Done {
			line, state = row{{dim, "· " + p.Cell}}, "  done"
		}
		line = append(line, counts(p.Counts, "  ")...)
		line = append(line, piece{none, state})
		lines = append(lines, line.render(r.screen.err.colour))
	}
	r.screen.setStatus(lines)
}

// estimate says how far the tests are and how much time is left, going by earlier runs. It returns "" if there were
// none, or if this run already has more tests.
func estimate(p spec.Progress, now time.Time) string {
	if p.Leg != spec.LegTest || p.Unit.Usual.Tests == 0 || p.Total > p.Unit.Usual.Tests {
		return ""
	}
	text := fmt.Sprintf("  %d of %d", p.Total, p.Unit.Usual.Tests)
	left := time.Duration(p.Unit.Usual.Ms)*time.Millisecond - now.Sub(p.LegSince)
	if left >= time.Second {
		text += fmt.Sprintf(", about %s left", left.Round(time.Second))
	}
	return text
}

// Heartbeat says what the cell that has been in one leg for longest is doing.
// LastLine, unless it is nil, gives the last line that a cell's leg printed.
func Heartbeat(tally *spec.Tally, now time.Time, lastLine func(spec.Progress) string) string {
	var oldest *spec.CellTally
	for _, cell := range tally.Cells() {
		if p := cell.Progress(); !p.Done && (oldest == nil || p.LegSince.Before(oldest.Progress().LegSince)) {
			oldest = cell
		}
	}
	if oldest == nil {
		return "… the tests are over, and the run is finishing"
	}
	p := oldest.Progress()
	done := ""
	if p.Total > 0 {
		done = fmt.Sprintf(", %d done", p.Total)
	}
	return fmt.Sprintf("[%s] … %s%s", p.Cell, activity(oldest, now, lastLine, 60), done)
}

// activity names a cell's leg, and its longest-running test or its last line of output.
func activity(cell *spec.CellTally, now time.Time, lastLine func(spec.Progress) string, size int) string {
	p := cell.Progress()
	if p.Leg == "" {
		return "starting"
	}
	since := func(t time.Time) string { return now.Sub(t).Truncate(time.Second).String() }
	text := fmt.Sprintf("%s %s", p.Leg, since(p.LegSince))
	if test, started, ok := cell.LongestRunning(); ok {
		return fmt.Sprintf("%s · %s (%s)", text, plain.Line(test.Name, size), since(started))
	}
	if lastLine != nil && lastLine(p) != "" {
		text += " · " + plain.Line(lastLine(p), size)
	}
	return text
}

func (r *Reporter) lastLine(p spec.Progress) string {
	o := r.output[p.Cell]
	if o == nil || o.leg != p.Leg || p.Leg == spec.LegTest {
		return ""
	}
	tail := strings.TrimSpace(string(o.tail))
	return tail[strings.LastIndexAny(tail, "\r\n")+1:]
}

// counts formats the numbers that are not zero.
func counts(c spec.Counts, lead string) row {
	var line row
	for _, n := range []struct {
		count int
		style style
		label string
	}{{c.Failed, red, "failed"}, {c.Passed, green, "passed"}, {c.Skipped, yellow, "skipped"}} {
		if n.count > 0 {
			line = append(line, piece{none, lead}, piece{n.style, fmt.Sprintf("%d %s", n.count, n.label)})
			lead = ", "
		}
	}
	return line
}
