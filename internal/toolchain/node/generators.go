package node

import (
	_ "embed" // for the script
	"slices"

	"gsd/internal/toolchain"
	"gsd/reaper/watchdog/wire"
)

// A generator is a dependency whose install script reads the project, as Prisma's
// client does its schema. The layer is made without the project's sources, so it
// only lists the generators, and each run has the package manager build them again.

//go:embed generators.js
var findGenerators string

const generatorList = wire.HomeDir + "/generators"

// generatorSteps returns the last step of the layer, and the first of each run.
func (w *workspace) generatorSteps() (list, run toolchain.Step) {
	argv := []string{"node", "--input-type=commonjs", "--eval", findGenerators, generatorList}
	for _, p := range w.all() {
		argv = append(argv, toolchain.InContainer(p.dir))
	}
	rebuild := []string{"npm", "rebuild"} // which also serves Yarn 1
	switch {
	case w.manager.name == "pnpm":
		rebuild = []string{"pnpm", "rebuild", "--recursive"}
	case w.manager.berry:
		rebuild = []string{"yarn", "rebuild"}
	}
	const script = `test ! -e "$0" || exec xargs "$@" <"$0"`
	return toolchain.Step{Argv: argv, Dir: w.root.dir},
		toolchain.Step{Argv: slices.Concat([]string{"sh", "-c", script, generatorList}, rebuild), Dir: w.root.dir}
}
