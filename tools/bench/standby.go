//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gsd/reaper"
	"gsd/spec"
)

// serviceSettle lets a standby's database finish starting, so that it slows no contender.
const serviceSettle = time.Second

// standby times one test in a sandbox that was started beforehand.
func (b *bench) standby(ctx context.Context) error {
	p, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}
	return b.raceStandby(ctx, p, 0, 0.05)
}

// standbyPostgres does so with a database. The native command's is running already.
func (b *bench) standbyPostgres(ctx context.Context) error {
	p, port, err := b.postgresProject(ctx)
	if err != nil {
		return err
	}
	server, err := p.Run(ctx, "docker", "run", "--detach", "--label="+reaper.LabelBranch+"="+b.Branch,
		"--env=POSTGRES_PASSWORD=secret", fmt.Sprintf("--publish=127.0.0.1:%d:5432", port), postgresImage)
	if err != nil {
		return err
	}
	id := strings.TrimSpace(server.Stdout)
	defer p.Run(ctx, "docker", "rm", "--force", "--volumes", id) //nolint:errcheck // failing that, the lab does
	err = await(ctx, "PostgreSQL to start", func() bool {
		_, err := p.Run(ctx, "docker", "exec", id, "pg_isready", "--host=127.0.0.1")
		return err == nil
	})
	if err != nil {
		return err
	}
	return b.raceStandby(ctx, p, serviceSettle, 0.15)
}

// raceStandby times gsd with a standby beside the native command. Each starts once
// the standby that the last run left has had a time to settle. The target is in seconds.
func (b *bench) raceStandby(ctx context.Context, p project, settle time.Duration, target float64) (err error) {
	config := "[defaults]\nstandby = '2m'\n" + benchEntry(spec.Local, spec.Local, spec.Linux) + roomy
	if p.Project, err = p.Configured(config); err != nil {
		return err
	}
	if _, _, err := p.pass(ctx, "run"); err != nil {
		return err
	}
	awaitStandby := func() error {
		return await(ctx, "a standby", func() bool {
			listed, _ := p.Run(ctx, p.Program, "ls", "--json", "--limit=1") // one that fails lists none
			return strings.Contains(listed.Stdout, `"state":"standby"`)
		})
	}
	edit := p.edit
	p.edit = func() error {
		err := errors.Join(edit(), awaitStandby())
		time.Sleep(settle)
		return err
	}
	isCachedStart := func(leg spec.LegTime) bool { return leg.Name == spec.LegStart && leg.Cached }
	usedStandby := func(cell cellFacts) bool { return slices.ContainsFunc(cell.Legs, isCachedStart) }
	got, err := b.race(ctx, p.gsdThat("use a standby", usedStandby), p.native())
	if err != nil {
		return err
	}
	b.atMost("overhead", got["gsd"].took-got["native"].took, target, seconds)
	return awaitStandby() // so that the lab finds the last one when it clears up
}

// await waits for a condition, for up to two minutes.
func await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
	return nil
}
