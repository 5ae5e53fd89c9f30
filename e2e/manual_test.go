package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// examplePages gives the project in which the console examples of a page are run.
var examplePages = map[string]string{
	"agents.md": "cart", "ci.md": "cart", "diagnoses.md": "cart", "failures.md": "cart", "getting-started.md": "cart",
	"reaping.md": "cart", "runs.md": "cart", "suites.md": "shop",
}

// otherPages says why TestManual does not run the examples of a page.
var otherPages = map[string]string{
	"services.md":   "TestWorktreesOfTheExampleRunAtOnce runs them",
	"containers.md": "TestTestcontainers runs them",
	"workflows.md":  "its example is a public project",
}

func TestManual(t *testing.T) {
	t.Parallel()
	pages, err := doublestar.FilepathGlob("../{README.md,docs/**/*.md}")
	check(t, err)
	for _, file := range pages {
		page := strings.TrimPrefix(file, "../docs/")
		if example := examplePages[page]; example != "" {
			t.Run(page, func(t *testing.T) { newExample(t, example).followManual(page) })
		} else if otherPages[page] == "" && strings.Contains(readFile(t, file), "```console") {
			t.Errorf("no test runs the examples of %s", page)
		}
	}
}

// newExample returns a repository with a copy of one of the projects in examples/.
func newExample(t *testing.T, name string) *project {
	t.Helper()
	p := newProject(t, nil)
	check(t, os.CopyFS(p.dir, os.DirFS("../examples/"+name)))
	p.sh("git add -A && git commit -qm example")
	return p
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// consoleCommand matches a command, with its heredoc if it has one, and then the lines of its output.
	consoleCommand = regexp.MustCompile(`(?m)^\$ (.*<<'END'\n(?s:.*?)\nEND|.*)\n((?:(?:[^$\n].*)?\n)*)`)
	// varying matches what differs from run to run: an id, a commit, or the duration that ends a line.
	varying = regexp.MustCompile(`\b[0-9a-f]{8,12}\b|· [0-9.]+m?s$`)
)

// followManual runs the commands in a page's console examples. Each must print the lines that the page shows, in that
// order, and may print others between them. A "…" stands for any text. It returns the last command's result.
func (p *project) followManual(page string) (r *result) {
	p.t.Helper()
	p = p.withEnv("GITHUB_STEP_SUMMARY=") // an example must not write to the summary of gsd's own CI
	for _, block := range consoleBlock.FindAllStringSubmatch(readFile(p.t, "../docs/"+page), -1) {
		for _, example := range consoleCommand.FindAllStringSubmatch(block[1], -1) {
			r = p.startProgram("", "sh", "-c", "exec 2>&1\n"+example[1]).wait()
			rest := r.stdout
			for line := range strings.Lines(example[2]) {
				line = strings.TrimSuffix(line, "\n")
				if text := strings.TrimSpace(line); text == "" || text == "…" {
					continue
				}
				pattern := strings.ReplaceAll(regexp.QuoteMeta(varying.ReplaceAllString(line, "…")), "…", ".*")
				at := regexp.MustCompile("(?m)^" + pattern + "$").FindStringIndex(rest)
				r.require(at != nil, "%s shows a line that was not printed: %s", page, line)
				rest = rest[at[1]:]
			}
		}
	}
	if r == nil {
		p.t.Fatalf("%s has no example", page)
	}
	return r
}
