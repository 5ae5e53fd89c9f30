package executor

import (
	"context"
	"errors"
	"io"
	"time"

	"gsd/images"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Benches opens the runtimes of the configured benches.
type Benches interface {
	// Open connects to a bench. Every call for one bench gives the same answer.
	Open(spec.Bench) (Runtime, error)
}

// Runtime runs sandboxes on one bench.
type Runtime interface {
	// Describe returns what is fixed about the bench.
	Describe() Description
	// Limits fills in the bench's defaults, and lowers the result to maxLimits.
	Limits(limits, maxLimits spec.Limits) spec.Limits
	// Now returns the time on the bench's clock.
	Now() time.Time
	// Reachable reports whether the bench still answers.
	Reachable(ctx context.Context) bool
	// Busy counts every client's sandboxes, but not those of the run except.
	Busy(ctx context.Context, except string) (int, error)
	// Images returns the bench's images. Builds write their output to log, and lines for the user to note.
	Images(log io.Writer, note func(string)) ImageSource

	// Create makes a sandbox, and warns of each limit that the bench cannot keep.
	// If the image is no longer there, the error is [ErrImageGone].
	Create(ctx context.Context, sandbox Sandbox) (id string, warnings []string, err error)
	// Await waits until a sandbox can start, which is charged to no budget. It tells each new reason for the wait.
	Await(ctx context.Context, id string, tell func(reason string)) error
	// Start starts a sandbox, feeds its watchdog the input, and returns the watchdog's log.
	Start(ctx context.Context, id string, input io.Reader) (Stream, error)
	// Replay returns an async sandbox's log from its beginning, and follows it.
	Replay(ctx context.Context, id string) (Stream, error)
	// Running reports whether a sandbox whose log has ended is still at work.
	Running(ctx context.Context, id string) (bool, error)
	// WhyStopped says what ended a sandbox before its log was complete, or "" if the bench cannot tell.
	WhyStopped(id string) string
	// Remove removes a sandbox, if it is still there, even after ctx has ended.
	Remove(ctx context.Context, id string) error
}

// ErrImageGone means that an image was removed between its check and its use.
var ErrImageGone = errors.New("an image was removed while the run was starting")

// ErrCreateAgain means that a sandbox could not start as it was created, and that the next one will differ.
var ErrCreateAgain = errors.New("the bench refused a setting of the container")

// Description is what is fixed about a bench.
type Description struct {
	Name     string
	Key      string     // the same for every connection to the bench, whatever its name
	Capacity int        // the most sandboxes that may run at once
	Layers   bool       // whether it can save a sandbox as a layer
	Caches   bool       // whether a sandbox's caches outlast it
	Proxies  []wire.Var // the variables that name its way to the network
}

// Sandbox describes a container whose first process is the watchdog, and the containers of
// its services. They are admitted, started and removed as one.
type Sandbox struct {
	Name     string
	Image    images.Image
	Claim    reaper.Claim
	Limits   spec.Limits
	Project  string   // whose caches it gets
	Caches   []string // their names
	Services []Service
	Hosts    string // the lines of /etc/hosts that name its services, those that are not started too
}

// Service describes a container that shares the network of a sandbox's test container.
//
// Its first process must be the test container's watchdog program, with the arguments
// [wire.ServiceArg] and Name, and if possible as root. The two watchdogs see to all the
// rest: the command, its files, readiness, ports, the log, and the exit of this container.
type Service struct {
	Name       string
	Image      images.Image
	Limits     spec.Limits
	Tuning     spec.Tuning
	Tmpfs      []string // folders in memory, as FOLDER or FOLDER:OPTIONS
	CachesData bool     // whether it would use a lasting cache at [wire.DataCacheDir]
}

// Stream is a watchdog's log.
type Stream interface {
	io.Reader
	// Close unblocks Read, and ends a sandbox that is not async.
	Close()
}

// ImageSource provides one cell with images on one bench.
type ImageSource interface {
	// Refs returns the names of the images that a recipe needs, its Tester Image first.
	Refs(recipe images.Recipe) []string
	// LookAhead starts to look up images that are about to be used. Count waits to say how many the bench has.
	LookAhead(ctx context.Context, refs ...string) (count func() int)
	// Tester returns a recipe's image, and whether it was already there.
	Tester(ctx context.Context, recipe images.Recipe) (images.Image, bool, error)
	// Service returns a service's image, with its Config. An engine pulls it for platform, unless that is "".
	Service(ctx context.Context, ref, platform string) (images.Image, error)
	// Sidecar returns the id of the image that a service runs from, beside a sandbox of tester. A
	// runtime that cannot run it as root must run it as user, and let it write dir and the mounts.
	Sidecar(
		ctx context.Context, service, tester images.Image, user string, mounts []wire.Mount, dir string,
	) (id string, err error)
	// Layer returns a layer on top of parent, and whether it was already there. If it must
	// be made, fill runs a sandbox of parent and, only if all went well, saves it by its id.
	Layer(
		ctx context.Context, layer images.Layer, parent images.Image, fill func(save func(id string) error) error,
	) (images.Image, bool, error)
	// Upkeep returns the work on the bench's caches that is due, to be done beside the tests.
	Upkeep(use CacheUse) []Task
}

// CacheUse says which of a bench's caches a run needs.
type CacheUse struct {
	Project string
	Async   bool
	Images  []images.Image // that the cell stands on
	Caches  []string       // that the cell mounts
	// AllRefs and AllCaches are those that any cell of the run may still want.
	AllRefs, AllCaches []string
	Repository         string // that Tester Images are pulled from
}
