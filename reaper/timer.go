package reaper

import (
	"sync/atomic"
	"time"
)

const (
	// Grace is how long past a deadline the watchdog has to report on it.
	Grace = 8 * time.Second
	// silence is how long a container may log nothing, not even the watchdog's beat.
	silence = 45 * time.Second
)

// Timer gives up on a container whose watchdog is wedged. It runs only while
// the client waits for the log, so a client that is slow to read never sets it off.
type Timer struct {
	timer    *time.Timer
	fired    atomic.Bool
	deadline time.Time
	// lastWork is when the client last began to wait after a record of real work.
	lastWork time.Time
}

// NewTimer returns a stopped timer for a first deadline. When it fires it calls giveUp.
func NewTimer(limit time.Duration, giveUp func()) *Timer {
	t := &Timer{}
	t.timer = time.AfterFunc(time.Hour, func() {
		t.fired.Store(true)
		giveUp()
	})
	t.timer.Stop()
	t.SetDeadline(time.Now().Add(limit))
	return t
}

// SetDeadline sets the deadline that the watchdog should be keeping.
func (t *Timer) SetDeadline(deadline time.Time) { t.deadline = deadline }

// Start starts the wait for a record. Worked says that the last one was more than a beat.
func (t *Timer) Start(worked bool) {
	if worked || t.lastWork.IsZero() {
		t.lastWork = time.Now()
	}
	t.timer.Reset(min(silence, max(time.Until(t.deadline), time.Until(t.lastWork))+Grace))
}

// Stop ends the wait, and reports whether the timer has ever fired.
func (t *Timer) Stop() (fired bool) {
	t.timer.Stop()
	return t.fired.Load()
}
