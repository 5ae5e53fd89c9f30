// Package catalog is the table of the test frameworks that gsd knows.
package catalog

import (
	"fmt"
	"io"
	"strings"

	"gsd/internal/transcript"
	"gsd/spec"
)

// Framework is one row of the table.
type Framework struct {
	// Name is the one that users give to --framework.
	Name string
	// Text makes a parser for the framework's ordinary output.
	Text func() transcript.Parser
}

var frameworks = []Framework{}

// Names returns the names of all frameworks.
func Names() []string {
	names := make([]string, len(frameworks))
	for i, f := range frameworks {
		names[i] = f.Name
	}
	return names
}

// ParseText sums up a runner's text output. With no framework named, it
// recognises one. A maxFailures that is not positive means transcript.MaxFailures.
func ParseText(r io.Reader, framework string, maxFailures int) (transcript.Summary, error) {
	var formats []transcript.Format
	for _, f := range frameworks {
		if framework == "" || framework == f.Name {
			formats = append(formats, transcript.Format{Name: f.Name, New: f.Text})
		}
	}
	if formats == nil {
		return transcript.Summary{}, spec.WithHint(fmt.Errorf("unknown framework %q", framework), "choose one of %s", strings.Join(Names(), ", "))
	}
	return transcript.Read(r, formats, maxFailures)
}
