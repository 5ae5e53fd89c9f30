//go:build linux || windows

// Package services runs a job's services. It has the test container's side, and the first process of a service's own.
package services

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

const (
	// servicesSocket has no file: it belongs to the network that the containers share.
	servicesSocket = "@gsd-services"
	// silenceLimit is how long a service's container may send nothing, not even a beat.
	silenceLimit = 30 * time.Second
	// departureLimit is how long a service's container may take to exit before it counts as stuck.
	departureLimit = time.Second
	// quotedBytes is how much of its log goes with a service's failure. A verdict has room for little more.
	quotedBytes = 550
	// maxWaitingLines is how much a service may print before there is a log to take it.
	maxWaitingLines = 10_000
)

// serviceMessage is what a service's container sends. The first has only the Name.
type serviceMessage struct {
	Name    string `json:"name,omitempty"`
	Line    string `json:"line,omitempty"` // of its output
	Beat    bool   `json:"beat,omitempty"`
	Answer  bool   `json:"answer,omitempty"`  // the reply to an empty line, which asks for a sign of life
	Started bool   `json:"started,omitempty"` // it listens, but may not be healthy yet
	Ready   bool   `json:"ready,omitempty"`
	Note    string `json:"note,omitempty"`
	Failure string `json:"failure,omitempty"` // completes a sentence that starts with the service's name
}

// Set is the test container's side of a job's services.
type Set struct {
	// log waits until there is a job's log. A standby's services start before there is one.
	log     func() *logbook.Log
	root    string // the folder that holds the files which they mount
	running []*service
	*demand

	// Trouble is closed when a service has failed, or the tests need other services. The job then ends early.
	Trouble chan struct{}

	mu       sync.Mutex
	failure  error
	stopping bool
}

// service is one that runs.
type service struct {
	wire.Service
	arrived  chan struct{} // closed when conn is set
	started  chan struct{}
	ready    chan struct{}
	gone     chan struct{} // closed when all its output is logged
	answered chan struct{} // closed when its container has answered
	conn     *net.UnixConn
	sending  sync.Mutex

	mu   sync.Mutex
	tail []string
}

// New returns the services of a job, none of which has begun.
func New(log *logbook.Log, all []wire.Service) *Set {
	return newSet(func() *logbook.Log { return log }, all)
}

func newSet(log func() *logbook.Log, all []wire.Service) *Set {
	s := &Set{log: log, root: wire.ProjectDir, Trouble: make(chan struct{})}
	s.demand = &demand{
		all: all, bound: map[int]bool{}, alarm: sync.OnceFunc(func() { close(s.Trouble) }),
		note: func(text string) { log().Write(wire.Record{Kind: wire.KindNote, Text: text}) },
	}
	for i, config := range all {
		if !config.Unstarted {
			config.Address = wire.ServiceAddress(i)
			s.running = append(s.running, &service{
				Service: config, arrived: make(chan struct{}), ready: make(chan struct{}), gone: make(chan struct{}),
				answered: make(chan struct{}), started: make(chan struct{}),
			})
		}
	}
	return s
}

// Begin starts the services in the background, each after those that it needs. The sources must be in place.
func (s *Set) Begin() error {
	if err := addHostNames(s.all); err != nil || len(s.running) == 0 {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: servicesSocket})
	if err != nil {
		return err
	}
	_ = listener.SetDeadline(time.Now().Add(wire.ArrivalLimit)) // it fails only once the listener is closed
	go s.admit(listener)
	for _, one := range s.running {
		go s.launch(one)
	}
	return nil
}

// admit takes each service's connection.
func (s *Set) admit(listener *net.UnixListener) {
	defer listener.Close()
	awaited := slices.Clone(s.running)
	for len(awaited) > 0 {
		conn, err := listener.AcceptUnix()
		if err != nil {
			s.fail(awaited[0], "did not start")
			return
		}
		messages := json.NewDecoder(conn)
		var hello serviceMessage
		_ = messages.Decode(&hello) // without a name it is turned away
		i := slices.IndexFunc(awaited, func(one *service) bool { return one.Name == hello.Name })
		if i < 0 {
			_ = conn.Close()
			continue
		}
		awaited[i].conn = conn
		close(awaited[i].arrived)
		go s.listen(awaited[i], messages)
		awaited = slices.Delete(awaited, i, i+1)
	}
}

