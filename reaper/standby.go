package reaper

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A standby waits for a run, so its labels cannot name that run, and labels never change.
// Its deadline label is the latest that any run may hold it until, and [LabelStandby] is when
// it is overdue if no run has claimed it. A run claims it by giving it a name that holds the claim.

// ClaimedName returns the name by which a run claims a standby.
func ClaimedName(name string, claim Claim) string {
	return fmt.Sprintf("%s.%s.%d", name, claim.RunID, claim.Deadline.UnixMilli())
}

// applyClaim gives a container that was started as a standby the run and the deadline that
// hold now. Name is that of its test container, which a service follows.
func (c *Container) applyClaim(name string, unclaimedUntil time.Time) {
	fields := strings.Split(name, ".")
	deadline, err := strconv.ParseInt(fields[len(fields)-1], 10, 64)
	if len(fields) < 3 || err != nil {
		c.waiting, c.async, c.Deadline = true, false, unclaimedUntil
		return
	}
	c.RunID = fields[len(fields)-2]
	if deadline < c.Deadline.UnixMilli() {
		c.Deadline = time.UnixMilli(deadline).UTC()
	}
}
