package e2e

import (
	"slices"
	"strings"
	"testing"

	"gsd/spec"
)

func TestGatesApplyToTheWholeSuiteOnly(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"scripts": {
			"test": "npm run lint && node --require ./env.js --test --experimental-test-coverage --test-coverage-functions=100 test/*.js",
			"lint": "test ! -e untidy"}}`,
		"env.js":    "global.ready = true;",
		"lib.js":    "exports.a = () => 1;\nexports.b = () => 2;\n",
		"test/a.js": nodeTest(`test('a', () => assert.ok(ready && require('../lib').a()));`),
		"test/b.js": nodeTest(`test('b', () => assert.ok(require('../lib').b()));`),
	})
	p.gsd("run").wantPass(2)
	p.sh("rm test/b.js")
	p.gsd("run").want(spec.Failed, spec.CommandFailed).wantCounts(1, 0, 0)
	p.write(files{"untidy": ""})
	p.in("test").gsd("run", "a.js").wantPass(1)
}

func TestScriptRunsAsUnderNpm(t *testing.T) {
	const show = `echo \"<$(printenv | grep -E '^(INIT_CWD|npm.lifecycle.event|npm.package.(name|version|json))=' | sort | xargs) $PWD>\"`
	p := newProject(t, nodeProject(passes).with(files{
		"package.json": `{"name": "p", "version": "1.2.3", "scripts": {"pretest": "` + show + `", "test": "` + show + ` && node --test", "posttest": "` + show + `"}}`,
		"sub/file":     "",
	})).in("sub")
	shown := func(r *result) (lines []string) {
		for line := range strings.Lines(r.wantPass(1).log(spec.LegTest)) {
			if strings.HasPrefix(line, "<") {
				lines = append(lines, line)
			}
		}
		return lines
	}
	if direct, npm := shown(p.gsd("run")), shown(p.gsd("run", "--", "npm", "test")); len(npm) != 3 || !slices.Equal(direct, npm) {
		t.Errorf("the scripts saw %q, and under npm %q", direct, npm)
	}
}

func TestBuildRunsWhenItsOutputIsNeeded(t *testing.T) {
	p := newProject(t, nodeProject(`test('built', () => require('./'));`).with(files{
		"package.json": `{"main": "dist/index.js", "scripts": {"build": "mkdir dist && touch dist/index.js", "test": "node --test"}}`,
		".gitignore":   "dist/\n",
	}))
	p.gsd("run").wantPass(1)
	p.gsd("run", "--no-build").want(spec.Failed, spec.TestsFailed)
}

func TestTurboReplaysNothing(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"packageManager": "npm@11.6.2", "workspaces": ["packages/*"], "devDependencies": {"turbo": "2.5.8"},
			"scripts": {"test": "turbo run test && turbo run test"}}`,
		"turbo.json":              `{"tasks": {"test": {}}}`,
		".gitignore":              "node_modules\n.turbo\n",
		"packages/a/package.json": `{"name": "a", "scripts": {"test": "node --test"}}`,
		"packages/a/a.test.js":    nodeTest(passes),
	})
	p.gsd("run").wantPass(2)
}
