package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/internal/sys/home"
	"gsd/reaper"
)

// Standbys is a folder on the workstation with a record for each standby. Whoever
// deletes a record has its standby, and the system lets only one process do that.
type Standbys struct{ Dir string }

// Standby is the record of a sandbox that waits for a run.
type Standby struct {
	ID, Name       string // of its test container
	Bench          string
	Root, Cell     string // of the run that left it
	Services       []string
	Async          bool
	Warnings       []string // of the limits that the bench cannot keep
	Started, Until time.Time
	Latest         time.Time // on the bench's clock: no run may hold it for longer
	Key            string    // only a sandbox with the same standbyKey may be replaced by it
}

func (all Standbys) file(name string) string { return filepath.Join(all.Dir, name+".json") }

// Take deletes the record of the standby that has a name, and reports whether it was this call that did.
func (all Standbys) Take(name string) bool { return os.Remove(all.file(name)) == nil }

// Waiting returns the standbys whose time is not up, newest first.
func (all Standbys) Waiting() (waiting []Standby) {
	entries, _ := os.ReadDir(all.Dir) // there may never have been one
	for _, entry := range entries {
		var s Standby
		if filepath.Ext(entry.Name()) != ".json" || home.ReadJSON(filepath.Join(all.Dir, entry.Name()), &s) != nil {
			continue // it may just have been taken
		}
		if time.Now().Before(s.Until) {
			waiting = append(waiting, s)
		} else {
			all.Take(s.Name)
		}
	}
	slices.SortFunc(waiting, func(a, b Standby) int { return b.Started.Compare(a.Started) })
	return waiting
}

// takeFitting takes the record of a standby that has the key, and may be held until the deadline.
func (all Standbys) takeFitting(key string, deadline time.Time) (Standby, bool) {
	for _, s := range all.Waiting() {
		if s.Key == key && !deadline.After(s.Latest) && all.Take(s.Name) {
			return s, true
		}
	}
	return Standby{}, false
}

// hasOneFor reports whether an earlier run of a working tree's cell has left a standby on a bench.
func (all Standbys) hasOneFor(bench, root, cell string) bool {
	return slices.ContainsFunc(all.Waiting(), func(s Standby) bool {
		return s.Bench == bench && s.Root == root && s.Cell == cell
	})
}

// Start carries out requests, and removes the standbys that the new ones displace.
func (all Standbys) Start(ctx context.Context, pool Benches, requests []StandbyRequest) (err error) {
	started := map[string]int{} // by bench
	for _, request := range requests {
		opened, failure := pool.Open(request.Bench)
		bench, able := opened.(StandbyRuntime)
		if able && started[request.Bench.Name] < bench.Describe().Capacity {
			started[request.Bench.Name]++
			failure = errors.Join(all.startOne(ctx, bench, request), all.removeDisplaced(ctx, bench))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (all Standbys) startOne(ctx context.Context, bench StandbyRuntime, request StandbyRequest) error {
	sandbox, record := request.Sandbox, request.Record
	sandbox.Claim.RunID = "standby-" + strings.ToLower(rand.Text()[:12])
	sandbox.Name = "gsd-" + sandbox.Claim.RunID
	sandbox.Claim.StandbyUntil = bench.Now().Add(request.Wait + reaper.Grace)
	sandbox.Claim.Deadline = sandbox.Claim.StandbyUntil.Add(request.Life)
	record.Name, record.Latest = sandbox.Name, sandbox.Claim.Deadline
	record.Started, record.Until = time.Now(), time.Now().Add(request.Wait)

	var err error
	if record.ID, record.Warnings, err = bench.Create(ctx, sandbox); err != nil {
		return err
	}
	if err = bench.StartStandby(ctx, record.ID, request.File); err == nil {
		err = home.WriteJSON(all.file(record.Name), record)
	}
	if err != nil {
		return errors.Join(err, bench.Remove(ctx, record.ID))
	}
	return nil
}

// removeDisplaced leaves a bench the newest standby of each cell of each working tree, and no more than its capacity.
func (all Standbys) removeDisplaced(ctx context.Context, bench Runtime) (err error) {
	var kept []Standby
	for _, s := range all.Waiting() {
		if s.Bench != bench.Describe().Name {
			continue
		}
		replaced := slices.ContainsFunc(kept, func(newer Standby) bool {
			return newer.Root == s.Root && newer.Cell == s.Cell && newer.Async == s.Async
		})
		if !replaced && len(kept) < bench.Describe().Capacity {
			kept = append(kept, s)
		} else if all.Take(s.Name) {
			err = errors.Join(err, bench.Remove(ctx, s.ID))
		}
	}
	return err
}
