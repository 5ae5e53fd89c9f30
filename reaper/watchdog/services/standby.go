//go:build linux || windows

package services

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"gsd/reaper/watchdog/logbook"
	"gsd/reaper/watchdog/procs"
	"gsd/reaper/watchdog/wire"
)

// Standby is what a watchdog has started before its job came.
type Standby struct {
	Set *Set
	// jobLog brings the services their log once a job has come. Until then nobody may be reading it.
	jobLog chan *logbook.Log
}

// StandBy starts the services of the standby file, and returns when a job is arriving on in.
func StandBy(ctx context.Context, in *bufio.Reader, failsafe *time.Timer) (*Standby, error) {
	file, err := os.Open(wire.StandbyFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	settings := bufio.NewReader(file)
	job, err := wire.ReadJob(settings)
	if err != nil {
		return nil, err
	}
	failsafe.Reset(wire.Millis(job.SetupMs))

	s := &Standby{jobLog: make(chan *logbook.Log, 1)}
	s.Set = newSet(sync.OnceValue(func() *logbook.Log { return <-s.jobLog }), job.Services)
	if job.ArchiveBytes > 0 {
		if s.Set.root, err = unpackAside(settings); err != nil {
			return nil, err
		}
	}
	if err := s.Set.Begin(); err != nil {
		return nil, err
	}

	arriving := make(chan error, 1)
	go func() {
		_, err := in.Peek(1)
		arriving <- err
	}()
	select {
	case err := <-arriving:
		return s, err
	case <-s.Set.Trouble:
		return nil, s.Set.failed()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// unpackAside lays an archive out in a new folder, which leaves the project's own untouched.
func unpackAside(archive io.Reader) (dir string, err error) {
	err = procs.AsUser(func() error {
		if dir, err = os.MkdirTemp("", "gsd-standby-"); err != nil {
			return err
		}
		return wire.Extract(archive, dir)
	})
	return dir, err
}

// Accept takes on a job whose sources are in place, if its services are those that have been started.
func (s *Standby) Accept(job wire.Job, log *logbook.Log) error {
	defer func() { s.jobLog <- log }()
	if !reflect.DeepEqual(job.Services, s.Set.all) {
		return errors.New("the standby has other services")
	}
	had, err := s.mountsSum(s.Set.root)
	if err != nil {
		return err
	}
	wanted, err := s.mountsSum(wire.ProjectDir)
	if err != nil {
		return err
	}
	if !bytes.Equal(had, wanted) {
		return errors.New("the files that the standby's services mount have changed")
	}
	if err := errors.Join(s.Set.failed(), s.checkAnswers()); err != nil {
		return err
	}
	log.Write(wire.Record{Kind: wire.KindAccepted, Text: job.Claim})
	return nil
}

// checkAnswers makes sure that no service's container has been paused while the standby waited.
func (s *Standby) checkAnswers() error {
	limit := time.After(wire.BeatInterval)
	for _, one := range s.Set.running {
		go func() {
			<-one.arrived
			one.sending.Lock()
			defer one.sending.Unlock()
			_, _ = io.WriteString(one.conn, "\n") // if this fails, no answer comes
		}()
		select {
		case <-one.answered:
		case <-limit:
			return one.explain("does not answer")
		}
	}
	return nil
}

// mountsSum is a hash of all the files that the services get from a project at root.
func (s *Standby) mountsSum(root string) ([]byte, error) {
	sum := sha256.New()
	for _, one := range s.Set.running {
		if err := procs.AsUser(func() error { return packMounts(sum, root, one.Mounts) }); err != nil {
			return nil, err
		}
	}
	return sum.Sum(nil), nil
}
