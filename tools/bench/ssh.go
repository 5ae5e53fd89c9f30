//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"gsd/spec"
	"gsd/tools/internal/lab"
)

// The hosts of scripts/dev-benches.
const firstBench, secondBench = "gsd-bench-1", "gsd-bench-2"

const roundTrip = 40 * time.Millisecond

// overSSH returns the project with a configuration, whose benches it reaches through an ssh that has more options.
func (b *bench) overSSH(p project, options, config string) (project, error) {
	if os.Getenv("GSD_DEV_SSH_CONFIG") == "" {
		return p, errors.New("GSD_DEV_SSH_CONFIG is not set; scripts/dev-benches provides it")
	}
	ssh, lookErr := exec.LookPath("ssh")
	bin, dirErr := os.MkdirTemp(b.Dir, "bin")
	if err := errors.Join(lookErr, dirErr); err != nil {
		return p, err
	}
	configured, err := p.With("PATH="+bin+":"+os.Getenv("PATH"), "REAL_SSH="+ssh).Configured(config)
	p.Project = configured
	wrapper := "#!/bin/sh\nexec \"$REAL_SSH\" -F \"$GSD_DEV_SSH_CONFIG\" " + options + " \"$@\"\n"
	return p, errors.Join(err, lab.Project{Dir: bin}.Write(lab.Files{"ssh": wrapper}))
}

func (b *bench) ssh(ctx context.Context) error {
	p, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}
	config := benchEntry(firstBench, firstBench, spec.Linux)
	near, err := b.overSSH(p, "", config)
	if err != nil {
		return err
	}
	port, err := near.Run(ctx, "sh", "-c", `ssh -G "$0" | awk '$1 == "port" { printf "%s", $2 }'`, firstBench)
	if err != nil {
		return err
	}
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer proxy.Close()
	go relay(proxy, "127.0.0.1:"+port.Stdout, roundTrip/2)
	far, err := b.overSSH(p,
		fmt.Sprintf("-oPort=%d '-oHostKeyAlias=[127.0.0.1]:%s'", proxy.Addr().(*net.TCPAddr).Port, port.Stdout), config)
	if err != nil {
		return err
	}

	// Runs share a login only if ssh's settings are the same, and this one differs with each gsd's process id.
	cold, err := b.overSSH(p, "-oSetEnv=LOGIN=$PPID", config)
	if err != nil {
		return err
	}

	got, err := b.race(ctx,
		p.gsd().as("local"), near.gsd().as("ssh"), far.gsd().as("ssh + 40 ms"), cold.gsd().as("ssh, new login"))
	if err != nil {
		return err
	}
	b.atMost("ssh ÷ local", got["ssh"].took/got["local"].took, 2, times)
	b.atMost("added by 40 ms of round trip", got["ssh + 40 ms"].took-got["ssh"].took, 0.5, seconds)
	b.row("added by a new login", seconds(got["ssh, new login"].took-got["ssh"].took), "", "")
	return nil
}

// relay connects a listener's clients to target, with a delay each way, until the listener is closed.
func relay(listener net.Listener, target string, delay time.Duration) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			continue
		}
		go copyLate(server, client, delay)
		go copyLate(client, server, delay)
	}
}

// copyLate delivers each piece a delay after it came. Pieces travel side by side, as on a long wire.
func copyLate(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	wire := make(chan piece, 1024)
	go func() {
		defer to.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction sees a broken connection, and ends this one
		}
	}()
	defer close(wire)
	for {
		data := make([]byte, 32<<10)
		n, err := from.Read(data)
		wire <- piece{data[:n], time.Now().Add(delay)}
		if err != nil {
			return
		}
	}
}

// matrix has three cells on the first bench, and one on the second, which has only one Node.
func (b *bench) matrix(ctx context.Context) error {
	sleeps := fmt.Sprintf("test('sleeps', () => new Promise((done) => setTimeout(done, %d)));", b.scaled(5000))
	p, err := b.nodeProject(ctx, "matrix", lab.NodeProject(sleeps), 1)
	if err != nil {
		return err
	}
	config := "[defaults]\ntargets = ['linux', 'macos']\n[node]\nlinux = ['22', '24', '26']\nmacos = ['24']\n" +
		benchEntry(firstBench, firstBench, spec.Linux) + "capacity = 3\n" + benchEntry(secondBench, secondBench, spec.MacOS)
	if p, err = b.overSSH(p, "", config); err != nil {
		return err
	}
	check := func(name string, cells int, args ...string) contender {
		return contender{name, p.edit, func(ctx context.Context) (sample, error) {
			r, _, err := p.pass(ctx, args...)
			if verdict, _ := r.Verdict(); err == nil && len(verdict.PerOS) != cells {
				err = r.Errorf("it did not run %s", name)
			}
			return sampleOf(r, err)
		}}
	}
	got, err := b.race(ctx, check("four cells", 4), check("one cell", 1, "--targets=linux", "--node=24"))
	if err != nil {
		return err
	}
	b.atMost("four cells on two benches ÷ one", got["four cells"].took/got["one cell"].took, 1.3, times)
	return nil
}
