package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gsd/spec"
)

// devBench returns a variable that scripts/dev-benches or scripts/dev-cluster exports.
func devBench(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("needs %s, which scripts/test provides", name)
	}
	return value
}

// useSSH has ssh read config ahead of that of the development benches, and gives the project logins of its own.
func (p *project) useSSH(config string) *project {
	ssh, err := exec.LookPath("ssh")
	check(p.t, err)
	file := filepath.Join(p.home, "ssh_config")
	included := devBench(p.t, "GSD_DEV_SSH_CONFIG")
	writeFile(p.t, file, fmt.Sprintf("%s\nHost *\n  SendEnv X%s\nInclude %s\n", config, unique(), included))
	writeFile(p.t, filepath.Join(p.home, "bin", "ssh"), fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, file))
	return p.withEnv("PATH=" + filepath.Join(p.home, "bin") + ":" + scratch + ":" + os.Getenv("PATH"))
}

// beforeSSH has the ssh of useSSH run a line of shell first.
func (p *project) beforeSSH(line string) {
	wrapper := filepath.Join(p.home, "bin", "ssh")
	writeFile(p.t, wrapper, strings.Replace(readFile(p.t, wrapper), "\n", "\n"+line+"\n", 1))
}

func benchEntry(name, host string, capacity int) string {
	return fmt.Sprintf("[[benches]]\nname = %q\nhost = %q\nos = 'linux'\ncapacity = %d\n", name, host, capacity)
}

// link is a TCP relay to a bench's sshd that can fail as a network does.
type link struct {
	port   int
	frozen sync.RWMutex

	mu     sync.Mutex
	conns  []net.Conn
	logins int
	down   bool
}

// newLink returns a relay to the first bench, and the ssh configuration that goes through it.
func newLink(t *testing.T) (*link, string) {
	const alias = "gsd-bench-1"
	out, err := exec.Command("ssh", "-G", "-F", devBench(t, "GSD_DEV_SSH_CONFIG"), alias).Output()
	check(t, err)
	_, rest, _ := strings.Cut(string(out), "\nport ")
	port := strings.Fields(rest)[0]
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &link{port: listener.Addr().(*net.TCPAddr).Port}
	t.Cleanup(func() {
		_ = listener.Close()
		l.set(false)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.relay(near, "127.0.0.1:"+port)
		}
	}()
	return l, fmt.Sprintf("Host %s\n  Port %d\n  HostKeyAlias [127.0.0.1]:%s\n", alias, l.port, port)
}

func (l *link) relay(near net.Conn, address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	far, err := net.Dial("tcp", address)
	if err != nil {
		_ = near.Close()
		return
	}
	if l.down {
		_, _ = io.WriteString(near, "SSH-0.0-down\r\n")
		_ = far.Close()
	}
	l.conns, l.logins = append(l.conns, near, far), l.logins+1
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(gate{pair[0], &l.frozen}, pair[1])
			_ = pair[0].Close()
		}()
	}
}

// gate is a writer that waits while its lock is held.
type gate struct {
	io.Writer
	lock *sync.RWMutex
}

func (g gate) Write(p []byte) (int, error) {
	g.lock.RLock()
	g.lock.RUnlock() //nolint:staticcheck // only waits
	return g.Writer.Write(p)
}

// set cuts every connection, and lets new ones through or not.
func (l *link) set(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = !up
	for _, conn := range l.conns {
		_ = conn.Close()
	}
}

func (l *link) loginCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.logins
}

func TestCheckOverSSH(t *testing.T) {
	p := newProject(t, nodeProject(`test('new enough', () => assert(parseInt(process.versions.node) > 22));`+"\n"+
		`test('as in CI', () => assert.equal(process.env.CI, 'true'));`))
	wire, config := newLink(t)
	p = p.useSSH(config).withEnv("DOCKER_HOST=unix:///nonexistent")
	p.configure("[defaults]\ntargets = ['linux']\n[versions]\nlinux = 'v1.5.0'\n" + benchEntry("lab", "gsd-bench-1", 64))
	r := p.gsd().want(spec.Failed, spec.TestsFailed).wantCounts(5, 1, 0).wantText("only on linux-node22")
	perOS := r.verdict().PerOS
	for _, cell := range []string{"linux-node24", "linux-node26"} {
		r.require(perOS[cell].Outcome == spec.Passed, "%s did not pass", cell)
	}
	r.require(r.cell().Bench == "lab" && r.cell().ImageVersion == "v1.5.0", "the cell is %+v", r.cell().CellInfo)
	r.require(wire.loginCount() == 1, "it took %d logins", wire.loginCount())

	r = p.gsd("run", "--failed").wantCounts(0, 1, 0)
	r.require(r.cell().Name == "linux-node22", "the failure was run again in another cell")

	r = p.gsd("run", "--node", "24,26").wantCounts(2, 2, 0).wantText("on every cell")
	r.require(r.verdict().UniqueFailures == 1 && r.verdict().TotalFailures == 2, "the failures were not grouped")
	r.require(strings.Count(r.stdout, "✗ FAIL") == 1, "a shared failure was not shown once")
	p.gsd("doctor").wantCode(0).wantText("bench lab", "is current", "free")
}

