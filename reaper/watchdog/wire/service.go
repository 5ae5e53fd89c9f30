package wire

import (
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// A service runs in a container of its own, on the test container's network. The
// first process there is the watchdog's program, as `gsd-watchdog service NAME`. It
// gets its [Service] from the test container's watchdog over a socket, sends back the
// service's output and state, and exits when that socket closes.
const (
	// ServiceArg is the first argument of the watchdog in a service's container.
	ServiceArg = "service"
	// DataCacheDir, if a service's container has it, keeps newly made databases between runs.
	DataCacheDir = "/opt/gsd/databases"
)

// ArrivalLimit is how long the containers of a sandbox wait for each other to start.
const ArrivalLimit = time.Minute

// Service is one of a job's services.
type Service struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	Ports   []Port   `json:"ports,omitempty"`
	// Unstarted says that the service is not running. A connection to it ends the job, with its name in End.Wanted.
	Unstarted bool `json:"unstarted,omitempty"`
	// WellKnown says that it is a server such as a database, which no project's tests would start from their own sources.
	WellKnown bool `json:"wellKnown,omitempty"`
	// OnTrial says that it runs only because the tests were seen to connect to it.
	OnTrial bool     `json:"onTrial,omitempty"`
	Needs   []string `json:"needs,omitempty"`
	// NeedsStarted names those of Needs that need only listen, whatever their health.
	NeedsStarted []string `json:"needsStarted,omitempty"`
	// Address is the service's own. The test container's watchdog fills it in.
	Address netip.Addr `json:"address,omitzero"`

	PostStart []ServiceCommand `json:"postStart,omitempty"`

	Argv   []string `json:"argv,omitempty"`
	Env    []Var    `json:"env,omitempty"`
	User   string   `json:"user,omitempty"` // USER or USER:GROUP, by name or number
	Dir    string   `json:"dir,omitempty"`
	Mounts []Mount  `json:"mounts,omitempty"`

	// OneOff says that the service is ready when it has exited with code 0.
	OneOff    bool       `json:"oneOff,omitempty"`
	Health    *Health    `json:"health,omitempty"`
	DataCache *DataCache `json:"dataCache,omitempty"`
	// Restarts has it started again whenever it exits.
	// Retries is how often it is started again after an error, or -1 for no limit.
	Restarts bool `json:"restarts,omitempty"`
	Retries  int  `json:"retries,omitempty"`
}

// ServiceCommand is a command that runs in a service's container once the service listens.
type ServiceCommand struct {
	Argv []string `json:"argv"`
	Env  []Var    `json:"env,omitempty"`
	User string   `json:"user,omitempty"`
	Dir  string   `json:"dir,omitempty"`
}

// ServiceAddress returns the address that the names of a job's i'th service stand for.
// Each has its own, so that a connection tells which service it was meant for.
func ServiceAddress(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, 1, byte(i / 250), byte(i%250 + 1)})
}

// HostLines returns the lines of /etc/hosts that name a job's services.
func HostLines(all []Service) string {
	var lines strings.Builder
	for i, service := range all {
		fmt.Fprintf(&lines, "%s %s %s\n", ServiceAddress(i), service.Name, strings.Join(service.Aliases, " "))
	}
	return lines.String()
}

// Port is a TCP port of a service.
type Port struct {
	Target    int `json:"target"`
	Published int `json:"published,omitempty"` // on localhost
}

// Mount is a file or a folder that is copied into a service. With no Source and no Content it is an empty folder.
type Mount struct {
	Source   string `json:"source,omitempty"` // relative to the project root
	Content  string `json:"content,omitempty"`
	Target   string `json:"target"`
	File     bool   `json:"file,omitempty"` // it is not a folder
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// Health is a command that succeeds once a service is ready.
type Health struct {
	Argv      []string `json:"argv"`
	Env       []Var    `json:"env,omitempty"`
	TimeoutMs int64    `json:"timeoutMs"` // for one try
	LimitMs   int64    `json:"limitMs"`   // for all tries
}

// DataCache says how to keep a database as its first start leaves it, so that later runs start from a copy.
type DataCache struct {
	Dir     string `json:"dir"`
	ImageID string `json:"imageId"`
	Renew   bool   `json:"renew,omitempty"`
}
