package e2e

import (
	"testing"

	"gsd/spec"
)

func TestCoverageThresholdAppliesToTheWholeSuiteOnly(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"scripts": {
			"test": "node --require ./env.js --test --experimental-test-coverage --test-coverage-functions=100 test/*.js"}}`,
		"env.js":    "global.ready = true;",
		"lib.js":    "exports.a = () => 1;\nexports.b = () => 2;\n",
		"test/a.js": nodeTest(`test('a', () => assert.ok(ready && require('../lib').a()));`),
		"test/b.js": nodeTest(`test('b', () => assert.ok(require('../lib').b()));`),
	})
	p.gsd("run").wantPass(2)
	p.sh("rm test/b.js")
	p.gsd("run").want(spec.Failed, spec.CommandFailed).wantCounts(1, 0, 0)
	p.in("test").gsd("run", "a.js").wantPass(1)
}

func TestBuildRunsWhenItsOutputIsNeeded(t *testing.T) {
	p := newProject(t, nodeProject(`test('built', () => require('./'));`).with(files{
		"package.json": `{"main": "dist/index.js",
			"scripts": {"build": "mkdir dist && touch dist/index.js", "test": "node --test"}}`,
		".gitignore": "dist/\n",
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
