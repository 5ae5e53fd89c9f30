//go:build linux || windows

package services

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"gsd/reaper/watchdog/trace"
	"gsd/reaper/watchdog/wire"
)

// patience is how long the tests may call a port where nothing listens before the user is told.
const patience = 10 * time.Second

// demand learns from the tests' sockets which services they need. An unstarted service
// is wanted if they connect to its port, and do not listen on that port themselves.
// Their own server may be slow to start, so as a rule only the end of the tests shows that there is none.
type demand struct {
	all   []wire.Service
	alarm func() // ends the tests at once
	note  func(text string)

	listening sync.WaitGroup

	mu        sync.Mutex
	called    []call
	bound     map[int]bool
	replaced  []string
	listeners []*net.TCPListener
}

// call is a connection to a service.
type call struct {
	service *wire.Service
	// localPort is the port on localhost, or 0 if the call went by the service's name.
	localPort int
}

// calls returns the services that a connection to an address may be meant for.
func (d *demand) calls(to netip.AddrPort) (calls []call) {
	isLocal := slices.Contains(localhost, to.Addr()) || to.Addr().IsUnspecified()
	for i, service := range d.all {
		for _, port := range service.Ports {
			if to == at(wire.ServiceAddress(i), port.Target) {
				calls = append(calls, call{service: &d.all[i]})
			} else if isLocal && port.Published != 0 && int(to.Port()) == port.Published {
				calls = append(calls, call{&d.all[i], port.Published})
			}
		}
	}
	return calls
}

func (d *demand) connect(to netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.calls(to) {
		if !c.service.Unstarted || d.bound[c.localPort] || slices.Contains(d.called, c) {
			continue
		}
		d.called = append(d.called, c)
		if c.service.WellKnown || c.localPort == 0 { // no server of the tests' own is meant
			d.alarm()
			continue
		}
		time.AfterFunc(patience, func() {
			if slices.Contains(d.wanted(), c.service.Name) {
				d.note(fmt.Sprintf("the tests call the port %d, and may yet serve it themselves; if they need "+
					"the service %s, [services.%[2]s] in gsd.toml starts it at once", c.localPort, c.service.Name))
			}
		})
	}
}

func (d *demand) bind(at netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.calls(netip.AddrPortFrom(localhost[0], at.Port())) {
		d.bound[c.localPort] = true
		if c.service.OnTrial {
			d.replaced = append(d.replaced, c.service.Name)
			d.alarm()
		}
	}
}

// Bound notes that a container which the tests have started has a port on localhost, as a server of their own would.
func (d *demand) Bound(port int) { d.bind(at(localhost[0], port)) }

// Serves reports whether a connection to an address may be meant for a service.
func (d *demand) Serves(address netip.AddrPort) bool {
	hasPort := func(service wire.Service) bool {
		return slices.ContainsFunc(service.Ports, func(p wire.Port) bool { return p.Target == int(address.Port()) })
	}
	return len(d.calls(address)) > 0 || address.Addr().IsLoopback() && slices.ContainsFunc(d.all, hasPort)
}

func (d *demand) wanted() (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.called {
		if c.service.WellKnown || !d.bound[c.localPort] {
			names = append(names, c.service.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Observers returns what a command must run under. That is nothing if the project has asked for every service.
func (d *demand) Observers() []trace.Observer {
	if !slices.ContainsFunc(d.all, func(s wire.Service) bool { return s.Unstarted || s.OnTrial }) {
		return nil
	}
	return []trace.Observer{{Connect: d.connect, Bind: d.bind, Lost: d.listen}}
}

// listen stands in for a kernel that cannot trace. It takes the first connection at each unstarted service's addresses.
func (d *demand) listen() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, service := range d.all {
		for _, port := range service.Ports {
			places := []netip.AddrPort{
				at(wire.ServiceAddress(i), port.Target), at(localhost[0], port.Published), at(localhost[1], port.Published),
			}
			for _, place := range places {
				if service.Unstarted && place.Port() != 0 {
					d.listenAt(place)
				}
			}
		}
	}
}

func (d *demand) listenAt(place netip.AddrPort) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(place))
	if err != nil {
		return // a running service has the port, or an earlier call has taken it
	}
	d.listeners = append(d.listeners, listener)
	d.listening.Go(func() {
		defer listener.Close()
		if conn, err := listener.Accept(); err == nil {
			d.connect(place)
			d.alarm()
			_ = conn.Close()
		}
	})
}

// finish returns the unstarted services that were wanted, and the running ones whose ports the tests took.
func (d *demand) finish() (wanted, replaced []string) {
	d.mu.Lock()
	for _, listener := range d.listeners {
		_ = listener.SetDeadline(time.Now().Add(20 * time.Millisecond)) // a connection may be waiting; it may be closed
	}
	replaced = slices.Compact(slices.Sorted(slices.Values(d.replaced)))
	d.mu.Unlock()
	d.listening.Wait()
	return d.wanted(), replaced
}
