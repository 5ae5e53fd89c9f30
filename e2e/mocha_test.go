package e2e

import (
	"testing"

	"gsd/spec"
)

const mochaManifest = `{"devDependencies": {"mocha": "12.0.3"}}`

func TestMocha(t *testing.T) {
	jsCases(t, "mocha", mochaManifest, `const assert = require('node:assert');`).run(t)
}

func TestMochaConfigHooksAndLeaks(t *testing.T) {
	p := newProject(t, files{
		"package.json":  mochaManifest,
		".mocharc.json": `{"spec": "spec/*.js", "file": "setup.js", "watch": true}`,
		"setup.js":      `global.ready = true;`,
		"spec/leaks.js": `it('listens', () => { if (ready) require('node:net').createServer().listen(0, '127.0.0.1'); });`,
		"spec/broken.js": `describe('suite', () => {
beforeEach(() => { throw new Error('no set-up'); });
it('is not run', () => {});
});`,
	})
	p.gsd("run", "spec/leaks.js", "--", "mocha", "--exit").wantPass(1)
	p.gsd("run", "spec/broken.js").
		want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0).wantFailure("spec/broken.js", 2, "no set-up")
}

func TestMochaInParallel(t *testing.T) {
	p := newProject(t, files{
		"package.json":  mochaManifest,
		".mocharc.json": `{"parallel": true, "jobs": 2, "grep": "@slow", "invert": true}`,
		"test/a.js":     `it('passes', () => {}); it('is @slow', () => {});`,
		"test/b.js":     `it('fails', () => { throw new Error('no'); });`,
	})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCounts(1, 1, 0)
	p.gsd("run", "--failed").want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0)

	// Only a worker can tell which test it was in.
	p.write(files{"test/b.js": `it('dies', () => { process.kill(process.pid, 'SIGKILL'); });`})
	p.gsd("run").wantCode(1).wantFailure("test/b.js", 1, "before this test did")
}
