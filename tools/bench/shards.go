//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"

	"gsd/spec"
	"gsd/tools/internal/lab"
)

const (
	waitingFiles = 64
	waitingMs    = 60_000 // for all of them
	mostShards   = 8
)

// shards times a suite of uneven tests that only wait, so that the cores do not limit the gain.
func (b *bench) shards(ctx context.Context) error {
	// The weights go from 1 to 16 in no order, and the files' sizes do not give them away.
	weight := func(file int) int { return file*7%16 + 1 }
	var total int
	for i := range waitingFiles {
		total += weight(i)
	}
	tests := lab.Files{}
	for i := range waitingFiles {
		tests[fmt.Sprintf("test/%d.test.js", i)] = lab.NodeTests(fmt.Sprintf(
			"test('waits', () => new Promise((done) => setTimeout(done, %6d)));", b.scaled(waitingMs)*weight(i)/total))
	}
	p, err := b.shardedProject(ctx, tests)
	if err != nil {
		return err
	}
	// The native command takes a minute, and varies too little to need more than one run.
	native, err := p.native().run(ctx)
	if err != nil {
		return err
	}
	got, err := b.race(ctx, p.inShards(4).as("4 shards"), p.inShards(8).as("8 shards"))
	if err != nil {
		return err
	}
	b.medians += ", native " + seconds(native.took)
	b.atLeast("native ÷ 4 shards", native.took/got["4 shards"].took, 3.6, times)
	b.atLeast("native ÷ 8 shards", native.took/got["8 shards"].took, 6.5, times)
	return nil
}

// shardCost times files that take no time, whole and one to a shard. On a single machine the shards share its cores.
func (b *bench) shardCost(ctx context.Context) error {
	tests := lab.Files{}
	for i := range mostShards {
		tests[fmt.Sprintf("test/%d.test.js", i)] = lab.NodeTests(oneTest)
	}
	p, err := b.shardedProject(ctx, tests)
	if err != nil {
		return err
	}
	got, err := b.race(ctx, p.inShards(1).as("whole"), p.inShards(mostShards).as("8 shards"))
	if err != nil {
		return err
	}
	b.row("added by each further shard", seconds((got["8 shards"].took-got["whole"].took)/(mostShards-1)), "", "")
	return nil
}

// shardedProject has files of one test each, which it runs one at a time on any machine.
// Its bench has room for every shard.
func (b *bench) shardedProject(ctx context.Context, tests lab.Files) (project, error) {
	files := lab.NodeProject("")
	delete(files, lab.TestFile)
	maps.Copy(files, tests)
	files["package.json"] = `{"name": "app", "scripts": {"test": "node --test --test-concurrency=1 test/*.test.js"}}`
	files["gsd.toml"] = fmt.Sprintf("shards = %d\n", mostShards) // which shortens the first run too

	usual := b.Project
	defer func() { b.Project = usual }()
	var err error
	if b.Project, err = b.Configured(benchEntry(spec.Local, spec.Local, spec.Linux) + roomy); err != nil {
		return project{}, err
	}
	return b.nodeProject(ctx, b.workload, files, len(tests))
}

func (p project) inShards(n int) contender {
	isSplit := func(cell cellFacts) bool { return cell.cells == n }
	return p.gsdThat(fmt.Sprintf("run in %d containers", n), isSplit, fmt.Sprint("--shards=", n))
}
