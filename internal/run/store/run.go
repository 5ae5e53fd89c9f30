package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gsd/internal/plan/workstation"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/home"
	"gsd/spec"
)

// Version is the version of a run's folder: its files and their formats.
const Version = 1

// The files in a run's folder.
const (
	ResultFile   = "result.json"
	FailuresFile = "failures.json"
	MarkdownFile = "FAILURES.md"
	JUnitFile    = "junit.xml"
	// FilesFolder holds the files that came back, in a folder for each cell.
	FilesFolder = "files"
	// ReplacedFolder holds what applying the run wrote over or deleted.
	ReplacedFolder = "replaced"
	// PendingFolder holds what an async run's worker needs, until the run has its result.
	PendingFolder = "pending"

	metaFile      = "run.json"
	planFile      = "plan.json"
	eventsFile    = "events.jsonl"
	verdictFile   = "verdict.json"
	ownerFile     = "owner.json"
	lockFile      = "lock"
	cancelFile    = "cancel"
	collectedFile = "collected"
)

// Meta is what is known of a run before it has any event.
type Meta struct {
	Version int       `json:"version"`
	ID      string    `json:"run_id"`
	Created time.Time `json:"created"`
	Async   bool      `json:"async"`
	// Purpose is "shell" or "triage" for an auxiliary run, and empty for any other.
	Purpose string `json:"purpose,omitempty"`

	Tree    snapshot.Options `json:"tree"`
	Project string           `json:"project"`
	Command []string         `json:"command"`
	Targets []string         `json:"targets"`
	Cells   []string         `json:"cells"`
	Rules   spec.Rules       `json:"rules"`

	Tested spec.Tested `json:"tested"`
	// TreeDigest is the working tree's, before any merge. It is empty if a commit was tested instead.
	TreeDigest string `json:"tree_digest"`
	// Selection stands for the command and the choice of tests, and Conditions for what else could change their results.
	Selection  string `json:"selection"`
	Conditions string `json:"conditions"`

	Display   spec.Display `json:"display"`
	WriteBack bool         `json:"write_back"`
	Keep      bool         `json:"keep"`
	// KeepsSnapshots says that snapshots which the tests write for the first time go to the working tree.
	KeepsSnapshots bool `json:"keeps_snapshots,omitempty"`
}

// Auxiliary reports whether this is a shell or a run of triage, which --failed and a bare wait never mean.
func (m Meta) Auxiliary() bool { return m.Purpose != "" }

// Run is a stored run.
type Run struct {
	Meta
	Dir  string
	lock *flock.Flock
}

func open(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	if err := r.ReadJSON(metaFile, &r.Meta); err != nil {
		return nil, err
	}
	if r.Version > Version {
		err := fmt.Errorf("%s has format %d, and this gsd reads up to %d", r.Path(metaFile), r.Version, Version)
		return nil, spec.WithHint(err, "upgrade gsd")
	}
	if r.Version < 1 || r.ID == "" {
		return nil, r.damaged(metaFile, errors.New("it does not describe a run"))
	}
	return r, nil
}

// Path returns the path of a file of the run.
func (r *Run) Path(name ...string) string { return filepath.Join(r.Dir, filepath.Join(name...)) }

// LogPath returns the path of a leg's raw log. Legs that come before the cells have no cell.
func (r *Run) LogPath(cell string, leg spec.Leg) string {
	if cell != "" {
		cell += "."
	}
	return r.Path("logs", cell+string(leg)+".log")
}

// Artifacts returns the paths that the verdict gives.
func (r *Run) Artifacts() spec.Artifacts {
	return spec.Artifacts{
		Dir: r.Dir, ResultJSON: r.Path(ResultFile), FailuresJSON: r.Path(FailuresFile),
		FailuresMD: r.Path(MarkdownFile), JUnitXML: r.Path(JUnitFile),
	}
}

// ReadJSON reads a file of the run.
func (r *Run) ReadJSON(name string, v any) error {
	if err := home.ReadJSON(r.Path(name), v); err != nil {
		return r.damaged(name, err)
	}
	return nil
}

