// Package tunnel carries many connections over one link. One side opens them, and the other accepts them.
// A connection whose reader is slow holds up no other, and each direction can end by itself.
package tunnel

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

const (
	maxConnections = 1024
	maxData        = 32 << 10
	// window is how many frames of one connection may be on their way.
	window = 8
)

// The kinds of frame.
const (
	kindOpen  = iota + 1
	kindData  // an empty one says that the sender has finished
	kindTaken // a data frame has been passed on, so another may be sent
)

type header struct {
	Kind     uint8
	ID, Size uint32
}

var errDamaged = errors.New("the tunnel's other end has broken the protocol")

// Conn is a connection whose sending side can be closed by itself.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Tunnel is one end of a link.
type Tunnel struct {
	link    io.ReadWriter
	writing sync.Mutex
	ctx     context.Context // ends with the link
	end     context.CancelFunc

	mu      sync.Mutex
	lastID  uint32
	streams map[uint32]*stream
}

type stream struct {
	arrived  chan []byte
	inFlight chan struct{}
}

// New returns one end of a link. Nothing arrives until [Tunnel.Run] is called.
func New(link io.ReadWriter) *Tunnel {
	ctx, end := context.WithCancel(context.Background())
	return &Tunnel{link: link, ctx: ctx, end: end, streams: map[uint32]*stream{}}
}

// Open carries a connection to the other end, and closes it in the end. Past the limit, it is closed at once.
func (t *Tunnel) Open(conn Conn) {
	t.mu.Lock()
	t.lastID++
	id, isFull := t.lastID, len(t.streams) >= maxConnections
	t.mu.Unlock()
	if isFull {
		_ = conn.Close()
		return
	}
	s := t.add(id)
	t.send(kindOpen, id, nil)
	go t.carry(id, s, conn)
}

// Run reads the link until it ends, which closes every connection. For each connection that the
// other end opens, accept returns the one to join it to. It is nil at the end that opens them.
func (t *Tunnel) Run(accept func() Conn) error {
	defer t.end()
	for {
		var h header
		if err := binary.Read(t.link, binary.BigEndian, &h); err != nil {
			return err
		}
		if h.Size > maxData {
			return errDamaged
		}
		data := make([]byte, h.Size)
		if _, err := io.ReadFull(t.link, data); err != nil {
			return err
		}
		t.mu.Lock()
		s := t.streams[h.ID]
		hasRoom := len(t.streams) < 2*maxConnections // this end may be later in forgetting a connection
		t.mu.Unlock()

		switch {
		case h.Kind == kindOpen && s == nil && accept != nil && hasRoom:
			go t.carry(h.ID, t.add(h.ID), accept())
		case h.Kind == kindData && s != nil && len(s.arrived) < cap(s.arrived):
			s.arrived <- data
		case h.Kind == kindTaken && s == nil: // the connection has ended meanwhile
		case h.Kind == kindTaken && len(s.inFlight) > 0:
			<-s.inFlight
		default:
			return errDamaged
		}
	}
}

func (t *Tunnel) add(id uint32) *stream {
	s := &stream{arrived: make(chan []byte, window), inFlight: make(chan struct{}, window)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.streams[id] = s
	return s
}

func (t *Tunnel) send(kind uint8, id uint32, data []byte) {
	frame, _ := binary.Append(nil, binary.BigEndian, header{kind, id, uint32(len(data))}) // its size is fixed
	t.writing.Lock()
	defer t.writing.Unlock()
	_, _ = t.link.Write(append(frame, data...)) // if the link is broken, Run finds that out
}

// carry copies in both directions until both have ended, or the link has.
func (t *Tunnel) carry(id uint32, s *stream, conn Conn) {
	var copying sync.WaitGroup
	copying.Go(func() { t.sendAll(id, s, conn) })
	copying.Go(func() { t.deliverAll(id, s, conn) })
	stop := context.AfterFunc(t.ctx, func() { _ = conn.Close() })
	copying.Wait()
	stop()
	_ = conn.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.streams, id)
}

func (t *Tunnel) sendAll(id uint32, s *stream, conn Conn) {
	buf := make([]byte, maxData)
	for {
		n, _ := io.ReadAtLeast(conn, buf, 1) // however the connection ends, n is then 0
		select {
		case s.inFlight <- struct{}{}:
		case <-t.ctx.Done():
			return
		}
		t.send(kindData, id, buf[:n])
		if n == 0 {
			return
		}
	}
}

func (t *Tunnel) deliverAll(id uint32, s *stream, conn Conn) {
	for {
		select {
		case data := <-s.arrived:
			if len(data) == 0 {
				_ = conn.CloseWrite()
				return
			}
			_, _ = conn.Write(data) // what a closed connection cannot take is dropped
			t.send(kindTaken, id, nil)
		case <-t.ctx.Done():
			return
		}
	}
}
