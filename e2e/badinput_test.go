package e2e

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"gsd/spec"
)

func TestNoEngine(t *testing.T) {
	p := newFolder(t, nodeProject(passes))
	socket := filepath.Join(scratch, unique())
	p = p.withEnv("DOCKER_HOST=unix://" + socket)
	p.gsd("run").
		want(spec.InfraError, spec.LegFailed).wantLegFailure(spec.LegConnect, 20).wantText("no such file", "start Docker")

	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	check(t, err)
	listener.SetUnlinkOnClose(false)
	check(t, listener.Close())
	p.gsd("run").wantLegFailure(spec.LegConnect, 20).wantText("connection refused")
	p.gsd("wait", p.dispatch()).wantLegFailure(spec.LegConnect, 20)
}

func TestBadRequestsAreRefusedBeforeDocker(t *testing.T) {
	p := newFolder(t, nodeProject(passes)).withEnv("DOCKER_HOST=unix:///nonexistent")
	for _, c := range []struct{ args, says string }{
		{"run nothing.js", `"nothing.js" matches no file`},
		{"run ../elsewhere", "not in the project"},
		{"run --nope", "unknown flag"},
		{"run --timeout soon", "not a positive duration"},
		{"run --target linx", `did you mean "linux"`},
		{"run --target windows", "no bench runs windows"},
		{"run --bench nope", `no bench is named "nope"`},
		{"run --framework jets", "unknown framework"},
		{"run --memory 512", "at least 32m"},
		{"run --collect ../x", "outside the project"},
		{"run --install-secret NOT_SET_ANYWHERE", "is not set"},
		{"run --config missing.toml", "missing.toml"},
		{"run --quiet --verbose", "do not go together"},
		{"run --head=", "--head is empty"},
		{"run --", "no command follows"},
	} {
		p.gsd(strings.Fields(c.args)...).want(spec.InfraError, spec.Usage).wantLegFailure(spec.LegConfig, 21).wantText(c.says)
	}
	// The latest run is the one that was refused, never an earlier one.
	refused := p.in("..").gsd("run", "--nope", "--source", p.dir).verdict().RunID
	p.gsd("rnu").want(spec.InfraError, spec.Usage).wantText("gsd run")
	p.gsd("a.test.js").want(spec.InfraError, spec.Usage).wantText("`gsd run a.test.js`")
	p.gsd("version").want(spec.InfraError, spec.Usage).wantText("`gsd --version`")
	p.gsd("wait").want(spec.InfraError, spec.Usage).wantText(refused)

	p.write(files{"gsd.toml": "\n\nimgae = 'x'\n"})
	p.gsd("run").want(spec.InfraError, spec.Usage).wantText("gsd.toml:3", `did you mean "image"`)
	p.configure("[limits]\nmemroy = '1g'")
	p.gsd("run").want(spec.InfraError, spec.Usage).wantText("config.toml:2", `"limits.memory"`)
	p.gsdWithInput(`{"repo": ".", "tagret": "linux"}`, "submit", "--execute").
		want(spec.InfraError, spec.Usage).wantText("tagret")
}

func TestSubmitPrintsTheSpecNormalised(t *testing.T) {
	p := newFolder(t, nil)
	p.gsdWithInput(`{"repo": ".", "targets": ["Linux"]}`, "submit").
		wantCode(0).wantText(`"target":"linux"`, `"overrunFactor":1.5`)
	p.gsdWithInput(`{"repo": ".", "framework": "jets"}`, "submit").wantCode(2).wantText(`unknown framework "jets"`)
}

func TestDetectGoesByTheConfiguredCommand(t *testing.T) {
	newFolder(t, files{"package.json": `{"scripts": {"test": "mocha"}}`, "gsd.toml": `test = "node --test"`}).
		gsd("detect", "--json").wantCode(0).wantText(`"framework":"node"`)
}

