package services

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

const dbWithA = "services: {db: {image: a, environment: {A: '${A:-default}'}}}"

// variableCases each give the service db the variable A.
var variableCases = map[string]struct {
	files map[string]string
	want  string
}{
	"the .env beside an included file": {map[string]string{
		"compose.yaml": "include: [sub/db.yaml]", "sub/db.yaml": dbWithA, "sub/.env": "A=beside",
	}, "beside"},
	"the top .env comes first": {map[string]string{
		"compose.yaml": "include: [sub/db.yaml]", "sub/db.yaml": dbWithA, "sub/.env": "A=beside", ".env": "A=top",
	}, "top"},
	"the env_file of an include": {map[string]string{
		"compose.yaml": "include: [{path: sub/db.yaml, env_file: [one, two]}]", "sub/db.yaml": dbWithA,
		"sub/.env": "A=beside", "one": "A=one", "two": "A=two",
	}, "two"},
	"the project_directory of an include": {map[string]string{
		"compose.yaml": "include: [{path: sub/db.yaml, project_directory: other}]",
		"sub/db.yaml":  "services: {db: {image: a, env_file: vars}}", "other/vars": "A=other",
	}, "other"},
	"an included file's variables stay its own": {map[string]string{
		"compose.yaml": "include: [sub/x.yaml]", "compose.override.yaml": dbWithA,
		"sub/x.yaml": "services: {x: {image: a}}", "sub/.env": "A=beside",
	}, "default"},
	"COMPOSE_FILE": {map[string]string{
		"compose.yaml": dbWithA, "ops/a.yaml": dbWithA, "b.yaml": "services: {db: {environment: {A: b}}}",
		".env": "COMPOSE_FILE=ops/a.yaml:b.yaml",
	}, "b"},
	"COMPOSE_PROJECT_NAME": {map[string]string{
		"compose.yaml": "name: shop\nservices: {db: {image: a, environment: {A: '${COMPOSE_PROJECT_NAME}'}}}",
	}, "shop"},
	"a raw env_file": {map[string]string{
		"compose.yaml": "services: {db: {image: a, env_file: [{path: vars, format: raw}]}}", "vars": "# a\nA='go$od' #x",
	}, "'go$od' #x"},
}

func TestVariablesAreThoseOfCompose(t *testing.T) {
	for name, c := range variableCases {
		t.Run(name, func(t *testing.T) {
			if got := named(t, mustFind(t, c.files), "db").Env["A"]; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if got, ok := askCompose(t, c.files); ok && got != c.want {
				t.Errorf("Compose itself gives %q, and not %q", got, c.want)
			}
		})
	}
}

// askCompose returns what docker-compose makes of the variable A, if that program is installed.
func askCompose(t *testing.T, files map[string]string) (string, bool) {
	version, _ := exec.Command("docker-compose", "version", "--short").Output()
	if len(version) == 0 || version[0] == '1' {
		return "", false
	}
	cmd := exec.Command("docker-compose", "config", "--format=json")
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	for name, text := range files {
		file := filepath.Join(cmd.Dir, name)
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", file)
		}
	}
	var config struct {
		Services map[string]struct{ Environment map[string]string }
	}
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &config) != nil {
		t.Fatalf("docker-compose: %v: %s", err, out)
	}
	return strings.ReplaceAll(config.Services["db"].Environment["A"], "$$", "$"), true
}

func named(t *testing.T, all []spec.Service, name string) spec.Service {
	t.Helper()
	i := slices.IndexFunc(all, func(s spec.Service) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s in %+v", name, all)
	}
	return all[i]
}

// untracked is a tree that sends its .env without listing it.
type untracked struct{ tree }

func (u untracked) Paths() []string {
	return slices.DeleteFunc(u.tree.Paths(), func(name string) bool { return name == ".env" })
}

