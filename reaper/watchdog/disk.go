//go:build linux || windows

package watchdog

import "errors"

const (
	// fullDisk is the free space under which a disk counts as full.
	fullDisk = 4 << 20
	// maxReserve is more than a leg can write between two ticks.
	maxReserve = 1 << 30
)

var errDiskFull = errors.New("the bench's disk is all but full")

// diskGuard keeps the legs from taking the last of the bench's disk, which its other programs need.
// Few engines can give a container a quota.
type diskGuard struct {
	free    func() int64 // negative if it is not known
	reserve int64
	tripped bool
}

// newDiskGuard reserves a tenth of what is free now, so that tests still run on a crowded disk.
func newDiskGuard(free func() int64) *diskGuard {
	return &diskGuard{free: free, reserve: min(free()/10, maxReserve)}
}

// fits reports whether size more bytes would leave the reserve alone.
func (g *diskGuard) fits(size int64) bool {
	free := g.free()
	fits := free < 0 || free-size >= g.reserve
	g.tripped = g.tripped || !fits
	return fits
}

// exceeded reports whether the reserve is in use.
func (g *diskGuard) exceeded() bool { return !g.fits(0) }

// full reports whether the disk is full, or a leg was stopped short of that.
func (g *diskGuard) full() bool {
	free := g.free()
	return g.tripped || free >= 0 && free < fullDisk
}
