package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

const ci = ".github/workflows/ci.yml"

// jobWith returns a workflow with one job. Its first step is on line 6 if it has no keys.
func jobWith(keys string, steps ...string) string {
	if keys != "" {
		keys = "    " + keys + "\n"
	}
	return "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n" + keys +
		"    steps:\n      - " + strings.Join(steps, "\n      - ") + "\n"
}

// summary gives each suite's settings in a line, and then the places of what was left out.
func summary(files toolchain.MapTree, options Options) string {
	project := toolchain.MapTree{
		"package.json": `{"scripts": {"test": "jest", "ci": "jest", "lint": "eslint .", "build": "tsc"}}`,
		"api/go.mod":   "module api\ngo 1.22\n", "Makefile": "check:\n\tpytest -q\n",
	}
	maps.Copy(project, files)
	suites, leftOut := Read(toolchain.Source{Tree: project, Dir: "."}, options)
	var lines []string
	for _, s := range suites {
		parts := slices.Concat([]string{s.Dir}, s.Toolchains, s.Packages, slices.Sorted(maps.Keys(s.Services)))
		for _, name := range slices.Sorted(maps.Keys(s.Env)) {
			parts = append(parts, name+"="+s.Env[name])
		}
		add := func(key string, command spec.Command) {
			if command != nil {
				parts = append(parts, key+"("+shell.Script(spec.Argv(command))+")")
			}
		}
		add("install", s.Install)
		for _, step := range s.Setup {
			add("setup", step)
		}
		add("test", s.Test)
		lines = append(lines, strings.Join(parts, " "))
	}
	for _, omitted := range leftOut {
		lines = append(lines, "not "+strings.TrimPrefix(omitted.What, ".github/workflows/"))
	}
	return strings.NewReplacer("set -e\n", "bash: ", wire.HomeDir, "~").Replace(strings.Join(lines, "; "))
}

const setupNode = "{uses: actions/setup-node@v4, with: {node-version: '${{ matrix.node }}'}}"

