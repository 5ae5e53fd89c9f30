package workflow

import (
	"path"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// setupAction is an action that provides a toolchain.
type setupAction struct{ toolchain, input string }

// setupActions holds those actions by name. Java stands for Maven or Gradle, whichever the tests use.
var setupActions = map[string]setupAction{
	"actions/setup-node":                     {"node", "node-version"},
	"actions/setup-python":                   {"python", "python-version"},
	"astral-sh/setup-uv":                     {"python", "python-version"},
	"pdm-project/setup-pdm":                  {"python", "python-version"},
	"actions/setup-go":                       {"go", "go-version"},
	"actions/setup-java":                     {java, "java-version"},
	"ruby/setup-ruby":                        {"ruby", "ruby-version"},
	"shivammathur/setup-php":                 {"php", "php-version"},
	"dtolnay/rust-toolchain":                 {"rust", "toolchain"},
	"actions-rs/toolchain":                   {"rust", "toolchain"},
	"actions-rust-lang/setup-rust-toolchain": {"rust", "toolchain"},
}

const java = "maven"

// actionScript returns the script that does what a well-known action does, or "".
func actionScript(name string, with map[string]string) string {
	switch name {
	case "actions-rs/cargo":
		return "cargo " + with["command"] + " " + with["args"]
	case "gradle/gradle-build-action":
		if with["arguments"] != "" {
			return "./gradlew " + with["arguments"]
		}
	case "coactions/setup-xvfb", "gabrielbb/xvfb-action":
		return "xvfb-run " + with["run"]
	case "nick-fields/retry", "nick-invision/retry":
		return with["command"]
	case "awalsh128/cache-apt-pkgs-action":
		return "apt-get install " + strings.Join(strings.Fields(with["packages"]), " ")
	case "arduino/setup-protoc":
		return "apt-get install protobuf-compiler libprotobuf-dev"
	case "wntrblm/nox":
		return "pip install nox"
	}
	return ""
}

// needlessActions matches the actions whose work gsd does itself, or that tests do not need.
var needlessActions = lazy.Regexp(`checkout|cache|codecov|coveralls|upload-artifact|harden-runner|` +
	`paths-filter|changed-files|cancel|skip-duplicate|free-disk|lint|ruff|pre-commit|wrapper-validation|problem-matcher|` +
	`pnpm/action-setup|setup-(bun|deno|gradle|maven|poetry|compose|buildx)|` +
	`gradle-build|poetry|npm-install|composer-install`)

// actionName returns an action's name and its version.
func actionName(uses string) (name, ref string) {
	name, ref, _ = strings.Cut(strings.ToLower(uses), "@")
	return name, ref
}

// versionOf returns the version that a set-up action asks for, or "" if it leaves that to the project's files.
func versionOf(files toolchain.Source, step flatStep, action setupAction) string {
	if version := strings.Fields(step.with[action.input]); len(version) > 0 {
		return version[len(version)-1] // of several, the last is the default
	}
	if name, ref := actionName(step.action); name == "dtolnay/rust-toolchain" && len(ref) < len("nightly-2026-01-01") {
		return ref // and not a commit
	}
	if file := step.with[action.input+"-file"]; path.Base(file) == "go.mod" {
		directives := goDirective().FindAllStringSubmatch(files.Text(path.Clean(file)), -1)
		if len(directives) > 0 {
			return directives[len(directives)-1][1] // a toolchain line follows the go line, and wins
		}
	}
	return ""
}

var goDirective = lazy.Regexp(`(?m)^(?:go |toolchain go)([\d.]+)`)

// officialImage matches a job's container if it is only a toolchain.
var officialImage = lazy.Regexp(
	`^(?:docker\.io/)?(?:library/)?(node|python|golang|rust|ruby|php)(?::([\d.]*).*)?$`)
