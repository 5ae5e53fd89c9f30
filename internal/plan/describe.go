package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/spec"
)

// Description says how a project would be tested. Its own Detection is that of the suite that leads.
type Description struct {
	toolchain.Detection
	Suites []SuiteDescription `json:"suites"`
	// Nested lists the suites that run by themselves only if the command of another does not run their tests.
	Nested     []SuiteDescription `json:"nested"`
	LeftOut    []spec.Omission    `json:"left_out"`
	PassedOver []spec.Omission    `json:"passed_over"`
}

// SuiteDescription is one suite of a Description.
type SuiteDescription struct {
	Name      string `json:"name"`
	Dir       string `json:"dir"`
	Toolchain string `json:"toolchain"`
	toolchain.Detection
	// Outer is set for a nested suite, and Settings for any other.
	Outer    []string  `json:"outer,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
}

// Setting is one thing that a suite gets, under its key in gsd.toml.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// Describe says how a project would be tested.
func Describe(in Input) (Description, error) {
	found, err := in.Suites()
	if err != nil {
		return Description{}, err
	}
	d := Description{
		Nested: []SuiteDescription{}, LeftOut: append([]spec.Omission{}, found.LeftOut...),
		PassedOver: append([]spec.Omission{}, found.PassedOver...),
	}
	for _, s := range found.Suites {
		described := SuiteDescription{Name: s.Name, Dir: s.Dir, Toolchain: s.Toolchain.Name, Outer: s.Outer}
		described.Detection = toolchain.Detection{
			Framework: s.Framework, Command: s.Command, Reason: s.Origins["test"], PackageManager: s.PackageManager,
		}
		if len(s.Outer) > 0 {
			d.Nested = append(d.Nested, described)
			continue
		}
		steps, err := in.steps(suiteRun{Suite: s}, "", spec.Linux)
		if err != nil {
			return d, err
		}
		if in.command(s, spec.Linux) != nil {
			described.Framework = steps.Framework
		}
		described.Settings = in.settings(s, steps)
		d.Suites = append(d.Suites, described)
	}
	d.Detection = d.Suites[0].Detection
	return d, nil
}

// settings lists all that a suite gets besides its test command.
func (in Input) settings(s suite.Suite, steps toolchain.Steps) (all []Setting) {
	add := func(key, value, origin string) {
		setting := Setting{Key: key, Value: value, Origin: cmp.Or(origin, s.Origins[key])}
		if value != "" && !slices.Contains(all, setting) {
			all = append(all, setting)
		}
	}
	for _, t := range append([]suite.Other{{Toolchain: s.Toolchain, Dir: s.From}}, s.Others...) {
		name := t.Toolchain.Name
		version, err := in.versionOf(s, t)
		origin := cmp.Or(catalog.Pin(in.Files.In(t.Dir), name), "gsd's choice, within what the manifests allow")
		if err != nil {
			origin = err.Error()
		} else if s.Version(name) != "" {
			origin = s.Origins["toolchains"]
		}
		add("toolchains", strings.TrimSuffix(name+"@"+version, "@"), origin)
	}
	add("image", s.Config.Image, "")
	add("dockerfile", s.Config.Dockerfile, "")
	add("packages", strings.Join(s.Config.Packages, " "), "")
	add("packages", strings.Join(steps.Packages, " "), "the runner or a dependency needs them")
	services, _ := in.services(s, spec.Linux, "") // a run reports a fault in them
	for _, service := range services {
		if service.Always {
			add("services", service.Name+" "+service.Image, "")
		} else if service.Refusal == nil {
			add("services", service.Name+" "+service.Image, "the compose file; it starts when it is used")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Config.Env)) {
		add("env", name+"="+s.Config.Env[name], "")
	}
	if s.Config.Install == nil && s.PackageManager != "" {
		add("install", "gsd's own, with "+s.PackageManager, "the manifests")
	}
	add("install", shell.Script(spec.Argv(s.Config.Install)), "")
	for _, step := range steps.Build {
		add("build", shell.Script(step.Argv), cmp.Or(s.Origins["build"], "a guess: the tests may need its ignored output"))
	}
	for _, step := range steps.Setup {
		add("setup", shell.Script(step.Argv), step.Origin)
	}
	return all
}
