package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"gsd/spec"
)

func TestTheWorkflowIsFollowed(t *testing.T) {
	p := newProject(t, files{
		".github/workflows/ci.yml": `on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {node: [22, 24]}}
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: npm install && npm run lint
      - run: npm install -g ./tool && cp source made
      - run: npm run test:unit
        env: {WORD: from CI}
      - run: exit 9
`,
		"package.json": `{"scripts": {"test": "exit 7", "lint": "exit 8", "test:unit": "node --test"}}`,
		"source":       "from CI", ".gitignore": "made", "tool/package.json": `{"name": "tool", "version": "1.0.0"}`,
		"a.test.js": nodeTest(`test('made', { skip: !require('fs').existsSync('made') }, () =>
			assert.equal(require('fs').readFileSync('made', 'utf8'), process.env.WORD));
			test('other', () => {});`),
	})
	p.gsd("run", "--", "test", "-e", "../"+filepath.Base(p.dir)+"/source").wantCode(0)
	r := p.gsd("run").wantPass(2)
	r.require(strings.HasPrefix(r.cell().Toolchains[0], "node@24."), "the wrong Node ran")
	r.require(len(r.verdict().NotRun) == 1, "Node 22 is not named")

	p.gsd("init").wantCode(0)
	r = p.gsd("run").wantPass(2)
	r.require(r.leg(spec.LegSetup).Cached, "the written file lost the step's result")

	p.sh("rm gsd.toml source")
	p.gsd("run").want(spec.InfraError, spec.NotRun).wantText("ci.yml:11")
}

func TestAMissingModuleGetsTheLineThatMendsIt(t *testing.T) {
	p := newProject(t, files{
		"pyproject.toml": "[dependency-groups]\ncodec = ['six']\n[tool.pytest.ini_options]\n",
		"test_a.py":      "import six\ndef test_a(): pass\n",
	})
	r := p.gsd("run").wantCode(1)
	r.wantDiagnosis("missing-module")
	_, line, _ := strings.Cut(r.verdict().Diagnoses[0].Advice, "gsd.toml: ")
	p.write(files{"gsd.toml": line})
	p.gsd("run").wantPass(1)
}

func TestJobsGetTheVirtualEnvironmentThatTheyName(t *testing.T) {
	p := newProject(t, files{
		".github/workflows/ci.yml": `on: push
jobs:
  expects:
    steps:
      - run: uv sync
      - run: source .venv/bin/activate && pytest test_a.py
  makes:
    steps:
      - run: uv venv && uv pip install pytest
      - run: sudo install -m 755 tool /usr/local/bin/tool
      - run: tool && .venv/bin/pytest test_b.py
`,
		"pyproject.toml": "[project]\nname = 'a'\nversion = '1'\ndependencies = ['pytest']\n",
		"tool":           "#!/bin/sh\n",
		"test_a.py":      "def test_a(): pass\n",
		"test_b.py":      "import sys\ndef test_b(): assert sys.prefix.endswith('/project/.venv')\n",
	})
	p.gsd("run").wantPass(2)
}
