package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"gsd/internal/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// toolsDir is where a package manager is installed: in the layer, outside the project.
const toolsDir = wire.HomeDir + "/.local"

const classicYarn = "1.22.22"

// manager is a package manager at the version that the project uses.
type manager struct {
	name    string
	berry   bool   // Yarn 2 or later
	source  string // the npm package that provides it, or "" for the image's own npm
	locks   []string
	inputs  []string // its other files and folders in the root package
	install [][]string
	caches  []string // its shared ones, besides that of npm
}

func npm(version string) manager {
	m := manager{
		name: "npm", locks: []string{"package-lock.json", "npm-shrinkwrap.json"},
		// Unlike `npm ci`, this follows the lockfile yet accepts a package.json that is ahead of it.
		install: [][]string{{"npm", "install", "--no-save", "--include=dev"}},
	}
	if version != "" {
		m.source = "npm@" + version
	}
	return m
}

func pnpm(version string) manager {
	return manager{
		name: "pnpm", source: "pnpm@" + version, caches: []string{"pnpm"}, locks: []string{"pnpm-lock.yaml"},
		inputs: []string{"pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs"},
		install: [][]string{{
			"pnpm", "install", "--no-frozen-lockfile", "--store-dir=" + toolchain.CacheDir("pnpm"), "--package-import-method=copy",
		}},
	}
}

func yarn(version string, vendored bool) manager {
	m := manager{name: "yarn", source: "yarn@" + version, locks: []string{"yarn.lock"}}
	if version == "1" || strings.HasPrefix(version, "1.") {
		// Its cache is not shared: it goes by name and version, and would hand out a local archive's old content.
		m.inputs = []string{".yarnrc", ".yarn/releases"}
		m.install = [][]string{{"yarn", "install", "--pure-lockfile", "--non-interactive", "--production=false"}, {"yarn", "cache", "clean", "--non-interactive"}}
		return m
	}
	// Plug'n'Play reads packages from the cache while tests run, so the cache belongs in the layer.
	m.berry, m.source, m.install = true, "@yarnpkg/cli-dist@"+version, [][]string{{"yarn", "install", "--no-immutable"}}
	m.inputs = []string{".yarnrc.yml", ".yarn/releases", ".yarn/plugins", ".yarn/patches", ".yarn/cache"}
	if vendored {
		m.source = "yarn@" + classicYarn // which hands over to the project's copy
	}
	return m
}

// findManager goes by what package.json declares, and else by the lockfile.
func (w *workspace) findManager() (manager, error) {
	name, version, err := w.root.declaredManager()
	if err != nil {
		return manager{}, err
	}
	has := func(file string) bool { return w.Has(w.inRoot(file)) }
	switch {
	case name == "pnpm", name == "" && (has("pnpm-lock.yaml") || has("pnpm-workspace.yaml")):
		if version == "" {
			version = pnpmFor(w.Text(w.inRoot("pnpm-lock.yaml")))
		}
		return pnpm(version), nil
	case name == "yarn", name == "" && (has(".yarnrc.yml") || has("yarn.lock") && !has("package-lock.json")):
		vendored := strings.Contains("\n"+w.Text(w.inRoot(".yarnrc.yml")), "\nyarnPath:")
		if version == "" && (vendored || strings.Contains(w.Text(w.inRoot("yarn.lock")), "\n__metadata:")) {
			version = "4"
		}
		return yarn(cmp.Or(version, classicYarn), vendored), nil
	case name == "npm":
		return npm(version), nil
	}
	return npm(""), nil
}

// declaredManager reads packageManager or devEngines. The version is "" unless one release is named.
func (p *pkg) declaredManager() (name, version string, err error) {
	declared := field[string](p, "packageManager")
	if declared == "" {
		dev := field[struct {
			PackageManager struct{ Name, Version string }
		}](p, "devEngines").PackageManager
		if _, err := semver.StrictNewVersion(dev.Version); err != nil {
			dev.Version = ""
		}
		return dev.Name, dev.Version, nil
	}
	name, version, _ = strings.Cut(declared, "@")
	version, _, _ = strings.Cut(version, "+") // the checksum
	if _, err := semver.NewVersion(version); err != nil && version != "" {
		return "", "", spec.WithHint(fmt.Errorf("%s: packageManager %q names no version", p.file(), declared), `write it like "pnpm@10.18.0"`)
	}
	return name, version, nil
}

// pnpmFor returns a major of pnpm that reads a lockfile as it is.
func pnpmFor(lock string) string {
	format, _ := strings.CutPrefix(lock, "lockfileVersion:")
	switch format = strings.TrimLeft(format, ` '"`); {
	case strings.HasPrefix(format, "5"):
		return "7"
	case strings.HasPrefix(format, "6"):
		return "8"
	}
	return "10"
}

// exec returns the command that runs a program of the project's dependencies.
func (m manager) exec(argv []string) []string {
	if m.berry {
		return slices.Concat([]string{"yarn", "exec"}, argv)
	}
	return argv // node_modules/.bin is on PATH
}

// lifecycle lists the scripts that the manager runs for the project's own packages when it installs.
func (m manager) lifecycle() []string {
	switch {
	case m.berry:
		return []string{"preinstall", "install", "postinstall"}
	case m.name == "pnpm":
		return []string{"install", "prepare"}
	}
	return []string{"install", "prepublish", "prepare"}
}
