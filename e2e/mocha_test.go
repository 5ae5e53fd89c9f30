package e2e

import (
	"testing"

	"gsd/spec"
)

const mochaManifest = `{"devDependencies": {"mocha": "12.0.3"}}`

func TestMocha(t *testing.T) {
	jsCases("mocha", mochaManifest, `const assert = require('node:assert');`).run(t)
}

func TestMochaConfigHooksAndLeaks(t *testing.T) {
	p := newProject(t, files{
		"package.json":   mochaManifest,
		".mocharc.json":  `{"spec": "spec/*.js", "file": "setup.js"}`,
		"setup.js":       `global.ready = true;`,
		"spec/leaks.js":  `it('listens', () => { if (ready) require('node:net').createServer().listen(0, '127.0.0.1'); });`,
		"spec/broken.js": "describe('suite', () => {\nbeforeEach(() => { throw new Error('no set-up'); });\nit('is not run', () => {});\n});",
	})
	r := p.gsd("run", "spec/leaks.js").want(spec.Passed, "").wantCounts(1, 0, 0)
	r.require(len(r.verdict().Leaks) == 1, "the leak was not named")
	p.gsd("run", "spec/broken.js").want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0).wantFailure("spec/broken.js", 2, "no set-up")
}
