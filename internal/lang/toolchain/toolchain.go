// Package toolchain defines what gsd needs to know of a language: how to tell
// that a project uses it, which image runs it, and the commands of each leg.
// Its subpackages hold one language each. They read the project's files and
// return data; they start no process and know nothing of Docker.
package toolchain

import (
	"io/fs"
	"slices"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Toolchain is one language's row in the catalog.
type Toolchain struct {
	// Name names the cell ("linux-go") and the recipe in Dockerfiles/.
	Name string
	// Launchers are the programs that mark an explicit command as this toolchain's.
	Launchers []string
	// Manifests are the names of the files that mark a folder as a project of this language.
	Manifests []string
	// Extensions are those of the language's source files.
	Extensions []string
	// InlineTests says that any source file may hold tests, whatever its name.
	InlineTests bool
	// Members, if set, detects the projects that the one in the Source's Dir declares as its workspace, by folder.
	// One install serves them all. If gsd's own command tests a member with the rest, its Dir is the workspace's.
	Members func(Source) map[string]Detection
	// StopsAtProjects says that gsd's own command never enters a project below, unless it is such a member.
	StopsAtProjects bool
	// Scripts, if set, returns the project's scripts that a command runs from the Source's Dir, as `npm test` does.
	Scripts func(p Source, words []string) []Script
	// Detect reports how the project would be tested from its Dir, if it uses this language.
	Detect func(Source) (Detection, bool, error)
	// Version returns the version that the project pins, or the default.
	Version func(Source) (string, error)
	// Matrix, if set, returns the versions that the check before a push covers.
	Matrix func(Source) ([]string, error)
	// BaseImage names the official image of a version.
	BaseImage func(version string) string
	// Plan returns the steps for an input. With an explicit command it
	// must succeed even in a project that Detect does not recognise.
	Plan func(Input) (Steps, error)
	// HeadStart, if set, returns a layer that does most of the work of an install that the project has written
	// down, or nil. That install then runs on it, after the first steps, and must leave what it would leave without it.
	HeadStart func(in Input, install [][]string) (layer *Deps, first []Step, err error)
}

// Script is a line of shell in a project, and the folder that it runs in.
type Script struct {
	Dir, Line string
}

// Detection is what a project's files say about its tests.
type Detection struct {
	Framework      string   `json:"framework"` // "" if a test script runs something unknown
	Command        []string `json:"command"`
	Reason         string   `json:"reason"`
	PackageManager string   `json:"package_manager"`

	// Dir is the folder of the manifest. Among languages the one nearest to the
	// user's folder leads, and then the one with the highest Confidence.
	Dir        string     `json:"-"`
	Confidence Confidence `json:"-"`
	// Configured says that the project has its own settings for the runner.
	Configured bool `json:"-"`
	// OnlyChecks says that the project's test script lints or checks types, and starts no tests.
	OnlyChecks bool `json:"-"`
	// NeedsAsking says that the runner is only a guess, and that its tests may reach a deployed site.
	// Below another suite, such a project is listed and not run.
	NeedsAsking bool `json:"-"`
	// InstallsMore says that the runner needs more than the project's packages, such as a browser.
	InstallsMore bool `json:"-"`
}

// Confidence ranks detections.
type Confidence int

// The levels of confidence, lowest first.
const (
	Manifest   Confidence = iota // the language is used, but nothing points at tests
	TestFiles                    // test files, a runner's config or a runner among the dependencies
	TestScript                   // the project states its test command
)

// Input is what the user wants run.
type Input struct {
	Source
	OS        string         // of the container
	Version   string         // of the toolchain
	Framework string         // chosen by the user, or ""
	Command   []string       // to run exactly, in Dir, instead of the project's own
	Called    [][]string     // all that the written install, set-up and test commands run, through any script
	Select    spec.Selection // which the hooks apply; the project's own command is never changed for it
	Frozen    bool           // refuse a lockfile that is out of date, as CI does
	Build     *bool          // nil lets the toolchain decide
	NoInstall bool           // the project installs for itself: provide only the package manager
}

// Step is one command in the container.
type Step = wire.Step

// Var is one environment variable of a Step.
type Var = wire.Var

// Steps is the work of one cell.
type Steps struct {
	// Framework is the runner that Test is known to start. With one, a run that
	// shows no sign of it cannot pass; with "", the exit code may decide.
	Framework string

	// Packages are those of the system that the tests need, where the image is gsd's own.
	Packages []string

	Deps    *Deps
	Install []Step // after Deps, in the test container: whatever reads the project's sources
	Build   []Step
	// BuildGuessed says that nobody asked for Build, so it may neither block the tests nor change tracked files.
	BuildGuessed bool
	Setup        []Step // the user's own, after Build and with the services there
	Test         Step   // its Env injects the framework's hook
	// Reports lists where the runners of Test write JUnit XML or TAP. Their tests become ordinary events.
	Reports []spec.Report
	// Keep says where the sources are, for the results of Install, Build and Setup. With nil, none is kept.
	Keep *wire.Keep
	// Display is the test command as the user knows it, where Test spells it otherwise.
	Display []string

	Env     []Var    // for every step
	Caches  []string // kept between the project's runs at CacheDir(name), for every step
	Private []string // names of folders that hold dependencies or build output

	// Downloads are caches that only the steps before the tests can use. Nothing that they install may link into one.
	Downloads []string
	// DownloadEnv leads the installers to them, in every step of Deps, Install and Setup.
	DownloadEnv []Var
}

// AllCaches returns the caches of a container that installs, or that runs other steps before the tests.
func (p Steps) AllCaches() []string {
	all := slices.Clone(p.Caches)
	steps := slices.Concat(p.Install, p.Setup)
	if p.Deps != nil {
		steps = append(steps, p.Deps.Steps...)
	}
	// An installer keeps the addresses that it has fetched from, so one that is given a token keeps no downloads.
	if !slices.ContainsFunc(steps, func(step Step) bool { return len(step.Redact) > 0 }) {
		for _, name := range p.Downloads {
			all = append(all, wire.Downloads+"/"+name)
		}
	}
	if p.Keep != nil {
		all = append(all, wire.ResultsCache)
	}
	return all
}

// Deps is an install of third-party packages that is kept as an image layer.
// It runs in a container that holds Files and nothing else of the project, so
// the layer is a function of this value and the Tester Image.
type Deps struct {
	Files map[string][]byte      // by path from the root; deleted again before the layer is saved
	Modes map[string]fs.FileMode // of those that may not be plain files
	Steps []Step
	// Discard lists other paths that must not stay, such as a generated lockfile.
	Discard []string
	// Whole replaces Steps and [Steps.Install] in a test container that does not have the layer.
	Whole []Step
	// Family, if set, says that Steps and Whole may start from any layer of the same Family, and leave
	// what they would leave without it. With OnlyAdds, that layer must have no line in Files or Steps that this one lacks.
	Family   string
	OnlyAdds bool
	// Quick says that the install is quicker than the saving of its layer, so the tests do not wait for that.
	Quick bool
	// Settings are the prefixes, in upper case, of the variables that configure
	// the installer. Of the user's --env, only these reach Steps.
	Settings []string
}

// CacheDir is where a named cache is mounted. Caches must be content-addressed
// and safe for concurrent use.
func CacheDir(name string) string { return wire.CacheDir + "/" + name }

// DownloadsDir is where one of [Steps.Downloads] is mounted.
func DownloadsDir(name string) string { return CacheDir(wire.Downloads + "/" + name) }

// UserBin is where tools such as pipx put programs. It is on PATH in a suite that has steps of its own.
const UserBin = wire.HomeDir + "/.local/bin"

// PrependPath puts dir first on PATH.
func PrependPath(dir string) Var { return Var{Name: "PATH", Value: dir, Sep: ":"} }
