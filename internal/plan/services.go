package plan

import (
	"errors"
	"fmt"
	"slices"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/services"
	"gsd/internal/plan/suite"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// services returns the services that a suite may be given on a target and a network.
func (in Input) services(s suite.Suite, target, network string) ([]spec.Service, error) {
	onWindows := spec.ContainerOS(target) == spec.Windows
	// Tests that are put on a network of the user's choice are meant to find their servers there.
	ownNetwork := slices.Contains([]string{"", "bridge", "none"}, network)
	switch {
	case len(s.Config.Services) == 0 && (onWindows || !ownNetwork):
		return nil, nil
	case onWindows:
		return nil, spec.LegServices.Fail(spec.WithHint(errors.New("a Windows container cannot have services"),
			"run this suite on linux"))
	case !ownNetwork:
		return nil, spec.LegServices.Fail(spec.WithHint(
			fmt.Errorf("services need a private network, and this run is on %s", network),
			"leave the network out, or remove [services] from %s", spec.ProjectFile))
	}
	found, err := services.Find(toolchain.Source{Tree: in.Files.Tree, Dir: s.From}, s.Config)
	if err != nil {
		return nil, err
	}
	_, err = services.Choose(found, spec.Needs{}, spec.Needs{}) // refuses now what every attempt would fail on
	return found, err
}

// DockerAPI is what the plan says of a cell's Docker API.
type DockerAPI = wire.Docker

// addContainers gives a cell its Docker API. It also gives the tests and their set-up the variables that a compose
// file gives the project's own service. Those come first, so that any other value replaces them.
func (in Input) addContainers(cell *Cell, p suiteRun) {
	if p.Config.Docker != nil && !*p.Config.Docker {
		cell.Docker.Refusal = "the tests have no Docker, because " + spec.ProjectFile + " has docker = false"
	}
	callsTox := func(call suite.Call) bool { return slices.Contains(call.Words, "tox") }
	cell.Docker.AtUsualSocket = slices.ContainsFunc(p.Calls, callsTox)

	vars := services.Vars(services.TestVariables(toolchain.Source{Tree: in.Files.Tree, Dir: p.Dir}, cell.Services))
	steps := &cell.Steps
	steps.Test.Env = slices.Concat(vars, steps.Test.Env)
	for i, step := range steps.Setup {
		steps.Setup[i].Env = slices.Concat(vars, step.Env)
	}
}
