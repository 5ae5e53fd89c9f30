package executor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

func steps(names ...string) (list []wire.Step) {
	for _, name := range names {
		list = append(list, wire.Step{Argv: []string{name}})
	}
	return list
}

func withPackages(p *plan.Plan) {
	p.Cells[0].Steps = toolchain.Steps{
		Deps:    &toolchain.Deps{Steps: steps("fetch"), Whole: steps("whole")},
		Install: steps("link"), Build: steps("build"), Setup: steps("migrate"), Test: steps("test")[0],
	}
}

// installsOf returns the install of each job that a bench has had.
func installsOf(b *fakeBench) string {
	var names []string
	for _, job := range b.jobs {
		names = append(names, job.Install[0].Argv[0])
	}
	return strings.Join(names, " ")
}

func TestTheInstallFallsBackOnTheSourcesOnlyIfTheInstallerFailed(t *testing.T) {
	for name, c := range map[string]struct {
		layers   bool
		layerEnd wire.End
		installs string
		want     spec.Outcome
	}{
		"a layer":              {true, wire.End{}, "fetch link", spec.Passed},
		"a bench with none":    {false, wire.End{}, "whole", spec.Passed},
		"the installer failed": {true, wire.End{FailedLeg: wire.LegInstall}, "fetch whole", spec.Passed},
		"it wrote a secret":    {true, wire.End{FailedLeg: wire.LegSync, SecretIn: "/rc"}, "fetch whole", spec.Passed},
		"it ran out of time":   {true, wire.End{FailedLeg: wire.LegInstall, TimedOut: true}, "fetch", spec.InfraError},
		"or of memory":         {true, wire.End{FailedLeg: wire.LegInstall, OOMKills: 1}, "fetch", spec.InfraError},
	} {
		b := &fakeBench{name: "a", layers: c.layers, play: func(n int, job wire.Job, write func(wire.Record)) {
			if job.Layer {
				write(wire.Record{Kind: wire.KindEnd, End: &c.layerEnd})
			} else {
				passes(n, job, write)
			}
		}}
		got := executeWith(t, newJournal(), withPackages, b).Outcome
		if got != c.want || installsOf(b) != c.installs {
			t.Errorf("%s: got %s after %q", name, got, installsOf(b))
		}
	}
}

func TestOnlyTheInstallGetsASecret(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	b := &fakeBench{name: "a", play: passes}
	executeWith(t, newJournal(), func(p *plan.Plan) {
		withPackages(p)
		p.Secrets = []string{"TOKEN"}
	}, b)
	job := b.jobs[0]
	if !job.Install[0].Secret || !strings.Contains(fmt.Sprint(job.Install), "hunter2") {
		t.Errorf("the install is %+v", job.Install)
	}
	if later := fmt.Sprint(job.Build, job.Setup, job.Test); strings.Contains(later, "hunter2") {
		t.Errorf("the later steps are %s", later)
	}
	if !slices.Contains(job.Redact, "hunter2") {
		t.Error("the secret is not blanked")
	}
}

func TestAFailedLegIsNoPassWhateverTheTestsSaid(t *testing.T) {
	for _, leg := range []spec.Leg{spec.LegSync, spec.LegInstall, spec.LegBuild, spec.LegSetup, spec.LegCollect} {
		b := &fakeBench{name: "a", play: func(_ int, _ wire.Job, write func(wire.Record)) {
			onePass(write)
			write(wire.Record{Kind: wire.KindEnd, End: &wire.End{ExitCode: new(0), FailedLeg: string(leg)}})
		}}
		if result := execute(t, newJournal(), b); result.Outcome != spec.InfraError || result.Error.Leg != leg {
			t.Errorf("%s: got %s with %+v", leg, result.Outcome, result.Error)
		}
	}
}

func TestEachShardsHooksAreToldItsOwnFiles(t *testing.T) {
	files := []string{"b.js"}
	first := selectionOf(spec.Unit{Shard: &spec.Shard{Index: 1, Files: files}})
	second := selectionOf(spec.Unit{Shard: &spec.Shard{Index: 2, Files: files}})
	const file = wire.ProjectDir + "/b.js"
	if len(first.Paths) > 0 || !slices.Equal(first.Except, []string{file}) {
		t.Errorf("the first shard gets %+v", first)
	}
	if _, chosen := second.Paths[file]; !chosen || len(second.Paths) != 1 || len(second.Except) > 0 {
		t.Errorf("the second shard gets %+v", second)
	}
	if whole := selectionOf(spec.Unit{}); whole != nil {
		t.Errorf("a whole suite gets %+v", whole)
	}
}
