//go:build linux || windows

package watchdog

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"reflect"
	"time"

	"gsd/reaper/watchdog/wire"
)

// standby is what a watchdog has started before its job came.
type standby struct {
	services *services
	// servicesLog is read only once the job is accepted, since until then nobody may be listening.
	servicesLog *io.PipeReader
	relayed     chan struct{} // closed when all of it is in the job's log; nil until the job is accepted
}

// standBy starts the services of the standby file, and returns when a job is arriving on in.
func standBy(ctx context.Context, in *bufio.Reader, failsafe *time.Timer) (*standby, error) {
	file, err := os.Open(wire.StandbyFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	order := bufio.NewReader(file)
	job, err := wire.ReadJob(order)
	if err != nil {
		return nil, err
	}
	failsafe.Reset(millis(job.SetupMs))

	logReader, logWriter := io.Pipe()
	s := &standby{services: newServices(newLog(logWriter, nil), job.Services), servicesLog: logReader}
	if job.ArchiveBytes > 0 {
		if s.services.root, err = unpackAside(order); err != nil {
			return nil, err
		}
	}
	if err := s.services.begin(); err != nil {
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
	case <-s.services.trouble:
		return nil, s.services.failed()
	case <-ctx.Done():
		return nil, errStopped
	}
}

// unpackAside lays an archive out in a new folder, which leaves the project's own untouched.
func unpackAside(archive io.Reader) (dir string, err error) {
	err = asUser(func() error {
		if dir, err = os.MkdirTemp("", "gsd-standby-"); err != nil {
			return err
		}
		return wire.Extract(archive, dir)
	})
	return dir, err
}

// accept takes on a job whose sources are in place, if its services are those that have been started.
func (s *standby) accept(job wire.Job, log *log) error {
	if !reflect.DeepEqual(job.Services, s.services.all) {
		return errors.New("the standby has other services")
	}
	had, err := s.mountsSum(s.services.root)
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
	if err := s.services.failed(); err != nil {
		return err
	}
	log.write(wire.Record{Kind: wire.KindAccepted, Text: job.Claim})
	s.relayed = make(chan struct{})
	go s.relay(log)
	return nil
}

// mountsSum stands for all the files that the services get from a project at root.
func (s *standby) mountsSum(root string) ([]byte, error) {
	sum := sha256.New()
	for _, one := range s.services.running {
		if err := asUser(func() error { return packMounts(sum, root, one.Mounts) }); err != nil {
			return nil, err
		}
	}
	return sum.Sum(nil), nil
}

// relay copies the services' records to the job's log.
func (s *standby) relay(log *log) {
	defer close(s.relayed)
	records := wire.NewReader(s.servicesLog)
	for {
		rec, err := records.Next()
		if err != nil || rec.Kind == wire.KindEnd {
			return
		}
		if rec.Kind != wire.KindBeat {
			log.writeBulk(rec)
		}
	}
}

// finish waits until the job's log has all that the services have said.
func (s *standby) finish() {
	if s.relayed != nil {
		s.services.log.write(wire.Record{Kind: wire.KindEnd})
		<-s.relayed
	}
}
