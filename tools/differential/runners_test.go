//go:build linux

package differential

import (
	"cmp"
	"fmt"

	"gsd/tools/internal/lab"
)

// runner is one test runner with one package manager and one set of dependencies, which all its projects share.
type runner struct {
	name     string
	manager  string
	extra    bool // left out of the quick test, since it costs an install of its own
	compiled bool // a file that does not load takes its neighbours with it

	image   string    // the official one
	install string    // a shell script for the native side
	base    lab.Files // in every project

	template string // in testdata
	file     string // a test file's path, from its folder's name and its number
	program  string
	byPath   string // the same program, started by its path
	folder   string // the arguments that choose a folder, from its name
	all      string // the arguments that choose every folder
	byItself string // the command that gsd should find in a project that has none
	variable string // a project's own setting of a variable that a hook might want too

	// script puts a test script where the project keeps it, and returns the command that runs it.
	script func(files lab.Files, text string) string
	// options has a list for each way in which projects differ. A project takes one from each.
	options [][]option
}

// option is a way to set a runner up.
type option struct {
	flags string
	env   string // assignments that go before the runner
	file  string // replaces the runner's own
	files lab.Files
}

func flags(choices ...string) []option {
	var options []option
	for _, choice := range choices {
		options = append(options, option{flags: choice})
	}
	return options
}

func runners() []runner {
	return []runner{
		nodeTest.with(npm, false), nodeTest.with(pnpm, false), nodeTest.with(yarn, false),
		jest.with(npm, false), jest.with(yarn, true),
		vitest.with(npm, false), vitest.with(pnpm, true),
		mocha.with(npm, false), mocha.with(pnpm, true),
		ava.with(npm, true), tap.with(npm, true), tape.with(npm, true), uvu.with(npm, true),
		playwright.with(npm, true), bunTest.with(bun, true), denoTest.with(npm, true),
		pytest, unittest, django, goTest, cargo, phpunit, rspec, maven, gradle,
	}
}

// jsManager is a package manager of JavaScript.
type jsManager struct{ name, field, install string }

var (
	npm  = jsManager{"npm", "", "npm install --no-audit --no-fund"}
	pnpm = jsManager{"pnpm", `"packageManager": "pnpm@10.33.0",`, "npm install --global pnpm@10.33.0 && pnpm install"}
	yarn = jsManager{"yarn", `"packageManager": "yarn@1.22.22",`, "yarn install"}
	bun  = jsManager{"bun", `"packageManager": "bun@1.5.0",`, "npm install --global bun@1.5.0"}
)

// jsRunner is a runner that is still to be given a package manager.
type jsRunner struct {
	runner
	dependencies string
}

func (js jsRunner) with(manager jsManager, extra bool) runner {
	r := js.runner
	r.manager, r.extra, r.install = manager.name, extra, manager.install
	r.image, r.template, r.file = "node:24-bookworm-slim", cmp.Or(r.template, "js.tmpl"), "tests/%s/part%d.test.js"
	r.variable = "NODE_OPTIONS=--max-old-space-size=1024"
	r.script = func(files lab.Files, text string) string {
		const manifest = `{"name": "app", "private": true, %s "devDependencies": {%s}, "scripts": {"test": %q}}`
		files["package.json"] = fmt.Sprintf(manifest, manager.field, js.dependencies, text)
		if manager == bun {
			return "bun run test"
		}
		return manager.name + " test"
	}
	return r
}

var nodeTest = jsRunner{runner: runner{
	name: "node", program: "node --test", byPath: "${npm_node_execpath:-$(command -v node)} --test",
	folder: "tests/%s/*.test.*", all: "'tests/**/*.test.*'",
	options: [][]option{
		{{}, {file: "tests/%s/part%d.test.mjs"}, {file: "tests/%s/part%d.test.ts"}},
		flags("", "--test-reporter=tap", "--test-reporter=dot"),
		flags("", "--test-concurrency=2", "--test-isolation=none", "--experimental-test-coverage"),
	},
}}

