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
		Valued: `-c --config --rootDir --env --testEnvironment --testEnvironmentOptions --preset --runner --testRunner --testSequencer
			--globalSetup --globalTeardown --globals --transform --moduleNameMapper --resolver --haste --prettierPath
			--testResultsProcessor --outputFile --cacheDirectory --collectCoverageFrom --coverageDirectory --coverageProvider
			--coverageThreshold --changedSince --shard --filter --workerIdleMemoryLimit`,
		Variadic: `--roots --projects --selectProjects --ignoreProjects --reporters --setupFiles --setupFilesAfterEnv --testMatch
			--testRegex --testPathPattern --testPathPatterns --testPathIgnorePatterns --transformIgnorePatterns --modulePaths
			--moduleDirectories --moduleFileExtensions --modulePathIgnorePatterns --unmockedModulePathPatterns
			--snapshotSerializers --watchPathIgnorePatterns --coverageReporters --coveragePathIgnorePatterns`,
		WholeSuite: `--coverage* --collectCoverage* --no-coverage --testPathPattern* --runTestsByPath --findRelatedTests --shard
			-o --onlyChanged --changedSince --lastCommit`,
		NameFlags:   "--testNamePattern -t",
		Partial:     []string{"--coverage=false"},
		PassIfEmpty: []string{"--passWithNoTests"},
		Operand:     func(name string) string { return "^" + regexp.QuoteMeta(name) + "(/|$)" },
	}
}
