package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/cli/cli/connhelper/commandconn"
	"github.com/docker/docker/client"
	"mvdan.cc/sh/v3/syntax"

	"gsd/internal/home"
	"gsd/internal/plain"
	"gsd/internal/proc"
	"gsd/spec"
)

// sshOptions make ssh fit to run unattended. All else, host keys included, is as the user has set it.
var sshOptions = []string{
	"-T", "-x", "-a", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no",
	"-oConnectTimeout=10", "-oServerAliveInterval=5", "-oServerAliveCountMax=3",
}

// linger is how long a login stays open after its last use, for the next run to share.
const linger = "30"

// sshLink reaches an engine through the system's ssh.
//
// Where ssh can share a login, the engine's socket is forwarded over it, so a
// connection costs one round trip and none of sshd's sessions. Otherwise each
// connection is a session that runs `docker system dial-stdio`.
type sshLink struct {
	host   string
	args   []string // up to the remote command
	socket string   // the engine's, if the URL names it
	shared string   // the start of the names of the shared login's sockets, or ""

	noForwarding atomic.Bool
	openSpares   sync.Once
	spares       chan net.Conn // forwarded connections, opened ahead so that their round trip is behind them
}

// spareConns is as many as a warm run needs beyond its first.
const spareConns = 4

func overSSH(ctx context.Context, rawURL string) (endpoint, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || strings.HasPrefix(u.Hostname(), "-") {
		return endpoint{}, spec.WithHint(fmt.Errorf("%q is not an SSH host", rawURL), "write it like host, user@host or ssh://user@host:port")
	}
	link := &sshLink{host: u.Hostname(), args: slices.Clone(sshOptions), socket: strings.TrimSuffix(u.Path, "/"), spares: make(chan net.Conn, spareConns)}
	if user := u.User.Username(); user != "" {
		link.args = append(link.args, "-l", user)
	}
	if u.Port() != "" {
		link.args = append(link.args, "-p", u.Port())
	}

	// A login is shared only by those who would make the very same one.
	settings, err := link.run(ctx, slices.Concat(link.args, []string{"-G", "--", link.host})...)
	if err != nil {
		return endpoint{}, link.explain(err)
	}
	// A socket's path must be short, which the temporary folder of macOS is not.
	dir := fmt.Sprintf("/tmp/gsd-test-ssh-%d", os.Getuid())
	if runtime.GOOS != "windows" && os.MkdirAll(dir, 0o700) == nil && home.Private(dir) && home.Writable(dir) == nil {
		link.shared = filepath.Join(dir, home.Key(settings, link.socket))
		link.args = append(link.args, "-oControlMaster=auto", "-oControlPersist="+linger, "-oControlPath="+link.shared+".ssh")
	}
	link.args = append(link.args, "--", link.host)

	return endpoint{name: rawURL, options: []client.Opt{client.WithHost("http://bench"), client.WithDialContext(link.dial)}, why: link.why}, nil
}

// run runs ssh where it can ask nobody anything, and returns its stdout. The error holds its stderr.
func (l *sshLink) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "ssh", args...)
	proc.Detach(cmd)
	cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never") // for a jump host, which BatchMode does not reach
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 50*time.Millisecond // a jump host's ssh keeps the pipes
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s (%w)", plain.Line(strings.ReplaceAll(stderr.String(), "@@", ""), 500), err)
	}
	return stdout.String(), nil
}

// docker returns ssh's arguments for a docker command on the bench.
func (l *sshLink) docker(args ...string) []string {
	command := []string{"docker"}
	if l.socket != "" {
		host, _ := syntax.Quote("--host=unix://"+l.socket, syntax.LangPOSIX) // if it cannot be quoted it is left out, and docker says what it lacks
		command = append(command, host)
	}
	return slices.Concat(l.args, command, args)
}

