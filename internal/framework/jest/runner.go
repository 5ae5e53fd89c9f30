// Package jest knows jest's command line and text output. Its hook reports live events.
package jest

import (
	"regexp"

	"gsd/internal/framework/jsrunner"
)

// Runner describes jest's command line.
func Runner() jsrunner.Runner {
	return jsrunner.Runner{
		Name:    "jest",
		Command: []string{"jest"},
		Configs: []string{"jest.config."},
		Starts: func(words []string) int {
			program := jsrunner.Program(words[0])
			if program == "jest" {
				return 1
			}
			if len(words) > 1 && words[1] == "test" && (program == "react-scripts" || program == "kcd-scripts" || program == "craco") {
				return 2
			}
			return 0
		},
		Valued: `-c --config --rootDir --roots --projects --selectProjects --ignoreProjects --env --testEnvironment
			--testEnvironmentOptions --preset --reporters --runner --testRunner --testSequencer --setupFiles --setupFilesAfterEnv
			--globalSetup --globalTeardown --globals --transform --transformIgnorePatterns --moduleNameMapper --modulePaths
			--testMatch --testRegex --testPathPattern --testPathPatterns --testPathIgnorePatterns --testResultsProcessor --outputFile
			--cacheDirectory --collectCoverageFrom --coverageDirectory --coverageProvider --coverageReporters --coverageThreshold
			--coveragePathIgnorePatterns --changedSince --shard --filter --workerIdleMemoryLimit`,
		WholeSuite: `--coverage* --collectCoverage* --no-coverage --testPathPattern* --runTestsByPath --findRelatedTests --shard
			-o --onlyChanged --changedSince --lastCommit`,
		NameFlags:   "--testNamePattern -t",
		Partial:     []string{"--coverage=false"},
		PassIfEmpty: []string{"--passWithNoTests"},
		Operand:     func(name string) string { return "^" + regexp.QuoteMeta(name) + "(/|$)" },
	}
}
