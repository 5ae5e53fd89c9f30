package rewrite

import (
	"slices"
	"strings"
)

// runner says what a test runner's options mean for a run in a container.
// Each field is a space-separated list of options. An entry written
// --option=value stands for the option with that value only.
type runner struct {
	noRun   string // it lists, explains, or waits for a person
	prints  string // its own output is the point
	updates string // it rewrites snapshots
	writes  string // the value is a file or folder that it writes
	noTests string // running no test is no fault
	// report is what it writes, unasked, given one of the options in covers.
	covers, report string
	oneDash        bool // it reads --option as -option
}

// patternOptions select tests by name, so their value is never a path.
const patternOptions = "-t --testNamePattern --test-name-pattern -g --grep --fgrep -k -run -skip --example"

const (
	jsNoRun   = "--watch --watchAll --ui --listTests --showConfig --clearCache --init --inspect --inspect-brk"
	jsNoTests = "--passWithNoTests --changed --changedSince --lastCommit --onlyChanged"
	jsPrints  = "--json --coverage --verbose --reporter=verbose --reporter=json --reporter=junit " +
		"--reporter=tap --reporter=tap-flat --reporter=xunit --reporter=json-stream"
	jsUpdates = "-u --update --updateSnapshot --update-snapshot --update-snapshots"
	jsWrites  = "--outputFile --outputFile.json --outputFile.junit --coverageDirectory --coverage.reportsDirectory"
)

var (
	script = runner{
		noRun: jsNoRun, prints: jsPrints, updates: jsUpdates, writes: jsWrites,
		noTests: jsNoTests + " --if-present", covers: "--coverage", report: "coverage",
	}
	// taskRunner is turbo, nx or lerna. Where it picks the changed packages, there may be none.
	taskRunner = runner{
		noRun: jsNoRun + " --dry --dry-run --graph", prints: jsPrints, updates: jsUpdates,
		noTests: jsNoTests + " --affected --since",
	}
	makeTool = runner{noRun: "-n --dry-run --just-print -q -t -p -v"}
	jest     = runner{
		noRun: jsNoRun + " -v", prints: jsPrints, updates: jsUpdates, writes: jsWrites,
		noTests: jsNoTests, covers: "--coverage --collectCoverage", report: "coverage",
	}
	vitest = runner{
		noRun: jsNoRun + " -v -w", prints: jsPrints, updates: jsUpdates, writes: jsWrites,
		noTests: jsNoTests, covers: "--coverage --coverage.enabled", report: "coverage",
	}
	mocha = runner{
		noRun:  jsNoRun + " -V -w --dry-run --list-reporters --list-interfaces",
		prints: jsPrints + " -R=json -R=tap -R=xunit -R=json-stream",
		writes: "--reporter-option=output --reporter-options=output -O=output",
	}
	nodeTest = runner{
		noRun:   jsNoRun + " -v",
		prints:  "--experimental-test-coverage --test-reporter=tap --test-reporter=junit --test-reporter=lcov",
		updates: "--test-update-snapshots",
		writes:  "--test-reporter-destination",
	}
	pytest = runner{
		noRun: "-V --collect-only --co --fixtures --fixtures-per-test --markers --setup-plan --cache-show --pdb --trace " +
			"--looponfail",
		prints:  "-v -vv -vvv -vs -sv -xvs -rA -rP --verbose -s --capture=no --cov --durations",
		updates: "--snapshot-update --inline-snapshot --force-regen --regen-all",
		writes: "--junitxml --junit-xml --html --json-report-file --report-log --log-file " +
			"--cov-report=xml --cov-report=html --cov-report=json --cov-report=lcov",
		covers: "--cov", report: ".coverage coverage.xml coverage.json coverage.lcov htmlcov",
	}
	unittest = runner{noRun: "--pdb", prints: "-v --verbose --verbosity --durations"}
	goTest   = runner{
		noRun:   "-list -c -n -help",
		prints:  "-v -json -bench -fuzz -cover",
		updates: "-update -fuzz",
		writes:  "-coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace -outputdir -o",
		noTests: "-bench -fuzz -run=^$ -run=" + placeholder + "$", // a bare ^ is read as a glob's
		oneDash: true,
	}
	cargo = runner{
		noRun:  "--no-run --list",
		prints: "--nocapture --no-capture --show-output --message-format --format=json",
	}
	maven   = runner{noRun: "-v -DskipTests -Dmaven.test.skip -Dmaven.surefire.debug", prints: "-X --debug"}
	gradle  = runner{noRun: "-v -m --dry-run -t --continuous --debug-jvm --scan", prints: "-i --info -d --debug"}
	phpunit = runner{
		noRun: "--list-tests --list-tests-xml --list-test-files --list-suites --list-groups --generate-configuration " +
			"--migrate-configuration --check-version",
		prints:  "--coverage-text --teamcity --testdox",
		updates: "--update-snapshots",
		writes: "--log-junit --log-teamcity --coverage-clover --coverage-cobertura --coverage-html --coverage-xml " +
			"--coverage-php --testdox-html --testdox-text",
	}
	rspec = runner{
		noRun:  "-v --init --dry-run",
		prints: "--format=documentation --format=d -fd --format=json --format=j -f=json -f=j -fj --profile",
		writes: "--out -o",
	}
)

// option is one option of a command line. Its value may be the next word,
// which only matters for an option that is known to take one.
type option struct{ name, value string }

type options []option

// options reads the runner's arguments.
func (r runner) options(args []string) options {
	all := parseOptions(args)
	for i, o := range all {
		if r.oneDash && strings.HasPrefix(o.name, "--") {
			all[i].name = o.name[1:]
		}
	}
	return all
}

func parseOptions(args []string) options {
	var all options
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, joined := strings.Cut(arg, "=")
		if joined && value == "false" {
			continue
		}
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		all = append(all, option{name, value})
	}
	return all
}

func (all options) has(list string) bool {
	return slices.ContainsFunc(all, func(o option) bool {
		return isOneOf(o.name, list) || isOneOf(o.name+"="+o.value, list)
	})
}

// files returns the paths given to the options in list, either directly or
// after a key, as in --cov-report=xml:PATH.
func (all options) files(list string) []string {
	var paths []string
	for _, o := range all {
		if isOneOf(o.name, list) {
			paths = append(paths, o.value)
		} else if i := strings.IndexAny(o.value, ":="); i >= 0 && isOneOf(o.name+"="+o.value[:i], list) {
			paths = append(paths, o.value[i+1:])
		}
	}
	return slices.DeleteFunc(paths, func(p string) bool {
		return p == "" || isOneOf(p, "stdout stderr /dev/null /dev/stdout /dev/stderr")
	})
}
