// Checks the logic that the JavaScript hooks share. hooks_test.go runs it, with two tests of /p/a.js chosen.
'use strict';

const assert = require('node:assert/strict');
const { readFileSync, writeFileSync } = require('node:fs');
const { resolve } = require('node:path');

const load = (/** @type {string} */ name) => require(resolve('jsrunner', name));
const { narrowPattern, wantsTest } = load('selection.js');
const { knownClass, problemOf, problemOfCrash } = load('problem.js');
const { declaredAt } = load('lines.js');

// A selection only ever narrows the command's own pattern.
const names = ['cart adds (1)', 'cart > adds 2', 'cart adds 22', 'cart empties'];
const matching = (/** @type {string} */ pattern) => names.filter((name) => new RegExp(pattern).test(name));
assert.deepEqual(matching(narrowPattern(undefined)), ['cart adds (1)', 'cart > adds 2']);
assert.deepEqual(matching(narrowPattern('2|empties')), ['cart > adds 2']);
assert.deepEqual(matching(narrowPattern('2', { inverted: true })), ['cart adds (1)']);
assert.ok(wantsTest('/p/a.js', 'cart'), 'a test that holds a chosen one must run');
assert.ok(!wantsTest('/p/a.js', 'car') && !wantsTest('/p/b.js', 'cart'));

const unequal = problemOf(new assert.AssertionError({ actual: 1, expected: 2, operator: 'strictEqual' }));
assert.deepEqual([unequal.class, unequal.expected, unequal.actual], ['assertion', '2', '1']);
const thrown = problemOf(new TypeError('outer', { cause: 'inner' }));
assert.deepEqual([thrown.class, thrown.message], ['throw', 'TypeError: outer\nCaused by: inner']);
assert.equal(problemOf(new Proxy({}, { get: () => assert.fail() })).class, 'unknown');
assert.deepEqual([knownClass('beforeEach', true), knownClass('after'), knownClass(undefined, true)],
  ['setup', 'teardown', 'timeout']);

const crash = problemOfCrash('log\nfile:///p/a.mjs:3\nlet let\n    ^^^\n\nSyntaxError: bad\n    at x (node:y:1:2)\n', '');
assert.deepEqual([crash.message, crash.output], ['SyntaxError: bad', 'log\n']);
assert.match(crash.stack, /^ {4}at \/p\/a\.mjs:3\n/);

writeFileSync('a.js', "it('twice');\ntest.skip(\n  'it\\'s');\nit('twice');\nit(`last`);\n");
assert.deepEqual(["it's", 'twice', 'last'].map((title) => declaredAt('a.js', title)), [2, undefined, 5]);

// An event stays under the watchdog's limit on a line, even where escapes make it six times as long.
writeFileSync('../run/events', '');
const events = load('events.js');
assert.ok(events.startRunner('jest') && !events.startRunner('mocha'));
const huge = '\0'.repeat(1 << 20);
events.failOutside('set-up', { message: huge, stack: huge, output: huge });
const last = readFileSync('../run/events', 'utf8').trimEnd().split('\n').at(-1);
assert.ok(last.length < 2 << 20);
assert.deepEqual([JSON.parse(last).test.scope, JSON.parse(last).test.status], ['suite', 'failed']);
