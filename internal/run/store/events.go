package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"

	"gsd/spec"
)

// EventReader reads a run's event stream while it is being written.
type EventReader struct {
	run    *Run
	offset int64
}

// Events returns a reader of the run's events from the first.
func (r *Run) Events() *EventReader { return &EventReader{run: r} }

// Drain hands visit each whole event that has been written since the last call.
func (er *EventReader) Drain(visit func(spec.Event)) error {
	file, err := os.Open(er.run.Path(eventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, er.offset, math.MaxInt64-er.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		var ev spec.Event
		if err == nil {
			err = json.Unmarshal(line, &ev)
		}
		if err != nil {
			return er.run.damaged(eventsFile, err)
		}
		er.offset += int64(len(line))
		visit(ev)
	}
}

// EventWriter appends to a run's event stream. Only the holder of the run's lock may have one.
type EventWriter struct {
	file *os.File
	buf  *bufio.Writer
	enc  *json.Encoder
}

// AppendEvents hands replay the events so far, drops half an event that a
// killed process may have left, and returns a writer for what follows.
func (r *Run) AppendEvents(replay func(spec.Event)) (*EventWriter, error) {
	saved := r.Events()
	if err := saved.Drain(replay); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(r.Path(eventsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Truncate(file.Name(), saved.offset); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	w := &EventWriter{file: file, buf: bufio.NewWriterSize(file, 64<<10)}
	w.enc = json.NewEncoder(w.buf)
	w.enc.SetEscapeHTML(false)
	return w, nil
}

// Write saves events. After an error every later call fails too, so the stream never has a gap.
func (w *EventWriter) Write(events []spec.Event) error {
	for i := range events {
		if err := w.enc.Encode(&events[i]); err != nil {
			return err
		}
	}
	return w.buf.Flush()
}

// Close closes the stream.
func (w *EventWriter) Close() error { return w.file.Close() }
