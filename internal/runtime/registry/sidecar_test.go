package registry

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"gsd/images"
	"gsd/reaper/watchdog/wire"
)

const (
	passwd = "root:x:0:0::/root:/bin/sh\npostgres:x:999:998::/var/lib/postgresql:/bin/sh"
	groups = "root:x:0:\nstaff:x:50:\n"
)

func (f *fixture) database() images.Image {
	config := v1.Config{Cmd: []string{"postgres"}, Volumes: map[string]struct{}{"/data": {}}}
	f.publish(f.host+"/hub/library/postgres:17", f.image("amd64", config,
		file{name: "etc/"},
		file{name: "etc/passwd", content: passwd},
		file{name: "etc/db.conf", content: "defaults"},
		file{name: "data/", uid: 999},
		file{name: "data/table", content: "rows", uid: 999},
		file{name: "app/"},
		file{name: "app/server", content: "program"},
		file{name: "run/", uid: 7},
		file{name: "var/"},
		file{name: "var/run", link: "../run"},
	))
	service, err := f.store(nil).Service(f.Context(), "postgres:17", "")
	f.must(err)
	return service
}

func TestSidecarRunsWithoutRoot(t *testing.T) {
	f := newFixture(t)
	// The watchdog must come from the Tester Image, whatever an install has put in its place.
	replaced := f.archive(file{name: "opt/gsd/bin/gsd-watchdog", content: "something else"})
	layer, _, err := f.store(replaced).Layer(t.Context(), deps, f.tester(), saveAtOnce)
	f.must(err)
	mounts := []wire.Mount{
		{Source: "db.conf", Target: "/etc/db.conf", File: true},
		{Source: "seed.sql", Target: "/seed.sql", File: true},
		{Source: "scripts", Target: "/scripts"},
		{Content: "hunter2", Target: "/var/run/secrets/key", File: true},
	}
	ref, err := f.store(nil).Sidecar(t.Context(), f.database(), layer, "", mounts, "/app")
	f.must(err)

	config, files := f.pull(ref)
	if config.User != "4242:100" || len(config.Volumes) > 0 || config.Cmd[0] != "postgres" {
		t.Errorf("the configuration is %+v", config)
	}
	for _, want := range []file{
		{name: wire.Program, content: "the watchdog"},
		{name: "/etc/passwd", content: passwd + "\ngsd:x:4242:100::/home/gsd:/bin/sh\n"},
		{name: "/home/gsd/", uid: 4242},
		{name: "/data/", uid: 4242},
		{name: "/data/table", content: "rows", uid: 4242},
		{name: "/app/", uid: 4242},
		{name: "/etc/db.conf", uid: 4242},
		{name: "/seed.sql", uid: 4242},
		{name: "/scripts/", uid: 4242},
		{name: "/run/secrets/key", uid: 4242}, // without its content, which may be a secret
		// All else stays as it was.
		{name: "/app/server", content: "program"},
		{name: "/etc/"},
		{name: "/run/", uid: 7},
		{name: "/var/run", link: "../run"},
	} {
		got := files[want.name]
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestSidecarIsKeyedByItsInputs(t *testing.T) {
	f := newFixture(t)
	service, tester := f.database(), f.tester()
	sidecar := func(user, content string) string {
		mounts := []wire.Mount{{Content: content, Target: "/key", File: true}}
		ref, err := f.store(nil).Sidecar(t.Context(), service, tester, user, mounts, "")
		f.must(err)
		return ref
	}
	first := sidecar("postgres", "one")
	config, files := f.pull(first)
	if config.User != "999:998" || files["/etc/passwd"].content != passwd {
		t.Errorf("it runs as %s, with the users %q", config.User, files["/etc/passwd"].content)
	}

	f.requests = nil
	if sidecar("postgres", "two") != first || len(f.requests) != 2 {
		t.Errorf("new content of a mount made a new image, or cost more than a look-up: %q", f.requests)
	}
	if sidecar("1000", "one") == first {
		t.Error("another user got the same image")
	}
	if !strings.HasPrefix(first, f.recipe.Repository+"@sha256:") {
		t.Errorf("%s is not in the repository, by digest", first)
	}
}

func TestResolveUser(t *testing.T) {
	for user, want := range map[string]account{
		"":               {0, 0},
		"root":           {0, 0},
		"0:0":            {0, 0},
		"postgres":       {999, 998},
		"999":            {999, 998},
		"postgres:staff": {999, 50},
		"1001":           {1001, 0},
		"1001:1002":      {1001, 1002},
	} {
		got, err := resolveUser(user, passwd, groups)
		if got != want || err != nil {
			t.Errorf("resolveUser(%q) = %v, %v, want %v", user, got, err, want)
		}
	}
	for _, user := range []string{"nobody", "postgres:nogroup", "-1", "99999999999"} {
		if got, err := resolveUser(user, passwd, groups); err == nil {
			t.Errorf("resolveUser(%q) = %v, want an error", user, got)
		}
	}
}
