package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/spec"
)

// addCells adds the cells of a suite. A nested suite that cannot be planned is left out, unless it was asked for.
func (in Input) addCells(plan *Plan, p suiteRun) error {
	cells, err := in.cellsOf(p, plan.Cells)
	if err != nil && len(p.Outer) > 0 && !plan.Rules.Partial {
		plan.LeftOut = append(plan.LeftOut, spec.Omission{What: p.Name, Why: "it cannot run by itself: " + err.Error()})
		return nil
	}
	for _, cell := range cells {
		for slices.ContainsFunc(plan.Cells, func(other Cell) bool { return other.Name == cell.Name }) {
			cell.Name += "_" // two suites' names differ only in characters that a cell's name cannot have
		}
		plan.Cells = append(plan.Cells, cell)
	}
	return err
}

// cellsOf returns a cell for each target and toolchain version of a suite, given the cells of the suites before it.
func (in Input) cellsOf(p suiteRun, before []Cell) (cells []Cell, err error) {
	for _, outer := range before {
		if outer.Suite.Name == p.Workspace {
			cells = append(cells, Cell{Unit: in.unit(p, outer.Target, outer.Version)})
		}
	}
	if len(cells) > 0 {
		return cells, nil // CellFor fills in the rest
	}
	p.Workspace = ""

	budget, limits, maxLimits := spec.ResolveLimits(in.Spec, in.User.Limits, p.Config.Limits)
	shards, _ := p.Config.ShardCount() // checked when the file was read
	shards = cmp.Or(in.Spec.Shards, shards)
	if in.Rerun != nil || len(p.Outer) > 0 {
		shards = 1 // a shard could not tell a name that is gone from one that another shard runs
	}
	for _, target := range in.User.TargetsFor(in.Spec) {
		versions, err := in.versions(p.Suite, target)
		if err != nil {
			return nil, err
		}
		services, err := in.services(p.Suite, target, limits.Network)
		if err != nil {
			return nil, err
		}
		for _, version := range in.Rerun.versions(p.Name, target, versions) {
			cell, err := in.cell(p, target, version)
			if err != nil {
				return nil, err
			}
			cell.Limits, cell.MaxLimits, cell.Services = limits, maxLimits, services
			in.addContainers(&cell, p)
			cell.budget, cell.shards = budget, shards
			cells = append(cells, cell)
		}
	}
	return cells, nil
}

func (in Input) cell(p suiteRun, target, version string) (cell Cell, err error) {
	if cell.Benches, err = in.User.BenchesFor(in.Spec, target); err != nil {
		return cell, err
	}
	if cell.Recipe, err = in.recipe(p.Suite, version, target); err != nil {
		return cell, err
	}
	if err := cell.Recipe.Buildable(); err != nil {
		return cell, err
	}
	if cell.Steps, err = in.steps(p, version, spec.ContainerOS(target)); err != nil {
		return cell, err
	}
	if !in.hasOwnImage(p.Suite) {
		cell.Recipe.Packages = slices.Concat(cell.Recipe.Packages, cell.Steps.Packages)
	}
	cell.PlannedFor = cell.Recipe.Digest()
	p.Command, p.Framework = cell.Steps.Display, cell.Steps.Framework
	cell.Unit = in.unit(p, target, version)
	return cell, nil
}

func (in Input) unit(p suiteRun, target, version string) spec.Unit {
	known := in.Memory[p.Name]
	unit := spec.Unit{
		Name: p.cellName(target, version), Target: target, Version: version,
		Suite: spec.Suite{
			Name: p.Name, Dir: p.Dir, Toolchain: p.Toolchain.Name, Command: p.Command, Framework: p.Framework,
		},
		Select: p.selection, Except: p.Except, Expect: p.expect, MayBeEmpty: p.mayBeEmpty, Remembered: known.Needs,
	}
	if p.selection.IsWhole() {
		for _, dir := range p.Expect {
			unit.Expect = append(unit.Expect, spec.Expectation{What: dir, Paths: []string{dir}, Optional: true})
		}
	}
	if len(p.Outer) > 0 {
		unit.Nested = &spec.Nested{
			Outer: p.Outer, Waits: !known.Missed, Workspace: p.Workspace,
			Inner: p.Inner, Extensions: p.Toolchain.Extensions,
		}
	}
	return unit
}

// cellName returns a name such as linux-node24 or, among several suites, linux-go-services-api.
func (p suiteRun) cellName(target, version string) string {
	name := target + "-" + p.Toolchain.Name
	if p.Toolchain.Matrix != nil {
		name += version
	}
	if p.alone || p.Name == p.Toolchain.Name {
		return name
	}
	isOther := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789_", r) }
	words := strings.FieldsFunc(strings.ToLower(strings.TrimSuffix(p.Name, ":"+p.Toolchain.Name)), isOther)
	return fmt.Sprintf("%s-%.60s", name, strings.Join(words, "-"))
}

// versions returns the versions of its toolchain that a suite is tested with on a target.
func (in Input) versions(s suite.Suite, target string) ([]string, error) {
	t, files := s.Toolchain, toolchain.Source{Tree: in.Files.Tree, Dir: s.From}
	asked := len(in.Spec.Node) > 0 && t.Matrix != nil
	switch {
	case asked && in.hasOwnImage(s):
		return nil, spec.WithHint(errors.New("--node cannot change the Node in an image of your own"), "give one of the two")
	case asked:
		return in.Spec.Node, nil
	case s.Version(t.Name) != "":
		return []string{s.Version(t.Name)}, nil
	case !in.Spec.Check || t.Matrix == nil || in.hasOwnImage(s):
		pinned, err := t.Version(files)
		return []string{pinned}, err
	case len(in.User.Node[target]) > 0:
		return in.User.Node[target], nil
	default:
		return t.Matrix(files)
	}
}
