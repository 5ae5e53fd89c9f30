//go:build linux || windows

package watchdog

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gsd/reaper/watchdog/wire"
)

// How much of a leg's output is logged.
const (
	headBytes = 4 << 20
	tailBytes = 1 << 20
)

// output logs what a leg prints. When capped it logs the head as it comes, and
// the tail when the leg ends.
type output struct {
	log     *log
	leg     string
	secrets []string
	capped  bool
	total   atomic.Int64

	mu       sync.Mutex
	head     int
	tail     []wire.Record
	tailSize int
	cut      int64
	spare    []byte
	closed   bool
}

func newOutput(log *log, leg string, secrets []string, capped bool) *output {
	return &output{log: log, leg: leg, secrets: secrets, capped: capped}
}

// copy logs r until it ends.
func (o *output) copy(r io.Reader, stderr bool) {
	buf := make([]byte, 64<<10)
	var held []byte
	for {
		n, err := r.Read(buf)
		o.total.Add(int64(n))
		data := buf[:n]
		if len(o.secrets) > 0 {
			data, held = redact(append(held, data...), o.secrets, err != nil)
		}
		o.add(data, stderr)
		if err != nil {
			return
		}
		if n < 512 {
			time.Sleep(time.Millisecond) // lets a stream of short lines gather into fewer records
		}
	}
}

// redact blanks secrets in data. Unless this is the last of the stream, it holds
// back an ending that could be the start of one.
func redact(data []byte, secrets []string, last bool) (clean, held []byte) {
	keep := 0
	for _, secret := range secrets {
		data = bytes.ReplaceAll(data, []byte(secret), []byte("[secret]"))
	}
	for _, secret := range secrets {
		for n := min(len(secret)-1, len(data)); n > keep && !last; n-- {
			if string(data[len(data)-n:]) == secret[:n] {
				keep = n
			}
		}
	}
	return data[:len(data)-keep], bytes.Clone(data[len(data)-keep:])
}

func (o *output) add(data []byte, stderr bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || len(data) == 0 {
		return
	}
	rec := wire.Record{Kind: wire.KindOutput, Leg: o.leg, Stderr: stderr, Data: data}
	if !o.capped || o.head < headBytes {
		o.head += len(data)
		o.log.writeBulk(rec)
		return
	}
	o.spare = append(o.spare[:0], data...)
	rec.Data, o.spare = o.spare, nil
	o.tail = append(o.tail, rec)
	o.tailSize += len(data)
	for o.tailSize-len(o.tail[0].Data) >= tailBytes {
		o.spare, o.tail = o.tail[0].Data, o.tail[1:]
		o.tailSize -= len(o.spare)
		o.cut += int64(len(o.spare))
	}
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.cut > 0 {
		gap := fmt.Appendf(nil, "\n[gsd: %d bytes of output were cut here]\n", o.cut)
		o.log.write(wire.Record{Kind: wire.KindOutput, Leg: o.leg, Data: gap})
		o.log.write(wire.Record{Kind: wire.KindNote, Text: fmt.Sprintf(
			"the %s log was cut: it keeps the first %d MiB and the last %d MiB", o.leg, headBytes>>20, tailBytes>>20)})
	}
	for _, rec := range o.tail {
		o.log.writeBulk(rec)
	}
}
