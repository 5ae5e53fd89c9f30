package main

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"

	"gsd/reaper/watchdog/shim"
)

// choosesTargets matches the flags with which a command picks packages or targets for itself.
const choosesTargets = `^(-p|--(package|exclude|manifest-path|lib|bin|example|test|bench|all-targets|doc))`

// metadata is the part of `cargo metadata` that describes a workspace's targets.
type metadata struct {
	DefaultMembers []string `json:"workspace_default_members"`
	Packages       []struct {
		ID      string
		Targets []struct {
			Name     string
			Kind     []string
			Source   string `json:"src_path"`
			Test     bool
			Features []string `json:"required-features"`
		}
	}
}

// targetFlags returns --test flags, so that cargo compiles only the chosen integration tests. If anything else was
// chosen, it returns none. cargo then compiles everything, and the hook narrows each binary.
func targetFlags(argv []string, selection shim.Selection) []string {
	own := argv
	if end := slices.Index(argv, "--"); end >= 0 {
		own = argv[:end]
	}
	if slices.ContainsFunc(own, regexp.MustCompile(choosesTargets).MatchString) {
		return nil
	}
	var workspace metadata
	output, err := exec.Command(argv[0], "metadata", "--no-deps", "--format-version=1").Output()
	if err != nil || json.Unmarshal(output, &workspace) != nil {
		return nil
	}
	allMembers := slices.Contains(own, "--workspace") || slices.Contains(own, "--all")
	var flags []string
	found := map[string]bool{}
	for _, pkg := range workspace.Packages {
		if !allMembers && !slices.Contains(workspace.DefaultMembers, pkg.ID) {
			continue
		}
		for _, target := range pkg.Targets {
			_, chosen := selection.Paths[target.Source]
			if chosen && slices.Contains(target.Kind, "test") && target.Test && len(target.Features) == 0 {
				flags = append(flags, "--test="+target.Name)
				found[target.Source] = true
			}
		}
	}
	if len(found) < len(selection.Paths) {
		return nil
	}
	return flags
}
