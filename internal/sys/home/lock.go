package home

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock takes the named lock among the processes that share dir. If it has to
// wait it calls waiting, unless that is nil. The system frees the lock of a
// process that dies. Never hold two locks of one kind.
func Lock(ctx context.Context, dir, kind, name string, waiting func()) (unlock func(), err error) {
	dir = filepath.Join(dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A lock's file can never be deleted safely. So names share 4,096 files, by the start of their hash.
	lock := flock.New(filepath.Join(dir, kind+"-"+Key(name)[:3]))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
