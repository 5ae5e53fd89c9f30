// Reports a run of uvu, whether its command or a plain `node` started it.
'use strict';

const events = require('../jsrunner/events.js');
const { guarded, onRequire } = require('../jsrunner/intercept.js');
const { watchForLinger } = require('../jsrunner/linger.js');
const { declaredAt, declaringPlace } = require('../jsrunner/lines.js');
const { problemOf } = require('../jsrunner/problem.js');
const { canLeaveOut, selects, wantsFile, wantsTest } = require('../jsrunner/selection.js');

/** @typedef {(state: any) => unknown} Handler */
/** @typedef {{name: string, handler: Handler}} Entry */

/** The suites that are queued and have not ended. */
let waiting = 0;
/** @type {(events.Test & {started: number}) | undefined} */
let current;

/** Keeps uvu's command from loading the files that were not chosen. */
function attach() {
  if (!selects) return;
  onRequire(/^\.\/parse$/, ({ parse }) => ({
    async parse(/** @type {unknown[]} */ ...args) {
      const found = await parse(...args);
      return { ...found, suites: found.suites.filter((/** @type {any} */ suite) => !canLeaveOut(suite.file)) };
    },
  }));
}

/** Starts to report, as uvu loads. uvu has no events, but it passes each suite to bind when it queues it. */
function begin() {
  if (!events.startRunner('uvu')) return;
  events.enterTests(process.cwd());
  const { bind } = Function.prototype;
  const restore = () => Object.assign(Function.prototype, { bind });
  Function.prototype.bind = new Proxy(bind, {
    apply(_, fn, args) {
      const bound = Reflect.apply(bind, fn, args);
      return fn.name === 'runner' && args[1]?.bEach ? queue(bound, args[1], args[2], restore) : bound;
    },
  });
  process.once('exit', (code) => {
    const neverBegan = code !== 0 && Function.prototype.bind !== bind;
    if (neverBegan) events.failOutside('the test files did not load');
    // With --bail, uvu exits at the first suite that fails.
    if (waiting === 0 || (code !== 0 && !current)) events.endRunner();
  });
}

/**
 * @param {() => Promise<unknown>} run
 * @param {any} suite
 * @param {string} title
 * @param {() => unknown} onStart
 * @returns {() => Promise<unknown>} what takes the place of run
 */
function queue(run, suite, title, onStart) {
  const { file } = declaringPlace();
  const locate = (/** @type {string} */ name) => ({
    file,
    name: title ? `${title} > ${name}` : name,
    line: declaredAt(file, name),
  });
  const skipped = wantsFile(file) ? suite.skips + (suite.only.length > 0 ? suite.tests.length : 0) : 0;
  const tests = (suite.only.length > 0 ? suite.only : suite.tests).filter((/** @type {Entry} */ test) =>
    wantsTest(file, locate(test.name).name),
  );
  if (selects && wantsFile(file)) events.keepFiles([file]);
  if (selects && tests.length === 0) Object.assign(suite, { before: [], after: [] });

  const start = (/** @type {any} */ state) => {
    finish();
    const test = locate(state.__test__);
    current = { ...test, id: events.startTest(test), status: 'passed', started: performance.now() };
  };
  const failSuite = (/** @type {unknown} */ error) => events.failFile(file, problemOf(error, 'setup'));
  Object.assign(suite, {
    only: [],
    tests: tests.map((/** @type {Entry} */ test) => ({ ...test, handler: watched(test.handler.bind(test), failTest) })),
    before: suite.before.map((/** @type {Handler} */ hook) => watched(hook, failSuite)),
    bEach: [guarded(start), ...suite.bEach.map((/** @type {Handler} */ hook) => watched(hook, failTest))],
    aEach: suite.aEach.map((/** @type {Handler} */ hook) => watched(hook, failTest)),
    after: [guarded(finish), ...suite.after],
  });

  waiting++;
  return async () => {
    onStart();
    events.enterTests(file);
    const result = await run();
    for (let i = 0; i < skipped; i++) events.endTest({ ...locate('a skipped test'), status: 'skipped' });
    if (--waiting === 0) watchForLinger(file, '', () => waiting === 0);
    return result;
  };
}

/**
 * @param {Handler} handler
 * @param {(error: unknown) => unknown} onError
 * @returns {Handler}
 */
function watched(handler, onError) {
  return async (state) => {
    try {
      return await handler(state);
    } catch (error) {
      guarded(onError)(error);
      throw error;
    }
  };
}

/** @param {any} error */
function failTest(error) {
  if (!current || current.problem) return;
  const { name, message, stack, expects } = error ?? {};
  const compared = name === 'Assertion' && { ...error, message, stack, expected: expects };
  Object.assign(current, { status: 'failed', problem: problemOf(compared || error) });
}

function finish() {
  if (!current) return;
  const { started, ...test } = current;
  current = undefined;
  events.endTest({ ...test, duration_ms: performance.now() - started });
}

module.exports = { attach, begin };
//# sourceURL=gsd:uvu/run.js
