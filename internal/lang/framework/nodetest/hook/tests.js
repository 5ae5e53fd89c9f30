// Reports node:test's tests from the process that runs them. A reporter would
// hear of a test only after the event loop turns, so it could not name one that
// spins. This watches Node's own Test class instead.
'use strict';

const { readFileSync } = require('node:fs');
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');

const events = require('../jsrunner/events.js');
const { before, onLookup } = require('../jsrunner/intercept.js');
const { watchForLinger } = require('../jsrunner/linger.js');
const output = require('../jsrunner/output.js');
const { knownClass, problemOf, problemOfCrash, withPaths } = require('../jsrunner/problem.js');
const { pattern, selects } = require('../jsrunner/selection.js');
const { hideFromForks, keepFromChildren, showToForks } = require('../jsrunner/spawn.js');

/** @typedef {any} NodeTest a test, suite, hook or file of Node's, or the root of them all */

const entry = process.argv[1];
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const isCommand = process.execArgv.includes('--test');
const startedAt = process.hrtime.bigint();

/** @type {boolean | undefined} */
let reporting;
/** @type {Set<NodeTest>} */
const roots = new Set();
/** @type {Map<NodeTest, string>} */
const inFlight = new Map();
/** @type {WeakSet<NodeTest>} */
const ended = new WeakSet();
/** @type {WeakMap<NodeTest, {stderr: string, explained: boolean}>} */
const children = new WeakMap();
let runsTests = false;
let reportedAny = false;
let watchesEntry = false;
let evaluating = false;
/** @type {{error: unknown} | undefined} the last error that no test's own code caught */
let stray;
let crashed = false;
/** Whether the process has run out of work, rather than being told to exit. */
let drained = false;

const isFile = (/** @type {NodeTest} */ test) => test.constructor.name === 'FileTest';
const isSuite = (/** @type {NodeTest} */ test) => test.constructor.name === 'Suite';

/** @returns {boolean} whether this process is a runner that reports */
function begin() {
  if (reporting === undefined) {
    reporting = events.startRunner('node', isCommand ? undefined : entry);
    if (reporting) watchProcess();
  }
  return reporting;
}

/** Begins in a process that `node --test` started for one file, which may never load node:test. */
function beginFile() {
  if (begin()) events.enterTests(entry);
}

/** @param {NodeTest} first is still being constructed */
function attach(first) {
  if (!begin()) return;
  let prototype = Object.getPrototypeOf(first);
  while (!Object.hasOwn(prototype, 'createSubtest')) prototype = Object.getPrototypeOf(prototype);

  before(prototype, 'createSubtest', onCreate);
  before(prototype, 'createHook', (parent) => onCreate(parent));
  onLookup(prototype, 'run', onRun);
  before(prototype, 'addReadySubtest', (_, test) => onEnd(test));
  before(prototype, 'report', (test) => isFile(test) && onFileCounted(test));
  before(prototype, 'diagnostic', (test, message) => !test.parent && onDiagnostic(message));
  if (selects) require('./narrow.js').narrow(prototype, first, nameOf);
}

/**
 * @param {NodeTest} parent
 * @param {Function} [kind] the class of its new child
 */
function onCreate(parent, kind) {
  if (!parent.parent && !parent.hookType && !roots.has(parent)) {
    roots.add(parent);
    watchForLinger(isCommand ? undefined : entry, '--test-force-exit', isOver);
  }
  if (kind?.name === 'FileTest') {
    if (isCommand) keepFromChildren(); // its only children are the files' processes
    return showToForks();
  }
  if (runsTests) return;
  runsTests = true;
  hideFromForks();
  events.enterTests(parent.entryFile ?? entry ?? process.cwd());
  output.recordStreams();
}

/** @param {NodeTest} test */
function onRun(test) {
  if (isFile(test)) return watchChild(test);
  if (test.hookType) return onHookRun(test);
  if (!test.parent) return;
  if (!watchesEntry) watchEntry();
  output.begin(test);
  start(test);
}

/**
 * @param {NodeTest} test
 * @param {events.Test['scope']} [scope]
 */
function start(test, scope) {
  inFlight.set(test, events.startTest({ ...locate(test), scope }));
}

/**
 * @param {NodeTest} test
 * @param {Partial<events.Test>} result
 */
