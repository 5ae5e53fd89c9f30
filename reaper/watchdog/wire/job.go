// Package wire is the protocol between gsd and the watchdog in a container.
//
// The watchdog's stdin carries a [Job] and then the sources as a tar archive.
// Its stdout carries numbered [Record] lines, closed by an end record. Like the
// watchdog, the package needs only the standard library.
package wire

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Places in a Tester Image. On Windows they are on the system drive.
const (
	Program    = "/opt/gsd/bin/gsd-watchdog"
	HooksDir   = "/opt/gsd/hooks"       // one folder per framework
	RunDir     = "/opt/gsd/run"         // the watchdog's own files, which last for one container
	EventsFile = "/opt/gsd/run/events"  // where hooks append events, during the test leg only
	ReportsDir = "/opt/gsd/run/reports" // where hooks have their runners write reports
	CacheDir   = "/opt/gsd/cache"       // parent of the volumes that last between runs
	Toolchains = "/opt/gsd/toolchains"  // the image's own, one a line, as in "go@1.26.3"
	ProjectDir = "/work/project"
	HomeDir    = "/home/gsd"
)

// The user that the legs run as on Linux.
const (
	UserID = 4242 // one that base images do not use
	// GroupID is "users", which most benches know too. While Docker 20.10 saves
	// a layer it looks up an unknown id again for every file, which takes longer than the copying.
	GroupID = 100
)

// Names of caches that the watchdog knows.
const (
	// ResultsCache holds the results of steps. Only the watchdog can write there.
	ResultsCache = "steps"
	// Downloads starts the name of each cache that is closed before the tests begin, as in "downloads/npm".
	Downloads = "downloads"
)