var jest = jsRunner{dependencies: `"jest": "30.5.2", "jest-environment-jsdom": "30.2.0"`, runner: runner{
	name: "jest", program: "jest", byPath: "node node_modules/jest/bin/jest.js", folder: "tests/%s",
	options: [][]option{
		flags("", "--env=jsdom"),
		flags("", "--runInBand", "--maxWorkers=2", "--workerThreads --maxWorkers=2", "--coverage"),
		{
			{},
			{
				env:   "NODE_OPTIONS=--experimental-vm-modules",
				flags: "--testRegex='test.mjs$'",
				file:  "tests/%s/part%d.test.mjs",
			},
			{files: lab.Files{
				"jest.config.js": `module.exports = { transform: { '\\.js$': './transform.js' } };`,
				"transform.js":   `module.exports = { process: (code) => ({ code }) };`,
			}},
		},
	},
}}

var vitest = jsRunner{dependencies: `"vitest": "5.1.2", "jsdom": "26.1.0", "happy-dom": "20.0.10"`, runner: runner{
	name: "vitest", program: "vitest run", byPath: "node node_modules/vitest/vitest.mjs run", folder: "tests/%s",
	options: [][]option{
		flags("", "--environment=jsdom", "--environment=happy-dom"),
		flags("", "--pool=threads", "--pool=vmThreads", "--pool=vmForks", "--no-isolate"),
		{{}, {file: "tests/%s/part%d.test.ts"}},
		{{}, {files: lab.Files{"vitest.config.mjs": `export default { test: { projects: [
			{ test: { name: 'unit', dir: 'tests/unit' } },
			{ test: { name: 'integration', dir: 'tests/integration' } },
		] } };`}}},
	},
}}

var mocha = jsRunner{dependencies: `"mocha": "12.0.3"`, runner: runner{
	name: "mocha", program: "mocha", byPath: "node node_modules/mocha/bin/mocha.js",
	folder: "'tests/%s/*.test.*'", all: "--recursive tests",
	options: [][]option{
		{{}, {file: "tests/%s/part%d.test.mjs"}},
		flags("", "--parallel --jobs=2", "--exit", "--enable-source-maps"),
		{{}, {files: lab.Files{".mocharc.json": `{"require": "./setup.js", "reporter": "dot"}`, "setup.js": ""}}},
	},
}}

// flat returns a runner whose tests are in no describe block, and which takes folders as arguments.
func flat(name, program, dependencies, all string, options ...[]option) jsRunner {
	return jsRunner{dependencies: dependencies, runner: runner{
		name: name, program: program, byPath: "npx " + program, template: "flat.tmpl",
		folder: "tests/%s", all: all, options: append(options, []option{{file: "tests/%s/part%d.test.mjs"}}),
	}}
}

var (
	ava      = flat("ava", "ava", `"ava": "6.4.1"`, "", flags("", "--serial", "--no-worker-threads", "--tap"))
	tap      = flat("tap", "tap --no-coverage", `"tap": "16.3.10"`, "", flags("", "-j1", "-Rtap"))
	tape     = flat("tape", "tape", `"tape": "5.12.0"`, "'tests/*/*.mjs'").withFolder("'tests/%s/*.mjs'")
	uvu      = flat("uvu", "uvu", `"uvu": "0.5.6"`, "tests")
	bunTest  = flat("bun", "bun test", "", "", flags("", "--timeout 9000", "--dots"))
	denoTest = flat("deno", "deno test -A", `"deno": "2.9.6"`, "", flags("", "--parallel", "--reporter=dot"))

	playwright = flat("playwright", "playwright test", `"@playwright/test": "1.66.1"`, "",
		flags("", "--workers 2", "--reporter=dot"),
		[]option{{files: lab.Files{"gsd.toml": `env.PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD = "1"`}}})
)

func (js jsRunner) withFolder(arguments string) jsRunner {
	js.folder = arguments
	return js
}

var pytest = runner{
	name: "pytest", manager: "pip", image: "python:3.13-slim-bookworm",
	install:  "pip install -r requirements.txt",
	base:     lab.Files{"requirements.txt": "pytest\npytest-cov\npytest-xdist\n"},
	template: "pytest.tmpl", file: "tests/%s/test_part%d.py", script: inSettings,
	program: "pytest", byPath: `"$(command -v python)" -m pytest`, folder: "tests/%s", byItself: "python -m pytest",
	variable: "PYTHONPATH=${PYTHONPATH:-src}",
	options: [][]option{
		{
			{},
			{flags: "-n 2"},
			{flags: "--cov=tests"},
			{env: "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"},
			{env: "PYTEST_ADDOPTS=-q"},
		},
		flags("", "--import-mode=importlib", "-k 'not gamma or gamma'", "-W error"),
		{
			{},
			{files: lab.Files{"pytest.ini": "[pytest]\ntestpaths = tests\n"}},
			{files: lab.Files{"tests/conftest.py": ""}},
		},
	},
}