func (r *Run) damaged(name string, err error) error {
	return spec.WithHint(fmt.Errorf("%s is damaged: %w", r.Path(name), err),
		"run the tests again; no other run is affected, and %s can be deleted", r.Dir)
}

// WriteJSON replaces a file of the run.
func (r *Run) WriteJSON(name string, v any) error { return home.WriteJSON(r.Path(name), v) }

// SaveMeta stores changes to the run's Meta.
func (r *Run) SaveMeta() error { return r.WriteJSON(metaFile, r.Meta) }

func (r *Run) has(name string) bool {
	_, err := os.Stat(r.Path(name))
	return err == nil
}

// Lock makes this process the one at work on the run. It reports false if another holds the lock past the timeout.
func (r *Run) Lock(timeout time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	r.lock = flock.New(r.Path(lockFile))
	locked, err := r.lock.TryLockContext(ctx, 2*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	if !locked {
		return false, err
	}
	return true, r.WriteJSON(ownerFile, owner{os.Getpid()})
}

type owner struct {
	PID int `json:"pid"`
}

// Unlock lets another process take the run up.
func (r *Run) Unlock() { _ = r.lock.Close() } // the lock goes with the file, whatever else fails

// IsLocked reports whether a process is at work on the run.
func (r *Run) IsLocked() bool {
	probe := flock.New(r.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer probe.Close() //nolint:errcheck // the lock goes with the file
	free, err := probe.TryRLock()
	return err == nil && !free
}

// PID returns the id of the last process to take the run up, or 0.
func (r *Run) PID() int {
	var o owner
	_ = r.ReadJSON(ownerFile, &o) // it is only shown
	return o.PID
}

// Finish stores the verdict, after which nothing in the run changes. The artifacts must be in place.
func (r *Run) Finish(verdict spec.Summary) error {
	_ = os.RemoveAll(r.Path(PendingFolder)) // it holds env files; what is still open goes when the session closes
	if err := r.WriteJSON(verdictFile, verdict); err != nil {
		return err
	}
	if !r.Auxiliary() && (verdict.Total+verdict.TotalFailures > 0 || verdict.Kill != nil) {
		_ = r.point(tested) // if this fails, --failed reruns an earlier run's failures
	}
	_ = os.Remove(r.pointer(active + r.ID)) // a stale pointer is ignored
	return nil
}

// Finished reports whether the run has its result.
func (r *Run) Finished() bool { return r.has(verdictFile) }

// Verdict returns the summary of a finished run.
func (r *Run) Verdict() (verdict spec.Summary, err error) {
	err = r.readResult(verdictFile, &verdict, &verdict)
	return verdict, err
}

// Result returns the envelope of a finished run.
func (r *Run) Result() (result spec.Result, err error) {
	err = r.readResult(ResultFile, &result, &result.Summary)
	return result, err
}

// readResult reads a file into v, and checks that the summary in v is this run's.
func (r *Run) readResult(name string, v any, summary *spec.Summary) error {
	err := r.ReadJSON(name, v)
	if err == nil && (summary.RunID != r.ID || summary.Outcome == "") {
		return r.damaged(name, errors.New("it is not this run's result"))
	}
	return err
}

// TreeChanged reports whether the working tree is no longer the one that the run tested.
func (r *Run) TreeChanged(ctx context.Context) bool {
	cacheDir, err := home.Cache()
	if r.TreeDigest == "" || err != nil {
		return false
	}
	opts := r.Tree
	opts.MirrorTokens = workstation.Tokens
	now, err := snapshot.Digest(ctx, opts, cacheDir)
	return err != nil || now != r.TreeDigest
}

// Cancel asks whoever is at work on the run, now or later, to end it.
func (r *Run) Cancel() error { return home.WriteFile(r.Path(cancelFile), nil) }

// Cancelled reports whether Cancel has been called.
func (r *Run) Cancelled() bool { return r.has(cancelFile) }

// MarkCollected records that someone has seen the result of an async run.
func (r *Run) MarkCollected() {
	_ = home.WriteFile(r.Path(collectedFile), nil) // without the mark the run is only kept for longer
	_ = os.Remove(r.pointer(uncollected + r.ID))
}
