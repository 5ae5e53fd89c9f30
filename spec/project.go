package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gsd/internal/sys/decode"

	"github.com/bmatcuk/doublestar/v4"
)

// ProjectFile is the name of a project's configuration, at its root.
const ProjectFile = "gsd.toml"

// ProjectConfig is how a project says that it is tested. It comes with the
// repository, so it is untrusted: it reaches nothing outside the project, and
// can lower a limit but never raise one.
type ProjectConfig struct {
	Settings
	Suites []SuiteConfig `toml:"suites"`
	// Discover has gsd look for test projects besides those that the file names: true for all, or [OnlyScripts].
	Discover any `toml:"discover"`
}

// Settings are the keys that gsd.toml takes both at its top level and for a suite.
type Settings struct {
	// Workflow is a workflow's file, FILE#JOB, false for none, or true for every test job.
	Workflow any `toml:"workflow"`
	// Toolchains are written like "python@3.12". The first is the suite's own.
	Toolchains []string `toml:"toolchains"`

	Image      string   `toml:"image"`
	Dockerfile string   `toml:"dockerfile"`
	Packages   []string `toml:"packages"`

	Install Command   `toml:"install"`
	Build   Command   `toml:"build"`
	Setup   []Command `toml:"setup"`
	Test    Command   `toml:"test"`

	Include []string `toml:"include"`
	Exclude []string `toml:"exclude"`
	Collect []string `toml:"collect"`
	Reports []string `toml:"reports"`

	Shards any `toml:"shards"` // a number, or "auto"

	// Compose is the path of a compose file, false for none, or nil for the one that `docker compose` would find.
	Compose  any                      `toml:"compose"`
	Services map[string]ServiceConfig `toml:"services"`
	// Docker is false if the tests are to have no Docker API.
	Docker *bool `toml:"docker"`

	Env    map[string]string `toml:"env"`
	Limits LimitsConfig      `toml:"limits"`
}

// SuiteConfig is an entry of [[suites]]. Its keys replace the top-level ones for that suite.
type SuiteConfig struct {
	Name string `toml:"name"`
	Dir  string `toml:"dir"`
	Settings
}

// Command is a leg's command in a configuration file: a shell line, an argv, or false to skip the leg.
type Command any

// Argv returns the words of a command, or nil if it is absent or skips its leg.
func Argv(c Command) []string {
	argv, _ := parseCommand(c)
	return argv
}

func parseCommand(c Command) (argv []string, err error) {
	switch value := c.(type) {
	case nil:
		return nil, nil
	case bool:
		if !value {
			return nil, nil
		}
	case string:
		if strings.TrimSpace(value) != "" {
			return []string{"sh", "-c", strings.ReplaceAll(value, "\r\n", "\n")}, nil
		}
	case []any:
		for _, item := range value {
			if word, ok := item.(string); ok {
				argv = append(argv, word)
			}
		}
		if len(argv) > 0 && len(argv) == len(value) && argv[0] != "" {
			return argv, nil
		}
	}
	return nil, WithHint(errors.New("not a command"),
		`give a shell line, an array such as ["npm", "test"], or false to skip the leg`)
}

// ParseProject reads a project's gsd.toml. An empty one is valid.
func ParseProject(r io.Reader) (ProjectConfig, error) {
	var p ProjectConfig
	doc, err := decode.TOML(ProjectFile, r, &p)
	if err != nil {
		return ProjectConfig{}, err
	}
	checks := checker{doc: doc}
	p.check(checks.fault)
	p.checkSuites(checks.fault)
	if _, isBool := p.Discover.(bool); !isBool && p.Discover != nil && p.Discover != OnlyScripts {
		checks.fault("discover", WithHint(errors.New("not a choice"), "give true, false or %q", OnlyScripts))
	}
	if checks.first != nil {
		return ProjectConfig{}, checks.first
	}
	return p, nil
}

// check reports what is wrong with each key, and cleans the paths.
func (p *Settings) check(fault func(key string, err error)) {
	var err error
	if p.Image != "" && p.Dockerfile != "" {
		fault("dockerfile", WithHint(errors.New("image is set too"), "keep one of the two"))
	}
	if p.Dockerfile != "" {
		p.Dockerfile, err = CleanPattern(".", p.Dockerfile)
		fault("dockerfile", err)
	}
	for _, name := range p.Packages {
		if !IsPackageName(strings.TrimSuffix(name, "?")) {
			fault("packages", WithHint(fmt.Errorf("%q is not a package's name", name),
				`list one name in each entry, as in ["libpq-dev"]`))
		}
	}
	for key, command := range map[string]Command{"install": p.Install, "build": p.Build, "test": p.Test} {
		_, err := parseCommand(command)
		fault(key, err)
	}
	for i, step := range p.Setup {
		if Argv(step) == nil {
			fault("setup", WithHint(fmt.Errorf("step %d is not a command", i+1),
				`give a list of shell lines, as in ["npm run migrate"]`))
		}
	}
	_, err = p.ShardCount()
	fault("shards", err)
	if p.Test == false {
		fault("test", WithHint(errors.New("the tests cannot be skipped"), "give their command, or leave the key out"))
	}
	globs := map[string][]string{"include": p.Include, "exclude": p.Exclude, "collect": p.Collect, "reports": p.Reports}
	for key, patterns := range globs {
		for i := range patterns {
			patterns[i], err = CleanPattern(".", patterns[i])
			fault(key, err)
		}
	}
	p.Limits.check(fault)
	p.checkServices(fault)
	p.checkSources(fault)
	fault("env", checkEnvSize(p.Env))
	for name := range p.Env {
		fault("env."+name, checkEnvName(name))
	}
	network := strings.ToLower(p.Limits.Network)
	mayBeID := network != "" && strings.Trim(network, "0123456789abcdef") == "" // an id could stand for any network
	if network == "host" || !hasOnly(network, "._-") || mayBeID {
		fault("limits.network", WithHint(fmt.Errorf("a project may not choose the network %q", network),
			"if you trust its tests, pass it with --network"))
	}
}

