package services

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"gsd/reaper/watchdog/wire"
)

func TestDemand(t *testing.T) {
	all := []wire.Service{
		{Name: "db", Unstarted: true, WellKnown: true, Ports: []wire.Port{{Target: 5432, Published: 15432}}},
		{Name: "api", Unstarted: true, Ports: []wire.Port{{Target: 80, Published: 8080}}},
		{Name: "web", OnTrial: true, Ports: []wire.Port{{Target: 3000, Published: 3000}}},
		{Name: "declared", Ports: []wire.Port{{Target: 9000, Published: 9000}}},
	}
	for _, c := range []struct {
		calls [][2]string
		want  string // the wanted, the replaced, and whether the job ends at once
	}{
		{[][2]string{{"connect", "127.0.0.1:15432"}}, "[db] [] true"},
		{[][2]string{{"connect", "127.1.0.1:5432"}}, "[db] [] true"},
		{[][2]string{{"connect", "127.0.0.1:5432"}, {"connect", "192.0.2.1:15432"}}, "[] [] false"},
		{[][2]string{{"bind", "0.0.0.0:15432"}, {"connect", "[::1]:15432"}}, "[] [] false"},
		{[][2]string{{"connect", "[::1]:8080"}}, "[api] [] false"},
		{[][2]string{{"connect", "127.0.0.1:8080"}, {"bind", "[::]:8080"}}, "[] [] false"},
		{[][2]string{{"connect", "127.0.0.1:3000"}, {"bind", "[::]:3000"}}, "[] [web] true"},
		{[][2]string{{"bind", "[::]:9000"}, {"bind", "[::]:0"}}, "[] [] false"},
	} {
		alarmed := false
		d := &demand{all: all, alarm: func() { alarmed = true }, bound: map[int]bool{}}
		for _, call := range c.calls {
			map[string]func(netip.AddrPort){"connect": d.connect, "bind": d.bind}[call[0]](netip.MustParseAddrPort(call[1]))
		}
		wanted, replaced := d.finish()
		if got := fmt.Sprint(wanted, replaced, alarmed); got != c.want {
			t.Errorf("%v: got %s, want %s", c.calls, got, c.want)
		}
	}
}

func TestWithoutATraceNoConnectionIsMissed(t *testing.T) {
	for _, connects := range []bool{false, true} {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		port := listener.Addr().(*net.TCPAddr).Port
		_ = listener.Close()
		ports := []wire.Port{{Target: port, Published: port}}
		d := New(nil, []wire.Service{{Name: "db", Unstarted: true, Ports: ports}}).demand
		d.Observers()[0].Lost()
		if connects && !accepts(at(localhost[0], port)) {
			t.Fatal("nothing listens")
		}
		if wanted, _ := d.finish(); (len(wanted) > 0) != connects {
			t.Errorf("connects = %v, and the wanted services are %v", connects, wanted)
		}
	}
}
