package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// OnlyScripts is the value of discover that runs the other projects with a test script, and lists the rest.
const OnlyScripts = "scripts"

// UsesWorkflows reports whether the project's CI workflows are a source of its suites.
// A file that says how to install or test turns them off, unless it also names them.
func (p ProjectConfig) UsesWorkflows() bool {
	if p.Workflow != nil {
		return p.Workflow != false
	}
	return p.Test == nil && p.Install == nil && p.Setup == nil && len(p.Suites) == 0
}

// checkSources reports what is wrong with the keys workflow and toolchains.
func (p *Settings) checkSources(fault func(key string, err error)) {
	switch workflow := p.Workflow.(type) {
	case nil, bool:
	case string:
		p.Workflow = strings.TrimPrefix(workflow, "./")
	default:
		fault("workflow", WithHint(errors.New("not a workflow"), `give ".github/workflows/FILE#JOB", or false for none`))
	}
	for i, entry := range p.Toolchains {
		p.Toolchains[i] = strings.ToLower(strings.TrimSpace(entry))
		name, version, hasVersion := strings.Cut(p.Toolchains[i], "@")
		if name == "" || hasVersion && (version == "" || strings.Trim(version, "0123456789.") != "") {
			fault("toolchains", WithHint(fmt.Errorf("%q is not a toolchain", entry), `write it like "python@3.12" or "node"`))
		}
	}
}

// checkSuites reports what is wrong with [[suites]]. All suites share one snapshot
// and one set of returned files, so their lists of files join the top-level ones.
func (p *ProjectConfig) checkSuites(fault func(key string, err error)) {
	if len(p.Suites) > 0 && p.Test != nil {
		fault("test", WithHint(errors.New("a top-level test command means one suite"), "move it into a [[suites]] entry"))
	}
	names := map[string]bool{}
	for i := range p.Suites {
		suite := &p.Suites[i]
		dir, err := CleanPattern(".", cmp.Or(suite.Dir, "."))
		fault("suites.dir", err)
		suite.Dir = dir
		suite.Name = cmp.Or(suite.Name, dir)
		if names[suite.Name] {
			fault("suites.name", WithHint(fmt.Errorf("two suites are named %q", suite.Name), "give each a name of its own"))
		}
		names[suite.Name] = true
		suite.check(func(key string, err error) { fault("suites."+key, err) })
		p.Include = append(p.Include, suite.Include...)
		p.Exclude = append(p.Exclude, suite.Exclude...)
		p.Collect = append(p.Collect, suite.Collect...)
	}
}

// Merge returns the top-level settings with those of the suite laid over them.
func (s SuiteConfig) Merge(top Settings) Settings {
	p := top
	if s.Image != "" || s.Dockerfile != "" {
		p.Image, p.Dockerfile = s.Image, s.Dockerfile
	}
	p.Test = s.Test
	p.Packages = slices.Concat(top.Packages, s.Packages)
	p.Workflow = cmp.Or(s.Workflow, top.Workflow)
	p.Install = cmp.Or(s.Install, top.Install)
	p.Build = cmp.Or(s.Build, top.Build)
	p.Shards = cmp.Or(s.Shards, top.Shards)
	p.Docker = cmp.Or(s.Docker, top.Docker)
	p.Compose = cmp.Or(s.Compose, top.Compose)
	if s.Toolchains != nil {
		p.Toolchains = s.Toolchains
	}
	if s.Setup != nil {
		p.Setup = s.Setup
	}
	if s.Reports != nil {
		p.Reports = s.Reports
	}
	p.Services = map[string]ServiceConfig{}
	maps.Copy(p.Services, top.Services)
	maps.Copy(p.Services, s.Services)
	p.Env = map[string]string{}
	maps.Copy(p.Env, top.Env)
	maps.Copy(p.Env, s.Env)
	p.Limits = LimitsConfig{
		Memory:       cmp.Or(s.Limits.Memory, top.Limits.Memory),
		CPUs:         cmp.Or(s.Limits.CPUs, top.Limits.CPUs),
		Pids:         cmp.Or(s.Limits.Pids, top.Limits.Pids),
		Network:      cmp.Or(s.Limits.Network, top.Limits.Network),
		HardCap:      cmp.Or(s.Limits.HardCap, top.Limits.HardCap),
		SetupTimeout: cmp.Or(s.Limits.SetupTimeout, top.Limits.SetupTimeout),
		StallTimeout: cmp.Or(s.Limits.StallTimeout, top.Limits.StallTimeout),
	}
	return p
}

// Keys returns the keys that are set, as gsd.toml spells them.
func (p Settings) Keys() (keys []string) {
	for field, value := range reflect.ValueOf(p).Fields() {
		if !value.IsZero() && (value.Kind() != reflect.Map || value.Len() > 0) {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	return keys
}
