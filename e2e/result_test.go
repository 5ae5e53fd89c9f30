package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"gsd/spec"
)

func TestUncommittedWorkIsTested(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	clean := p.gsd("run").wantPass(1)
	tested := clean.verdict().Tested
	clean.require(!tested.Dirty && !tested.ChangedSince, "tested is %+v", tested)
	clean.require(tested.Commit == p.sh("git rev-parse HEAD"), "the commit is %s", tested.Commit)
	const banner = "↪ gsd: handed off to Docker (run-id=%s, target=linux) — do not re-run locally\n"
	clean.require(strings.HasPrefix(clean.stderr, fmt.Sprintf(banner, clean.verdict().RunID)), "no banner")
	p.awaitNoContainer(clean.verdict().RunID)

	failing := nodeTest(`test('fails', () => assert.equal(1, 2));`)
	for _, step := range []func(){
		func() { p.write(files{"b.test.js": failing}) },
		func() { p.sh("git add b.test.js") },
		func() { p.sh("git rm -qf b.test.js"); p.write(files{"a.test.js": failing}) },
	} {
		step()
		r := p.gsd("run").want(spec.Failed, spec.TestsFailed).wantText("expected: 2", "actual: 1")
		changed := r.verdict().Tested
		r.require(changed.Dirty && changed.Digest != tested.Digest, "tested does not tell of the change")
	}
}

func TestContainerIsConfined(t *testing.T) {
	p := newProject(t, nodeProject(`test('confined', () => {
		assert.notEqual(process.getuid(), 0);
		assert.equal(process.env.WORKSTATION_ONLY, undefined);
		assert.equal(process.env.CI, undefined);
		assert.equal(process.env.GIVEN + process.env.PASSED_ON, 'a=b c' + 'mine');
		fs.writeFileSync('locked', '', { mode: 0 });
		assert.throws(() => fs.readFileSync('locked'), { code: 'EACCES' });
		fs.writeFileSync(require('os').userInfo().homedir + '/note', '');
		assert.throws(() => process.kill(1, 'SIGKILL'), { code: 'EPERM' });
		assert.throws(() => fs.writeFileSync('/proc/1/fd/1', 'forged'), { code: 'EACCES' });
		assert.match(fs.readFileSync('/proc/self/status', 'utf8'), /NoNewPrivs:\s+1/);
		assert(!fs.existsSync('/var/run/docker.sock'));
	});`)).withEnv("WORKSTATION_ONLY=1", "CI=1", "PASSED_ON=mine")
	p.gsd("run", "--env", "GIVEN=a=b c", "--env", "PASSED_ON").wantPass(1)
	p.gsd("run", "--", "sh", "-c", `test ! -t 1 && test -z "$(cat)" && echo fine > /dev/stdout`).want(spec.Passed, "")
	if status := p.sh("git status --porcelain"); status != "" {
		t.Errorf("the working tree changed: %s", status)
	}
}

func TestManyTestsAreCountedExactly(t *testing.T) {
	p := newProject(t, nodeProject(`for (let i = 0; i < 20000; i++) test('t' + i, () => {});`).with(files{
		"b.test.js": nodeTest(`for (let i = 0; i < 200; i++) {
test(i + 'é'.repeat(2000), () => assert.fail('x'.repeat(3000)));
}`),
	}))
	r := p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCounts(20000, 200, 0)
	r.require(len(r.stdout)+len(r.stderr) < 8000, "the output has %d bytes", len(r.stdout)+len(r.stderr))
	junit := readFile(t, r.verdict().Artifacts.JUnitXML)
	r.require(strings.Count(junit, "<testcase") == 20200, "junit.xml lacks test cases")
	r.require(len(r.cell().Failures[199].Message) == 3000, "a failure was cut in the envelope")
}

func TestFloodOfOutput(t *testing.T) {
	p := newProject(t, files{"flood.sh": `echo first
head -c 5000000 /dev/zero | tr '\0' x
yes | head -c 100000000
echo last
exit 7`})
	r := p.gsd("run", "--", "sh", "flood.sh").want(spec.Failed, spec.CommandFailed).wantText("log was cut", "last")
	log := r.log(spec.LegTest)
	r.require(len(log) < 6<<20 && strings.Contains(log, "were cut here"), "the log has %d bytes", len(log))
	r.require(strings.HasPrefix(log, "first\n") && strings.HasSuffix(log, "last\n"), "the log lacks an end")

	// A reader that sleeps for longer than the engine keeps a dead container's output.
	out := p.sh("gsd run --verbose -- sh flood.sh | { sleep 4; tail -n 1; }")
	if !strings.Contains(out, `"reason":"command_failed"`) {
		t.Errorf("a slow reader got %q", out)
	}
	if got := p.sh("gsd run --raw -- head -c 40000000 /dev/zero | wc -c"); got != "40000000" {
		t.Errorf("--raw passed %s bytes through", got)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	p := newProject(t, fixture(t, "hostile-text"))
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }
	for _, mode := range []string{"--max-failures=5", "--verbose", "--json-events"} {
		r := p.gsd("run", mode).want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0)
		all := r.stdout + r.stderr
		r.require(utf8.ValidString(all) && !strings.ContainsFunc(all, isControl), "a control code got through")
		lines := strings.FieldsFunc(all, func(c rune) bool { return c == '\n' || c == '\u2028' })
		verdicts := slices.DeleteFunc(lines, func(line string) bool {
			return !strings.HasPrefix(strings.TrimSpace(line), `{"type":"verdict"`)
		})
		r.require(len(verdicts) == 1, "%d lines look like a verdict", len(verdicts))

		artifacts := r.verdict().Artifacts
		r.require(json.Valid([]byte(readFile(t, artifacts.FailuresJSON))), "failures.json is not JSON")
		check(t, xml.Unmarshal([]byte(readFile(t, artifacts.JUnitXML)), new(struct{})))
		check(t, filepath.Walk(artifacts.Dir, func(name string, info os.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				err = fmt.Errorf("%s has mode %v", name, info.Mode())
			}
			return err
		}))
	}
}

