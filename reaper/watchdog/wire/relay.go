package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// A cluster's exec and logs can both lose data, so in a Pod the watchdog's input and its log pass
// through a relay, in a container of its own. The relay keeps the whole log. Both directions are
// sent as frames that carry their offset, so a client whose connection breaks goes on where it was.
const (
	// PodArg starts the watchdog behind a relay. The names of its caches follow.
	PodArg = "pod"
	// RelayArg starts the relay. For an async run, the time for which it keeps a finished log follows.
	RelayArg = "relay"
	// ConnectArg joins the program's stdin and stdout to the relay of its container.
	ConnectArg = "connect"

	// RelayPatience is how long the relay of a blocking run waits for a silent client before it ends the Pod.
	RelayPatience = time.Minute
	// MaxFrameData is the most that one frame may carry.
	MaxFrameData = 128 << 10
)

// FrameKind says what a [Frame] means.
type FrameKind uint8

// The kinds of frame. A client starts each connection with FrameResume or FrameAdopt.
const (
	FrameResume FrameKind = iota + 1 // asks for the log from Offset
	FrameAdopt                       // the same, from a client that cannot send the rest of the input
	FrameData                        // the piece of the input, or of the log, that starts at Offset
	FrameBeat                        // the sender is alive; a relay has had the input up to Offset
	FrameEnd                         // the log ends at Offset
)

// Frame is one message between a client and a relay.
type Frame struct {
	Kind   FrameKind
	Offset int64
	Data   []byte
}

// End returns the offset that follows the frame's data.
func (f Frame) End() int64 { return f.Offset + int64(len(f.Data)) }

type frameHeader struct {
	Kind   FrameKind
	Offset int64
	Size   uint32
}

// WriteFrame writes a frame with a single call to w.
func WriteFrame(w io.Writer, frame Frame) error {
	header, err := binary.Append(nil, binary.BigEndian, frameHeader{frame.Kind, frame.Offset, uint32(len(frame.Data))})
	if err != nil {
		return err
	}
	_, err = w.Write(append(header, frame.Data...))
	return err
}

// ReadFrame reads the next frame.
func ReadFrame(r io.Reader) (Frame, error) {
	var header frameHeader
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return Frame{}, err
	}
	if header.Kind < FrameResume || header.Kind > FrameEnd || header.Offset < 0 || header.Size > MaxFrameData {
		return Frame{}, errors.New("a frame is damaged")
	}
	data := make([]byte, header.Size)
	_, err := io.ReadFull(r, data)
	return Frame{header.Kind, header.Offset, data}, err
}
