package relay

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"gsd/reaper/watchdog/wire"
)

// idleWatchdog logs nothing until it is closed.
type idleWatchdog struct{ *io.PipeReader }

func (idleWatchdog) Write(p []byte) (int, error) { return len(p), nil }
func (idleWatchdog) CloseWrite() error           { return nil }

// oneClient is a listener with a single connection.
type oneClient struct {
	net.Listener
	conn net.Conn
}

func (l *oneClient) Accept() (net.Conn, error) {
	conn := l.conn
	l.conn = nil
	if conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

// The client sends a job and is heard for the last time after 5 minutes. The watchdog ends after an hour.
func TestHowLongTheRelayStays(t *testing.T) {
	for async, want := range map[bool]time.Duration{false: 6 * time.Minute, true: 61 * time.Minute} {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		synctest.Test(t, func(t *testing.T) {
			watchdogLog, watchdog := io.Pipe()
			t.Cleanup(func() { _ = watchdog.Close() })
			time.AfterFunc(time.Hour, func() { _ = watchdog.Close() })
			client, server := net.Pipe()
			go func() {
				defer client.Close()
				_ = wire.WriteFrame(client, wire.Frame{Kind: wire.FrameData, Data: []byte("job")})
				for range 10 {
					time.Sleep(30 * time.Second)
					_ = wire.WriteFrame(client, wire.Frame{Kind: wire.FrameBeat})
				}
			}()

			start := time.Now()
			relay := &Relay{Watchdog: idleWatchdog{watchdogLog}, Log: log, Patience: time.Minute, Async: async}
			relay.Serve(&oneClient{conn: server})
			if got := time.Since(start); got != want {
				t.Errorf("with async = %v the relay stayed for %s, want %s", async, got, want)
			}
		})
	}
}
