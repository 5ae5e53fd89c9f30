package bench

import (
	"io"
	"strings"
	"sync"

	"github.com/docker/docker/pkg/stdcopy"
)

// Stream is a container's stdout.
type Stream struct {
	*io.PipeReader
	conn   io.Closer
	stderr head
}

func newStream(multiplexed io.Reader, conn io.Closer) *Stream {
	r, w := io.Pipe()
	s := &Stream{PipeReader: r, conn: conn}
	go func() {
		_, err := stdcopy.StdCopy(w, &s.stderr, multiplexed)
		_ = w.CloseWithError(err) // never fails
	}()
	return s
}

// Stderr returns the start of what the container wrote there, which is only ever a complaint about starting.
func (s *Stream) Stderr() string {
	s.stderr.mu.Lock()
	defer s.stderr.mu.Unlock()
	return strings.TrimSpace(string(s.stderr.data))
}

// Close ends the stream, and with it a container that is not async. It unblocks Read.
func (s *Stream) Close() {
	_ = s.PipeReader.Close() // never fails
	_ = s.conn.Close()       // nothing is lost with a connection that is no longer wanted
}

// head keeps the first bytes written to it.
type head struct {
	mu   sync.Mutex
	data []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.data = append(h.data, p[:min(len(p), 2000-len(h.data))]...)
	return len(p), nil
}
