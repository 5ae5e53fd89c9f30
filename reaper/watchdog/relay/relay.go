// Package relay stands between the watchdog of a Pod and its clients. It keeps
// the watchdog's log in a file, so that a client can read it from any offset.
//
// Like the watchdog, it uses only the standard library.
package relay

import (
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"gsd/reaper/watchdog/wire"
)

// Watchdog is the connection to a watchdog: writes are its input, and reads are its log.
type Watchdog interface {
	io.ReadWriter
	CloseWrite() error
}

// Relay serves one watchdog to any number of clients.
type Relay struct {
	Watchdog Watchdog
	Log      *os.File // empty at first
	// Patience is how long the relay waits for a client that is silent.
	Patience time.Duration
	// Async means that no client is expected until the log has ended.
	Async bool

	lastHeard atomic.Int64 // in Unix nanoseconds

	inputMu  sync.Mutex
	received atomic.Int64 // bytes of input so far

	logMu   sync.Mutex
	size    int64
	ended   bool
	changed chan struct{} // closed, and replaced, when anything that clients are told has changed
}

// Serve serves clients until none can be expected any more.
func (r *Relay) Serve(clients net.Listener) {
	r.changed = make(chan struct{})
	r.hear()
	go func() {
		for {
			client, err := clients.Accept()
			if err != nil {
				return
			}
			go r.serveClient(client)
		}
	}()

	saved := make(chan struct{})
	go func() {
		defer close(saved)
		r.saveLog()
	}()
	if r.Async {
		<-saved
		if r.received.Load() == 0 {
			return // no job came, so there is no result to keep
		}
		r.hear()
	}
	for left := r.Patience; left > 0; {
		time.Sleep(left)
		left = r.Patience - time.Since(time.Unix(0, r.lastHeard.Load()))
	}
}

func (r *Relay) hear() { r.lastHeard.Store(time.Now().UnixNano()) }

// saveLog copies the watchdog's log to the file. A log that cannot be saved is cut short, and so is no pass.
func (r *Relay) saveLog() {
	buffer := make([]byte, wire.MaxFrameData)
	for {
		n, readErr := r.Watchdog.Read(buffer)
		n, writeErr := r.Log.Write(buffer[:n])
		ended := readErr != nil || writeErr != nil
		r.announce(n, ended)
		if ended {
			return
		}
	}
}

// announce adds to what is known of the log, and wakes those who wait for news.
func (r *Relay) announce(added int, ended bool) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	r.size += int64(added)
	r.ended = r.ended || ended
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *Relay) logState() (size int64, ended bool, changed <-chan struct{}) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return r.size, r.ended, r.changed
}

// serveClient takes a client's frames until its connection breaks.
func (r *Relay) serveClient(client net.Conn) {
	defer client.Close()
	for {
		_ = client.SetReadDeadline(time.Now().Add(wire.RelayPatience)) // it fails only if the read will
		frame, err := wire.ReadFrame(client)
		if err != nil {
			return
		}
		r.hear()
		switch frame.Kind {
		case wire.FrameAdopt:
			_ = r.Watchdog.CloseWrite() // it may be closed already
			go r.sendLog(client, frame.Offset)
		case wire.FrameResume:
			go r.sendLog(client, frame.Offset)
		case wire.FrameData:
			if !r.passInput(frame) {
				return
			}
		}
	}
}

// passInput gives the watchdog the part of a frame that it has not had. It refuses a frame that leaves a gap.
func (r *Relay) passInput(frame wire.Frame) bool {
	r.inputMu.Lock()
	defer r.inputMu.Unlock()
	repeated := r.received.Load() - frame.Offset
	if repeated < 0 {
		return false
	}
	fresh := frame.Data[min(repeated, int64(len(frame.Data))):]
	r.received.Add(int64(len(fresh)))
	_, _ = r.Watchdog.Write(fresh) // if the watchdog is gone, its log shows that
	r.announce(0, false)
	return true
}

// sendLog sends the log from an offset, and says how much input has come, until the connection breaks.
func (r *Relay) sendLog(client net.Conn, offset int64) {
	buffer := make([]byte, wire.MaxFrameData)
	confirmed := int64(-1)
	for {
		size, ended, changed := r.logState()
		frame := wire.Frame{Kind: wire.FrameBeat, Offset: r.received.Load()}
		switch {
		case frame.Offset > confirmed:
			confirmed = frame.Offset
		case offset < size:
			n, err := r.Log.ReadAt(buffer[:min(size-offset, wire.MaxFrameData)], offset)
			if err != nil {
				return
			}
			frame = wire.Frame{Kind: wire.FrameData, Offset: offset, Data: buffer[:n]}
			offset += int64(n)
		case ended:
			_ = wire.WriteFrame(client, wire.Frame{Kind: wire.FrameEnd, Offset: size}) // or the client asks again
			return
		default:
			select {
			case <-changed:
				continue
			case <-time.After(wire.BeatInterval):
			}
		}
		if wire.WriteFrame(client, frame) != nil {
			return
		}
	}
}
