//go:build linux || windows

package services

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

// localhost holds the addresses at which a published port is found.
var localhost = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

func at(address netip.Addr, port int) netip.AddrPort {
	return netip.AddrPortFrom(address, uint16(port))
}

// addHostNames makes the services' names known. Containers that share a network share this file.
func addHostNames(all []wire.Service) error {
	if len(all) == 0 || os.Getuid() > 0 { // a Pod, where nothing runs as root, has the names from its start
		return nil
	}
	hosts, err := os.OpenFile("/etc/hosts", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer hosts.Close()
	_, err = hosts.WriteString(wire.HostLines(all))
	return err
}

// accepts reports whether something listens at an address.
func accepts(address netip.AddrPort) bool {
	conn, err := net.DialTimeout("tcp", address.String(), time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// publishPorts forwards each published port on localhost to the port that its service listens on.
func publishPorts(all []wire.Service) error {
	for i, service := range all {
		for _, port := range service.Ports {
			if service.Unstarted || port.Published == 0 {
				continue
			}
			target := at(wire.ServiceAddress(i), port.Target)
			if port.Published != port.Target {
				if err := forward(at(localhost[0], port.Published), target); err != nil {
					return fmt.Errorf("the service %s cannot have the port %d: %w", service.Name, port.Published, err)
				}
			} else if !accepts(target) {
				continue // the service may yet want both addresses
			}
			// This fails if there is no IPv6, or if the service listens there itself.
			_ = forward(at(localhost[1], port.Published), target)
		}
	}
	return nil
}

// forward passes each connection at one address on to another, for as long as the watchdog lives.
func forward(from, to netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(from))
	if err != nil {
		return err
	}
	go Forward(listener, func() netip.AddrPort { return to })
	return nil
}

// Forward passes each connection on to the address that to returns, until the listener is closed.
func Forward(listener *net.TCPListener, to func() netip.AddrPort) {
	for {
		client, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(procs.Tick) // there may be no file descriptor to spare just now
			continue
		}
		go func() {
			defer client.Close()
			server, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to()))
			if err == nil {
				defer server.Close()
				pipeBoth(client, server)
			}
		}()
	}
}

// pipeBoth copies each connection to the other until both have ended.
func pipeBoth(a, b *net.TCPConn) {
	var copying sync.WaitGroup
	for _, pair := range [][2]*net.TCPConn{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(pair[0], pair[1]) // however it ends, the other side is told
			_ = pair[0].CloseWrite()
		})
	}
	copying.Wait()
}

// Bound notes that a container which the tests have started has a port on localhost, as a server of their own would.
func (s *Set) Bound(port int) {
	if port != 0 {
		s.demand.bind(at(localhost[0], port))
	}
}
