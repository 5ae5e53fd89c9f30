package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

func needWine(t *testing.T) string {
	t.Helper()
	wine := os.Getenv("GSD_TEST_WINE")
	if wine == "" {
		t.Skip("needs Wine; scripts/test-windows provides it")
	}
	return wine
}

func buildForWindows(t *testing.T, module, pkg, program string) {
	t.Helper()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, pkg)
	build.Dir, build.Env = module, append(os.Environ(), "GOOS=windows")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestWorkstationUnderWine(t *testing.T) {
	wine := needWine(t)
	p := newFolder(t, files{
		"test/a.test.js": nodeTest(passes), "package.json": `{"scripts": {"test": "node --test"}}`, "out.txt": "old",
	})
	program := filepath.Join(p.home, "gsd.exe")
	buildForWindows(t, "..", "./cmd/gsd", program)
	server := engineProxy(t, nil)
	server.Start()
	p.configure(benchEntry("linux", dockerURL(server), 64))
	// Wine shows the Linux root as drive Z:, and passes no XDG variable on.
	profile := "Z:" + strings.ReplaceAll(p.home, "/", `\`)
	p.sh("ln -s config " + filepath.Join(p.home, ".config"))
	launcher := "@set USERPROFILE=" + profile + "\r\n@" + profile + "\\gsd.exe %*\r\n"
	writeFile(t, filepath.Join(p.home, "gsd.cmd"), launcher)
	gsd := func(args ...string) *result {
		// Wine hands its own streams to a detached worker, so they are files, which nobody waits on.
		const script = `out=$(mktemp); "$@" >"$out" 2>"$out.err"; code=$?; cat "$out"; cat "$out.err" >&2; exit $code`
		args = append([]string{"-c", script, "sh", wine, "cmd", "/c", profile + `\gsd.cmd`}, args...)
		return p.startProgram("", "sh", args...).wait()
	}

	gsd("run", `test\a.test.js`).wantPass(1)

	const fails = `test('fails', () => { fs.writeFileSync('out.txt', 'new'); assert.fail('on purpose'); });`
	p.write(files{"test/b.test.js": nodeTest(fails)})
	gsd("run", "--async").wantCode(0).wantText("dispatched")
	gsd("wait").wantCode(1).wantCounts(1, 1, 0).wantText("test/b.test.js:2", "on purpose")
	applied := gsd("apply").wantCode(0)
	applied.require(p.read("out.txt") == "new", "out.txt was not replaced")

	p.write(files{"test/b.test.js": nodeTest(waits)})
	gsd("run", "--async").wantCode(0)
	gsd("wait", "--timeout", "1s").want(spec.Running, "")
	gsd("cancel").wantCode(0)
	gsd("wait").wantText("cancelled")
}

// onWineBench is onWindowsBench with a real watchdog: Wine runs the one that
// the build's files compile to, on its prefix's drive C:.
func (p *project) onWineBench(wine string) {
	drive := filepath.Join(os.Getenv("WINEPREFIX"), "drive_c")
	program := filepath.Join(drive, wire.Program+".exe")
	watchdog := func(args ...string) *exec.Cmd {
		cmd := exec.Command(wine, append([]string{program}, args...)...)
		cmd.Dir, cmd.Env = drive, append(os.Environ(), `WINEPATH=C:\nodejs`)
		return cmd
	}
	engine := p.onWindowsBench(func(stdin io.Reader, stdout io.Writer) {
		if err := errors.Join(os.RemoveAll(filepath.Join(drive, wire.ProjectDir)), watchdog("setup").Run()); err != nil {
			p.t.Error(err)
		}
		cmd := watchdog()
		cmd.Stdin, cmd.Stdout = stdin, stdout
		_ = cmd.Run() // the log tells
	})
	p.gsd("images", "build").wantCode(0)
	check(p.t, os.RemoveAll(filepath.Join(drive, wire.HooksDir)))
	check(p.t, os.CopyFS(filepath.Join(drive, wire.HooksDir), os.DirFS(filepath.Join(engine.context, "hooks"))))
	buildForWindows(p.t, filepath.Join(engine.context, "src"), "./cmd/gsd-watchdog", program)
}

func TestWindowsTargetUnderWine(t *testing.T) {
	wine := needWine(t)
	p := newFolder(t, files{
		"gsd.toml":  "image = 'example/windows:1'\nbuild = 'echo built>made.txt'\ntest = 'check \"a b\"'",
		"check.cmd": "@type made.txt\r\n@echo got %1\r\n@exit /b %CODE%\r\n",
	})
	p.onWineBench(wine)
	r := p.gsd("run", "--env", "CODE=0").want(spec.Passed, "")
	r.require(r.log(spec.LegTest) == "built\r\ngot \"a b\"\r\n", "the tests printed %q", r.log(spec.LegTest))
	p.gsd("run", "--env", "CODE=7").wantCode(1)

	if _, err := os.Stat(filepath.Join(os.Getenv("WINEPREFIX"), "drive_c/nodejs/node.exe")); err != nil {
		t.Log(`Node is not tested, as the prefix has no C:\nodejs`)
		return
	}

	p = p.in("../node")
	p.write(nodeProject(passes + "\ntest('fails', () => assert.fail('on purpose'));"))
	p.gsd("run").wantCounts(1, 1, 0).wantFailure("a.test.js", 3, "on purpose")
	p.gsd("run", "--failed").wantCounts(0, 1, 0)
	p.gsd("run", "a.test.js", "-t", "passes").wantPass(1)
	p.write(nodeProject(waits))
	p.gsd("run", "a.test.js", "--timeout", "10s").wantStuck("a.test.js", 2, "waits")
}
