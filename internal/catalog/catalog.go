// Package catalog holds the tables of the test frameworks and the languages that gsd knows.
package catalog

import (
	"fmt"
	"io"
	"strings"

	"gsd/internal/framework/cargo"
	"gsd/internal/framework/gotest"
	"gsd/internal/framework/jest"
	"gsd/internal/framework/minitest"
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
	// Toolchain is the name of its language.
	Toolchain string
	// Text makes a parser for the framework's ordinary output.
	Text func() transcript.Parser
	// Lookalikes says that other runners print passed tests as it does, so only its summary shows that it ran.
	Lookalikes bool
}

var frameworks = []Framework{
	{Name: "node", Toolchain: "node", Text: nodetest.NewTextParser, Lookalikes: true},
	{Name: "vitest", Toolchain: "node", Text: vitest.NewTextParser},
	{Name: "jest", Toolchain: "node", Text: jest.NewTextParser},
	{Name: "mocha", Toolchain: "node", Text: mocha.NewTextParser, Lookalikes: true},
	{Name: "pytest", Toolchain: "python", Text: pytest.NewTextParser},
	{Name: "go", Toolchain: "go", Text: gotest.NewTextParser},
	{Name: "cargo", Toolchain: "rust", Text: cargo.NewTextParser},
	{Name: "phpunit", Toolchain: "php", Text: phpunit.NewTextParser},
	{Name: "rspec", Toolchain: "ruby", Text: rspec.NewTextParser},
	{Name: "minitest", Toolchain: "ruby", Text: minitest.NewTextParser},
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
	rows := frameworks
	if framework != "" {
		row, err := Lookup(framework)
		if err != nil {
			return transcript.Summary{}, err
		}
		rows = []Framework{row}
	}
	var formats []transcript.Format
	for _, f := range rows {
		formats = append(formats, transcript.Format{Name: f.Name, New: f.Text})
	}
	return transcript.Read(r, formats, maxFailures)
}

// HasLookalikes reports the Lookalikes of a framework.
func HasLookalikes(name string) bool {
	row, _ := Lookup(name) // an unknown one has none
	return row.Lookalikes
}

// Lookup returns the framework that has a name.
func Lookup(name string) (Framework, error) {
	for _, f := range frameworks {
		if f.Name == name {
			return f, nil
		}
	}
	return Framework{}, spec.WithHint(fmt.Errorf("unknown framework %q", name), "choose one of %s", strings.Join(Names(), ", "))
}
