package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gsd/spec"
)

// jsCases returns the cases of a JavaScript framework. Each test file starts
// with header, one line that provides describe, it and assert.
func jsCases(t *testing.T, name, manifest, header string) frameworkCases {
	const a = "test/a.test.js"
	archive := fixture(t, "frameworks/describe-runners")
	for name, text := range archive {
		archive[name] = strings.Replace(text, "IMPORTS", header, 1)
	}
	return frameworkCases{
		name:    name,
		base:    files{"package.json": manifest},
		path:    "test/b.test.js",
		pattern: "carries",
		failure: place{a, 5, "sum > adds (1+1)"},
		broken:  place{file: a, line: 3},
		stuck:   place{a, 4, "spins"},
	}.withFiles(archive)
}

func TestNodeTest(t *testing.T) {
	jsCases(t, "node", `{"type": "module", "scripts": {"test": "node --test"}}`,
		`import { describe, it } from 'node:test'; import assert from 'node:assert';`).run(t)
}

// Node's own summary is the judge of the counts, which differ between its versions.
func TestNodeTestCountsAsNodeDoes(t *testing.T) {
	p := newProject(t, nodeProject(`test('passes', () => {}); test.skip('skipped'); test.todo('to do');
test('differs', () => { console.log('said this'); assert.deepStrictEqual({ n: 1 }, { n: 2 }); });
test('parent', async (t) => { await t.test('child', () => { throw new TypeError('thrown'); }); });
describe('suite', () => { before(() => { throw new Error('no set-up'); }); test('cancelled', () => {}); });
test('does not wait', (t) => { t.test('late', () => new Promise((done) => setTimeout(done, 20))); });
test('runs node --test', () => {
  for (const env of [{ ...process.env, NODE_TEST_CONTEXT: undefined }, { NODE_OPTIONS: process.env.NODE_OPTIONS }]) {
    assert.match(cp.execFileSync(process.execPath, ['--test', 'inner.js'], { env, encoding: 'utf8' }), /pass 1/);
  }
});
after(() => { throw new Error('no teardown'); });`).with(files{
		"package.json":   `{"scripts": {"test": "node --test --test-reporter=tap"}}`,
		"inner.js":       nodeTest(passes),
		"empty.test.js":  "",
		"broken.test.js": "\nrequire('./missing');",
	}))
	for _, major := range []string{"22", "24", "26"} {
		r := p.gsd("run", "--node", major).want(spec.Failed, spec.TestsFailed).
			wantFailure("a.test.js", 3, "deep-equal").
			wantFailure("a.test.js", 4, "thrown").
			wantFailure("a.test.js", 5, "no set-up").
			wantFailure("a.test.js", 12, "no teardown").
			wantFailure("broken.test.js", 2, "Cannot find module").
			wantText("said this")
		log := r.log(spec.LegTest)
		failed := tapTotal(log, "fail") + tapTotal(log, "cancelled")
		skipped := tapTotal(log, "skipped") + tapTotal(log, "todo")
		r.wantCounts(tapTotal(log, "pass"), failed, skipped)
		shown := func(f spec.Failure) bool { return f.Name == "parent" || f.Name == "suite > cancelled" }
		r.require(!slices.ContainsFunc(r.cell().Failures, shown), "a failure was shown twice")
	}
}

func TestNodeTestScriptThatWatchesRunsOnce(t *testing.T) {
	newProject(t, nodeProject(passes).with(files{"package.json": `{"scripts": {"test": "node --watch --test"}}`})).
		gsd("run", "--timeout", "20s").wantPass(1)
}

// The texts are those of ava and tap, whose passed tests look like mocha's and node:test's.
func TestOtherRunnersAreJudgedByExitCode(t *testing.T) {
	p := newProject(t, fixture(t, "other-runners"))
	for _, runner := range []string{"ava", "tap"} {
		r := p.gsd("run", "--", "cat", runner).want(spec.Passed, "")
		r.require(!r.verdict().Counted, "the text was taken for a known runner's")
	}
}

func tapTotal(log, key string) (n int) {
	_, rest, _ := strings.Cut(log, "\n# "+key+" ")
	_, _ = fmt.Sscan(rest, &n) // a missing total is a wrong count
	return n
}

func TestNodeTestEvidence(t *testing.T) {
	const esm = "import { test, after } from 'node:test';\n"
	for name, c := range map[string]struct {
		file, text string
		outcome    spec.Outcome
		reason     spec.Reason
	}{
		"file with no tests":  {"a.test.js", nodeTest(""), spec.InfraError, spec.NoTests},
		"plain assert script": {"a.test.js", `require('node:assert').ok(true)`, spec.Passed, ""},
		"exit between tests": {
			"a.test.mjs",
			esm + `await test('a', () => {}); process.exit(0); await test('b', () => {});`,
			spec.Failed,
			spec.Incomplete,
		},
		"exit in the last hook": {
			"a.test.mjs", esm + `test('a', () => {}); after(() => process.exit(0));`, spec.Passed, "",
		},
		"runner killed by a signal": {
			"a.test.js", nodeTest(`test('kills', () => process.kill(process.ppid, 'SIGKILL'));`), spec.Failed, spec.Incomplete,
		},
	} {
		t.Run(name, func(t *testing.T) {
			newProject(t, files{c.file: c.text}).gsd("run", "--framework", "node").want(c.outcome, c.reason)
		})
	}
}

func TestNodeTestThatNeverSettles(t *testing.T) {
	p := newProject(t, nodeProject(`test('outer', async (t) => {
await t.test('waits', () => new Promise(() => setInterval(() => {}, 1000)));
});`))
	r := p.runUntilStuck(place{"a.test.js", 3, "outer > waits"}, 0)
	r.require(slices.Contains(r.verdict().Kill.Handles, "Timeout"), "the open handles are not listed")
}
