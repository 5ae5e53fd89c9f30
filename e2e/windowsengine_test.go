package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"gsd/reaper/watchdog/wire"
)

const windowsCPUs = 4

// windowsEngine stands in for an engine of Windows containers. It fails the
// test on a request that Docker documents such an engine to refuse.
type windowsEngine struct {
	t *testing.T
	// watchdog is a container's first process.
	watchdog func(stdin io.Reader, stdout io.Writer)

	mu      sync.Mutex
	images  map[string]map[string]string // labels, by name
	pulled  []string
	context string // the folder with the last build's files
	args    map[string]string
	created []container.CreateRequest
}

// onWindowsBench makes a fake Windows engine the project's only bench.
func (p *project) onWindowsBench(watchdog func(io.Reader, io.Writer)) *windowsEngine {
	e := &windowsEngine{t: p.t, watchdog: watchdog, images: map[string]map[string]string{}, context: p.t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/v1.44")
		if route == "POST /containers/box/attach" {
			e.attach(w)
			return
		}
		status, reply, err := e.answer(route, r)
		if err != nil {
			e.t.Errorf("the Windows engine refuses %s: %v", route, err)
			status, reply = http.StatusBadRequest, object{"message": err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply) // the client may be gone
	}))
	p.t.Cleanup(server.Close)
	const config = "[defaults]\ntargets = ['windows']\n[[benches]]\nname = 'win'\nhost = %q\nos = 'windows'\n"
	p.configure(fmt.Sprintf(config, dockerURL(server)))
	return e
}

type object = map[string]any

func (e *windowsEngine) answer(route string, r *http.Request) (status int, reply any, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	query := r.URL.Query()
	switch route {
	case "HEAD /_ping", "GET /_ping", "POST /containers/box/start", "DELETE /containers/box":
		return http.StatusOK, nil, nil
	case "GET /info":
		return http.StatusOK, object{
			"ID": e.context, "OSType": "windows", "SystemTime": time.Now(),
			"NCPU": windowsCPUs, "MemTotal": int64(8 << 30), "CPUShares": true,
		}, nil
	case "GET /containers/json", "GET /images/json":
		return http.StatusOK, []any{}, nil
	case "GET /volumes":
		return http.StatusOK, object{}, nil
	case "POST /images/create":
		name := strings.NewReplacer("docker.io/library/", "", "docker.io/", "").Replace(query.Get("fromImage"))
		ref := name + ":" + query.Get("tag")
		if !strings.Contains(ref, "windows") {
			return 0, nil, fmt.Errorf("%s has no manifest for windows/amd64", ref)
		}
		e.images[ref], e.pulled = map[string]string{}, append(e.pulled, ref)
		return http.StatusOK, object{}, nil
	case "POST /build":
		return http.StatusOK, object{}, e.build(r)
	case "POST /containers/create":
		var request container.CreateRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return 0, nil, err
		}
		e.created = append(e.created, request)
		return http.StatusCreated, object{"Id": "box"}, windowsRefusal(request)
	}
	if ref, ok := strings.CutPrefix(strings.TrimSuffix(route, "/json"), "GET /images/"); ok {
		if e.images[ref] == nil {
			return http.StatusNotFound, object{"message": "No such image"}, nil
		}
		return http.StatusOK, object{
			"Id": ref, "Os": "windows", "Config": object{"Labels": e.images[ref]}, "Metadata": object{"LastTagTime": time.Now()},
		}, nil
	}
	return 0, nil, errors.New("a run needs no such call; commits and copies fail while a container runs")
}

