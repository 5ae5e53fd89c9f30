// Package vitest knows vitest's command line and text output. Its hook reports live events.
package vitest

import (
	"slices"

	"gsd/internal/framework/jsrunner"
)

// Runner describes vitest's command line.
func Runner() jsrunner.Runner {
	return jsrunner.Runner{
		Name:    "vitest",
		Command: []string{"vitest", "run"},
		Configs: []string{"vitest.config.", "vitest.workspace."},
		Starts: func(words []string) int {
			switch {
			case jsrunner.Program(words[0]) != "vitest":
				return 0
			case len(words) > 1 && slices.Contains([]string{"bench", "list", "init", "typecheck"}, words[1]):
				return 0
			case len(words) > 1 && slices.Contains([]string{"run", "watch", "dev"}, words[1]):
				return 2
			}
			return 1
		},
		Valued: `-r --root -c --config --dir --mode -p --project --workspace --environment --pool --reporter --outputFile* --exclude
			--shard --changed --configLoader --browser --browser.name --browser.trace --sequence.hooks --sequence.setupFiles
			--typecheck.checker --typecheck.tsconfig --execArgv --tagsFilter --silent --diff --retry.condition --vmMemoryLimit
			--attachmentsDir --fsModuleCachePath --coverage.provider --coverage.include --coverage.exclude --coverage.reporter
			--coverage.reportsDirectory --coverage.htmlDir --coverage.changed`,
		WholeSuite:  "--coverage* --no-coverage --shard --changed",
		NameFlags:   "--testNamePattern -t",
		Partial:     []string{"--coverage.enabled=false"},
		PassIfEmpty: []string{"--passWithNoTests=true"},
		Operand:     func(name string) string { return name },
	}
}
