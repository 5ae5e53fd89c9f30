//go:build unix

package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gsd/internal/agent/rewrite"
)

func TestTheProjectDecidesWhatIsRouted(t *testing.T) {
	tools := t.TempDir()
	for _, name := range []string{"psql", "jest", "corepack"} {
		must(t, os.WriteFile(filepath.Join(tools, name), nil, 0o755))
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	type files = map[string]string
	script := func(name, line string) string { return `{"scripts": {"` + name + `": "` + line + `"}}` }
	const (
		routed, other = "routed", "other" // any other result is a part of the reason for staying native
		dropsDatabase = "integration-test:\n\tpsql -c 'drop database a'\n\tgo test ./...\n"
		compose       = "services:\n  db:\n    image: postgres:17\n    ports: ['5433:5432']\n"
	)
	withCompose := func(test string) files {
		return files{"package.json": script("test", test), "compose.yaml": "services: {db: {image: a}, app: {build: .}}"}
	}
	for _, c := range []struct {
		line, want string
		files      files
	}{
		{"npm test", routed, files{"package.json": `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}}`}},
		{"npm test", "calls jest", files{"package.json": script("test", "jest")}},
		{"npm test", "calls corepack", files{"package.json": script("test", "corepack enable && node --test")}},
		{"make integration-test", "calls psql", files{"Makefile": dropsDatabase}},
		{"make integration-test", routed, files{"Makefile": dropsDatabase, "gsd.toml": `packages = ["postgresql-client"]`}},
		{"./mvnw test", routed, files{"mvnw": "#!/bin/sh\npsql"}},
		{"npm test", routed, files{"package.json": `{"devDependencies": {"@testcontainers/redis": "11"}}`}},
		{"npm test", "builds an image", files{"package.json": script("test", "docker build . && node --test")}},
		{"npm test", routed, withCompose("docker compose up -d db && node --test; docker compose down")},
		{"npm test", "builds an image", withCompose("docker compose up -d && node --test")},
		{"npm test", "../lib", files{"package.json": `{"dependencies": {"lib": "file:../lib"}}`, "../lib/a": ""}},
		{"cd ../other && npm test", "not a git repository", files{"../other/package.json": "{}"}},

		{"npm run unit", routed, files{"package.json": script("unit", "node --test")}},
		{"npm run check", other, files{"package.json": script("check", "tsc")}},
		{"npm run ship", "more than", files{"package.json": script("ship", "node --test && npm publish")}},
		{"make -C api check", routed, files{"api/Makefile": "check:\n\t./bin/all\n", "api/bin/all": "#!/bin/sh\ngo test"}},
		{"uv run bash -e scripts/test.sh", routed, files{"scripts/test.sh": "\ufeffcoverage run -m pytest\r\n"}},
		{"bash scripts/test.sh", other, files{"scripts/test.sh": "echo hello"}},
		{"./verify all", routed, files{"gsd.toml": `test = "make build && ./verify all"`}},
		{"npm run ship", routed, files{
			"package.json":             script("ship", "node --test"),
			".github/workflows/ci.yml": "{on: push, jobs: {a: {runs-on: ubuntu-latest, steps: [{run: npm run ship}]}}}",
		}},
		{"docker compose exec backend bash scripts/tests-start.sh", "your own Docker", nil},
		{"docker compose run --rm api uv run pytest -x", "your own Docker", nil},
		{"docker exec pytest ls", other, nil},
		{"./verify", other, files{"gsd.toml": `test = "./verify all"`}},
		{"cd api && tox", routed, files{"api/tox.ini": "", "gsd.toml": "[[suites]]\ndir = 'api'\ntest = 'tox'"}},

		{"DB=postgres://root:x@localhost:5433/a pytest", routed, files{"compose.yaml": compose}},
		{"DB=postgres://localhost:5432/a pytest", "localhost:5432", files{"compose.yaml": compose}},
		{"make schema; pytest", "that make schema prepares", files{"Makefile": "schema:\n\tuv run alembic upgrade head\n"}},
	} {
		s := sandbox(t, nil)
		for name, text := range c.files {
			write(t, filepath.Join(s.Project, name), text)
		}
		result := rewrite.Line(c.line, s.Project, s.Home, inspectFrom(s.Project))
		got := cmp.Or(nativeNote(result.Native), other)
		if len(result.Routed) > 0 {
			got = routed
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s in %v: got %q, want %q", c.line, c.files, got, c.want)
		}
	}
}
