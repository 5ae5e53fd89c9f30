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
func publishPorts(running []*service) error {
	for _, one := range running {
		for _, port := range one.Ports {
			target := at(one.Address, port.Target)
			to := func() netip.AddrPort { return target }
			switch {
			case port.Published == 0:
			case port.Published != port.Target:
				if _, err := Publish(port.Published, to); err != nil {
					return fmt.Errorf("the service %s cannot have the port %d: %w", one.Name, port.Published, err)
				}
			case accepts(target): // otherwise the service may yet want both addresses
				_, _ = forward(at(localhost[1], port.Published), to) // it may listen there itself
			}
		}
	}
	return nil
}

// Publish forwards a port on localhost, or any free one for 0, until its listeners are closed.
func Publish(port int, to func() netip.AddrPort) ([]*net.TCPListener, error) {
	ipv4, err := forward(at(localhost[0], port), to)
	if err != nil {
		return nil, err
	}
	if ipv6, err := forward(at(localhost[1], ipv4.Addr().(*net.TCPAddr).Port), to); err == nil {
		return []*net.TCPListener{ipv4, ipv6}, nil
	}
	return []*net.TCPListener{ipv4}, nil // there may be no IPv6
}

func forward(from netip.AddrPort, to func() netip.AddrPort) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(from))
	if err == nil {
		go passOn(listener, to)
	}
	return listener, err
}

// passOn passes each connection on to the address that to returns, until the listener is closed.
func passOn(listener *net.TCPListener, to func() netip.AddrPort) {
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
			if err != nil {
				return
			}
			defer server.Close()
			var copying sync.WaitGroup
			copying.Go(func() { copyToEnd(server, client) })
			copyToEnd(client, server)
			copying.Wait()
		}()
	}
}

func copyToEnd(to, from *net.TCPConn) {
	_, _ = io.Copy(to, from) // however it ends, the other side is told
	_ = to.CloseWrite()
}