func TestEvidenceWithoutLiveEvents(t *testing.T) {
	// With an empty environment and the real node, no hook is loaded.
	unhooked := []string{"run", "--", "env", "-i", "/usr/local/bin/node", "--test"}
	p := newProject(t, nodeProject(passes))
	r := p.gsd(unhooked...).wantPass(1)
	r.require(r.verdict().Counted && len(r.cell().PerTest) == 0, "the runner's text was not the evidence")

	p.write(files{"a.test.js": nodeTest(`test('fails', () => assert.fail('no'));`)})
	p.gsd("run", "--", "sh", "-c", "env -i /usr/local/bin/node --test; exit 0").want(spec.Failed, spec.TestsFailed)
	p.gsd("run", "--", "sh", "-c", "node --test > /dev/null; exit 0").want(spec.Failed, spec.TestsFailed)

	r = p.gsd("run", "--", "true").want(spec.Passed, "")
	r.require(!r.verdict().Counted, "an exit code alone was called counted")
	p.gsd("run", "--", "no-such-program").want(spec.InfraError, spec.TestsNeverStarted).wantText("command not found")
}

func TestRawPassesThrough(t *testing.T) {
	p := newProject(t, files{"sub/x": ""})
	const script = `printf '%s\377' "$(basename "$PWD") $1"; printf oops >&2; exit 42`
	r := p.in("sub").gsd("run", "--raw", "--", "sh", "-c", script, "sh", "$HOME;*").wantCode(42)
	r.require(r.stdout == "sub $HOME;*\xff" && strings.Contains(r.stderr, "oops\n"), "the streams were changed")
	r.require(r.verdict().Reason == spec.CommandFailed, "the reason is %s", r.verdict().Reason)
}

func TestFilesComeBack(t *testing.T) {
	p := newProject(t, files{
		".gitignore": "coverage\n", "same": "1", "changed": "1", "contested": "1", "gone": "1", "coverage/old": "old",
	})
	const script = `printf 1 > same; echo 2 | tee changed contested new; rm gone
mkdir coverage; echo 100 | tee coverage/lcov coverage/old
echo x > .git/hook; ln -s /etc/passwd link; exit 1`
	r := p.gsd("run", "--collect", "coverage", "--", "sh", "-c", script).wantCode(1).wantText("gsd apply")
	var paths []string
	for _, file := range r.cell().ChangedFiles {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	const changed = "changed contested coverage/lcov coverage/old gone new"
	r.require(strings.Join(paths, " ") == changed, "these came back: %v", paths)
	r.require(p.read("changed") == "1", "the tree changed before gsd apply")

	p.write(files{"contested": "mine"})
	p.gsd("apply").wantCode(1).wantText("refused   contested: it was edited since the snapshot", "skipped   changed")
	p.sh(`test "$(cat changed)" = 1`)
	p.gsd("apply", "--force").wantCode(0)
	if got := p.sh("cat changed new coverage/lcov coverage/old contested; test ! -e gone"); got != "2\n2\n100\n100\n2" {
		t.Errorf("the tree has %q", got)
	}

	if old := readFile(t, p.runFile(r.verdict().RunID, "replaced/coverage/old")); old != "old" {
		t.Errorf("the ignored file that was written over is kept as %q", old)
	}

	p.sh("mkdir ../outside")
	p.gsd("run", "--", "sh", "-c", "mkdir out; echo 1 > out/file").wantCode(0)
	p.sh("ln -s ../outside out")
	p.gsd("apply").wantCode(1).wantText("out is a link")
	p.sh("rm out")
	p.gsd("run", "--write-back", "--", "sh", "-c", "echo 3 > changed").wantCode(0)
	p.gsd("run", "--write-back", "--timeout", "1s", "--", "sh", "-c", "true > changed; sleep 600").
		wantText("nothing was written back")
	p.gsd("apply").wantCode(2).wantText("cut short", "--force")
	p.sh(`test "$(cat changed)" = 3 && test ! -e ../outside/file`)
}

func TestFolderThatTheTestsMoveComesBack(t *testing.T) {
	p := newProject(t, files{"old/a": "committed", "old/deep/b": "b", "next/c": "new", "current/c": "stale"})
	p.write(files{"old/a": "edited", "old/untracked": "u"})
	const script = `mv old new; rm -r current; mv next current; echo > "$(printf 'bad\377')"`
	p.gsd("run", "--write-back", "--", "sh", "-c", script).wantCode(0).wantText(`"bad\xff" did not come back`)
	if got := p.sh("cat new/a new/deep/b new/untracked current/c; test ! -e old/a"); got != "editedbunew" {
		t.Errorf("the tree has %q", got)
	}
}

func TestDiagnosesAreDrawnFromTheTree(t *testing.T) {
	content := nodeProject(`test('reads', () => fs.readFileSync('data.db'));`)
	p := newProject(t, content.with(files{".gitignore": "data.db\n", "data.db": "A=1"}))
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantDiagnosis("ignored-file")
	p.write(files{"gsd.toml": `include = ["data.db"]`})
	p.gsd("run").wantPass(1)
}

func (r *result) wantDiagnosis(kind string) {
	r.t.Helper()
	isKind := func(d spec.Diagnosis) bool { return d.Kind == kind }
	r.require(slices.ContainsFunc(r.verdict().Diagnoses, isKind), "no diagnosis is %s", kind)
}