func TestProjectFileInAFolderIsNotPassedOverInSilence(t *testing.T) {
	p := newFolder(t, files{"api/gsd.toml": "test = 'false'"}).withEnv("DOCKER_HOST=unix:///nonexistent")
	p.sh("git init -q")
	p.in("api").gsd("run", "--", "true").wantText("api/gsd.toml is not read")
}

func TestTreePastTheLimitIsRefused(t *testing.T) {
	p := newFolder(t, nodeProject(passes).with(files{"db/schema.sql": "x"})).withEnv("DOCKER_HOST=unix:///nonexistent")
	p.sh("truncate -s 17G db/dump.sql")
	p.gsd("run").wantLegFailure(spec.LegSnapshot, 18).wantText("db/dump.sql (17GiB)", `exclude = ["db/dump.sql"]`)
	p.write(files{"gsd.toml": `exclude = ["db/dump.sql"]`})
	p.gsd("run").wantLegFailure(spec.LegConnect, 20)
}

func TestNothingDetected(t *testing.T) {
	newFolder(t, files{"notes.txt": ""}).
		gsd("run").want(spec.InfraError, spec.Usage).wantText("found no tests", "--framework")
	p := newFolder(t, files{"api/go.mod": "module api", "api/a_test.go": "package api"})
	p.gsd("detect").wantCode(0).wantText("api/go.mod")
	p.gsd("detect", "api", "--json").wantCode(0).wantText(`"framework":"go"`)
}

func TestBadRunIDs(t *testing.T) {
	p := newFolder(t, nodeProject(passes)).withEnv("DOCKER_HOST=unix:///nonexistent")
	p.gsd("status").wantCode(2).wantText("has no run")
	for _, id := range []string{"twin-1", "twin-2"} {
		p.gsdWithInput(`{"repo": ".", "runId": "`+id+`"}`, "submit", "--execute").wantLegFailure(spec.LegConnect, 20)
	}
	p.gsdWithInput(`{"repo": ".", "runId": "twin-1"}`, "submit", "--execute").
		want(spec.InfraError, spec.Usage).wantText("already in use")
	for id, says := range map[string]string{
		"twin":           "ambiguous",
		"nope":           "unknown run",
		"../runs/twin-1": "not a run id",
		"":               "not a run id",
	} {
		p.gsd("wait", id).want(spec.InfraError, spec.Usage).wantText(says)
		p.gsd("status", id).wantCode(2).wantText(says)
	}

	p.gsdWithInput(`{"repo": ".", "runId": "-dash"}`, "submit", "--execute", "--async").wantCode(0)
	p.gsd("wait", "--", "-dash").wantLegFailure(spec.LegConnect, 20)

	writeFile(t, p.runFile("twin-1", "run.json"), `{"version": 1, "run_`)
	p.gsd("wait", "twin-1").wantCode(2).wantText("run.json is damaged")
	p.gsd("status", "twin-2").wantCode(0).wantText("state=done run-id=twin-2 exit=2 outcome=infra_error")
	p.gsd("ls").wantCode(0).wantText("twin-2", "run.json is damaged")
}

func TestFailingSetUpLegs(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	for leg, code := range map[spec.Leg]int{spec.LegInstall: 13, spec.LegBuild: 14} {
		p.write(files{"gsd.toml": string(leg) + " = 'echo it broke >&2; exit 3'"})
		p.gsd("run").
			want(spec.InfraError, spec.LegFailed).wantLegFailure(leg, code).wantText("│ it broke", "exited with code 3")
		p.write(files{"gsd.toml": string(leg) + " = ['sleep', '600']"})
		p.gsd("images", "build").wantCode(0)
		r := p.gsd("run", "--setup-timeout", "4s").wantLegFailure(leg, code).wantText("set-up budget")
		p.awaitNoContainer(r.verdict().RunID)
	}
	p.sh("rm gsd.toml")
	p.gsd("run", "--network", "no-such-network").wantLegFailure(spec.LegStart, 12)
}
