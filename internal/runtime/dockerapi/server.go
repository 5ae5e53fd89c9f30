// Package dockerapi serves one sandbox's tests a Docker API of their own. [wire.Docker] says how they reach it.
//
// The requests are untrusted, and none is forwarded. Each is decoded, checked, and then made anew from the
// fields that are allowed. A request can name only the containers, networks and volumes that this server has made.
package dockerapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/volume"
	"golang.org/x/sync/errgroup"

	"gsd/images"
	"gsd/internal/runtime/bench"
	"gsd/reaper"
	"gsd/reaper/watchdog/tunnel"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// How many of each thing a sandbox may have at once. An engine has addresses for only about 30 networks.
const (
	maxContainers = 32
	maxNetworks   = 8
	maxVolumes    = 64
)

// Config describes the sandbox that a server is for.
type Config struct {
	Bench  *bench.Bench
	Claim  reaper.Claim // its ServiceOf is the test container
	Limits spec.Limits
	// Pull returns an image, and pulls it only if the bench has none of that name.
	Pull func(ctx context.Context, ref, platform string) (images.Image, error)
}

// Server is the Docker API of one sandbox.
type Server struct {
	Config
	ctx    context.Context // ends when the server is closed
	cancel context.CancelFunc
	keeper string // the id of the container whose process namespace the tests' containers share
	prefix string // starts the engine's name for each thing that the tests name

	news          newsLine
	provideClient func() error

	// making is held while anything is created, so that the caps hold and nothing appears after Close.
	making  sync.Mutex
	joining sync.WaitGroup // of the test container to its networks

	containers table[*ownContainer]
	networks   table[*ownNetwork]
	volumes    table[*volume.Volume]
	execs      table[string]

	imageIDs   sync.Map // the ids of the images that the tests have built, or have asked for by name
	imageNames sync.Map // the id for each name that the tests have given. The engine never hears these names.

	building sync.Mutex
	built    map[string]bool // the ids of the images that the tests have built; guarded by building
}

func newServer(ctx context.Context, config Config) *Server {
	s := &Server{Config: config, prefix: fmt.Sprintf("gsd-%.12s-", config.Claim.ServiceOf), built: map[string]bool{}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.provideClient = sync.OnceValue(s.copyClient)
	s.containers.notFound = "No such container: %.200s"
	s.networks.notFound = "network %.200s not found"
	s.volumes.notFound = "get %.200s: no such volume"
	s.execs.notFound = "No such exec instance: %.200s"
	return s
}

// Start starts the keeper and the sandbox's own network, and serves the API in the background.
// Whether or not it fails, [reaper.RemoveServices] removes all that it has made.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := newServer(ctx, config)
	var err error
	if s.keeper, err = s.Bench.CreateKeeper(ctx, s.prefix+"_keeper", s.Claim, s.Limits); err != nil {
		return nil, err
	}
	fromServer, toKeeper := io.Pipe()
	context.AfterFunc(s.ctx, func() { _ = fromServer.Close() })
	var fromKeeper *bench.Stream
	var starting errgroup.Group
	starting.Go(func() (err error) {
		if fromKeeper, err = s.Bench.Start(ctx, s.keeper, fromServer); err == nil {
			context.AfterFunc(s.ctx, fromKeeper.Close)
		}
		return err
	})
	starting.Go(func() error { return s.addNetwork(&ownNetwork{name: defaultNetwork}, false) })
	if err := starting.Wait(); err != nil {
		s.Close()
		return nil, err
	}
	go s.serve(struct {
		io.Reader
		io.Writer
	}{fromKeeper, toKeeper})
	go s.watchMemory()
	return s, nil
}

// Close ends the keeper, and with it the containers. Nothing is created after it returns.
func (s *Server) Close() {
	s.cancel()
	s.making.Lock()
	defer s.making.Unlock()
	s.joining.Wait()
}

// serve answers the connections that come over the link to the watchdog, until it ends.
func (s *Server) serve(link io.ReadWriter) {
	defer s.cancel()
	conns := listener{make(chan net.Conn), s.ctx}
	server := &http.Server{
		Handler: s.routes(), MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return s.ctx },
	}
	go server.Serve(conns) //nolint:errcheck // it returns when the server is closed

	isFirst := true
	_ = tunnel.New(link).Run(func() tunnel.Conn { // the watchdog reports a link that ends too soon
		near, far := tunnel.Pipe()
		if isFirst {
			isFirst = false
			s.news.open(near)
			return far
		}
		select {
		case conns.waiting <- near:
		case <-s.ctx.Done():
		}
		return far
	})
}

// listener hands an HTTP server the connections of a tunnel.
type listener struct {
	waiting chan net.Conn
	ctx     context.Context
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.waiting:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (listener) Close() error   { return nil }
func (listener) Addr() net.Addr { return &net.UnixAddr{Name: wire.DockerSocket} }

// create runs a function that creates something on the engine.
func (s *Server) create(do func(ctx context.Context) error) error {
	s.making.Lock()
	defer s.making.Unlock()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := s.lastingContext()
	defer cancel()
	return do(ctx)
}

// lastingContext is for a call that makes something. If that were cancelled, the thing could appear after the clean-up.
func (s *Server) lastingContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(s.ctx), wire.ArrivalLimit)
}

// ownName returns the tests' name for a thing, given the engine's.
func (s *Server) ownName(text string) string { return strings.ReplaceAll(text, s.prefix, "") }

// newsLine is the connection on which the server tells the watchdog what happens.
type newsLine struct {
	asking, writing sync.Mutex
	conn            net.Conn
	replies         *json.Decoder
}

func (n *newsLine) open(conn net.Conn) {
	n.writing.Lock()
	defer n.writing.Unlock()
	n.conn, n.replies = conn, json.NewDecoder(io.LimitReader(conn, 64<<20))
}

func (n *newsLine) send(news wire.DockerNews) error {
	n.writing.Lock()
	defer n.writing.Unlock()
	return json.NewEncoder(n.conn).Encode(news)
}

// tell returns once the watchdog has acted on the news, so the news is in the run's result before the tests go on.
func (n *newsLine) tell(news wire.DockerNews) (reply wire.DockerReply, err error) {
	n.asking.Lock()
	defer n.asking.Unlock()
	if err = n.send(news); err == nil {
		err = n.replies.Decode(&reply)
	}
	if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply, err
}