func TestJobsBecomeSuites(t *testing.T) {
	for _, c := range []struct{ name, workflow, want string }{
		{"a plain install is gsd's own", jobWith("", "run: npm ci", "run: npm test"), ". node test(npm test)"},
		{
			"an install with options stays", jobWith("", "run: uv sync --all-extras", "run: uv run pytest"),
			". python install(uv sync --all-extras) test(uv run pytest)",
		},
		{
			"gates and what follows the tests are dropped",
			jobWith("", "run: npm run lint && npm run build", "run: npm test", "run: ./deploy.sh"),
			". node setup(npm run build) test(npm test)",
		},
		{"tests behind make", jobWith("", "run: make check"), ". python test(make check)"},
		{"every test step", jobWith("", "run: npm test", "run: node --test"), ". node test(npm test && node --test)"},
		{"no tests", jobWith("", "run: npm ci", "run: npm run lint"), ""},
		{"tests that cannot fail the job", jobWith("", "run: pytest || true"), ""},
		{"only tags", strings.Replace(jobWith("", "run: pytest"), "[push, pull_request]", "{push: {tags: [v]}}", 1), ""},
		{"another system", strings.Replace(jobWith("", "run: pytest"), "ubuntu", "windows", 1), ""},
		{
			"the newest version", jobWith("strategy: {matrix: {node: [20, 22, 18]}}", setupNode, "run: npm test"),
			". node@22 test(npm test); not ci.yml:3",
		},
		{
			"a version is read as it is written",
			jobWith("", "{uses: actions/setup-python@v5, with: {python-version: '3.10'}}", "run: pytest"),
			". python@3.10 test(pytest)",
		},
		{
			"the newest version that runs tests",
			jobWith("strategy: {matrix: {node: [20, 22]}}", setupNode, "{run: npm test, if: matrix.node == 20}"),
			". node@20 test(npm test)",
		},
		{
			"every shard", jobWith("strategy: {matrix: {n: [1, 2]}}", "run: npx jest --shard=${{ matrix.n }}/2"),
			". node test(npx jest --shard=1/2); . node test(npx jest --shard=2/2)",
		},
		{
			"include and exclude",
			jobWith("strategy: {matrix: {node: [20, 24], exclude: [{node: 24}], include: [{node: 22}]}}",
				setupNode, "run: npm test"),
			". node@22 test(npm test); not ci.yml:3",
		},
		{
			"packages, services and variables",
			jobWith("services: {db: {image: 'postgres:17'}}",
				"run: sudo apt-get update && sudo apt-get install -y libpq-dev",
				"run: echo MODE=ci >> $GITHUB_ENV", "{run: pytest, env: {KEY: '${{ secrets.KEY }}'}}"),
			". python libpq-dev? db KEY= MODE=ci test(pytest)",
		},
		{
			"a folder, and the version in go.mod",
			jobWith("defaults: {run: {working-directory: api}}",
				"{uses: actions/setup-go@v5, with: {go-version-file: api/go.mod}}", "run: go test ./..."),
			"api go@1.22 test(go test ./...)",
		},
		{"nvm gives the version", jobWith("", "run: nvm install --default 20", "run: npm test"), ". node@20 test(npm test)"},
		{"one environment of tox", jobWith("", "run: tox -e py"), ". python test(tox -e py)"},
		{"all of tox's environments", jobWith("", "run: python -m tox"), ". python; not ci.yml:6"},
		{
			"the version that uv is given", jobWith("", "run: uv sync --python 3.10", "run: uv run pytest"),
			". python@3.10 install(uv sync --python 3.10) test(uv run pytest)",
		},
		{
			"an install into the job's own virtual environment stays",
			jobWith("", "run: uv venv", "run: uv sync", "run: .venv/bin/pytest"),
			". python install(uv venv && uv sync) test(.venv/bin/pytest)",
		},
		{
			"a program goes to the user's own folder", jobWith("", "run: sudo mv tool /usr/bin/", "run: pytest"),
			". python setup(bash: mkdir -p ~/.local/bin && mv tool ~/.local/bin/) test(pytest)",
		},
		{
			"an install by another manager stays", jobWith("", "run: yarn install", "run: yarn test"),
			". node install(yarn install) test(yarn test)",
		},
		{
			"a task that is named for tests is a test step",
			jobWith("", "run: make test-db-setup", "run: make test-core", "run: pytest", "run: make test-docs"),
			". python setup(make test-db-setup) test(make test-core && pytest && make test-docs)",
		},
		{
			"tests against a service, beside others",
			jobWith("", "run: env -u KEY pytest unit") + "  e2e: {env: {KEY: '${{ secrets.API_KEY }}'}, steps: [run: pytest]}",
			". python test(env -u KEY pytest unit); not ci.yml:7",
		},
		{"such a task alone is named", jobWith("", "run: npm run test:cypress"), "not ci.yml:6"},
		{
			"a job that waits for one that is skipped",
			jobWith("needs: deploy", "run: pytest") + "  deploy: {if: github.event_name == 'push'}", "not ci.yml:3",
		},
		{
			"a folder outside the project", jobWith("", "{run: npm ci, working-directory: /tmp/a}", "run: pytest"),
			". python setup(cd /tmp/a && npm ci) test(pytest)",
		},
		{
			"a shell from the matrix",
			jobWith("strategy: {matrix: {sh: [bash]}}", "{run: pytest, shell: '${{ matrix.sh }}'}"), ". python test(pytest)",
		},
		{
			"a step that needs GitHub's machine", jobWith("", "run: sudo systemctl start postgresql", "run: pytest"),
			". python test(pytest); not ci.yml:6",
		},
		{
			"a test step with an unknown value gives only facts",
			jobWith("env: {A: b}", "run: pytest ${{ needs.plan.outputs.files }}"), ". python A=b; not ci.yml:7",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			saved := "\ufeff" + strings.ReplaceAll(c.workflow, "\n", "\r\n")
			for _, text := range []string{c.workflow, saved} {
				if got := summary(toolchain.MapTree{ci: text}, Options{}); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			}
		})
	}
}

func TestAJobAfterTheMergeRunsOnlyIfNoneRunsBefore(t *testing.T) {
	const deploy = ".github/workflows/deploy.yml"
	late := strings.Replace(jobWith("", "run: pytest live"), "[push, pull_request]", "{push: {branches: [main]}}", 1)
	if got := summary(toolchain.MapTree{deploy: late}, Options{}); got != ". python test(pytest live)" {
		t.Errorf("alone: got %s", got)
	}
	both := toolchain.MapTree{deploy: late, ci: jobWith("", "run: pytest unit")}
	if got := summary(both, Options{}); got != ". python test(pytest unit); not deploy.yml:3" {
		t.Errorf("with a job for pull requests: got %s", got)
	}
}