var unittest = runner{
	name: "unittest", manager: "pip", image: "python:3.13-slim-bookworm",
	base:     lab.Files{"tests/__init__.py": "", "tests/unit/__init__.py": "", "tests/integration/__init__.py": ""},
	template: "unittest.tmpl", file: "tests/%s/test_part%d.py", script: inSettings,
	program: "python -m unittest discover", byPath: `"$(command -v python)" -m unittest discover`,
	folder: "-t . -s tests/%s", byItself: "python -m unittest", variable: "PYTHONPATH=${PYTHONPATH:-src}",
	options: [][]option{flags("", "--verbose", "--buffer", "-k test_")},
}

var django = runner{
	name: "django", manager: "pip", extra: true, image: "python:3.13-slim-bookworm",
	install: "pip install -r requirements.txt",
	base: lab.Files{
		"requirements.txt": "django==5.2.7\n",
		"manage.py": "from django.conf import settings\nfrom django.core import management\n" +
			"settings.configure()\nmanagement.execute_from_command_line()\n",
		"tests/__init__.py": "", "tests/unit/__init__.py": "", "tests/integration/__init__.py": "",
	},
	template: "unittest.tmpl", file: "tests/%s/test_part%d.py", script: inSettings,
	program: "python manage.py test", byPath: `"$(command -v python)" ./manage.py test`,
	folder: "tests.%s", byItself: "python manage.py test", variable: "PYTHONPATH=${PYTHONPATH:-src}",
	options: [][]option{flags("", "--shuffle=1", "--buffer", "--reverse")},
}

var goTest = runner{
	name: "go", manager: "go", compiled: true, image: "golang:1.26-bookworm",
	base:     lab.Files{"go.mod": "module example.com/app\n\ngo 1.22\n"},
	template: "go.tmpl", file: "tests/%s/part%d_test.go", script: inSettings,
	program: "go test -count=1", byPath: "/usr/local/go/bin/go test -count=1", byItself: "go test -count=1 ./...",
	folder: "./tests/%s", all: "./...", variable: "GOFLAGS=-mod=mod",
	options: [][]option{
		flags("", "-v", "-json"),
		flags("", "-cover", "-shuffle on", "-run 'alpha|beta|gamma'", "-tags integration"),
	},
}

var cargo = runner{
	name: "cargo", manager: "cargo", compiled: true, image: "rust:1-slim-bookworm",
	base: lab.Files{
		"Cargo.toml":             "[workspace]\nmembers = ['unit', 'integration']\nresolver = '2'\n",
		"unit/Cargo.toml":        "[package]\nname = 'unit'\nversion = '1.0.0'\nedition = '2021'\n",
		"integration/Cargo.toml": "[package]\nname = 'integration'\nversion = '1.0.0'\nedition = '2021'\n",
		"unit/src/lib.rs":        "",
		"integration/src/lib.rs": "",
	},
	template: "cargo.tmpl", file: "%s/tests/part%d.rs", script: inSettings,
	program: "cargo test --no-fail-fast", byPath: "/usr/local/cargo/bin/cargo test --no-fail-fast",
	folder: "-p %s", byItself: "cargo test --no-fail-fast", variable: "RUSTFLAGS=-Awarnings",
	options: [][]option{
		flags("", "--quiet", "--all-targets"),
		{{}, {env: "RUST_TEST_THREADS=1"}, {env: "RUST_TEST_NOCAPTURE=1"}, {env: "RUSTC_BOOTSTRAP=1"}},
	},
}

