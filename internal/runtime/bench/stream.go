package bench

import (
	"fmt"
	"io"
	"strings"

	"github.com/docker/docker/pkg/stdcopy"

	"gsd/spec"
)

// Stream is a container's stdout. If the container wrote only to stderr, the watchdog did not start, and Read says so.
type Stream struct {
	*io.PipeReader
	conn io.Closer
}

func newStream(multiplexed io.Reader, conn io.Closer) *Stream {
	r, w := io.Pipe()
	go func() {
		var stderr head
		written, err := stdcopy.StdCopy(w, &stderr, multiplexed)
		if text := strings.TrimSpace(string(stderr.data)); text != "" && written == stderr.total {
			err = spec.LegStart.Fail(fmt.Errorf("the watchdog did not start: %s", text))
		}
		_ = w.CloseWithError(err) // never fails
	}()
	return &Stream{PipeReader: r, conn: conn}
}

// Close ends the stream, and with it a container that is not async. It unblocks Read.
func (s *Stream) Close() {
	_ = s.PipeReader.Close() // never fails
	_ = s.conn.Close()       // nothing is lost with a connection that is no longer wanted
}

// head keeps the first bytes written to it.
type head struct {
	data  []byte
	total int64
}

func (h *head) Write(p []byte) (int, error) {
	const limit = 2000
	h.data = append(h.data, p[:min(len(p), limit-len(h.data))]...)
	h.total += int64(len(p))
	return len(p), nil
}
