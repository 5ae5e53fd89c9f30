package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"gsd/spec"
)

func TestRunFlagsTakeEffect(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	p.gsd("run", "a.test.js", "-t", "nothing", "--allow-no-tests").want(spec.Passed, "")
	p.withEnv("GSD_TEST_VERBOSE=1").gsd("run", "--", "echo", "shown").wantText("] shown\n")
	r := p.gsd("run", "--quiet", "--", "sh", "-c", "echo hidden; exit 1").wantCode(1)
	r.require(strings.Count(r.stdout, "\n") == 1, "there is more than the verdict")

	p.dispatch("--", "sh", "-c", "sleep 1; echo late")
	p.gsd("logs", "-f").wantCode(0).wantText("late")

	p.write(files{"spec.json": `{"repo": ".", "testCommand": ["true"]}`})
	p.gsd("submit", "--spec-file", "spec.json", "--execute").want(spec.Passed, "").wantText(`{"schema_version":`)
}

func TestProjectsVariablesReachTheLegsAlone(t *testing.T) {
	// A watchdog with this variable would fail to start.
	p := newProject(t, files{"gsd.toml": `
build = 'printenv GOMEMLIMIT > built'
env = { GOMEMLIMIT = 'malformed', WHO = 'project' }`})
	p.gsd("run", "--raw", "--env", "WHO=flag", "--", "sh", "-c", "cat built; echo $WHO").
		wantCode(0).wantText("malformed\nflag\n")
}

func TestApplyTakesOneCellsFiles(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	p.gsd("run", "--node", "22,24", "--", "sh", "-c", "node -v > version").wantCode(0)
	p.gsd("apply").wantCode(2).wantText("--cell: linux-node22, linux-node24")
	p.gsd("apply", "--cell", "linux-node22").wantCode(0)
	if got := p.read("version"); !strings.HasPrefix(got, "v22.") {
		t.Errorf("the tree has %q", got)
	}
}

func TestEveryReportHasJSON(t *testing.T) {
	p := newProject(t, nodeProject(passes))
	p.gsd("run").wantPass(1)
	commands := []string{
		"wait", "status", "ls", "logs", "cancel", "apply", "stats", "doctor", "detect", "images ls node",
	}
	for _, command := range commands {
		r := p.gsd(append(strings.Fields(command), "--json")...).wantCode(0)
		for line := range strings.SplitSeq(strings.TrimSuffix(r.stdout, "\n"), "\n") {
			r.require(json.Valid([]byte(line)), "a line is not JSON")
		}
	}
}