func TestPinsAndTheWholeMatrix(t *testing.T) {
	files := toolchain.MapTree{
		ci: jobWith("strategy: {matrix: {node: [20, 22]}}", setupNode, "run: npm test"), ".nvmrc": "20",
	}
	if got, want := summary(files, Options{}), ". node test(npm test); not ci.yml:3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	want := ". node@20 test(npm test); . node@22 test(npm test)"
	if got := summary(files, Options{WholeMatrix: true}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLocalActionsAndWorkflowsAreInlined(t *testing.T) {
	files := toolchain.MapTree{
		ci: "on: push\njobs:\n  call: {uses: ./.github/workflows/inner.yml, with: {node: '22'}}\n",
		".github/workflows/inner.yml": strings.Replace(
			jobWith("", "{uses: ./tools, with: {version: '${{ inputs.node }}'}}", "run: npm test"),
			"[push, pull_request]", "{workflow_call: {inputs: {node: {default: '18'}}}}", 1),
		"tools/action.yml": "inputs: {version: {}}\nruns:\n  using: composite\n  steps:\n" +
			"    - {uses: actions/setup-node@v4, with: {node-version: '${{ inputs.version }}'}}\n" +
			"    - {run: npm run build, shell: bash}\n",
	}
	if got, want := summary(files, Options{}), ". node@22 setup(npm run build) test(npm test)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadWorkflowsAreSetAside(t *testing.T) {
	var axes, aliases strings.Builder
	for i := range 12 {
		fmt.Fprintf(&axes, "a%d: [1, 2, 3, 4, 5, 6, 7, 8, 9], ", i)
		fmt.Fprintf(&aliases, "  a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	good := jobWith("", "run: pytest")
	for name, text := range map[string]string{
		"malformed":           "on: push\njobs:\n  test: [\n",
		"of the wrong shape":  "on: push\njobs:\n  test:\n    steps: 3\n",
		"huge":                good + strings.Repeat("#", maxFileBytes),
		"an exploding matrix": jobWith("strategy: {matrix: {"+axes.String()+"}}", "run: pytest"),
		"exploding aliases":   "env:\n  a0: &a0 [x]\n" + aliases.String() + good,
		"an endless alias":    "env: &e {a: *e}\n" + good,
		"recursive":           "on: push\njobs:\n  test: {uses: ./" + ci + "}\n",
		"a recursive action":  jobWith("", "uses: ./loop", "run: pytest"),
	} {
		files := toolchain.MapTree{ci: text, "loop/action.yml": "runs: {using: composite, steps: [{uses: ./loop}]}"}
		if got := summary(files, Options{}); !strings.HasPrefix(got, "not ci.yml:") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

// Whatever the steps are, a job that ends with a test step either runs it or says that it does not.
func TestATestStepIsRunOrNamed(t *testing.T) {
	words := rapid.SampledFrom(strings.Fields(`npm ci run test pip install -r sudo apt-get echo cd api .. && || | ; >>
		$GITHUB_ENV $GITHUB_PATH A=b "" ${{ }} matrix.x env.A docker compose up -f uv python rustup go yarn export make`))
	rapid.Check(t, func(t *rapid.T) {
		var steps []string
		for _, line := range rapid.SliceOfN(rapid.SliceOfN(words, 1, 6), 0, 5).Draw(t, "steps") {
			steps = append(steps, "run: '"+strings.Join(line, " ")+"'")
		}
		got := summary(toolchain.MapTree{ci: jobWith("", append(steps, "run: pytest last")...)}, Options{})
		if !strings.Contains(got, "pytest last") && !strings.Contains(got, "not ci.yml:") {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkFiftyWorkflows(b *testing.B) {
	files := toolchain.MapTree{}
	for i := range 50 {
		files[fmt.Sprintf(".github/workflows/%d.yml", i)] = jobWith("strategy: {matrix: {node: [20, 22, 24]}}",
			"uses: actions/checkout@v4", setupNode, "run: npm ci", "run: npm run lint", fmt.Sprint("run: npx jest ", i))
	}
	source := toolchain.Source{Tree: listed{files, files.Paths()}, Dir: "."}
	for b.Loop() {
		Read(source, Options{})
	}
}

// listed is a tree that does not sort its paths on each call.
type listed struct {
	toolchain.MapTree
	paths []string
}

func (l listed) Paths() []string { return l.paths }
