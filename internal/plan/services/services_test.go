package services

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// tree is a project's files. Those with the content "ignored" stay behind.
type tree struct {
	toolchain.Tree
	files map[string]string
}

func (t tree) Paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.files)), t.LeftBehind)
}
func (t tree) LeftBehind(name string) bool    { return t.files[name] == "ignored" }
func (t tree) IsLink(string) bool             { return false }
func (t tree) Stat(name string) (int64, bool) { return int64(len(t.files[name])), false }

func (t tree) Read(name string) ([]byte, error) {
	text, ok := t.files[name]
	if !ok || t.LeftBehind(name) {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func find(t *testing.T, files map[string]string) ([]spec.Service, error) {
	t.Helper()
	config, err := spec.ParseProject(strings.NewReader(files[spec.ProjectFile]))
	if err != nil {
		t.Fatal(err)
	}
	return Find(toolchain.Source{Tree: tree{files: files}, Dir: "."}, config.Settings)
}

func mustFind(t *testing.T, files map[string]string) []spec.Service {
	t.Helper()
	found, err := find(t, files)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

const wholeCompose = `
include: [ops/cache.yaml]
x-shared: &shared
  restart: always
services:
  db:
    <<: *shared
    extends: {file: ops/base.yaml, service: postgres}
    container_name: shop-db
    environment:
      - POSTGRES_PASSWORD=${PASSWORD}
      - FROM_WORKSTATION
    ports: ["5432:5432"]
    depends_on: [cache]
    volumes:
      - data:/var/lib/postgresql/data
      - ./dumps:/dumps
    secrets: [key]
secrets:
  key: {file: ./key.txt}
`

func TestFindReadsWhatComposeDoes(t *testing.T) {
	t.Setenv("FROM_WORKSTATION", "leaked")
	files := map[string]string{
		"compose.yaml": wholeCompose,
		"compose.override.yaml": `
services:
  db:
    ports: !override ["127.0.0.1:${PORT:-5434}:5432", "53:53/udp"]
    restart: !reset null`,
		"ops/base.yaml": `
services:
  postgres:
    image: postgres:17
    command: postgres -c 'fsync=off'
    env_file: db.env
    healthcheck: {test: pg_isready, interval: 2s, retries: 5}
    volumes: ["./init:/docker-entrypoint-initdb.d:ro"]`,
		"ops/cache.yaml": "services: {cache: {image: 'redis:8', mem_limit: 64m, tmpfs: '/d:uid=9,dev'}}",
		"ops/db.env":     "POSTGRES_DB=shop\n", "ops/init/1.sql": "",
		".env": "PASSWORD=secret\n", "key.txt": "", "dumps": "ignored",
	}
	want := []spec.Service{
		{Name: "cache", Aliases: []string{}, Image: "redis:8", Env: map[string]string{},
			Limits: spec.Limits{Memory: 64 << 20}, Ports: []spec.Port{{Target: 6379}}, Tmpfs: []string{"/d:uid=9"}},
		{
			Name: "db", Aliases: []string{"shop-db"}, Image: "postgres:17", Needs: []string{"cache"},
			NeedsStarted: []string{"cache"},
			Command:      []string{"postgres", "-c", "fsync=off"},
			Env:          map[string]string{"POSTGRES_DB": "shop", "POSTGRES_PASSWORD": "secret"},
			Ports:        []spec.Port{{Target: 5432, Published: 5434}},
			Health:       &spec.Health{Test: []string{"CMD-SHELL", "pg_isready"}, Interval: 2e9, Retries: 5},
			Mounts: []spec.Mount{
				{Source: "ops/init", Target: "/docker-entrypoint-initdb.d", ReadOnly: true},
				{Target: "/var/lib/postgresql/data"},
				{Target: "/dumps"}, {Source: "key.txt", Target: "/run/secrets/key", File: true, ReadOnly: true},
			},
		},
	}
	if got := mustFind(t, files); !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}

	for name, text := range files {
		if text != "ignored" {
			files[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		}
	}
	if got := mustFind(t, files); !reflect.DeepEqual(got, want) {
		t.Errorf("with a byte order mark and CRLF: %+v", got)
	}
}

func TestTablesAreAlwaysStarted(t *testing.T) {
	found := mustFind(t, map[string]string{
		"ops/test.yaml": "services: {db: {build: ., ports: ['5432:5432']}, mail: {image: mail}}",
		spec.ProjectFile: `
compose = "ops/test.yaml"
[services.db]
image = "postgres:17"
env = { POSTGRES_PASSWORD = "a$b" }
[services.cache]
image = "redis:8"
ports = ["6380:6379", 7000]
healthcheck = { test = ["CMD", "redis-cli", "ping"], retries = 2 }`,
	})
	chosen, err := Choose(found, spec.Needs{}, spec.Needs{})
	if err != nil || len(chosen) != 2 {
		t.Fatalf("chose %+v: %v", chosen, err)
	}
	got := fmt.Sprint(chosen[0].Ports, chosen[0].Health.Retries, chosen[1].Ports, chosen[1].Env)
	if want := "[{6379 6380} {7000 0}] 2 [{5432 5432}] map[POSTGRES_PASSWORD:a$b]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if found := mustFind(t, map[string]string{"compose.yaml": "[", spec.ProjectFile: "compose = false"}); found != nil {
		t.Errorf("with compose = false: %+v", found)
	}
}

func TestOnlyAWantedServiceIsRefused(t *testing.T) {
	for key, want := range map[string]string{
		"privileged: true":                      "asks for privileged",
		"cap_add: [SYS_ADMIN]":                  "asks for cap_add",
		"devices: [/dev/kvm]":                   "asks for devices",
		"network_mode: host":                    "asks for network_mode: host",
		"pid: host":                             "asks for pid: host",
		"volumes: ['/srv/files:/files']":        "asks for the host's /srv/files",
		"volumes: ['../up:/up']":                "asks for the host's ../up",
		"volumes: ['~/notes:/notes']":           "asks for the host's ~/notes",
		"env_file: /srv/vars":                   "asks for the host's /srv/vars",
		"env_file: .env":                        "needs .env, which is not among",
		"volumes: ['./local.conf:/etc/a.conf']": "needs local.conf",
		"build: .":                              "built from a Dockerfile",
		"environment: {A: '${TOKEN:?}'}":        "needs the variable TOKEN",
		"ports: ['${OUT}:${IN}']":               "needs the variable",
		"depends_on: [db]":                      "depends on itself",
	} {
		found := mustFind(t, map[string]string{
			"compose.yaml": "services:\n  db:\n    image: postgres:17\n    " + key,
			".env":         "ignored", "local.conf": "ignored",
		})
		if chosen, err := Choose(found, spec.Needs{}, spec.Needs{Services: []string{"db"}}); err != nil || len(chosen) > 0 {
			t.Errorf("%s: unwanted, it gave %v, %v", key, chosen, err)
		}
		_, err := Choose(found, spec.Needs{Services: []string{"db"}}, spec.Needs{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", key, err, want)
		}
	}
}

func TestBadComposeFiles(t *testing.T) {
	for text, want := range map[string]string{
		"services: [":                                              "yaml: line 1",
		"services: [db]":                                           "services must be a mapping",
		"services: {db: 3}":                                        "the service db must be a mapping",
		"services: {db: {}}":                                       "neither image nor build",
		"include: [compose.yaml]":                                  "includes or extends itself",
		"include: [/srv/other.yaml]":                               "no such file",
		"services: {db: {image: a, ports: ['x:y']}}":               "the service db",
		"services: {db: {image: a, depends_on: [b]}}":              "depends on b",
		"services: {db: {extends: {file: ../a.yaml, service: b}}}": "no such file",
		"services: {'a b': {image: a}}":                            "cannot be a host name",
		strings.Repeat("#", maxFileBytes+1):                        "larger than 1 MiB",
	} {
		_, err := find(t, map[string]string{"compose.yaml": text})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "compose.yaml") {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestDamagedFilesGiveServicesOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	words := strings.SplitAfter(wholeCompose, " ")
	for range 500 {
		damaged := slices.Clone(words)
		damaged[random.IntN(len(words))] = []string{"", "3\n", "[] ", "{}\n", "null\n", "${"}[random.IntN(6)]
		files := map[string]string{
			"compose.yaml": strings.Join(damaged, ""), "ops/cache.yaml": "services: {cache: {image: a}}",
			"ops/base.yaml": "services: {postgres: {image: a}}",
		}
		if _, err := find(t, files); err != nil && spec.LegConfig.Fail(err).Leg != spec.LegServices {
			t.Fatalf("%s: %v", files["compose.yaml"], err)
		}
	}
}

func TestTwoServicesOnOnePort(t *testing.T) {
	found := mustFind(t, map[string]string{"compose.yaml": `
services:
  dev: {image: "postgres:17", ports: ["5432:5432"]}
  test: {image: "postgres:17", ports: ["5433:5432"]}`})
	_, err := Choose(found, spec.Needs{Services: []string{"dev", "test"}}, spec.Needs{})
	if err == nil || !strings.Contains(err.Error(), "port 5432") {
		t.Errorf("with both wanted: %v", err)
	}
	// The tests have moved from one to the other.
	chosen, err := Choose(found,
		spec.Needs{Services: []string{"test"}}, spec.Needs{Services: []string{"dev"}})
	if err != nil || len(chosen) != 1 || chosen[0].Name != "test" {
		t.Errorf("chose %+v: %v", chosen, err)
	}
}
