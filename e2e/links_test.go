package e2e

import "testing"

// pnpm's packages are links, and each finds its own dependencies only from where it really is.
func TestTheHookLeavesNodeFollowingLinks(t *testing.T) {
	p := newProject(t, files{
		"package.json":  `{"scripts": {"test": "node --test a.test.js"}}`,
		"real/index.js": "module.exports = __filename",
		"a.test.js":     nodeTest(`test('real', () => assert.match(require('./link/index.js'), /real/));`),
	})
	p.sh("ln -s real link")
	p.gsd("run").wantPass(1)
}
