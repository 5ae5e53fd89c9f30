package services

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gsd/reaper/watchdog/wire"
)

const (
	// initDir is where a database's image looks for scripts to run at its first start.
	initDir = "/docker-entrypoint-initdb.d/"
	// cacheLife is how long an archive that is not used is kept.
	cacheLife = 7 * 24 * time.Hour
)

// dataCache is an archive of a database's folder as its first start left it, before any
// test had connected. Its name is a hash of the image, the settings and the mounted files.
type dataCache struct {
	file, dir string
}

// findDataCache returns the place of a service's kept data, or nil if the service must be made afresh each time.
// Only an empty database is kept, since what an init script makes may depend on the clock or on chance.
func findDataCache(service wire.Service, mountsSum []byte) *dataCache {
	scripts, _ := os.ReadDir(initDir) // many images have no such folder
	if _, err := os.Stat(wire.DataCacheDir); err != nil || service.DataCache == nil || len(scripts) > 0 {
		return nil
	}
	settings := *service.DataCache
	renew := settings.Renew
	settings.Renew, service.DataCache = false, &settings
	described, _ := json.Marshal(service) // it came as JSON
	name := fmt.Sprintf("%x.tar", sha256.Sum256(slices.Concat(described, mountsSum)))

	cache := &dataCache{file: filepath.Join(wire.DataCacheDir, name), dir: settings.Dir}
	if renew {
		_ = os.Remove(cache.file) // there may be none
	}
	return cache
}

// prepareData gives a database its first state from the cache. If that lacks it, the database makes it now.
func (s *sidecar) prepareData(cache *dataCache) error {
	if cache == nil {
		return nil
	}
	if file, err := os.Open(cache.file); err == nil {
		defer file.Close()
		_ = os.Chtimes(cache.file, time.Now(), time.Now()) // failing that, it is made again sooner
		if err := unpackTree(bufio.NewReaderSize(file, 256<<10), true); err != nil {
			_ = os.Remove(cache.file) // the next run makes it again
			return fmt.Errorf("did not get its kept data: %w", err)
		}
		return nil
	}

	server, err := s.startUntilListening()
	if err != nil {
		return err
	}
	_ = syscall.Kill(server.PID, syscall.SIGTERM) // if it is gone, its exit code says how
	select {
	case code := <-server.Exited:
		if code == 0 {
			cache.save()
		}
	case <-time.After(30 * time.Second):
		_ = syscall.Kill(-1, syscall.SIGKILL)
	}
	return nil
}

// save keeps the folder of a database that has stopped. If it cannot, the next run is only slower.
func (cache *dataCache) save() {
	others, _ := os.ReadDir(wire.DataCacheDir)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.Remove(filepath.Join(wire.DataCacheDir, other.Name()))
		}
	}

	file, err := os.CreateTemp(wire.DataCacheDir, "unfinished-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it is gone if all went well
	archive := tar.NewWriter(file)
	err = packTree(archive, cache.dir, cache.dir, func(*tar.Header) {})
	if errors.Join(err, archive.Close(), file.Sync(), file.Close()) == nil {
		_ = os.Rename(file.Name(), cache.file)
	}
}
