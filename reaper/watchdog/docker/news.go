//go:build linux || windows

package docker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"gsd/reaper/watchdog/services"
	"gsd/reaper/watchdog/wire"
)

// How much the end record tells.
const (
	maxRefusals = 5
	maxLast     = 3
	tailLines   = 6
	// maxLine is where a longer line of a container's log is broken.
	maxLine = 16 << 10
)

// container is one that the tests have started.
type container struct {
	wire.Container
	partial []byte // the line of its log that has no end yet

	address   atomic.Value // a netip.Addr
	ports     []wire.Port
	listeners []*net.TCPListener
}

// followNews acts on what gsd tells, until the connection ends.
func (a *API) followNews(conn io.ReadWriter) {
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	for {
		var news wire.DockerNews
		if in.Decode(&news) != nil {
			return
		}
		reply, lines := a.take(news)
		a.output.Add(lines, false)
		if news.Log == nil {
			_ = out.Encode(reply) // if the link has ended, so does the next read
		}
	}
}

// take acts on one piece of news. It returns the reply, and any lines for the log.
func (a *API) take(news wire.DockerNews) (reply wire.DockerReply, lines []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.containers[news.Container]
	switch {
	case news.Refusal != "":
		if len(a.use.Refusals) < maxRefusals && !slices.Contains(a.use.Refusals, news.Refusal) {
			a.use.Refusals = append(a.use.Refusals, news.Refusal)
		}
	case news.Started != nil && c == nil:
		c = &container{Container: *news.Started}
		a.containers[news.Container] = c
		a.last = append(a.last[max(len(a.last)+1-maxLast, 0):], c)
		if !slices.Contains(a.use.Images, news.Started.Image) {
			a.use.Images = append(a.use.Images, news.Started.Image)
		}
	case news.Started != nil || c == nil: // it is restarted, or has never started
	case news.Log != nil:
		lines = c.addLog(news.Log)
	case len(news.Ports) == 0:
		c.closePorts()
	default:
		if err := c.publish(news, a.Bound); err != nil {
			c.closePorts()
			reply.Error = err.Error()
		}
		reply.Ports = c.ports
	}
	return reply, lines
}

// addLog takes a piece of the container's output, and returns its whole lines with the container's name in front.
func (c *container) addLog(data []byte) (lines []byte) {
	c.partial = append(c.partial, data...)
	for {
		line, rest, isWhole := bytes.Cut(c.partial, []byte("\n"))
		if !isWhole && len(line) < maxLine {
			return lines
		}
		c.partial = rest
		lines = fmt.Appendf(lines, "%s | %s\n", c.Name, line)
		if text := strings.TrimSpace(string(line)); text != "" {
			c.Tail = append(c.Tail[max(len(c.Tail)+1-tailLines, 0):], fmt.Sprintf("%.250s", text))
		}
	}
}

// publish forwards the container's ports from localhost. If they are open already, only their destination changes.
func (c *container) publish(news wire.DockerNews, bound func(port int)) error {
	address, _ := netip.ParseAddr(news.Address) // a container on no network has none, so connections are dropped
	c.address.Store(address)
	if c.ports != nil {
		return nil
	}
	for _, port := range news.Ports {
		destination := func() netip.AddrPort {
			return netip.AddrPortFrom(c.address.Load().(netip.Addr), uint16(port.Target))
		}
		bound(port.Published) // first, since a service that gsd has started may be in the way
		listeners, err := services.Publish(port.Published, destination)
		if err != nil {
			return fmt.Errorf("bind for 0.0.0.0:%d failed: port is already allocated", port.Published)
		}
		port.Published = listeners[0].Addr().(*net.TCPAddr).Port
		c.listeners, c.ports = append(c.listeners, listeners...), append(c.ports, port)
	}
	return nil
}

func (c *container) closePorts() {
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
	c.listeners, c.ports = nil, nil
}
