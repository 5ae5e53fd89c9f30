package e2e

import (
	"slices"
	"strings"
	"testing"

	"gsd/images"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// windowsJob runs gsd against the fake Windows engine, and returns the job that it sent.
func windowsJob(t *testing.T, content files, args ...string) (wire.Job, *windowsEngine) {
	t.Helper()
	p := newFolder(t, content)
	jobs := make(chan wire.Job, 1)
	engine := p.onWindowsBench(failingWatchdog(t, jobs))
	p.gsd(append([]string{"run"}, args...)...).wantCode(1).require(len(jobs) == 1, "no job was sent")
	job := <-jobs
	for _, step := range slices.Concat(job.Install, job.Build, []wire.Step{*job.Test}) {
		if step.Argv[0] == "sh" || slices.ContainsFunc(step.Env, func(v wire.Var) bool {
			return v.Name == "PATH" && (v.Sep != ";" || strings.Contains(v.Value, "/"))
		}) {
			t.Errorf("a step is spelled for Linux: %+v", step)
		}
	}
	engine.mu.Lock()
	defer engine.mu.Unlock()
	return job, engine
}

func wantArgv(t *testing.T, step wire.Step, argv ...string) {
	t.Helper()
	if !slices.Equal(step.Argv, argv) {
		t.Errorf("the command is %q, want %q", step.Argv, argv)
	}
}

func TestWindowsEngineAcceptsAWholeRun(t *testing.T) {
	job, engine := windowsJob(t, nodeProject(passes).with(files{
		"package.json": `{"scripts": {"test": "node --test"}, "dependencies": {"ms": "2"}}`,
	}), "--node", "22", "--cpus", "64", "--memory", "1g")
	wantArgv(t, job.Install[0], "npm", "install", "--no-save", "--include=dev")
	wantArgv(t, *job.Test, "npm", "run", "test")
	if !slices.Contains(engine.pulled, images.WindowsBase) || engine.args["VERSION"] != "22" {
		t.Errorf("pulled %q and built with %q, want Node 22 on Server Core", engine.pulled, engine.args)
	}
	host := engine.created[0].HostConfig
	if len(engine.created) != 1 || host.Memory != 1<<30 || host.NanoCPUs == 0 || len(host.Mounts) != 1 {
		t.Errorf("created %d containers, the first with %+v; want one, with caps and npm's cache", len(engine.created), host)
	}
}

func TestWindowsSelectionNeedsNoShell(t *testing.T) {
	job, _ := windowsJob(t, nodeProject(passes), "a.test.js", "-t", `it's 100% "a" & b$`)
	wantArgv(t, *job.Test, "npm", "run", "test")
	if s := job.Selection; s == nil || s.Pattern != `it's 100% "a" & b$` || len(s.Paths) != 1 {
		t.Errorf("the selection is %+v", s)
	}
}

func TestWindowsRunsAProjectsOwnImageAndLines(t *testing.T) {
	job, _ := windowsJob(t, files{"gsd.toml": `
image = 'example/windows:1'
build = 'make "a b"'
test = "check.exe\r\n"`})
	wantArgv(t, job.Build[0], "cmd", "/c", `make "a b"`)
	wantArgv(t, *job.Test, "cmd", "/c", "check.exe")
}

func TestWindowsRefusesWhatItCannotRun(t *testing.T) {
	for want, content := range map[string]files{
		"no go image for Windows":      {"go.mod": "module a\n", "a_test.go": "package a\n"},
		"packages cannot be installed": nodeProject(passes).with(files{"gsd.toml": "packages = ['jq']"}),
	} {
		t.Run(want, func(t *testing.T) {
			p := newFolder(t, content)
			p.onWindowsBench(nil)
			p.gsd("run", "-t", "a").want(spec.InfraError, spec.Usage).wantText(want, "hint")
		})
	}
}