// IsPackageName reports whether a text can name a package of the system.
func IsPackageName(name string) bool { return name != "" && name[0] != '-' && hasOnly(name, ".+-_=:~") }

// Limits on a glob, whose cost multiplies with each choice in it, and on the variables of a project.
const (
	maxPattern     = 4096
	maxChoices     = 256
	maxDoubleStars = 4

	maxVariables     = 1000
	maxVariableBytes = 100 << 10 // Linux starts no program with one past 128 KiB
)

// CheckPattern refuses a glob that would take too long to match.
func CheckPattern(pattern string) error {
	choices := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		choices = min(choices*(1+strings.Count(group, ",")), maxChoices+1)
	}
	if len(pattern) <= maxPattern && choices <= maxChoices && strings.Count(pattern, "**") <= maxDoubleStars {
		return nil
	}
	return WithHint(fmt.Errorf("%.80q is too intricate a pattern", pattern),
		"a pattern may have %d characters, %d combinations of {a,b} and %d of **",
		maxPattern, maxChoices, maxDoubleStars)
}

// checkEnvSize refuses more variables, or a longer one, than a project really has.
func checkEnvSize(env map[string]string) error {
	if len(env) > maxVariables {
		return WithHint(fmt.Errorf("there are more than %d variables", maxVariables),
			"have the tests read them from a file")
	}
	for name, value := range env {
		if len(name)+len(value) > maxVariableBytes {
			return WithHint(fmt.Errorf("%.80s is longer than %s", name, Size(maxVariableBytes)),
				"have the tests read it from a file")
		}
	}
	return nil
}

// CleanPattern turns a glob that is relative to dir into one that is relative
// to the project root, and refuses one that reaches out of the project or into .git.
func CleanPattern(dir, pattern string) (string, error) {
	clean := path.Join(dir, pattern)
	segments := strings.FieldsFunc(strings.ToLower(clean), func(r rune) bool { return r == '/' || r == '\\' })
	switch {
	case pattern == "" || !doublestar.ValidatePattern(clean):
		return "", WithHint(fmt.Errorf("%q is not a valid pattern", pattern), `write it like "coverage/**"`)
	case path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") || slices.Contains(segments, ".."):
		return "", WithHint(fmt.Errorf("%q is outside the project", pattern),
			"give a path inside the project, relative to it")
	case slices.Contains(segments, ".git"):
		return "", WithHint(fmt.Errorf("%q reaches into .git", pattern), "remove it; the tests get a repository of their own")
	}
	return clean, CheckPattern(clean)
}

// ResolveLimits fills the budget and the limits of s from the two files. MaxLimits holds the project's
// limits that no flag overrides: the bench lowers its own defaults to them.
func ResolveLimits(s Spec, user, project LimitsConfig) (budget Budget, limits, maxLimits Limits) {
	lowest := func(flag int64, user Duration, fallback int64, project Duration) int64 {
		return cmp.Or(flag, LowerLimit(cmp.Or(user.Milliseconds(), fallback), project.Milliseconds()))
	}
	defaults := Budget{}.WithDefaults()
	budget = s.Budget
	budget.HardCapMs = lowest(budget.HardCapMs, user.HardCap, defaults.HardCapMs, project.HardCap)
	budget.SetupTimeoutMs = lowest(budget.SetupTimeoutMs, user.SetupTimeout, defaults.SetupTimeoutMs, project.SetupTimeout)
	budget.StallTimeoutMs = lowest(budget.StallTimeoutMs, user.StallTimeout, defaults.StallTimeoutMs, project.StallTimeout)

	if user.Network == "none" {
		project.Network = ""
	}
	limits = Limits{
		Memory:  cmp.Or(s.Memory, user.Memory),
		CPUs:    cmp.Or(s.CPUs, user.CPUs),
		Pids:    cmp.Or(s.Pids, user.Pids),
		Network: cmp.Or(s.Network, project.Network, user.Network),
	}
	maxLimits = Limits{
		Memory: cmp.Or(s.Memory, project.Memory),
		CPUs:   cmp.Or(s.CPUs, project.CPUs),
		Pids:   cmp.Or(s.Pids, project.Pids),
	}
	return budget.WithDefaults(), limits, maxLimits
}

// LowerLimit returns the lower of two limits, where zero is no limit.
func LowerLimit[T ~int64 | ~float64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
