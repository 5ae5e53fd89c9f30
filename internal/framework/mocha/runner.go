// Package mocha knows mocha's command line and text output. Its hook reports live events.
package mocha

import "gsd/internal/framework/jsrunner"

// Runner describes mocha's command line.
func Runner() jsrunner.Runner {
	return jsrunner.Runner{
		Name:    "mocha",
		Command: []string{"mocha"},
		Configs: []string{".mocharc."},
		Starts: func(words []string) int {
			if program := jsrunner.Program(words[0]); program == "mocha" || program == "_mocha" || program == "ts-mocha" {
				return 1
			}
			return 0
		},
		Valued: `-r --require -R --reporter -O --reporter-option --reporter-options -u --ui -t --timeout --timeouts -s --slow
			--config --package --opts --extension --file --ignore --exclude --global --globals -n --node-option --import --loader
			--compilers --watch-files --watch-ignore --spec -p --project`,
		NameFlags:        "--grep -g --fgrep -f",
		ByName:           []string{"--no-invert"},
		HookSelectsFiles: true,
		Operand:          func(name string) string { return name },
	}
}
