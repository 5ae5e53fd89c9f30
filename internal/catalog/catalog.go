// Package catalog is the table of the test frameworks that gsd knows.
package catalog

import (
	"fmt"
	"io"
	"strings"

	"gsd/internal/framework/cargo"
	"gsd/internal/framework/gotest"
	"gsd/internal/framework/jest"
	"gsd/internal/framework/mocha"
	"gsd/internal/framework/nodetest"
	"gsd/internal/framework/phpunit"
	"gsd/internal/framework/pytest"
	"gsd/internal/framework/rspec"
	"gsd/internal/framework/vitest"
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

var frameworks = []Framework{
	{Name: "node", Text: nodetest.NewTextParser},
	{Name: "vitest", Text: vitest.NewTextParser},
	{Name: "jest", Text: jest.NewTextParser},
	{Name: "mocha", Text: mocha.NewTextParser},
	{Name: "pytest", Text: pytest.NewTextParser},
	{Name: "go", Text: gotest.NewTextParser},
	{Name: "cargo", Text: cargo.NewTextParser},
	{Name: "phpunit", Text: phpunit.NewTextParser},
	{Name: "rspec", Text: rspec.NewTextParser},
}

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