var phpunit = runner{
	name: "phpunit", manager: "composer", image: "php:8.4-cli-bookworm",
	install: "{ command -v unzip || { apt-get update && apt-get install -y unzip; }; } && composer install",
	base: lab.Files{
		"phpunit.xml": `<phpunit cacheResult="false">
			<testsuite name="all"><directory>tests</directory></testsuite>
		</phpunit>`,
	},
	template: "phpunit.tmpl", file: "tests/%s/Part%dTest.php",
	script: func(files lab.Files, text string) string {
		const manifest = `{"require-dev": {"phpunit/phpunit": "^9.6"}, "scripts": {"test": %q}}`
		files["composer.json"] = fmt.Sprintf(manifest, text)
		return "composer test"
	},
	program: "phpunit", byPath: "php -d memory_limit=1G vendor/phpunit/phpunit/phpunit", folder: "tests/%s",
	variable: "XDEBUG_MODE=off",
	options: [][]option{
		flags("", "--testdox", "--order-by=random"),
		flags("", "--process-isolation", "--filter=test_", "--strict-global-state"),
	},
}

var rspec = runner{
	name: "rspec", manager: "bundler", image: "ruby:3.4-slim-bookworm", install: "bundle install",
	base:     lab.Files{"Gemfile": "source 'https://rubygems.org'\ngem 'rspec'\n", ".rspec": ""},
	template: "rspec.tmpl", file: "spec/%s/part%d_spec.rb", script: inSettings,
	program: "bundle exec rspec", byPath: `ruby "$(bundle exec gem contents rspec-core | grep exe/rspec)"`,
	folder: "spec/%s", byItself: "bundle exec rspec", variable: "RUBYOPT=-W0",
	options: [][]option{
		{{}, {flags: "--format documentation"}, {env: "SPEC_OPTS=--format=json"}},
		flags("", "--order random", "--tag ~slow", "--example Suite"),
		{{}, {files: lab.Files{
			".rspec":              "--require spec_helper\n",
			"spec/spec_helper.rb": "RSpec.configure { |config| config.fail_if_no_examples = true }\n",
		}}},
	},
}

const mavenModule = `<project>
	<modelVersion>4.0.0</modelVersion>
	<parent><groupId>app</groupId><artifactId>app</artifactId><version>1</version></parent>
	<artifactId>%s</artifactId>
</project>`

var maven = runner{
	name: "maven", manager: "maven", extra: true, compiled: true, image: "maven:3-eclipse-temurin-17",
	base: lab.Files{
		"pom.xml": `<project>
			<modelVersion>4.0.0</modelVersion>
			<groupId>app</groupId><artifactId>app</artifactId><version>1</version><packaging>pom</packaging>
			<modules><module>unit</module><module>integration</module></modules>
			<dependencies><dependency>
				<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
			</dependency></dependencies>
		</project>`,
		"unit/pom.xml":        fmt.Sprintf(mavenModule, "unit"),
		"integration/pom.xml": fmt.Sprintf(mavenModule, "integration"),
	},
	template: "java.tmpl", file: "%s/src/test/java/Part%dTest.java", script: inSettings,
	program: "mvn -fae test", byPath: "/usr/share/maven/bin/mvn -fae test", folder: "-pl %s",
	byItself: "mvn --fail-at-end test", variable: "MAVEN_OPTS=-Xmx512m",
	options: [][]option{flags("", "--quiet", "-DforkCount=2", "-Dtest='Part*'")},
}

var gradle = runner{
	name: "gradle", manager: "gradle", extra: true, compiled: true, image: "gradle:jdk17",
	base: lab.Files{
		"settings.gradle": "include 'unit', 'integration'",
		"build.gradle": `subprojects {
			apply plugin: 'java'
			repositories { mavenCentral() }
			dependencies { testImplementation 'junit:junit:4.13.2' }
		}`,
	},
	template: "java.tmpl", file: "%s/src/test/java/Part%dTest.java", script: inSettings,
	program: "gradle --continue", byPath: "/opt/gradle/bin/gradle --continue", folder: ":%s:test", all: "test",
	byItself: "gradle --continue test", variable: "GRADLE_OPTS=-Xmx128m",
	options: [][]option{flags("", "--quiet", "--parallel", "--build-cache --rerun-tasks")},
}

// inSettings keeps a script in gsd.toml, for a language with no usual place for one.
func inSettings(files lab.Files, text string) string {
	files["gsd.toml"] = fmt.Sprintf("test = %q\n", text)
	return text
}
