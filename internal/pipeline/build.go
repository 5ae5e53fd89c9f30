package pipeline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/executor"
	"gsd/internal/home"
	"gsd/spec"
)

// needsBuildFolder, in the workstation's cache, holds a mark for each suite whose tests have missed its build.
const needsBuildFolder = "needs-build"

// needsBuildLife is how long a mark is trusted. The tests are then tried without the build again.
const needsBuildLife = 7 * 24 * time.Hour

// missingSigns are how Node, its bundlers, tsc and the shell say that a file is not there.
var missingSigns = []string{
	"cannot find module", "cannot find package", "module_not_found", "enoent", "no such file", "not found",
	"failed to resolve", "failed to load", "could not resolve", "could not locate", "unable to resolve", "could not find",
}

func needsBuildMark(project string, suite spec.Suite) string {
	cacheDir, _ := home.Cache() // the run has checked that there is one
	return filepath.Join(cacheDir, needsBuildFolder, home.Key(project, suite.Dir))
}

// knownToNeedBuild reports whether an earlier run's tests missed the suite's build.
func knownToNeedBuild(project string, suite spec.Suite) bool {
	_, err := os.Stat(needsBuildMark(project, suite))
	return err == nil
}

// retryWithBuild returns the event that starts a cell again if its tests ran without
// the build and missed a file. If the build then cures that, it is remembered.
func (j *journal) retryWithBuild(cell executor.Cell, result spec.Cell, retry spec.Retry) (spec.Event, bool) {
	if !cell.Plan.BuildOnDemand && !retry.Build || result.Error != nil {
		return spec.Event{}, false
	}
	missed := result.Reason == spec.NoTests || result.Reason == spec.NotRun
	if result.Outcome != spec.Passed {
		text := strings.ToLower(j.failureText(cell, result))
		missed = missed || slices.ContainsFunc(missingSigns, func(sign string) bool { return strings.Contains(text, sign) })
	}
	if retry.Build && !missed {
		_ = home.WriteFile(needsBuildMark(j.run.Project, cell.Suite), nil) // without it the next run learns the same
	}
	if retry.Build || !missed {
		return spec.Event{}, false
	}
	retry.Build = true
	const text = "the tests may have missed what the build makes, so they start again after it"
	return spec.Event{Type: spec.EventRetry, Cell: cell.Name, Retry: &retry, Text: text}, true
}