func TestAnIncludedEnvFileCountsAndIsNotKept(t *testing.T) {
	files := untracked{tree{files: map[string]string{"compose.yaml": dbWithA, ".env": "A=private"}}}
	found, err := Find(toolchain.Source{Tree: files, Dir: "."}, spec.Settings{})
	if err != nil || found[0].Env["A"] != "private" || !found[0].Private {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestKeysThatAreHonoured(t *testing.T) {
	found := mustFind(t, map[string]string{"init.sql": "", ".env": "COMPOSE_PROFILES=x", "compose.yaml": `
services:
  a: {image: a}
  b: {image: b, profiles: [x]}
  db:
    image: db
    platform: linux/amd64
    links: ["a:other"]
    depends_on: {b: {condition: service_healthy, required: false}}
    volumes: ["${PWD}/init.sql:/init.sql:ro,z", {type: tmpfs, target: /t, tmpfs: {size: 1m}}]
    hostname: one
    restart: on-failure:3
    post_start: [{command: touch /x, user: root, environment: [A=1]}]
    deploy: {resources: {limits: {cpus: "0.5", memory: 64m}}}
    shm_size: 2g
    ulimits: {nofile: 100, memlock: {soft: -1, hard: -1}}
    extra_hosts: ["host.docker.internal:host-gateway"]
    read_only: false
    x-note: idle`})
	want := spec.Service{
		Name: "db", Image: "db", Platform: "linux/amd64", Aliases: []string{"host.docker.internal", "one"},
		Needs: []string{"a", "b"}, NeedsStarted: []string{"a"}, Env: map[string]string{"HOSTNAME": "one"},
		Retries: 3, Tmpfs: []string{"/t:size=1048576,mode=1777"},
		Mounts:    []spec.Mount{{Source: "init.sql", Target: "/init.sql", File: true, ReadOnly: true}},
		PostStart: []spec.ServiceCommand{{Argv: []string{"touch", "/x"}, User: "root", Env: map[string]string{"A": "1"}}},
		Limits:    spec.Limits{Memory: 64 << 20, CPUs: 0.5},
		Tuning: spec.Tuning{ShmSize: 2 << 30, Ulimits: map[string]spec.Ulimit{
			"nofile": {Soft: 100, Hard: 100}, "memlock": {Soft: -1, Hard: -1},
		}},
	}
	if got := named(t, found, "db"); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOtherKeysAreRefused(t *testing.T) {
	for _, key := range []string{
		"read_only: true", "sysctls: {a: 1}", "cap_drop: [ALL]", "dns: 192.0.2.1", "scale: 2", "deploy: {replicas: 2}",
		"network_mode: none", "ulimits: {rtprio: 9}", "extra_hosts: ['a:192.0.2.1']", "security_opt: [seccomp=unconfined]",
		"build: {context: ., secrets: [a]}", "enviroment: {A: 1}", "post_start: [{command: a, privileged: true}]",
		"networks: {a: {ipv6_address: '2001:db8::1'}}", "volumes: [{type: image, source: a, target: /a}]",
		"volumes: [{type: volume, source: a, target: /a, volume: {subpath: b}}]",
		"deploy: {resources: {reservations: {devices: [{capabilities: [gpu]}]}}}",
	} {
		found := mustFind(t, map[string]string{"compose.yaml": "services:\n  db:\n    image: a\n    " + key})
		name, _, _ := strings.Cut(key, ":")
		if refusal := found[0].Refusal; refusal == nil || !strings.Contains(refusal.Message, name) {
			t.Errorf("%s: got %v", key, refusal)
		}
	}
}

// A key that is listed as honoured, and that nothing reads, would be ignored in silence.
func TestEachHonouredKeyIsRead(t *testing.T) {
	read := []string{"init"} // a service's first process is always one
	for field := range reflect.TypeFor[definition]().Fields() {
		read = append(read, cmp.Or(field.Tag.Get("yaml"), strings.ToLower(field.Name)))
	}
	for key := range strings.FieldsSeq(honouredKeys[""]) {
		if !slices.Contains(read, key) {
			t.Errorf("nothing reads %s", key)
		}
	}
}

func TestASharedVolumeIsRefused(t *testing.T) {
	found := mustFind(t, map[string]string{"compose.yaml": `
services:
  certs: {image: a, volumes: ["keys:/out", /own]}
  db: {image: b, volumes: ["keys:/in", /own], depends_on: [certs]}`})
	if found[0].Refusal != nil || found[1].Refusal == nil || !strings.Contains(found[1].Refusal.Message, "volume keys") {
		t.Errorf("got %v and %v", found[0].Refusal, found[1].Refusal)
	}
}

func TestJobsAndTheProjectsOwnService(t *testing.T) {
	files := map[string]string{"Dockerfile": "", ".env.test": "OWN=1", "compose.yaml": `
services:
  app:
    build: .
    ports: ["3000:3000"]
    env_file: .env
    environment: {DATABASE_URL: "postgres://u:p@db:5432/x", KEY: k, NODE_ENV: production, OWN: 2}
  db: {image: "postgres:17"}
  db-migrate: {build: ., depends_on: [db]}
  schema-tool: {image: flyway/flyway, depends_on: [db]}
  worker: {build: ., depends_on: [db]}`}
	found := mustFind(t, files)
	chosen, err := Choose(found, spec.Needs{Services: []string{"db"}}, spec.Needs{})
	var names []string
	for _, s := range chosen {
		names = append(names, s.Name)
	}
	if want := []string{"db", "db-migrate", "schema-tool"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("chose %v, want %v: %v", names, want, err)
	}
	got := TestVariables(toolchain.Source{Tree: tree{files: files}, Dir: "."}, found)
	if want := map[string]string{"DATABASE_URL": "postgres://u:p@db:5432/x", "KEY": "k"}; !maps.Equal(got, want) {
		t.Errorf("the tests get %v, want %v", got, want)
	}
}

func TestAComposeFileForTests(t *testing.T) {
	files := map[string]string{"docker-compose.test.yml": "services: {db: {image: b, ports: ['5433:5432']}}"}
	if found := mustFind(t, files); len(found) != 1 || found[0].Name != "db" {
		t.Errorf("by itself: %+v", found)
	}
	files["compose.yaml"] = "services: {db: {image: a, ports: ['5432:5432']}}"
	if found := mustFind(t, files); named(t, found, "db").Image != "a" || named(t, found, "db-for-tests").Image != "b" {
		t.Errorf("beside the usual file: %+v", found)
	}
	files["docker-compose.test.yml"] = "services: {db: {environment: {A: 1}}}"
	if found := mustFind(t, files); len(found) != 1 || len(found[0].Env) != 0 {
		t.Errorf("with no port of its own: %+v", found)
	}
}

func TestAServiceKeepsItsImagesHome(t *testing.T) {
	var image images.Image
	image.Config.Env = []string{"HOME=/var/lib/rabbitmq"}
	launch, err := Launch(spec.Service{Command: []string{"serve"}}, image)
	if err != nil || len(launch.Env) != 1 || launch.Env[0].Value != "/var/lib/rabbitmq" {
		t.Errorf("got %+v, %v", launch.Env, err)
	}
}