func TestManyRunsThroughATightSSHD(t *testing.T) {
	t.Parallel()
	for name, forwards := range map[string]bool{"forwarded": true, "in sessions": false} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, nil).useSSH("")
			if !forwards {
				// An ssh that cannot forward, as on Windows, leaves only dial-stdio.
				p.beforeSSH(`case "$*" in *'-O forward'*) exit 255;; esac`)
			}
			p.configure(benchEntry("tight", "gsd-bench-tight", 64))
			p.gsd("run", "--", "true").want(spec.Passed, "")
			var runs []*process
			for range 12 {
				runs = append(runs, p.start("run", "--", "sleep", "1"))
			}
			for _, run := range runs {
				run.wait().want(spec.Passed, "")
			}
		})
	}
}

func TestSharedLoginEndsByItself(t *testing.T) {
	p := newProject(t, nil)
	wire, config := newLink(t)
	p = p.useSSH(config)
	p.configure(benchEntry("lab", "gsd-bench-1", 64))
	p.gsd("reap").wantCode(0)
	p.gsd("reap").wantCode(0)
	if n := wire.loginCount(); n != 1 {
		t.Errorf("two commands took %d logins", n)
	}
	eventually(t, "ssh hangs up", func() bool {
		wire.mu.Lock()
		defer wire.mu.Unlock()
		_, err := wire.conns[0].Write(nil)
		return err != nil
	})
}

func TestLinkFails(t *testing.T) {
	t.Parallel()
	setUp := func(t *testing.T, test string) (*project, *link) {
		p := newProject(t, nodeProject(test))
		wire, config := newLink(t)
		p.configure(benchEntry("lab", "gsd-bench-1", 64))
		return p.useSSH(config), wire
	}
	t.Run("drops", func(t *testing.T) {
		p, wire := setUp(t, waits)
		client := p.start("run")
		id := p.awaitTest().RunID
		wire.set(false)
		client.wait().wantLegFailure(spec.LegConnect, 20)
		p.awaitNoContainer(id)
	})
	t.Run("freezes", func(t *testing.T) {
		p, wire := setUp(t, waits)
		client := p.start("run")
		id := p.awaitTest().RunID
		wire.frozen.Lock()
		r := client.wait()
		wire.frozen.Unlock()
		r.wantLegFailure(spec.LegConnect, 20)
		p.awaitNoContainer(id)
	})
	t.Run("async", func(t *testing.T) {
		p, wire := setUp(t, `test('slow', () => new Promise((done) => setTimeout(done, 3000)));`)
		id := p.dispatch()
		p.awaitTest()
		wire.set(false)
		p.gsd("wait").want(spec.InfraError, spec.LegFailed)
		wire.set(true)
		p.gsd("wait").wantPass(1)
		p.awaitNoContainer(id)
	})
}

func TestSSHErrorsSayHowToFixThem(t *testing.T) {
	needEngine(t)
	p := newFolder(t, nodeProject(passes))
	p.sh("ssh-keygen -q -t ed25519 -N '' -f ../stranger")
	devConfig := readFile(t, devBench(t, "GSD_DEV_SSH_CONFIG"))
	as := func(alias string) string {
		return strings.Replace(strings.Split(devConfig, "\nHost ")[0], "gsd-bench-1\n", alias+"\n", 1) + "\n"
	}
	unknownKey := "Host unknown-key\n  UserKnownHostsFile /dev/null\n  StrictHostKeyChecking ask\n" + as("unknown-key")
	noLogin := strings.Replace(as("no-login"), "IdentityFile ", "IdentityFile "+p.dir+"/../stranger\n  #", 1)
	const closed = "Host closed\n  HostName 127.0.0.1\n  Port 1\n"
	p = p.useSSH(unknownKey + noLogin + closed)
	for host, says := range map[string][]string{
		"unknown-key":                        {"Host key verification failed", "check the host's key"},
		"no-login":                           {"Permission denied (", "ssh-copy-id"},
		"closed":                             {"Connection refused", "ssh closed docker version"},
		"ssh://gsd-bench-1/nonexistent.sock": {"nonexistent.sock", "start Docker on the bench"},
	} {
		p.configure(benchEntry("lab", host, 1))
		p.gsd("run").wantLegFailure(spec.LegConnect, 20).wantText(says...)
		p.gsd("doctor").wantCode(2).wantText(says...)
	}
	// A bench with no Docker: the remote command is not found.
	p.beforeSSH(`for a; do shift; [ "$a" = docker ] && a=no-docker; set -- "$@" "$a"; done`)
	p.configure(benchEntry("lab", "gsd-bench-1", 1))
	p.gsd("run").wantLegFailure(spec.LegConnect, 20).wantText("not found", "install Docker on the bench")
}

func TestCellsSpreadAndMove(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	wire, config := newLink(t)
	p = p.useSSH(config + "Host dead\n  HostName 127.0.0.1\n  Port 1\n")
	p.configure(benchEntry("dead", "dead", 64) + benchEntry("one", "gsd-bench-1", 64))
	r := p.gsd("run").wantPass(1).wantText("bench dead", "the other benches take its work")
	r.require(r.cell().Bench == "one", "it ran on %s", r.cell().Bench)
	p.gsd("run", "--bench", "dead").wantLegFailure(spec.LegConnect, 20)
	p.gsd("run", "--exclude", "one").wantLegFailure(spec.LegConnect, 20)

	// The first bench has more room, and dies before the tests begin.
	p.configure(benchEntry("one", "gsd-bench-1", 64) + benchEntry("two", "gsd-bench-2", 8))
	p.write(files{"gsd.toml": "build = 'sleep 3'"})
	client := p.start("run")
	p.awaitLeg(spec.LegBuild)
	wire.set(false)
	r = client.wait().wantPass(1).wantText("lost bench one")
	r.require(r.cell().Bench == "two", "it ran on %s", r.cell().Bench)
}
