package spec

import (
	"errors"
	"fmt"
	"time"
)

// Service is a server or a one-off job that runs beside a suite's tests, on their network.
type Service struct {
	Name     string   `json:"name"`
	Aliases  []string `json:"aliases,omitempty"` // its other host names
	Image    string   `json:"image"`
	Platform string   `json:"platform,omitempty"` // that its image is pulled for, if not the bench's own
	// Always is false for a service that is started only once the tests have connected to it.
	Always bool `json:"always,omitempty"`
	// Needs names the services that must be ready before this one starts.
	Needs []string `json:"needs,omitempty"`
	// NeedsStarted names those of them that need only listen, whatever their health.
	NeedsStarted []string `json:"needs_started,omitempty"`
	// Build, if set, says how its image is made from the project's files.
	Build *ServiceBuild `json:"build,omitempty"`
	// Refusal, if set, says why the service cannot be provided. It matters only when the service is needed.
	Refusal *LegError `json:"refusal,omitempty"`

	// These four replace the image's own, if they are set.
	Entrypoint []string `json:"entrypoint"`
	Command    []string `json:"command"`
	User       string   `json:"user,omitempty"`
	Dir        string   `json:"dir,omitempty"`

	Env    map[string]string `json:"env,omitempty"`
	Ports  []Port            `json:"ports,omitempty"`
	Health *Health           `json:"health,omitempty"` // nil for the image's own
	Mounts []Mount           `json:"mounts,omitempty"`
	Tmpfs  []string          `json:"tmpfs,omitempty"` // folders in memory, as FOLDER or FOLDER:OPTIONS
	Limits Limits            `json:"limits,omitzero"` // lower the run's caps
	Tuning Tuning            `json:"tuning,omitzero"`
	// PostStart holds the commands that run in the service once it listens.
	PostStart []ServiceCommand `json:"post_start,omitempty"`
	// Private says that its settings may come from an env file that no cache may hold.
	Private bool `json:"private,omitempty"`

	// Prepares marks a job, such as a migration, that is run whenever all that it needs is started.
	Prepares bool `json:"prepares,omitempty"`
	// Completes says that the service is a job that exits, and Restarts that it is never meant to.
	Completes bool `json:"completes,omitempty"`
	Restarts  bool `json:"restarts,omitempty"`
	// Retries is how often it is started again after an error, or -1 for no limit.
	Retries int `json:"retries,omitempty"`
}

// ServiceBuild is the build of a service's image.
type ServiceBuild struct {
	Context    string // from the project root
	Dockerfile string // from Context
	Target     string
	Platform   string `json:",omitempty"`
	Args       map[string]*string
}

// Tuning holds those settings of a service that only a Docker engine can give it.
type Tuning struct {
	ShmSize Size `json:",omitzero"` // a Size cannot be read back from 0
	Ulimits map[string]Ulimit
}

// Ulimit is a limit on one of a process's resources, where -1 is none.
type Ulimit struct{ Soft, Hard int64 }

// IsSafeUlimit reports whether a container may raise a limit without gaining on others.
func IsSafeUlimit(name string) bool {
	return name == "nofile" || name == "nproc" || name == "memlock" || name == "stack" || name == "core"
}

// ServiceCommand is a further command in a service's container. What it leaves out is as for the service's own.
type ServiceCommand struct {
	Argv      []string
	User, Dir string
	Env       map[string]string
}

// Port is a TCP port that a service listens on.
type Port struct {
	Target    int `json:"target"`
	Published int `json:"published,omitempty"` // where the tests find it on localhost, or 0
}

// Health is a service's health check.
type Health struct {
	// Test is written as in a compose file: CMD and the words, CMD-SHELL and a line, or NONE.
	Test                           []string
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
}

// Mount puts a file or a folder in a service. With no Source and no Content it is an empty folder.
type Mount struct {
	Source   string `json:"source,omitempty"` // from the project root
	Content  string `json:"content,omitempty"`
	Target   string `json:"target"`
	File     bool   `json:"file,omitempty"` // it is not a folder
	ReadOnly bool   `json:"read_only,omitempty"`
}

// ServiceConfig is a table under [services]. Its keys mean what they do in a compose file.
type ServiceConfig struct {
	Image       string            `toml:"image,omitempty"`
	Env         map[string]string `toml:"env,omitempty"`
	Environment any               `toml:"environment,omitempty"` // compose's spelling of Env, as a table or a list
	Command     any               `toml:"command,omitempty"`
	Ports       []any             `toml:"ports,omitempty"`
	Healthcheck map[string]any    `toml:"healthcheck,omitempty"`
}

// IsHostName reports whether a name can stand for a service on the tests' network.
func IsHostName(name string) bool {
	return name != "" && name != "localhost" && len(name) <= 253 && hasOnly(name, "._-")
}

// checkServices reports what is wrong with the keys compose and services, and cleans the path.
func (p *Settings) checkServices(fault func(key string, err error)) {
	if file, ok := p.Compose.(string); ok {
		clean, err := CleanPattern(".", file)
		fault("compose", err)
		p.Compose = clean
	} else if p.Compose != nil && p.Compose != false {
		fault("compose", WithHint(errors.New("not a file's name"), "give the compose file's path, or false for none"))
	}
	for name, service := range p.Services {
		if !IsHostName(name) {
			fault("services."+name, WithHint(fmt.Errorf("%q cannot be a service's host name", name),
				"use letters, digits, dots, hyphens and underscores"))
		}
		fault("services."+name+".env", checkEnvSize(service.Env))
	}
}
