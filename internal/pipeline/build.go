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
	"cannot find module", "cannot find package", "module_not_found", "enoent", "no such file",
	"failed to resolve", "could not resolve", "could not locate", "unable to resolve",
}

// vagueSigns may say the same, but are also common in the names and output of tests that pass.
var vagueSigns = []string{"not found", "could not find", "failed to load"}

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
func (j *journal) retryWithBuild(cell executor.Cell, result spec.CellResult, retry spec.Retry) (spec.Event, bool) {
	if !cell.Plan.BuildOnDemand && !retry.Build || result.Error != nil {
		return spec.Event{}, false
	}
	missed := result.Outcome != spec.Passed && missedAFile(result, j.failureText(cell, result))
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

// missedAFile reports whether a cell that did not pass shows that it lacked a file. Output is all that it said.
// A second attempt could hide a flaky failure, so words that have nothing to do with the failure do not count.
func missedAFile(result spec.CellResult, output string) bool {
	if result.Reason == spec.NoTests || result.Reason == spec.NotRun || hasSign(output, missingSigns) {
		return true
	}
	if result.Passed == 0 && result.Kill == nil {
		return hasSign(output, vagueSigns)
	}
	return slices.ContainsFunc(result.Failures, func(f spec.Failure) bool { return hasSign(f.Message, vagueSigns) })
}

// hasSign passes over what is said of temporary files, which no build makes.
func hasSign(text string, signs []string) bool {
	for line := range strings.Lines(strings.ToLower(text)) {
		says := func(sign string) bool { return strings.Contains(line, sign) }
		if slices.ContainsFunc(signs, says) && !says("'/tmp/") {
			return true
		}
	}
	return false
}
