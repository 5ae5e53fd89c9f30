package wire

// A standby is a sandbox that is started before its run is known, as `gsd-watchdog standby`.
// It starts the services of the job in StandbyFile, and waits for a run's job on stdin.
// Once it has that run's sources, it either writes a [KindAccepted] record and
// goes on like any other sandbox, or fails the sync leg because it does not fit.
const (
	// StandbyArg is the first argument of the watchdog in a standby.
	StandbyArg = "standby"
	// StandbyFile holds a job and its archive. The job has only Services and,
	// as SetupMs, the time to wait. The archive has the files that the services mount.
	StandbyFile = "/opt/gsd/run/standby"
)
