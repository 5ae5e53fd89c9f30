package spec

import (
	"slices"
	"strings"
)

// SafeTmpfsOptions leaves a tmpfs only those of its options that concern its own files.
func SafeTmpfsOptions(options string) string {
	kept := slices.DeleteFunc(strings.Split(options, ","), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return !slices.Contains([]string{"uid", "gid", "mode", "size", "exec", "ro"}, name)
	})
	return strings.Join(kept, ",")
}

// DockerUse is what came of the tests' calls to their Docker API.
type DockerUse struct {
	Images   []string `json:"images,omitempty"` // of the containers that they started
	Refusals []string `json:"refusals,omitempty"`
	// Last holds the last few of those containers.
	Last []StartedContainer `json:"last,omitempty"`
}

// StartedContainer is a container that the tests have started.
type StartedContainer struct {
	Name  string   `json:"name"`
	Image string   `json:"image"`
	Tail  []string `json:"tail,omitempty"` // the last lines of its log
}

// The kinds of diagnosis whose evidence is the end of a log, which the user is shown.
const (
	ContainerLog = "container-log"
	StepFailed   = "step-failed"
)
