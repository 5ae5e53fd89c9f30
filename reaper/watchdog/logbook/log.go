//go:build linux || windows

// Package logbook writes a container's log, with the secrets blanked and each leg's output capped.
package logbook

import (
	"fmt"
	"io"
	"sync"
	"time"

	"gsd/reaper/watchdog/wire"
)

// backlog is how far the log may run ahead of its reader before bulk writers wait.
const backlog = 1 << 20

// Log numbers records, blanks the secrets in them, and writes them out. Writing
// one never blocks, so a client that has stopped reading cannot hold up a deadline.
type Log struct {
	secrets secrets

	mu      sync.Mutex
	changed *sync.Cond
	pending []byte
	seq     int
	closed  bool
	err     error
	flushed chan struct{}

	file     blanker // of the file that is being sent
	fileName string
}

// New starts a log on w.
func New(w io.Writer, secretValues []string) *Log {
	l := &Log{secrets: newSecrets(secretValues), flushed: make(chan struct{})}
	l.changed = sync.NewCond(&l.mu)
	go l.flush(w)
	go l.beat()
	return l
}

// Write logs a record.
func (l *Log) Write(rec wire.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if rec.File != nil || rec.Kind == wire.KindLegEnd {
		l.endFile()
	}
	if rec.File != nil {
		l.file, l.fileName = blanker{secrets: l.secrets}, rec.Path
	}
	if rec.Kind == wire.KindFile {
		rec.Data = l.file.next(rec.Data, false)
	}
	l.queue(rec)
}

// endFile sends what was held back of the last file, and says so if the file is not as the tests left it.
func (l *Log) endFile() {
	rest := l.file.next(nil, true)
	if len(rest) > 0 {
		l.queue(wire.Record{Kind: wire.KindFile, Data: rest})
	}
	if l.file.found {
		note := l.fileName + " came back with " + wire.Blank + " in place of a secret"
		l.queue(wire.Record{Kind: wire.KindNote, Text: note})
	}
	l.file = blanker{}
}

func (l *Log) queue(rec wire.Record) {
	if l.closed || l.err != nil {
		return
	}
	rec = l.secrets.record(rec)
	l.seq++
	rec.Seq = l.seq
	l.pending, l.err = wire.AppendRecord(l.pending, rec)
	l.closed = rec.Kind == wire.KindEnd
	l.changed.Broadcast()
}

// WriteBulk is like Write, but waits while the reader is behind. It suits output and files of any size.
func (l *Log) WriteBulk(rec wire.Record) {
	l.mu.Lock()
	for len(l.pending) > backlog && l.err == nil {
		l.changed.Wait()
	}
	l.mu.Unlock()
	l.Write(rec)
}

// SendFile logs a file, in as many records as its content needs.
func (l *Log) SendFile(name string, kind wire.File, content io.Reader) error {
	const pieceSize = 256 << 10
	rec := wire.Record{Kind: wire.KindFile, Path: name, File: &kind}
	for {
		piece, err := io.ReadAll(io.LimitReader(content, pieceSize))
		rec.Data = piece
		l.WriteBulk(rec)
		if err != nil || len(piece) < pieceSize {
			return err
		}
		rec = wire.Record{Kind: wire.KindFile}
	}
}

// Close writes the end record and waits until the whole log is out.
func (l *Log) Close(end wire.End) error {
	l.Write(wire.Record{Kind: wire.KindEnd, End: &end})
	<-l.flushed
	return l.err
}

func (l *Log) flush(w io.Writer) {
	defer close(l.flushed)
	var batch []byte
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.err == nil && (!l.closed || len(l.pending) > 0) {
		if len(l.pending) == 0 {
			l.changed.Wait()
			continue
		}
		batch, l.pending = l.pending, batch[:0]
		l.mu.Unlock()
		_, err := w.Write(batch)
		l.mu.Lock()
		if err != nil {
			l.err = err
		}
		l.changed.Broadcast()
	}
}

func (l *Log) beat() {
	for range time.Tick(wire.BeatInterval) {
		l.WriteBulk(wire.Record{Kind: wire.KindBeat})
	}
}

// Note logs a line for the user.
func (l *Log) Note(format string, args ...any) {
	l.Write(wire.Record{Kind: wire.KindNote, Text: fmt.Sprintf(format, args...)})
}