func (l *sshLink) dial(ctx context.Context, _, _ string) (conn net.Conn, err error) {
	// sshd drops logins at random while too many are under way.
	giveUp := time.Now().Add(12 * time.Second)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		conn, err = l.dialOnce(ctx)
		if err == nil || time.Now().After(giveUp) || !saysAny(err, "exchange_identification", "Connection reset", "Connection closed") {
			return conn, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (l *sshLink) dialOnce(ctx context.Context) (net.Conn, error) {
	if l.shared != "" && !l.noForwarding.Load() {
		if conn := l.spare(); conn != nil {
			return conn, nil
		}
		conn, err := l.dialForwarded(ctx)
		if conn != nil {
			l.openSpares.Do(l.fillSpares)
		}
		if conn != nil || err != nil {
			return conn, err
		}
		l.noForwarding.Store(true)
	}
	conn, err := commandconn.New(ctx, "ssh", l.docker("system", "dial-stdio")...)
	if err != nil {
		return nil, err
	}
	return conn, greet(ctx, conn)
}

func (l *sshLink) fillSpares() {
	for range spareConns {
		if conn, err := net.Dial("unix", l.shared+".sock"); err == nil {
			l.spares <- conn
		}
	}
	// The longer one waits, the likelier it is that its login has ended.
	time.AfterFunc(2*time.Second, l.dropSpares)
}

func (l *sshLink) spare() net.Conn {
	select {
	case conn := <-l.spares:
		return conn
	default:
		return nil
	}
}

func (l *sshLink) dropSpares() {
	for conn := l.spare(); conn != nil; conn = l.spare() {
		_ = conn.Close()
	}
}

// dialForwarded logs in and forwards the socket unless some run has. It returns nothing at all if the bench does not allow that.
func (l *sshLink) dialForwarded(ctx context.Context) (net.Conn, error) {
	local := l.shared + ".sock"
	if conn, err := net.Dial("unix", local); err == nil {
		return conn, nil
	}
	unlock, err := home.Lock(ctx, filepath.Dir(local), "login", local, nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if conn, err := net.Dial("unix", local); err == nil {
		return conn, nil
	}

	host, err := l.run(ctx, l.docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")...)
	const sshFailed = 255
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() == sshFailed || ctx.Err() != nil) {
		return nil, err
	}
	remote, isSocket := strings.CutPrefix(strings.TrimSpace(host), "unix://")
	if !isSocket {
		return nil, nil
	}
	_ = os.Remove(local) // that of a login which has ended, if any
	// With no configuration, so that the user's own forwardings are not asked for.
	_, err = l.run(ctx, "-F", os.DevNull, "-S", l.shared+".ssh", "-O", "forward", "-L", local+":"+remote, "--", l.host)
	var conn net.Conn
	if err == nil {
		conn, err = net.Dial("unix", local)
	}
	if err == nil && greet(ctx, conn) == nil {
		return conn, nil
	}
	_ = os.Remove(local) // so that no other run takes it for a working one
	return nil, nil
}

// greet checks that an engine answers on a new connection, and closes it if none does.
func greet(ctx context.Context, conn net.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, "HEAD /_ping HTTP/1.1\r\nHost: bench\r\n\r\n") // the read tells what is wrong, and better
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead})
	if err != nil {
		_ = conn.Close()
		return err
	}
	return response.Body.Close()
}

// why explains a failure to reach the engine. Over a forwarded socket that is a
// bare EOF, so the bench is asked again in a way that gives its own words.
func (l *sshLink) why(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, said := errors.AsType[*exec.ExitError](err); !said {
		if _, again := l.run(ctx, l.docker("system", "dial-stdio")...); again != nil {
			err = again
		}
	}
	return l.explain(err)
}

func (l *sshLink) explain(err error) error {
	err = fmt.Errorf("ssh %s: %w", l.host, err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return spec.WithHint(err, "install OpenSSH's client on this machine")
	case saysAny(err, "Host key verification failed"):
		return spec.WithHint(err, "run `ssh %s` once yourself, and check the host's key", l.host)
	case saysAny(err, "Permission denied (", "Too many authentication failures"):
		return spec.WithHint(err, "gsd never asks for a password: set up a key with `ssh-copy-id %s`, and load it with `ssh-add`", l.host)
	case saysAny(err, "not found", "is not recognized", "exit status 127"):
		return spec.WithHint(err, "install Docker on the bench, on the PATH that `ssh %s docker version` has", l.host)
	case saysAny(err, "permission denied"):
		return spec.WithHint(err, "add your user on the bench to the docker group")
	case saysAny(err, "ocker daemon", "docker API", "raw stream"):
		return spec.WithHint(err, "start Docker on the bench")
	default:
		return spec.WithHint(err, "check that `ssh %s docker version` works", l.host)
	}
}

func saysAny(err error, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
}