func (e *windowsEngine) build(r *http.Request) error {
	query := r.URL.Query()
	if query.Get("version") != "1" {
		return errors.New("there is only the classic builder")
	}
	var labels map[string]string
	err := errors.Join(
		wire.Extract(r.Body, e.context),
		json.Unmarshal([]byte(query.Get("labels")), &labels),
		json.Unmarshal([]byte(query.Get("buildargs")), &e.args),
	)
	if err != nil {
		return err
	}
	dockerfile, err := os.ReadFile(filepath.Join(e.context, query.Get("dockerfile")))
	for line := range strings.Lines(string(dockerfile)) {
		expanded := os.Expand(line, func(name string) string { return e.args[name] })
		words := append(strings.Fields(expanded), "", "")
		switch {
		case words[0] == "FROM" && e.images[words[1]] == nil:
			return fmt.Errorf("%s was not pulled", words[1])
		case words[0] == "RUN" && words[1] == "sh",
			words[0] == "USER" && !isWindowsUser(words[1]),
			strings.Contains(line, "--chown"):
			return fmt.Errorf("only Linux can do %q", line)
		case words[0] == "COPY" && !strings.HasPrefix(words[1], "--from"):
			_, missing := os.Stat(filepath.Join(e.context, words[1]))
			err = errors.Join(err, missing)
		}
	}
	e.images[query.Get("t")] = labels
	return err
}

func isWindowsUser(name string) bool {
	return slices.Contains([]string{"", "ContainerUser", "ContainerAdministrator"}, name)
}

// windowsRefusal names each part of a request that a Windows engine rejects or has no meaning for.
func windowsRefusal(r container.CreateRequest) (err error) {
	h := r.HostConfig
	onDrive := func(name string) bool { return strings.HasPrefix(name, `C:\`) && !strings.Contains(name, "/") }
	faults := map[string]bool{
		"PidsLimit":               h.PidsLimit != nil && *h.PidsLimit != 0,
		"Ulimits":                 len(h.Ulimits) > 0,
		"MemorySwap":              h.MemorySwap != 0,
		"MemoryReservation":       h.MemoryReservation != 0,
		"MemorySwappiness":        h.MemorySwappiness != nil,
		"Cpusets":                 h.CpusetCpus+h.CpusetMems != "",
		"CpuPeriod":               h.CPUPeriod != 0,
		"BlkioWeight":             h.BlkioWeight != 0,
		"CgroupParent":            h.CgroupParent != "",
		"OomKillDisable":          h.OomKillDisable != nil && *h.OomKillDisable,
		"NanoCpus":                h.NanoCPUs > windowsCPUs*1e9,
		"NanoCpus with CpuShares": h.NanoCPUs > 0 && h.CPUShares > 0,
		"Privileged":              h.Privileged,
		"ReadonlyRootfs":          h.ReadonlyRootfs,
		"Init":                    h.Init != nil && *h.Init,
		"Tmpfs":                   len(h.Tmpfs) > 0,
		"SecurityOpt":             len(h.SecurityOpt) > 0,
		"OomScoreAdj":             h.OomScoreAdj != 0,
		"ShmSize":                 h.ShmSize != 0,
		"NetworkMode":             h.NetworkMode == "bridge" || h.NetworkMode == "host",
		"User":                    !isWindowsUser(r.User),
		"WorkingDir":              !onDrive(r.WorkingDir),
		"Entrypoint":              !onDrive(r.Entrypoint[0]),
	}
	for _, m := range h.Mounts {
		faults["the mount at "+m.Target] = !onDrive(m.Target) || strings.ContainsAny(m.Source, `\/:*?"<>|`)
	}
	for name, found := range faults {
		if found {
			err = errors.Join(err, fmt.Errorf("invalid option: %s", name))
		}
	}
	return err
}

func (e *windowsEngine) attach(w http.ResponseWriter) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		e.t.Error(err)
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	e.watchdog(buffered, stdcopy.NewStdWriter(conn, stdcopy.Stdout))
}

// failingWatchdog runs nothing: it hands the job to jobs, and logs that its tests exited with code 1.
func failingWatchdog(t *testing.T, jobs chan<- wire.Job) func(io.Reader, io.Writer) {
	return func(stdin io.Reader, stdout io.Writer) {
		job, err := wire.ReadJob(bufio.NewReader(stdin))
		if err != nil {
			t.Error(err)
		}
		jobs <- job
		records := []wire.Record{
			{Kind: wire.KindLegStart, Leg: wire.LegTest},
			{Kind: wire.KindEnd, End: &wire.End{ExitCode: new(1)}},
		}
		for i, rec := range records {
			rec.Seq = i + 1
			line, _ := wire.AppendRecord(nil, rec)
			_, _ = stdout.Write(line) // the verdict tells
		}
		_, _ = io.Copy(io.Discard, stdin)
	}
}
