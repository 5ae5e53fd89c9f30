package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// built is a tree whose folder dist is ignored.
type built struct{ toolchain.MapTree }

func (built) Ignores(name string) bool { return strings.HasPrefix(name, "dist/") }

func twoTestFiles() toolchain.MapTree {
	return toolchain.MapTree{"package.json": nodeTest, "a.test.js": "", "b.test.js": ""}
}

func TestWhichCellsASpecGets(t *testing.T) {
	for _, c := range []struct {
		spec spec.Spec
		want string
	}{
		{spec.Spec{Shards: 2}, "linux-node24-shard1 linux-node24-shard2"},
		{spec.Spec{Shards: 3}, "linux-node24"},
		{spec.Spec{Shards: 2, Raw: true}, "linux-node24"},
		{spec.Spec{Shards: 2, Repeat: 2}, "linux-node24-run1 linux-node24-run2"},
		{spec.Spec{Shards: 2, WriteBack: true}, "linux-node24-shard1 linux-node24-shard2"},
		{spec.Spec{Repeat: 2, WriteBack: true}, "--write-back needs a single cell, and this run has several"},
	} {
		in := input(t, twoTestFiles(), ".")
		in.Spec = c.spec
		in.Spec.Node = []string{"24"}
		plan, err := Make(in)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(plan.CellNames(), " ")
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.spec, got, c.want)
		}
	}
}

func TestFailuresRunAgainUnsplitThoughOnlyABuildMakesTheirFile(t *testing.T) {
	in := input(t, twoTestFiles(), ".")
	in.Files.Tree, in.Spec = built{twoTestFiles()}, spec.Spec{Node: []string{"24"}}
	first, err := Make(in)
	if err != nil {
		t.Fatal(err)
	}
	failures := []spec.Failure{{TestFile: "a.test.js"}, {TestFile: "b.test.js"}, {TestFile: "dist/c.test.js"}}
	result := spec.Result{Cells: []spec.CellResult{{Name: "linux-node24", Outcome: spec.Failed, Failures: failures}}}
	in.Rerun, in.Spec.Shards = &Rerun{Spec: in.Spec, Plan: first.Plan, Result: result}, 2
	if got := summary(Make(in)); got != "linux-node24 a.test.js b.test.js dist/c.test.js" {
		t.Errorf("got %q", got)
	}
}

func TestTheHardCapBoundsATimeoutOnlyInACappedRun(t *testing.T) {
	for capped, want := range map[bool]time.Duration{false: 2 * time.Hour, true: spec.DefaultHardCap} {
		in := input(t, twoTestFiles(), ".")
		in.Capped, in.Spec.Budget.TimeoutMs = capped, (2 * time.Hour).Milliseconds()
		plan, err := Make(in)
		if err != nil || plan.Cells[0].TimeLimits.Test != want {
			t.Errorf("capped is %v: got %+v, %v", capped, plan, err)
		}
	}
}
