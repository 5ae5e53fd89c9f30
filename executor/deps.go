package executor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan"
	"gsd/internal/plan/memory"
	"gsd/internal/run/store"
	"gsd/internal/source/archive"
	"gsd/internal/sys/home"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

const (
	// retryLayerAfter is how long an install that needed the sources is not tried without them.
	retryLayerAfter = time.Hour
	// maxDepth is the longest chain of layers that are each made from the one before.
	maxDepth = 8
)

func (e *Executor) depsLayer(deps *toolchain.Deps) images.Layer {
	key := sha256.New()
	fmt.Fprintf(key, "%q %q\n", deps.Discard, e.Plan.SecretsKey)
	for _, step := range deps.Steps {
		fmt.Fprintf(key, "%q %q %q\n", step.Argv, step.Dir, step.Env)
	}
	for _, name := range slices.Sorted(maps.Keys(deps.Files)) {
		fmt.Fprintf(key, "%q %o %d\n", name, deps.Modes[name], len(deps.Files[name]))
		key.Write(deps.Files[name])
	}
	digest := fmt.Sprintf("%x", key.Sum(nil))
	return images.Layer{Kind: images.KindDeps, Key: digest, Project: e.Plan.Project, Renew: e.Plan.NoCache}
}

// packages provides a cell with its third-party packages.
type packages struct {
	*setup
	deps   *toolchain.Deps
	layer  images.Layer
	tester images.Image

	memory memory.Store
	family string
	known  memory.Layers
}

func (s *setup) packagesOn(tester images.Image) *packages {
	deps := s.cell.Steps.Deps
	p := &packages{setup: s, deps: deps, layer: s.executor.depsLayer(deps), tester: tester}
	p.memory = memory.Open(s.executor.CacheDir, s.site.run.Project)
	p.family = home.Key(s.site.bench.Describe().Key, s.cell.Recipe.Name, cmp.Or(deps.Family, p.layer.Key))
	if !s.site.run.NoCache {
		p.known = p.memory.Layers(p.family)
	}
	return p
}

// provide returns the image to go on from, and what is left of the install for the test container.
// Without the layer, that is all of the install.
func (p *packages) provide(ctx context.Context) (image images.Image, install []wire.Step, err error) {
	failedLately := p.known.Failed == p.layer.Key && time.Since(p.known.FailedAt) < retryLayerAfter
	if failedLately || !p.site.bench.Describe().Layers {
		return p.tester, p.deps.Whole, nil
	}
	if p.mayLeaveForLater() {
		if _, found := p.existing(ctx, p.layer, p.tester); !found {
			p.leaveForLater()
			return p.lastLayer(ctx), p.deps.Whole, nil
		}
	}
	err = p.log.leg(spec.LegInstall, func() (cached bool, err error) {
		image, cached, err = p.ensure(ctx)
		return cached, err
	})
	switch {
	case errors.Is(err, errInstallFailed) && len(p.deps.Whole) > 0:
		p.log.note("the install failed without the project's sources; trying it with them")
	case errors.Is(err, errWroteSecret):
		p.log.note("%v, so it is not saved as a layer; installing again", err)
	default:
		return image, p.cell.Steps.Install, err
	}
	return p.tester, p.deps.Whole, nil
}

// mayLeaveForLater reports whether the tests should not wait for the layer, if it is missing.
// They wait if other cells want it too, or if it has been left for later once before.
func (p *packages) mayLeaveForLater() bool {
	run := p.site.run
	if !p.deps.Quick || !run.MayLeaveWork || run.NoCache || !p.site.bench.Describe().Caches {
		return false
	}
	if p.known.Last == p.layer.Key || p.known.Awaited == p.layer.Key {
		return false
	}
	return !slices.ContainsFunc(p.executor.Plan.Cells, func(other plan.Cell) bool {
		isAlike := other.Name != p.cell.Name && other.Recipe.Name == p.cell.Recipe.Name && other.Steps.Deps != nil
		return isAlike && p.executor.depsLayer(other.Steps.Deps).Key == p.layer.Key
	})
}

// leaveForLater asks for the layer to be made after the run. The request holds none of the project's own steps.
func (p *packages) leaveForLater() {
	p.provisional = true
	p.known.Awaited = p.layer.Key
	p.memory.SetLayers(p.family, p.known)

	cell := p.cell
	cell.Benches = []spec.Bench{p.benchConfig()}
	cell.Steps.Install, cell.Steps.Build, cell.Steps.Setup, cell.Steps.Test = nil, nil, nil, wire.Step{}
	deps := *p.deps
	deps.Whole, cell.Steps.Deps, cell.Steps.Keep, cell.Services = nil, &deps, nil, nil
	p.executor.layerRequests.Store(cell.Name, LayerRequest{Run: p.site.run, Cell: cell})
}

