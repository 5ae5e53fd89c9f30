package executor

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"gsd/images"
	"gsd/internal/plan"
	"gsd/internal/run/returned"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// setup takes a cell from its images to a running test container.
type setup struct {
	executor *Executor
	cell     plan.Cell
	log      *cellLog
	site     *site
	images   ImageSource
	services []spec.Service // those that this attempt starts

	keptOn string // identifies the image in the key of each step's result, or is "" to keep none
	// provisional says that the test container stands on an image which the next run will not use.
	provisional bool
}

// run starts the test container, and returns it with the images that it stands on.
func (s *setup) run(ctx context.Context) (*container, []images.Image, error) {
	s.images.LookAhead(ctx, s.executor.imageRefs(s.cell, s.images)...)
	image, err := s.testerImage(ctx)
	if err != nil {
		return nil, nil, err
	}
	used := []images.Image{image}
	install := s.cell.Steps.Install
	if s.cell.Steps.Deps != nil {
		if image, install, err = s.packagesOn(image).provide(ctx); err != nil {
			return nil, nil, err
		}
		used = append(used, image)
	}
	if !s.provisional {
		s.keptOn = image.Content()
	}
	image, archive, err := s.sources(ctx, image)
	if err != nil {
		return nil, nil, err
	}
	box, err := s.startTests(ctx, Sandbox{Image: image}, install, archive)
	if err != nil {
		return nil, nil, err
	}
	return box, append(used, image), nil
}

func (s *setup) testerImage(ctx context.Context) (image images.Image, err error) {
	ctx, cancel := context.WithDeadline(ctx, s.site.budget.end)
	defer cancel()
	err = s.log.leg(spec.LegImage, func() (cached bool, err error) {
		image, cached, err = s.images.Tester(ctx, s.cell.Recipe)
		return cached, err
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = s.site.budget.exceeded(spec.LegImage, "the image was not ready")
	}
	s.log.info.ImageID, s.log.info.ImageVersion = image.ID, image.Labels[images.LabelVersion]
	s.log.emitInfo()
	return image, err
}

// testJob returns the job of the test container, less its services.
func (s *setup) testJob(install []wire.Step) (wire.Job, error) {
	install, secrets, err := s.withSecrets(install)
	if err != nil {
		return wire.Job{}, err
	}
	steps, limits := s.cell.Steps, s.cell.TimeLimits
	job := wire.Job{
		Detached: s.site.run.Async, Docker: s.docker(), TimeZone: s.site.run.TimeZone,
		FolderName: filepath.Base(s.site.run.Root),
		Install:    install, Build: steps.Build, BuildGuessed: steps.BuildGuessed, Setup: steps.Setup, Test: &steps.Test,
		TestMs: limits.Test.Milliseconds(), QuietMs: limits.Quiet.Milliseconds(), IdleMs: limits.Idle.Milliseconds(),
		WholeOutput: s.site.run.Raw, Redact: secrets, Private: steps.Private, EnvFiles: s.executor.Sources.EnvFiles,
	}
	if s.executor.Shell != nil {
		job.Shell = &s.executor.Shell.Shell
	}
	if hasOwnSteps(job) {
		job.Keep = s.keep()
	}
	job.Selection = selectionOf(s.cell.Unit)
	for _, report := range s.cell.Steps.Reports {
		job.Reports = append(job.Reports, returned.Regexp(report.Glob))
	}
	for _, glob := range slices.Concat(s.site.run.Collect, s.site.run.Outputs) {
		job.Collect = append(job.Collect, returned.Regexp(glob))
	}
	return job, nil
}

// startTests starts the test container with its services, or claims a standby.
func (s *setup) startTests(
	ctx context.Context, sandbox Sandbox, install []wire.Step, archive []*io.SectionReader,
) (*container, error) {
	steps := s.cell.Steps
	job, err := s.testJob(install)
	if err != nil {
		return nil, err
	}
	sandbox.Caches = steps.Caches
	if hasOwnSteps(job) {
		sandbox.Caches = steps.AllCaches()
	}
	if job.Keep != nil && job.Keep.Send {
		archive = append(archive, s.executor.resultsOf(s.cell).archive(job.Keep.Renew))
	}
	sandbox.Services, job.Services, err = s.prepareServices(ctx, sandbox.Image)
	if err != nil {
		return nil, err
	}
	sandbox.Hosts = wire.HostLines(job.Services)

	created := func(id string) {
		s.log.info.Container = id
		s.log.emitInfo()
	}
	var box *container
	err = s.log.leg(spec.LegStart, func() (cached bool, err error) {
		if s.usesStandby() {
			if !s.provisional {
				s.requestStandby(sandbox, job.Services)
			}
			box = s.claimStandby(ctx, sandbox, job, archive, created)
			if box != nil {
				return true, nil
			}
		}
		box, err = s.site.launch(ctx, sandbox, job, archive, created)
		return false, err
	})
	return box, err
}

// benchConfig returns the configuration of the cell's bench.
func (s *setup) benchConfig() spec.Bench {
	isOurs := func(b spec.Bench) bool { return b.Name == s.site.bench.Describe().Name }
	return s.cell.Benches[slices.IndexFunc(s.cell.Benches, isOurs)]
}
