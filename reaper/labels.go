// Package reaper is the second tier of reaping, outside the container: labels
// that say when a container is overdue, a timer for one whose watchdog is
// wedged, and a sweep for those whose client is gone.
package reaper

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"gsd/internal/sys/home"
)

// Prefix starts the name of every label that gsd sets.
const Prefix = "sh.gsd-test."

// The labels of a container.
const (
	LabelRunID    = Prefix + "run-id"
	LabelDeadline = Prefix + "deadline" // epoch milliseconds on the bench's clock
	LabelOwner    = Prefix + "owner"
	LabelTarget   = Prefix + "target"
	LabelBranch   = Prefix + "branch"
	LabelAsync    = Prefix + "async" // its log is a result that may not have been stored yet
	// LabelServiceOf marks a service, or a container that the tests have started, with the id of the test container.
	LabelServiceOf = Prefix + "service-of"
	// LabelKeeper marks the one among those that has come with a Docker API. While it exists, so may the
	// networks, volumes and images of that API, which have the same labels as its containers.
	LabelKeeper = Prefix + "keeper"
	// LabelStandby marks the containers of a standby, with the time at which it is overdue unless a run has claimed it.
	LabelStandby = Prefix + "standby"
)

// Claim marks a container as a run's.
type Claim struct {
	RunID, Target, Branch string
	Deadline              time.Time // on the bench's clock
	Async                 bool
	ServiceOf             string // for a service, the id of its test container
	Keeper                bool
	StandbyUntil          time.Time // for a standby, its deadline until a run claims it
}

// Labels returns the claim as a container's labels.
func (c Claim) Labels() map[string]string {
	standby, keeper := "", ""
	if c.Keeper {
		keeper = "true"
	}
	if !c.StandbyUntil.IsZero() {
		standby = strconv.FormatInt(c.StandbyUntil.UnixMilli(), 10)
	}
	return map[string]string{
		LabelStandby:   standby,
		LabelKeeper:    keeper,
		LabelRunID:     c.RunID,
		LabelDeadline:  strconv.FormatInt(c.Deadline.UnixMilli(), 10),
		LabelOwner:     Owner(),
		LabelTarget:    c.Target,
		LabelBranch:    c.Branch,
		LabelAsync:     strconv.FormatBool(c.Async),
		LabelServiceOf: c.ServiceOf,
	}
}

// Unclaimed returns every label of a claim, blank. An image saved from a
// container cannot drop a label, and would pass the claim on to its containers.
func Unclaimed() map[string]string {
	labels := Claim{}.Labels()
	for name := range labels {
		labels[name] = ""
	}
	return labels
}

// Owner names this user on this workstation. It does not depend on the
// environment, which differs between a shell, an agent and a scheduled job.
func Owner() string {
	name := strconv.Itoa(os.Getuid())
	host, _ := os.Hostname() // without one, the user's name is still a name
	if account, err := user.Current(); err == nil {
		name = account.Username
		if runtime.GOOS == "darwin" { // a Mac takes its name from the network that it is on
			host = firstName(filepath.Join(account.HomeDir, ".local/state/gsd-test/host-name"), host)
		}
	}
	return name + "@" + host
}

// firstName returns the name that a file has recorded, and records the current one if it has none.
func firstName(file, current string) string {
	if recorded, err := os.ReadFile(file); err == nil {
		return string(recorded)
	}
	_ = home.WriteFile(file, []byte(current)) // the next call tries again
	return current
}