// OnWindows spells a place in a Tester Image as Windows does.
func OnWindows(place string) string { return "C:" + strings.ReplaceAll(place, "/", `\`) }

// TestFileVar is set by a hook to the test file that its process runs, so that
// a process left behind can be traced to that file.
const TestFileVar = "GSD_TEST_FILE"

// Names of the legs that the watchdog runs.
const (
	LegSync     = "sync"
	LegInstall  = "install"
	LegServices = "services"
	LegBuild    = "build"
	LegSetup    = "setup"
	LegTest     = "test"
	LegCollect  = "collect"
)

// Job is all that a container is asked to do.
type Job struct {
	// Detached lets the job go on after stdin closes. Otherwise the end of
	// stdin means that the client is gone, and the watchdog stops at once.
	Detached bool `json:"detached,omitempty"`

	// Layer says that the container is to be saved as a layer. In a Pod the
	// watchdog packs that layer itself, and writes it after the log's end record.
	Layer bool `json:"layer,omitempty"`

	// Claim is a random text that a standby repeats, so that a client knows whose job it has accepted.
	Claim string `json:"claim,omitempty"`

	ArchiveBytes int64 `json:"archiveBytes"`

	// These let every step reach the network as the workstation does. No layer's key depends on them.
	Proxies     []Var  `json:"proxies,omitempty"`
	Authorities string `json:"authorities,omitempty"` // certificates to trust besides the image's, as PEM

	// FolderName is what the project's folder is called on the workstation.
	FolderName string `json:"folderName,omitempty"`
	// TimeZone, such as "Asia/Tokyo", becomes the zone of the container's system.
	TimeZone string `json:"timeZone,omitempty"`

	Install []Step   `json:"install,omitempty"`
	Discard []string `json:"discard,omitempty"` // project paths to delete before the layer is saved
	Build   []Step   `json:"build,omitempty"`
	Setup   []Step   `json:"setup,omitempty"`
	Test    *Step    `json:"test,omitempty"`

	// BuildGuessed lets the tests run even if Build fails, and undoes what it changes in tracked files.
	BuildGuessed bool `json:"buildGuessed,omitempty"`

	// Keep, if set, has the result of each step of Install, Build and Setup kept and used again.
	Keep *Keep `json:"keep,omitempty"`

	// EnvFiles are the project's private files, by path. Nothing that was made from one may be saved.
	EnvFiles []string `json:"envFiles,omitempty"`

	// Services start once the sources are in place, and are ready before the build.
	Services []Service `json:"services,omitempty"`

	Docker *Docker `json:"docker,omitempty"`

	Shell *Shell `json:"shell,omitempty"` // makes Test an interactive command

	Selection *Selection `json:"selection,omitempty"` // nil for the whole suite

	SetupMs int64 `json:"setupMs"` // for all the legs before the tests
	TestMs  int64 `json:"testMs"`
	QuietMs int64 `json:"quietMs,omitempty"` // longest time with no output and no event
	IdleMs  int64 `json:"idleMs,omitempty"`  // the same, while a test is in flight

	WholeOutput bool     `json:"wholeOutput,omitempty"` // do not cap the test leg's output
	Redact      []string `json:"redact,omitempty"`      // secrets to blank in all of the log
	Collect     []string `json:"collect,omitempty"`     // regular expressions for files to send back
	Reports     []string `json:"reports,omitempty"`     // the same, for JUnit XML and TAP that the tests write
	Private     []string `json:"private,omitempty"`     // names of folders whose changes are of no interest
}

// Step is one command, run with no shell as the tests' user. On Windows, the
// line in {"cmd", "/c", LINE} reaches cmd.exe as it is written.
type Step struct {
	Argv []string `json:"argv"`
	Dir  string   `json:"dir,omitempty"` // relative to the project root
	Env  []Var    `json:"env,omitempty"` // applied in order on top of the image's

	// Name stands in messages for a script of gsd's own.
	Name string `json:"name,omitempty"`
	// Origin says, for messages, where the user has written the step, as in "ci.yml:12".
	Origin string `json:"origin,omitempty"`
	// Optional lets the job go on if the step fails. End.FailedSteps then names it.
	Optional bool `json:"optional,omitempty"`
	// Always marks a quick step of gsd's own that is not traced and not kept.
	// What it changes must follow from its command, its variables and the steps before it.
	Always bool `json:"always,omitempty"`
	// TypesOnly says that the step calls stat on a file only to tell a file from a folder.
	TypesOnly bool `json:"typesOnly,omitempty"`
	// Secret says that Env holds a secret, so that nothing which the step makes is kept.
	Secret bool `json:"secret,omitempty"`
	// Redact holds the secrets of an install or set-up step. ReadJob adds them to the job's.
	Redact []string `json:"redact,omitempty"`
}

// Keep says how the results of a job's steps are kept.
type Keep struct {
	Image string `json:"image"` // stands for all that is in the container but the sources
	// Outside lists the folders beside the project that hold sources, by their paths from the project.
	Outside []string `json:"outside,omitempty"`
	// Tracked lists the paths of those folders with a Private name that hold sources.
	Tracked []string `json:"tracked,omitempty"`
	Secrets []string `json:"secrets,omitempty"` // besides Job.Redact, values that no result may hold
	Renew   bool     `json:"renew,omitempty"`   // run every step, and replace what was kept
	// Send puts each new result in the log, for a bench whose caches do not last.
	Send bool `json:"send,omitempty"`
	// BuildMayWait lets the last result of a guessed build stand in after an edit. If the tests
	// then read the build's output, the job ends with End.NeededBuild.
	BuildMayWait bool `json:"buildMayWait,omitempty"`
}

// Var sets an environment variable. With a Sep, Value is put in front of what
// the variable already holds.
type Var struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Sep   string `json:"sep,omitempty"`
}

// WriteJob writes the job's line. Exactly ArchiveBytes of tar must follow it.
func WriteJob(w io.Writer, job Job) error {
	return json.NewEncoder(w).Encode(job)
}

// ReadJob reads a job's line and leaves r at the start of its archive.
func ReadJob(r *bufio.Reader) (Job, error) {
	var job Job
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &job)
	}
	if err != nil {
		return Job{}, fmt.Errorf("read job: %w", err)
	}
	for _, step := range slices.Concat(job.Install, job.Setup) {
		job.Redact = append(job.Redact, step.Redact...)
	}
	return job, nil
}

// Millis returns the duration that a field in milliseconds stands for.
func Millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
