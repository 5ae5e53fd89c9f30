// Package catalog holds the tables of the test frameworks and the languages that gsd knows.
package catalog

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"gsd/internal/evidence/transcript"
	"gsd/internal/lang/framework/cargo"
	"gsd/internal/lang/framework/gotest"
	"gsd/internal/lang/framework/jest"
	"gsd/internal/lang/framework/jsrunner"
	"gsd/internal/lang/framework/minitest"
	"gsd/internal/lang/framework/mocha"
	"gsd/internal/lang/framework/nodetest"
	"gsd/internal/lang/framework/phpunit"
	"gsd/internal/lang/framework/pytest"
	"gsd/internal/lang/framework/rspec"
	"gsd/internal/lang/framework/vitest"
	"gsd/spec"
)

// Framework is one row of the table.
type Framework struct {
	// Name is the one that users give to --framework.
	Name string
	// Toolchain is the name of its language.
	Toolchain string
	// Direct is a command that runs exactly the files that are added to it, without the project's test script.
	Direct string
	// Text makes a parser for the framework's ordinary output. It is nil for one that is read only by its hook or reports.
	Text func() transcript.Parser
	// Lookalikes says that other runners print passed tests in the same way. Only its summary then shows that it ran.
	Lookalikes bool
}

var frameworks = withNodeRunners([]Framework{
	{Name: "node", Toolchain: "node", Direct: "node --test", Text: nodetest.NewTextParser, Lookalikes: true},
	{Name: "vitest", Toolchain: "node", Direct: "npx vitest run", Text: vitest.NewTextParser},
	{Name: "jest", Toolchain: "node", Direct: "npx jest", Text: jest.NewTextParser},
	{Name: "mocha", Toolchain: "node", Direct: "npx mocha", Text: mocha.NewTextParser, Lookalikes: true},
	{Name: "pytest", Toolchain: "python", Direct: "python -m pytest", Text: pytest.NewTextParser},
	{Name: "unittest", Toolchain: "python", Direct: "python -m unittest"},
	{Name: "django", Toolchain: "python", Direct: "python manage.py test"},
	{Name: "go", Toolchain: "go", Direct: "go test", Text: gotest.NewTextParser},
	{Name: "cargo", Toolchain: "rust", Text: cargo.NewTextParser},
	{Name: "phpunit", Toolchain: "php", Direct: "vendor/bin/phpunit", Text: phpunit.NewTextParser},
	{Name: "rspec", Toolchain: "ruby", Direct: "bundle exec rspec", Text: rspec.NewTextParser},
	{Name: "minitest", Toolchain: "ruby", Direct: "bundle exec ruby -Itest", Text: minitest.NewTextParser},
	{Name: "maven", Toolchain: "maven"},
	{Name: "gradle", Toolchain: "gradle"},
})

// withNodeRunners adds a row for each JavaScript runner that has none yet. Those have no text parser.
func withNodeRunners(rows []Framework) []Framework {
	for _, runner := range jsrunner.Runners() {
		if !slices.ContainsFunc(rows, func(f Framework) bool { return f.Name == runner.Name }) {
			direct := strings.Join(runner.Command, " ")
			if runner.Package != "" {
				direct = runner.Package // its Command may name files
			}
			rows = append(rows, Framework{Name: runner.Name, Toolchain: "node", Direct: direct})
		}
	}
	return rows
}

// Names returns the names of all frameworks.
func Names() []string {
	names := make([]string, len(frameworks))
	for i, f := range frameworks {
		names[i] = f.Name
	}
	return names
}

// TextNames returns the names of the frameworks whose text can be parsed.
func TextNames() []string {
	var names []string
	for _, f := range frameworks {
		if f.Text != nil {
			names = append(names, f.Name)
		}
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
		if row.Text == nil {
			return transcript.Summary{}, spec.WithHint(fmt.Errorf("gsd does not read the text of %s", row.Name),
				"run its tests with gsd, which counts them")
		}
		rows = []Framework{row}
	}
	return ParseAmong(r, rows, maxFailures)
}

// FrameworksOf returns the frameworks of a toolchain. An image of no known toolchain may hold any.
func FrameworksOf(toolchain string) []Framework {
	return slices.DeleteFunc(slices.Clone(frameworks), func(f Framework) bool {
		return toolchain != Plain && f.Toolchain != toolchain
	})
}

// ParseAmong is ParseText for the output of any of the given frameworks.
func ParseAmong(r io.Reader, rows []Framework, maxFailures int) (transcript.Summary, error) {
	var formats []transcript.Format
	for _, f := range rows {
		if f.Text != nil {
			formats = append(formats, transcript.Format{Name: f.Name, New: f.Text})
		}
	}
	return transcript.Read(r, formats, maxFailures)
}

// HasLookalikes reports whether other runners print passed tests as the named framework does.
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
	return Framework{}, spec.WithHint(fmt.Errorf("unknown framework %q", name),
		"choose one of %s", strings.Join(Names(), ", "))
}
