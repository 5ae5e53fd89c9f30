package executor

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/home"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

const (
	// standbySilence is how long a claimed standby may say nothing before a new sandbox is made instead.
	standbySilence = 3 * wire.BeatInterval
	// maxStandbyFiles bounds the files that a standby's services mount.
	maxStandbyFiles = 32 << 20
)

// StandbyRuntime is a runtime that can start a sandbox before its run is known.
type StandbyRuntime interface {
	Runtime
	// StartStandby starts a sandbox whose claim has a StandbyUntil, with content as its [wire.StandbyFile].
	StartStandby(ctx context.Context, id string, content []byte) error
	// ClaimStandby makes the standby that has a name count as the sandbox, for Busy
	// and for the sweep. It returns the watchdog's input and its log.
	ClaimStandby(ctx context.Context, name string, sandbox Sandbox) (io.Writer, Stream, error)
}

// StandbyRequest asks for a standby like the sandbox that a cell has used. Any process can carry it out.
type StandbyRequest struct {
	Bench   spec.Bench
	Sandbox Sandbox
	Wait    time.Duration
	Life    time.Duration // the longest that a run may hold it
	File    []byte        // its [wire.StandbyFile]
	Record  Standby       // all that is known before it starts
}

// usesStandby reports whether the cell takes a standby if there is one, and leaves one.
func (s *setup) usesStandby() bool {
	_, able := s.site.bench.(StandbyRuntime)
	isWanted := s.site.run.Standby > 0 && s.executor.Shell == nil && !s.site.run.NoCache
	return able && isWanted && s.cell.Recipe.OS != spec.Windows
}

// standbyKey is a digest of all that cannot change once a sandbox has started.
// It leaves out the files that the services mount, which the watchdog compares itself.
func (s *setup) standbyKey(sandbox Sandbox, services []wire.Service) string {
	fixed := []any{
		s.site.bench.Describe().Key, s.cell.Target, s.site.run.Async,
		sandbox.Image.ID, sandbox.Limits, sandbox.Project, sandbox.Caches, services,
	}
	for _, service := range sandbox.Services {
		service.Image = images.Image{ID: service.Image.ID} // the rest changes with each use
		fixed = append(fixed, service)
	}
	described, _ := json.Marshal(fixed) // they are plain data
	return home.Key(string(described))
}

// claimStandby runs a job in a standby that fits it. With none, or if anything
// goes wrong before the standby has accepted the job, it returns nil.
func (s *setup) claimStandby(
	ctx context.Context, sandbox Sandbox, job wire.Job, archive []*io.SectionReader, created func(id string),
) *container {
	sandbox = s.site.named(sandbox)
	key := s.standbyKey(sandbox, job.Services)
	if !slices.ContainsFunc(s.executor.Standbys.Waiting(), func(other Standby) bool { return other.Key == key }) {
		return nil // which spares asking the bench for room twice
	}
	box := &container{async: job.Detached}
	var standby Standby
	var stdin io.Writer
	err := s.site.admit(ctx, func() (err error) {
		sandbox.Claim = s.site.claim(&job)
		var ok bool
		if standby, ok = s.executor.Standbys.takeFitting(key, sandbox.Claim.Deadline); !ok {
			return errors.New("no standby fits")
		}
		box.id = standby.ID
		stdin, box.stream, err = s.site.bench.(StandbyRuntime).ClaimStandby(ctx, standby.Name, sandbox)
		return err
	})
	if err != nil {
		return nil
	}

	job.Claim = rand.Text()
	input, err := s.site.input(job, archive)
	if err == nil {
		created(box.id)
		go io.Copy(stdin, input) //nolint:errcheck // if this fails, the job is not accepted
		err = awaitAcceptance(ctx, box, job.Claim)
	}
	if err != nil {
		s.site.dispose(ctx, box)
		return nil
	}
	s.site.warn(standby.Warnings)
	return box
}

// awaitAcceptance reads a standby's log until it has accepted the job with this claim, and rewinds the log.
func awaitAcceptance(ctx context.Context, box *container, claim string) error {
	stream := box.stream
	defer context.AfterFunc(ctx, stream.Close)()
	silence := time.AfterFunc(standbySilence, stream.Close)
	defer silence.Stop()
	var read bytes.Buffer
	log := wire.NewReader(io.TeeReader(stream, &read))
	for {
		rec, err := log.Next()
		switch {
		case err != nil:
			return err
		case rec.Kind == wire.KindAccepted && rec.Text == claim:
			box.stream = rewound{Stream: stream, log: io.MultiReader(&read, stream)}
			return nil
		case rec.Kind == wire.KindAccepted || rec.Kind == wire.KindEnd:
			return errors.New("the standby has not accepted the job")
		}
		silence.Reset(standbySilence)
	}
}

// rewound is a stream that gives again what has been read from it.
type rewound struct {
	Stream
	log io.Reader
}

func (r rewound) Read(p []byte) (int, error) { return r.log.Read(p) }

// requestStandby notes that the next run will want a sandbox like this one. A later attempt's request replaces it.
func (s *setup) requestStandby(sandbox Sandbox, services []wire.Service) {
	sandbox = s.site.named(sandbox)
	sandbox.Claim = reaper.Claim{Target: s.cell.Target, Branch: s.site.run.Branch, Async: s.site.run.Async}
	bench := s.site.bench.Describe()
	config := s.benchConfig()
	s.executor.standbyRequests.Store(s.cell.Name, func() (StandbyRequest, error) {
		file, err := s.standbyFile(services)
		return StandbyRequest{
			Bench: config, Sandbox: sandbox, File: file,
			Wait: s.site.run.Standby, Life: s.cell.TimeLimits.Setup + s.cell.TimeLimits.Test + labelGrace,
			Record: Standby{
				Bench: bench.Name, Root: s.site.run.Root, Cell: s.cell.Name, Services: s.log.info.Services,
				Async: s.site.run.Async, Key: s.standbyKey(sandbox, services),
			},
		}, err
	})
}

// StandbyRequests returns, once the cells have ended, the requests for the next run's sandboxes.
func (e *Executor) StandbyRequests() (requests []StandbyRequest) {
	for _, write := range e.standbyRequests.Range {
		request, err := write.(func() (StandbyRequest, error))()
		if err == nil { // otherwise the next run starts its own sandbox
			requests = append(requests, request)
		}
	}
	return requests
}

// standbyFile returns what a standby needs to start some services.
func (s *setup) standbyFile(services []wire.Service) ([]byte, error) {
	var sources []string
	for _, service := range services {
		for _, mount := range service.Mounts {
			if mount.Source != "" {
				sources = append(sources, mount.Source)
			}
		}
	}
	var archive []byte
	if len(sources) > 0 {
		mounted := func(name string) bool {
			return slices.ContainsFunc(sources, func(source string) bool { return toolchain.Within(name, source) })
		}
		var err error
		if archive, err = s.executor.Sources.Subset(mounted, maxStandbyFiles); err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	job := wire.Job{Services: services, SetupMs: s.site.run.Standby.Milliseconds(), ArchiveBytes: int64(len(archive))}
	err := wire.WriteJob(&file, job)
	return append(file.Bytes(), archive...), err
}
