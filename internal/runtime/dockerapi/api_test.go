package dockerapi

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

var limits = spec.Limits{Memory: 1 << 30, Pids: 100, CPUs: 2}

// withoutEngine returns a server that panics if it turns to the engine, and the refusals that it has told of.
func withoutEngine(t *testing.T) (http.Handler, <-chan string) {
	s := newServer(t.Context(), Config{Limits: limits, Claim: reaper.Claim{ServiceOf: "1"}})
	s.networks.put("n1", defaultNetwork, nil, &ownNetwork{id: "n1", name: defaultNetwork})
	s.containers.put("c1", "mine", nil, &ownContainer{id: "c1", name: "mine"})
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	s.news.open(near)
	refusals := make(chan string, 1)
	go func() {
		var news wire.DockerNews
		for in := json.NewDecoder(far); in.Decode(&news) == nil; {
			refusals <- news.Refusal
			_, _ = io.WriteString(far, "{}")
		}
	}()
	return s.routes(), refusals
}

func TestWhatNeverReachesTheEngine(t *testing.T) {
	const create = "POST /v1.44/containers/create"
	host := func(fields string) string { return `{"Image": "a", "HostConfig": {` + fields + `}}` }
	for _, c := range []struct {
		request, body string
		status        int
		text          string
	}{
		{create, host(`"Privileged": true`), 403, "Privileged"},
		{create, host(`"privileged": true`), 403, "Privileged"},
		{create, host(`"CapAdd": ["SYS_ADMIN"]`), 403, "CapAdd"},
		{create, host(`"Devices": [{"PathOnHost": "/dev/kvm"}]`), 403, "Devices"},
		{create, host(`"PidMode": "host"`), 403, "PidMode"},
		{create, host(`"IpcMode": "host"`), 403, "IpcMode"},
		{create, host(`"CgroupParent": "/"`), 403, "CgroupParent"},
		{create, host(`"VolumesFrom": ["other"]`), 403, "VolumesFrom"},
		{create, host(`"OomKillDisable": true`), 403, "OomKillDisable"},
		{create, host(`"SecurityOpt": ["seccomp=unconfined"]`), 403, "seccomp"},
		{create, host(`"Ulimits": [{"Name": "rtprio"}]`), 403, "rtprio"},
		{create, host(`"NetworkMode": "host"`), 403, "host's network"},
		{create, host(`"Binds": ["/srv:/srv"]`), 403, "/srv"},
		{create, host(`"Binds": ["/work/../srv:/srv"]`), 403, "/srv"},
		{create, host(`"Mounts": [{"Type": "bind", "Source": "/var/run/docker.sock"}]`), 403, "docker.sock"},
		{create, host(`"Mounts": [{"Type": "volume", "VolumeOptions": {"DriverConfig": {"Name": "a"}}}]`), 403, "Driver"},
		{create, `{"NetworkingConfig": {"EndpointsConfig": {"host": null}}}`, 403, "host's network"},
		{"POST /containers/mine/exec", `{"Privileged": true}`, 403, "privileged"},
		{"POST /networks/create", `{"Name": "a", "Driver": "macvlan"}`, 403, "driver"},
		{"POST /networks/create", `{"Name": "a", "Options": {"a": "b"}}`, 403, "Options"},
		{"POST /volumes/create", `{"Name": "a", "DriverOpts": {"device": "/"}}`, 403, "DriverOpts"},
		{"POST /build?networkmode=host", "", 403, "host's network"},
		{"POST /build?remote=http://example.invalid", "", 403, "remote"},
		{"POST /build?version=2", "", 403, "BuildKit"},
		{"POST /build?networkmode=container:other", "", 404, "not found"},
		{"POST /build?buildargs=[", "", 400, "invalid JSON"},
		{"POST /images/a/push", "", 403, "push"},
		{"POST /images/load", "", 403, "load"},
		{"POST /images/create?fromSrc=-", "", 403, "image"},
		{"POST /commit", "", 403, "/commit"},
		{"POST /build/prune", "", 403, "prune"},
		{"POST /images/prune", "", 200, `"ImagesDeleted":[]`},
		{"POST /containers/mine/update", "", 403, "update"},

		{create, host(`"NetworkMode": "container:other"`), 404, "No such container"},
		{create, host(`"NetworkMode": "other"`), 404, "not found"},
		{"GET /containers/other/json", "", 404, "No such container"},
		{"DELETE /containers/gsd-1-mine", "", 404, "No such container"},
		{"POST /exec/other/start", "{}", 404, "No such exec"},
		{"POST /networks/bridge/connect", `{"Container": "other"}`, 404, "No such container"},
		{"POST /networks/other/connect", `{"Container": "mine"}`, 404, "not found"},
		{"DELETE /volumes/other", "", 404, "no such volume"},

		{create, "{", 400, "invalid JSON"},
		{create + "?name=../a", "{}", 400, "invalid name"},
		{create + "?name=_keeper", "{}", 400, "invalid name"},
		{create, `{"Image": "../containers/other"}`, 400, "invalid reference"},
		{create, strings.Repeat(" ", maxRequestBytes+1), 413, "1 MiB"},
	} {
		api, refusals := withoutEngine(t)
		method, target, _ := strings.Cut(c.request, " ")
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, httptest.NewRequest(method, target, strings.NewReader(c.body)))
		isTold := len(refusals) > 0
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.text) || isTold != (c.status == 403) {
			t.Errorf("%s %.100s: got %d %s (told: %v)", c.request, c.body, answer.Code, answer.Body, isTold)
		}
	}
}

