// Reports a run of tape, whether its command or a plain `node` started it. Like tape, it counts assertions.
'use strict';

const { inspect } = require('node:util');

const events = require('../jsrunner/events.js');
const { before, guarded, onRequire } = require('../jsrunner/intercept.js');
const { watchForLinger } = require('../jsrunner/linger.js');
const { declaringPlace } = require('../jsrunner/lines.js');
const { onCrash, problemOf } = require('../jsrunner/problem.js');
const { canLeaveOut, selects, wantsFile, wantsTest } = require('../jsrunner/selection.js');

/** @type {any} the results that are reported on; any others belong to a harness that a test has made */
let active;
/** @type {(events.Test & {id: string})[]} the test that is running, after those around it */
const running = [];

/** @param {any} Results tape's class, if this is tape */
function attach(Results) {
  if (!Results?.prototype?._watch || !Results.prototype.only || !events.startRunner('tape')) return;
  events.enterTests(process.cwd());
  if (selects) onRequire(/^\.\/import-or-require$/, leaveOutFiles);

  before(Results.prototype, 'push', (results, test) => {
    if (!active) results.once('done', () => watchForLinger(undefined, '', () => running.length === 0));
    active ??= results;
    if (results === active) declare(test);
  });
  before(Results.prototype, 'close', (results) => results === active && end());
  onCrash((problem) => {
    const test = running.at(-1);
    events.endTest({ file: '', name: 'tape', scope: 'suite', ...test, status: 'failed', problem });
    end();
  });
  process.once('exit', () => !active && events.endRunner());
}

/** @param {(file: string) => unknown} load */
function leaveOutFiles(load) {
  return (/** @type {string} */ file) => (canLeaveOut(file) ? undefined : load(file));
}

function end() {
  for (const test of running.splice(0)) events.dismiss(test.id);
  events.endRunner();
}

/** @param {any} test one at the top level */
function declare(test) {
  const place = declaringPlace();
  if (selects && wantsFile(place.file)) events.keepFiles([place.file]);
  if (wantsTest(place.file, test.name)) watch(test, { ...place, name: test.name });
  else test._skip = true;
}

/**
 * @param {any} test
 * @param {events.Test} known
 */
function watch(test, known) {
  const on = (/** @type {string} */ event, /** @type {(arg: any) => unknown} */ listener) =>
    test.prependListener(event, guarded(listener));
  on('prerun', () => {
    if (test._skip) return events.endTest({ ...known, status: 'skipped' });
    events.enterTests(known.file);
    const entry = { ...known, id: events.startTest(known) };
    running.push(entry);
    return on('end', () => {
      if (running.includes(entry)) events.dismiss(running.splice(running.indexOf(entry), 1)[0].id);
    });
  });
  on('test', (subtest) => watch(subtest, { ...known, name: `${known.name} > ${subtest.name}` }));
  on('result', (result) => {
    if (typeof result === 'string') return; // a comment
    const status = events.statusOf(result.skip || result.todo, result.ok);
    const problem = status === 'failed' ? problemOfResult(result) : undefined;
    events.endTest({ ...known, name: `${known.name} > ${result.name}`, status, problem });
  });
}

/** @param {any} result of an assertion */
function problemOfResult(result) {
  if (result.operator === 'error' && result.actual instanceof Error) return problemOf(result.actual);
  const problem = problemOf(result.error ?? result.name, 'assertion');
  if (!('expected' in result)) return problem;
  return { ...problem, expected: inspect(result.expected), actual: inspect(result.actual) };
}

module.exports = { attach };
//# sourceURL=gsd:tape/run.js
