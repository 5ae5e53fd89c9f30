package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gsd/reaper/watchdog/wire"
)

const (
	// relaySilence is how long a connection may carry nothing, not even a beat, before another is made.
	relaySilence = 5 * wire.BeatInterval
	// inputWindow is how many frames of input may be on their way at once.
	inputWindow = 64
)

var errRelayGone = errors.New("the Pod has ended")

// relay is the way to a Pod's relay.
type relay interface {
	// connect carries frames both ways until the connection breaks or ctx ends.
	connect(ctx context.Context, toRelay io.Reader, fromRelay io.Writer) error
	// exists reports whether another connection is worth trying.
	exists() bool
	// logEnded is called when the whole log has been read.
	logEnded()
}

// stream is a watchdog's log, and feeds that watchdog its input. It outlasts
// any number of broken connections, and neither loses nor repeats a byte.
type stream struct {
	*io.PipeReader
	log      *io.PipeWriter
	relay    relay
	greeting wire.FrameKind

	cancel  context.CancelFunc
	closing sync.Once
	closed  func() // if set, Close calls it

	offset int64         // of the log
	frames int           // how many have come
	opened chan struct{} // closed at the first frame

	input       chan wire.Frame
	unconfirmed []wire.Frame  // the input that the relay may not have had
	confirmed   atomic.Int64  // how much it has had
	confirming  chan struct{} // signals a change in that
}

// openStream returns a stream once its relay has answered. The input may be nil.
func openStream(ctx context.Context, r relay, greeting wire.FrameKind, input io.Reader) (*stream, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &stream{
		relay: r, greeting: greeting, cancel: cancel,
		opened: make(chan struct{}), input: make(chan wire.Frame), confirming: make(chan struct{}, 1),
	}
	s.PipeReader, s.log = io.Pipe()
	if input != nil {
		go s.readInput(life, input)
	}
	ended := make(chan error, 1)
	go func() {
		err := s.run(life)
		_ = s.log.CloseWithError(err) // it cannot fail
		if s.frames == 0 {
			ended <- err
		}
	}()

	select {
	case <-s.opened:
		return s, nil
	case err := <-ended:
		s.Close()
		return nil, err
	case <-ctx.Done():
		s.Close()
		return nil, ctx.Err()
	}
}

// Close implements [executor.Stream].
func (s *stream) Close() {
	s.closing.Do(func() {
		s.cancel()
		_ = s.PipeReader.Close() // it cannot fail
		if s.closed != nil {
			s.closed()
		}
	})
}

// readInput cuts the input into frames.
func (s *stream) readInput(ctx context.Context, input io.Reader) {
	buffer := make([]byte, wire.MaxFrameData)
	for offset := int64(0); ; {
		n, err := input.Read(buffer)
		if n > 0 {
			select {
			case s.input <- wire.Frame{Kind: wire.FrameData, Offset: offset, Data: append([]byte{}, buffer[:n]...)}:
				offset += int64(n)
			case <-ctx.Done():
				return
			}
		}
		if err != nil {
			return // if that was early, the watchdog's log says so
		}
	}
}

// run connects again and again, until the log has ended or the relay is out of reach.
func (s *stream) run(ctx context.Context) error {
	for outageBegan := time.Now(); ; {
		framesBefore := s.frames
		err := s.session(ctx)
		switch {
		case err == nil:
			s.relay.logEnded()
			return nil
		case ctx.Err() != nil:
			return err
		case !s.relay.exists():
			return errRelayGone
		case s.frames > framesBefore:
			outageBegan = time.Now()
		case s.frames == 0 && apierrors.IsForbidden(err), time.Since(outageBegan) > outageLimit:
			return err
		default:
			pause(ctx, retryPause)
		}
	}
}

// session uses one connection. It returns nil only at the end of the log.
func (s *stream) session(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sent, toRelay := io.Pipe()
	fromRelay, received := io.Pipe()
	go func() {
		err := s.relay.connect(ctx, sent, received)
		_ = received.CloseWithError(cmp.Or(err, io.ErrUnexpectedEOF)) // it cannot fail
	}()
	context.AfterFunc(ctx, func() { _ = received.CloseWithError(context.DeadlineExceeded) })

	var sending sync.WaitGroup
	greeting := wire.Frame{Kind: s.greeting, Offset: s.offset}
	sending.Go(func() { s.send(ctx, toRelay, greeting) })
	err := s.receive(fromRelay, cancel)
	cancel()
	_ = toRelay.Close() // it cannot fail
	sending.Wait()
	return err
}

// receive passes on the log. It calls giveUp if the relay falls silent.
func (s *stream) receive(fromRelay io.Reader, giveUp func()) error {
	for {
		silence := time.AfterFunc(relaySilence, giveUp)
		frame, err := wire.ReadFrame(fromRelay)
		silence.Stop()
		if err != nil {
			return err
		}
		s.frames++
		if s.frames == 1 {
			close(s.opened)
		}

		switch {
		case frame.Kind == wire.FrameBeat:
			s.confirmed.Store(frame.Offset)
			select {
			case s.confirming <- struct{}{}:
			default:
			}
		case frame.Offset != s.offset:
			return errors.New("the connection has lost a part of the log")
		case frame.Kind == wire.FrameEnd:
			return nil
		default:
			if _, err := s.log.Write(frame.Data); err != nil {
				return err
			}
			s.offset = frame.End()
		}
	}
}

// send sends the greeting, the input that may have been lost, and then new input and beats.
func (s *stream) send(ctx context.Context, toRelay io.Writer, greeting wire.Frame) {
	for _, frame := range append([]wire.Frame{greeting}, s.unconfirmed...) {
		if wire.WriteFrame(toRelay, frame) != nil {
			return
		}
	}
	beats := time.Tick(wire.BeatInterval)
	for {
		for len(s.unconfirmed) > 0 && s.unconfirmed[0].End() <= s.confirmed.Load() {
			s.unconfirmed = s.unconfirmed[1:]
		}
		input := s.input
		if len(s.unconfirmed) >= inputWindow {
			input = nil
		}

		frame := wire.Frame{Kind: wire.FrameBeat}
		select {
		case <-ctx.Done():
			return
		case <-s.confirming:
			continue
		case <-beats:
		case frame = <-input:
			s.unconfirmed = append(s.unconfirmed, frame)
		}
		if wire.WriteFrame(toRelay, frame) != nil {
			return
		}
	}
}