// lastLayer returns the layer that the install can start from, or else the Tester Image.
func (p *packages) lastLayer(ctx context.Context) images.Image {
	lines := p.lines()
	isGone := func(line string) bool { return !slices.Contains(lines, line) }
	hasEarlier := p.known.Last != "" && p.known.Last != p.layer.Key
	if !hasEarlier || slices.ContainsFunc(p.known.Lines, isGone) {
		return p.tester
	}
	last := images.Layer{Kind: images.KindDeps, Key: p.known.Last, Project: p.layer.Project}
	if image, found := p.existing(ctx, last, p.tester); found {
		return image
	}
	return p.tester
}

// lines returns a digest of each line in the install's files and commands, for an installer that only adds packages.
// A later layer may start from this one only if it still has all of those lines.
func (p *packages) lines() (digests []string) {
	if !p.deps.OnlyAdds {
		return nil
	}
	var lines []string
	for _, content := range p.deps.Files {
		lines = append(lines, strings.Split(string(content), "\n")...)
	}
	for _, step := range p.deps.Steps {
		lines = append(lines, step.Argv...)
	}
	for _, line := range lines {
		digests = append(digests, home.Key(line))
	}
	return slices.Compact(slices.Sorted(slices.Values(digests)))
}

// ensure returns the layer, which it makes if need be.
func (p *packages) ensure(ctx context.Context) (image images.Image, cached bool, err error) {
	var variables [][]wire.Var
	for _, step := range p.deps.Steps {
		variables = append(variables, step.Env)
	}
	// An installer does not build a package again when a variable changes. So an earlier layer needs the same ones.
	settings := home.Key(fmt.Sprint(variables), p.site.run.SecretsKey)
	layer := p.layer
	if p.known.Settings == settings && p.site.bench.Describe().Caches {
		if last := p.lastLayer(ctx); last.IsLayer() && last.Depth() < maxDepth {
			layer.From = last
		}
	}
	image, cached, err = p.images.Layer(ctx, layer, p.tester, func(save func(string) error) error {
		steps, secrets, err := p.withSecrets(p.deps.Steps)
		if err != nil {
			return err
		}
		discard := slices.AppendSeq(slices.Clone(p.deps.Discard), maps.Keys(p.deps.Files))
		job := wire.Job{Install: steps, Discard: discard, Redact: secrets}
		input := archive.Pack(p.deps.Files, p.deps.Modes)
		return p.fill(ctx, spec.LegInstall, layer.Base(p.tester), p.cell.Steps.AllCaches(), job, input, save)
	})

	if errors.Is(err, errInstallFailed) || errors.Is(err, errWroteSecret) {
		p.known.Failed, p.known.FailedAt = layer.Key, time.Now()
		p.memory.SetLayers(p.family, p.known)
	} else if err == nil && p.known.Last != layer.Key {
		p.memory.SetLayers(p.family, memory.Layers{Last: layer.Key, Settings: settings, Lines: p.lines()})
	}
	return image, cached, err
}

// LayerRequest asks for the layer that a cell has done without. Any process can carry it out.
type LayerRequest struct {
	Run  plan.Run
	Cell plan.Cell
}

// LayerRequests returns, once the cells have ended, the requests for their layers.
func (e *Executor) LayerRequests() (requests []LayerRequest) {
	for _, request := range e.layerRequests.Range {
		requests = append(requests, request.(LayerRequest))
	}
	return requests
}

// CarryOut makes the layer, within the cell's set-up budget.
func (r LayerRequest) CarryOut(ctx context.Context, pool Benches, cacheDir string) error {
	bench, err := pool.Open(r.Cell.Benches[0])
	if err != nil {
		return err
	}
	r.Run.RunID = store.NewID() // a sweep removes the containers of a run that is over
	e := &Executor{Plan: &plan.Plan{Run: r.Run}, CacheDir: cacheDir}
	defer e.Close()
	log := &cellLog{cell: r.Cell.Name, save: func(...spec.Event) {}}
	log.info.Limits = bench.Limits(r.Cell.Limits, r.Cell.MaxLimits)

	// A wait for room counts here, so that this process never stays for long.
	ctx, cancel := context.WithTimeout(ctx, r.Cell.TimeLimits.Setup+setupSlack)
	defer cancel()
	a := &attempt{executor: e, cell: r.Cell, log: log}
	s := &setup{executor: e, cell: r.Cell, log: log, site: a.siteOn(bench, cancel), images: log.imagesOn(bench)}
	tester, err := s.testerImage(ctx)
	if err == nil {
		_, _, err = s.packagesOn(tester).ensure(ctx)
	}
	return err
}