// FuzzCreate checks that whatever a request says, the container that it would get has nothing of the host.
func FuzzCreate(f *testing.F) {
	for _, body := range []string{
		`{"HostConfig": {"Memory": 9999999999999, "NanoCpus": -1, "PidsLimit": -1, "MemorySwap": -1}}`,
		`{"HostConfig": {"Binds": ["/tmp/a:/a:ro", "name:/b", "/c"], "Tmpfs": {"/t": "rbind,dev,size=1m"}}}`,
		`{"HostConfig": {"PortBindings": {"80/tcp": [{"HostIp": "0.0.0.0", "HostPort": "8080"}], "81": null}}}`,
		`{"HostConfig": {"Mounts": [{"Type": "bind", "Source": "/work/project/x", "BindOptions": {}}], "Ulimits": [null]}}`,
		`{"HostConfig": {"LogConfig": {"Type": "syslog"}, "SecurityOpt": ["no-new-privileges=false"]}}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var request container.CreateRequest
		if readJSON(bytes.NewReader(body), &request) != nil || request.HostConfig == nil {
			return
		}
		if host, err := allowedHost(request.HostConfig, limits); err == nil {
			checkHost(t, host)
		}
		mounts, _ := allowedMounts(request.HostConfig)
		for _, m := range mounts {
			isOwnPath := slices.Contains([]string{"work", "home", "tmp"}, strings.Split(m.Source+"/", "/")[1])
			hasDriver := m.VolumeOptions != nil && m.VolumeOptions.DriverConfig != nil
			if m.Type == mount.TypeBind && (!isOwnPath || m.Source != path.Clean(m.Source)) || hasDriver {
				t.Errorf("it may mount %+v", m)
			}
		}
		ports, _ := allowedPorts(request.HostConfig, nil)
		for _, port := range ports {
			if min(port.Target, port.Published) < 0 || max(port.Target, port.Published) > 65535 {
				t.Errorf("it may publish %+v", port)
			}
		}
	})
}

func checkHost(t *testing.T, host *container.HostConfig) {
	fromHost := []any{
		host.Privileged, host.CapAdd, host.Devices, host.Binds, host.Mounts, host.VolumesFrom, host.PortBindings,
		host.PublishAllPorts, host.NetworkMode, host.PidMode, host.IpcMode, host.UsernsMode, host.Runtime, host.Sysctls,
	}
	if slices.ContainsFunc(fromHost, func(field any) bool { return !reflect.ValueOf(field).IsZero() }) {
		t.Errorf("it gets %+v", fromHost)
	}
	isCapped := host.Memory > 0 && host.Memory <= int64(limits.Memory) && host.MemorySwap == host.Memory &&
		*host.PidsLimit > 0 && *host.PidsLimit <= limits.Pids && host.NanoCPUs > 0 && host.NanoCPUs <= 2e9
	if !isCapped || host.LogConfig.Type != "json-file" || !slices.Equal(host.SecurityOpt, []string{"no-new-privileges"}) {
		t.Errorf("it gets %+v", host)
	}
	for _, options := range host.Tmpfs {
		if slices.ContainsFunc(strings.Split(options, ","), func(o string) bool { return o == "dev" || o == "rbind" }) {
			t.Errorf("a tmpfs gets %s", options)
		}
	}
}

func TestRepackKeepsOnlyPlainFiles(t *testing.T) {
	var sent, got bytes.Buffer
	archive := tar.NewWriter(&sent)
	_ = archive.WriteHeader(&tar.Header{Name: "device", Typeflag: tar.TypeBlock})
	attributes := map[string]string{"SCHILY.xattr.a": "b"}
	_ = archive.WriteHeader(&tar.Header{Name: "program", Mode: 0o4755, PAXRecords: attributes})
	_ = archive.WriteHeader(&tar.Header{Name: "huge", Size: maxCopyBytes})

	out := tar.NewWriter(&got)
	if err := repack(out, &sent, func(*tar.Header) io.Writer { return out }); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
	entry, err := tar.NewReader(&got).Next()
	if err != nil || entry.Name != "program" || entry.Mode != 0o755 || len(entry.PAXRecords) > 0 {
		t.Errorf("the first entry is %+v: %v", entry, err)
	}
}
