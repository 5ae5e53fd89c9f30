//go:build linux || windows

package testleg

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/wire"
)

const (
	eventPoll = 20 * time.Millisecond
	maxEvent  = 2 << 20
)

// lostEvent stands in for a line that is not an event, so that the loss cannot go unnoticed.
const lostEvent = `{"type":"lost"}`

// events follows the file that hooks append to, and passes it on to the log.
// A file never blocks its writers, keeps their lines apart, and outlasts them.
type events struct {
	log  *logbook.Log
	file *os.File

	total atomic.Int64 // events so far
	limit atomic.Int64 // the offset from which the file is ignored

	stop chan struct{}
	done chan error

	runners runners
}

func openEvents(log *logbook.Log) (*events, error) {
	file, err := os.Create(filepath.FromSlash(wire.EventsFile))
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(file.Name(), 0o666); err != nil {
		return nil, err
	}
	e := &events{log: log, file: file, stop: make(chan struct{}), done: make(chan error, 1)}
	e.runners.inFlight = map[[2]string]bool{}
	e.limit.Store(math.MaxInt64)
	go func() { e.done <- e.follow() }()
	return e, nil
}

// cutOff ignores whatever is written from now on.
func (e *events) cutOff() {
	if info, err := e.file.Stat(); err == nil {
		e.limit.Store(info.Size())
	}
}

// finish passes on the rest of the file.
func (e *events) finish() error {
	close(e.stop)
	return errors.Join(<-e.done, e.file.Close())
}

func (e *events) follow() error {
	buf := make([]byte, 128<<10)
	var partial []byte
	var offset int64
	for last := false; ; {
		n, err := e.file.ReadAt(buf[:max(0, min(int64(len(buf)), e.limit.Load()-offset))], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		offset += int64(n)
		partial = e.pass(append(partial, buf[:n]...))
		switch {
		case n == len(buf):
		case last:
			if len(partial) > 0 {
				e.pass(append(partial, '\n'))
			}
			return nil
		default:
			select {
			case <-e.stop:
				last = true
			case <-time.After(eventPoll):
			}
		}
	}
}

// pass logs the whole lines in data and returns the rest.
func (e *events) pass(data []byte) []byte {
	whole := bytes.LastIndexByte(data, '\n') + 1
	if whole == 0 && len(data) > maxEvent {
		whole = len(data)
	}
	var batch []json.RawMessage
	for line := range bytes.Lines(data[:whole]) {
		if !json.Valid(line) {
			line = []byte(lostEvent)
		}
		if forClient := e.runners.note(line); forClient {
			batch = append(batch, line)
		}
	}
	if len(batch) > 0 {
		e.total.Add(int64(len(batch)))
		e.log.WriteBulk(wire.Record{Kind: wire.KindEvents, Events: batch})
	}
	return append(data[:0], data[whole:]...)
}