function end(test, result) {
  const id = inFlight.get(test);
  inFlight.delete(test);
  const duration = test.endTime && test.startTime ? Number(test.endTime - test.startTime) / 1e6 : undefined;
  events.endTest({ id, ...locate(test), duration_ms: duration, ...result });
}

/** @param {NodeTest} hook */
function onHookRun(hook) {
  if (hook.hookType.endsWith('Each')) return; // part of a test that is in flight
  start(hook, 'suite');
  before(hook, 'postRun', () => {
    // Any other hook's failure becomes that of a test or a suite.
    const failsFile = hook.error && hook.hookType === 'after' && !hook.parentTest.parent;
    if (!failsFile) return end(hook, { scope: 'suite', status: 'passed' });
    reportedAny = true;
    const problem = problemOf(hook.error.cause ?? hook.error, 'teardown');
    end(hook, { scope: isChild ? 'file' : 'suite', status: 'failed', problem });
  });
}

/** @param {NodeTest} test */
function onEnd(test) {
  if (isFile(test) || ended.has(test)) return;
  ended.add(test);
  if (test.filtered) return;
  reportedAny = true;

  const printed = output.end(test);
  const status = events.statusOf(test.skipped || test.isTodo, test.passed);
  const inherited = status === 'failed' && isInherited(test);
  if (isSuite(test) && (status === 'passed' || inherited)) return;
  // Without process isolation, this is how Node stands in for a file that has no tests.
  const standsForFile = isCommand && test.loc?.file === resolve(test.name);
  const scopeOfTest = standsForFile ? 'file' : undefined;
  end(test, {
    scope: isSuite(test) ? 'suite' : scopeOfTest,
    status,
    inherited: inherited || undefined,
    problem: status === 'failed' ? { ...problemOfTest(test.error), output: printed } : undefined,
  });
}

/**
 * @param {NodeTest} test
 * @returns {boolean} whether it failed only because a subtest or an ancestor did
 */
function isInherited(test) {
  const type = test.error?.failureType;
  if (type !== 'cancelledByParent') return type === 'subtestsFailed';
  for (let above = test.parent; above.parent; above = above.parent) {
    if (above.error && above.error.failureType !== 'cancelledByParent') return true;
  }
  return false;
}

/**
 * @param {any} error Node's wrapper around what was thrown
 * @returns {import('../jsrunner/problem.js').Problem}
 */
function problemOfTest(error) {
  const thrown = error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined ? error.cause : error;
  switch (error?.failureType) {
    case 'hookFailed':
      return problemOf(thrown, knownClass(error.message));
    case 'testTimeoutFailure':
      return problemOf(thrown, 'timeout');
    case 'cancelledByParent':
      return problemOf(thrown, 'unknown');
    default:
      return problemOf(thrown);
  }
}

/**
 * @param {NodeTest} test
 * @returns {string}
 */
function nameOf(test) {
  const parent = test.parentTest ?? test.parent;
  const own = test.hookType ? `${test.hookType} hook` : test.name;
  return parent.parent ? `${nameOf(parent)} > ${own}` : own;
}

/**
 * @param {NodeTest} test
 * @returns {{file: string, name: string, line?: number}} the file that runs it, and its line if it is declared there
 */
function locate(test) {
  let { file = entry, line, column } = test.loc ?? {};
  // A loader such as tsx turns source maps on too late for node:test to notice.
  const unmapped = line && process.sourceMapsEnabled && !test.config?.sourceMaps;
  const sourceMap = unmapped ? require('node:module').findSourceMap(file) : undefined;
  const origin = /** @type {any} */ (sourceMap?.findEntry(line - 1, column - 1));
  if (origin?.originalSource) [file, line] = [origin.originalSource, origin.originalLine + 1];
  file = withPaths(file);
  const loadedBy = isChild ? entry : isCommand && test.entryFile;
  const runs = loadedBy || file;
  return { file: runs, name: nameOf(test), line: runs === file ? line : undefined };
}

/** @param {NodeTest} file is about to be run in a child process */
function watchChild(file) {
  const child = { stderr: '', explained: false };
  children.set(file, child);
  before(file, 'addToReport', (_, { type, data }) => {
    if (type === 'test:stderr') child.stderr = output.tail(child.stderr, data.message);
    if (type === 'test:diagnostic' && isLateError(data.message)) child.explained = true;
  });
}

