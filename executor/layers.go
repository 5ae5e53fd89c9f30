package executor

import (
	"context"
	"errors"
	"fmt"
	"io"

	"gsd/images"
	"gsd/internal/evidence"
	"gsd/internal/plan"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// errInstallFailed marks a failure of the installer itself, which the sources may fix.
var errInstallFailed = errors.New("the install failed")

// errWroteSecret means that an install cannot be saved where other people could read it.
var errWroteSecret = errors.New("the install wrote a secret")

func (e *Executor) sourceLayer() images.Layer {
	return images.Layer{Kind: images.KindSource, Key: e.Sources.BaseDigest, Project: e.Plan.Project}
}

// imageRefs names the images that a warm run of the cell finds on a bench.
func (e *Executor) imageRefs(cell plan.Cell, source ImageSource) []string {
	refs := source.Refs(cell.Recipe)
	top := refs[0]
	if cell.Steps.Deps != nil {
		top = e.depsLayer(cell.Steps.Deps).Ref(top)
		refs = append(refs, top)
	}
	if e.Sources.BaseDigest != "" {
		refs = append(refs, e.sourceLayer().Ref(top))
	}
	return refs
}

// sources returns the image to test in, and the archives that it still needs.
func (s *setup) sources(
	ctx context.Context, parent images.Image,
) (image images.Image, archive []*io.SectionReader, err error) {
	base := s.executor.Sources.Base()
	whole := []*io.SectionReader{base, s.executor.Sources.Delta()}
	if base.Size() == 0 || !s.site.bench.Describe().Layers {
		return parent, whole, nil
	}
	if s.provisional { // no later run would use a new layer on this parent
		if image, found := s.existing(ctx, s.executor.sourceLayer(), parent); found {
			return image, whole[1:], nil
		}
		return parent, whole, nil
	}
	err = s.log.leg(spec.LegSync, func() (cached bool, err error) {
		image, cached, err = s.images.Layer(ctx, s.executor.sourceLayer(), parent, func(save func(string) error) error {
			return s.fill(ctx, spec.LegSync, parent, nil, wire.Job{}, base, save)
		})
		return cached, err
	})
	return image, whole[1:], err
}

// existing returns a layer if the bench has it, or once another process has finished it.
func (s *setup) existing(ctx context.Context, layer images.Layer, parent images.Image) (images.Image, bool) {
	refuse := func(func(string) error) error { return errors.New("the layer is not there") }
	image, _, err := s.images.Layer(ctx, layer, parent, refuse)
	return image, err == nil
}

// fill runs a job in a container of its own, and saves the container if it succeeds.
func (s *setup) fill(
	ctx context.Context, leg spec.Leg, parent images.Image, caches []string,
	job wire.Job, archive *io.SectionReader, save func(string) error,
) error {
	sandbox := Sandbox{Name: "-" + string(leg), Image: parent, Caches: caches}
	job.Layer = true
	box, err := s.site.launch(ctx, sandbox, job, []*io.SectionReader{archive}, func(string) {})
	if worthRetrying(err) {
		return err
	} else if err != nil {
		return spec.LegStart.Fail(err)
	}
	defer s.site.dispose(ctx, box)
	end, err := s.site.follow(ctx, box, func(rec wire.Record) error {
		if rec.Kind == wire.KindOutput {
			s.log.emit(spec.OutputEvent(leg, rec.Stderr, rec.Data))
		}
		return nil
	})
	if err != nil {
		return s.site.lost(ctx, box, err)
	}
	if end.SecretIn != "" {
		return fmt.Errorf("%w into %s", errWroteSecret, end.SecretIn)
	}
	if end.FailedLeg == wire.LegInstall && !end.TimedOut && end.OOMKills == 0 && !end.DiskFull {
		return fmt.Errorf("%w: %s", errInstallFailed, end.Message)
	}
	if end.FailedLeg != "" {
		s.log.emit(evidence.ExitEvent(end))
		return s.site.legFailure(end)
	}
	return save(box.id)
}
