package e2e

import (
	"strings"
	"testing"

	"gsd/spec"
)

// jestManifest always has the same dependencies, so that all tests share one layer.
func jestManifest(script string) string {
	return `{"devDependencies": {"jest": "30.5.2"}, "scripts": {"test": "` + script + `"}}`
}

func TestJest(t *testing.T) {
	jsCases(t, "jest", jestManifest("jest --watchAll"), `const assert = require('node:assert');`).run(t)
}

func TestJestWorkersRetriesAndReporters(t *testing.T) {
	p := newProject(t, files{
		"package.json":   jestManifest("jest --maxWorkers=2 && jest flaky"),
		"jest.config.js": `module.exports = { reporters: ['<rootDir>/reporter.js'], transform: {} };`,
		"reporter.js":    `module.exports = class { onRunComplete() { console.log('own reporter'); } };`,
		"flaky.test.js":  `jest.retryTimes(1); let n = 0; test('second time', () => expect(n++).toBe(1));`,
		"b.test.js":      `test('passes', () => {});`,
	})
	r := p.gsd("run").wantPass(3)
	r.require(strings.Count(r.log(spec.LegTest), "own reporter") == 2, "the project's reporter was replaced")

	p.write(files{"b.test.js": `test('dies', () => { process.kill(process.pid, 'SIGKILL'); });`})
	p.gsd("run").want(spec.Failed, spec.Incomplete)
	p.gsd("run", "--", "jest", "--workerThreads", "--maxWorkers=2").
		want(spec.Failed, spec.Incomplete).wantFailure("b.test.js", 1, "before this test did")
}