/** @param {NodeTest} file is counted as a test, since it had none or its process failed */
function onFileCounted(file) {
  if (file.passed) return; // its own process knows better what it was
  const { stderr = '', explained = false } = children.get(file) ?? {};
  const { exitCode, signal } = file.error ?? {};
  const died = signal ? `was killed by ${signal}` : exitCode && `exited with code ${exitCode}`;
  const problem = died ? problemOfCrash(stderr, `the test file's process ${died}`) : problemOfTest(file.error);
  const whole = events.wholeFile(resolve(file.loc?.file ?? file.name));
  events.endTest({ ...whole, scope: 'file', status: 'failed', inherited: explained, problem });
}

/** @type {(message: string) => boolean} */
const isLateError = (message) => /^(Error|Warning): .* generated asynchronous activity after/s.test(message);

/** @param {string} message */
function onDiagnostic(message) {
  if (!stray || !isLateError(message)) return;
  const problem = problemOf(stray.error);
  problem.message += `\n${message.replace(/^\w+: /, '').split('. This activity')[0]}.`;
  events.failFile(entry, problem);
}

/** Learns when an ES entry module has got past its last top-level await. Importing it again does not run it again. */
function watchEntry() {
  watchesEntry = true;
  if (isCommand || process.mainModule || '_eval' in process || !entry) return;
  const url = pathToFileURL(require.resolve(entry)).href;
  evaluating = true;
  const done = () => (evaluating = false);
  import(url).then(done, done);
}

/** @returns {boolean} whether every test declared so far has ended */
function finished() {
  return [...roots].every((root) => root.subtests.every((/** @type {NodeTest} */ test) => test.finished));
}

/** @returns {boolean} whether nothing is left that is known to run a test */
function isOver() {
  return finished() && inFlight.size === 0 && !evaluating;
}

function watchProcess() {
  before(process, 'emit', (_, event, value) => {
    if (event === 'uncaughtException' || event === 'unhandledRejection') stray = { error: value };
    if (event === 'uncaughtException') {
      // If the process lives to the next tick, the error was handled.
      crashed = true;
      process.nextTick(() => (crashed = false));
      // While node:test starts up its handler throws, and Node then dies with no exit event.
      if ([...roots].some((root) => root.harness?.bootstrapPromise)) onExit(7);
    }
    if (event === 'beforeExit') drained = true;
    if (event === 'exit') onExit(Number(process.exitCode ?? value));
  });
}

/** @param {number} code */
function onExit(code) {
  const hooks = [...inFlight.keys()].filter((test) => test.hookType === 'after');
  // An `after` hook may end the process once nothing else is left to run.
  const allRan = finished() || [...roots].every((root) => root.subtests.every(hasRun));
  if (crashed && !isChild) events.failFile(entry, problemOf(stray?.error));
  if (isChild && code === 0 && exitedBeforeItsTests()) return;
  const mayDeclareMore = evaluating && hooks.length === 0;
  if (!crashed && (!allRan || mayDeclareMore)) return; // with no runner_end, the run is incomplete

  for (const hook of hooks) end(hook, { scope: 'suite', status: 'passed' });
  if (isChild && code === 0 && !reportedAny) {
    const duration = Number(process.hrtime.bigint() - startedAt) / 1e6;
    const scope = isAssertScript() ? undefined : 'file';
    events.endTest({ ...events.wholeFile(entry), scope, status: 'passed', duration_ms: duration });
  }
  events.endRunner();
}

/** @returns {boolean} whether the file is written for node:test, and was told to exit before it declared a test */
function exitedBeforeItsTests() {
  return !drained && roots.size === 0 && readFileSync(entry, 'utf8').includes('node:test');
}

/**
 * @param {NodeTest} test
 * @returns {boolean} whether it has ended, or is a suite with nothing left but its `after` hooks
 */
function hasRun(test) {
  return ended.has(test) || (isSuite(test) && test.subtests.length > 0 && test.subtests.every(hasRun));
}

/** @returns {boolean} whether the file is a test in itself: one that asserts without node:test */
function isAssertScript() {
  const { moduleLoadList } = /** @type {any} */ (process);
  const loaded = (/** @type {string} */ name) => moduleLoadList.includes(`NativeModule ${name}`);
  const byName = Boolean(pattern) || process.execArgv.some((flag) => flag.startsWith('--test-name-pattern'));
  return loaded('assert') && !loaded('test') && !byName;
}

module.exports = { attach, beginFile };
//# sourceURL=gsd:nodetest/tests.js