// launch sends a service its settings and its files, which starts it.
func (s *Set) launch(one *service) {
	<-one.arrived
	for _, other := range s.running {
		if !slices.Contains(one.Needs, other.Name) {
			continue
		}
		<-other.started
		if !slices.Contains(one.NeedsStarted, other.Name) {
			<-other.ready
		}
	}
	one.sending.Lock()
	defer one.sending.Unlock()
	out := bufio.NewWriterSize(one.conn, 64<<10)
	err := json.NewEncoder(out).Encode(one.Service)
	if err == nil {
		err = procs.AsUser(func() error { return packMounts(out, s.root, one.Mounts) })
	}
	if err = errors.Join(err, out.Flush()); err != nil {
		s.fail(one, "did not get its files: "+err.Error())
	}
}

// listen logs a service's output and follows its state, until its container exits.
func (s *Set) listen(one *service, messages *json.Decoder) {
	lines := make(chan string, maxWaitingLines)
	defer close(lines)
	go s.logOutput(one, lines)
	markAnswered := sync.OnceFunc(func() { close(one.answered) })
	markStarted := sync.OnceFunc(func() { close(one.started) })
	markReady := sync.OnceFunc(func() { close(one.ready) })
	for {
		var message serviceMessage
		silence := time.AfterFunc(silenceLimit, func() { s.fail(one, "has stopped answering, as if it were paused") })
		err := messages.Decode(&message)
		silence.Stop()
		switch {
		case err != nil:
			s.fail(one, "was stopped from outside")
			return
		case message.Beat:
		case message.Answer:
			markAnswered()
		case message.Started:
			markStarted()
		case message.Ready:
			markReady()
		case message.Failure != "":
			s.fail(one, message.Failure)
		case message.Note != "":
			go s.note("the service " + one.Name + " " + message.Note)
		default:
			lines <- message.Line
			one.remember(message.Line)
		}
	}
}

func (s *Set) logOutput(one *service, lines <-chan string) {
	defer close(one.gone)
	out := logbook.NewOutput(s.log(), wire.LegServices, true)
	defer out.Close()
	for line := range lines {
		out.Add(fmt.Appendf(nil, "%s | %s\n", one.Name, line), false)
	}
}

func (one *service) remember(line string) {
	one.mu.Lock()
	defer one.mu.Unlock()
	if strings.TrimSpace(line) != "" {
		one.tail = append(one.tail, fmt.Sprintf("%.250s", line))
	}
	for len(one.tail) > 1 && len(strings.Join(one.tail, "\n  ")) > quotedBytes {
		one.tail = one.tail[1:]
	}
}

// explain returns what happened to a service, with the end of its log.
func (one *service) explain(what string) error {
	one.mu.Lock()
	defer one.mu.Unlock()
	if len(one.tail) == 0 {
		return fmt.Errorf("the service %s %s, and printed nothing", one.Name, what)
	}
	return fmt.Errorf("the service %s %s; its log ends:\n  %s", one.Name, what, strings.Join(one.tail, "\n  "))
}

// fail records the first failure of a service.
func (s *Set) fail(one *service, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && !s.stopping {
		s.failure = one.explain(what)
		s.alarm()
	}
}

func (s *Set) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// Await waits until every service is ready, and then opens the ports by which the tests reach them.
func (s *Set) Await(ctx context.Context) error {
	for _, one := range s.running {
		select {
		case <-one.ready:
		case <-s.Trouble:
			return s.failed()
		case <-ctx.Done():
			return one.explain("was not ready within the set-up budget")
		}
	}
	return publishPorts(s.running)
}

// Troubled reports whether a service has failed, or the tests need other services. Call it after the tests.
func (s *Set) Troubled() bool {
	wanted, replaced := s.finish()
	return len(wanted)+len(replaced) > 0 || s.failed() != nil
}

// Stop ends the services, and adds what became of them to the end record.
func (s *Set) Stop(end *wire.End) {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	end.Wanted, end.Replaced = s.finish()
	if len(end.Wanted)+len(end.Replaced) > 0 {
		end.FailedLeg, end.Message, end.TimedOut = "", "", false // a step may have failed for want of the service
	}
	if err := s.failed(); err != nil {
		end.FailedLeg, end.Message, end.TimedOut = wire.LegServices, err.Error(), false
	}

	ctx, cancel := context.WithTimeout(context.Background(), departureLimit)
	defer cancel()
	for _, one := range s.running {
		select {
		case <-one.arrived:
			_ = one.conn.CloseWrite() // it may be closed already
		default:
		}
		select {
		case <-one.gone:
		case <-ctx.Done():
			end.ServiceStuck = true
		}
	}
}
