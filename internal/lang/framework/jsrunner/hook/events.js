// Writes the events of the runner in this process, for every JavaScript framework.
'use strict';

// Taken now, since tests may mock them later.
const { fstatSync, openSync, writeSync, constants } = require('node:fs');
const { join, relative } = require('node:path');

const { isPartial, leadsShards } = require('./selection.js');
const { keepFromChildren } = require('./spawn.js');

const { stringify } = JSON;
const { pid, execPath } = process;
const cwd = process.cwd();
// Loading node:worker_threads to ask would take longer than the rest of the hook. In a worker thread, process.abort is
// a stub that has the field "disabled".
const isMainThread = !('disabled' in process.abort);

/**
 * @typedef {object} Test
 * @property {string} file
 * @property {string} name
 * @property {string} [id]
 * @property {string} [project] of a runner that has several
 * @property {number} [line]
 * @property {'file' | 'suite'} [scope]
 * @property {'passed' | 'failed' | 'skipped'} [status]
 * @property {number} [duration_ms]
 * @property {import('./problem.js').Problem} [problem]
 * @property {boolean} [inherited]
 */

const MAX_FIELD = 256 * 1024;
const MAX_LINE = 2 * 1024 * 1024 - 1;

let fd = -1;
let runner = String(pid);
let lastID = 0;
/** @type {string | undefined} the framework that this process runs */
let claimed;

/** @returns {boolean} whether anyone is listening */
function open() {
  try {
    if (fd < 0) fd = openSync(join(__dirname, '../../run/events'), constants.O_WRONLY | constants.O_APPEND);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} type
 * @param {object} [fields]
 */
function emit(type, fields) {
  const event = { type, runner, ...fields };
  let line = stringify(event);
  for (let limit = MAX_FIELD; line.length > limit; limit >>= 1) {
    line = stringify(event, (_, value) => {
      const tooLong = typeof value === 'string' && value.length > limit;
      return tooLong ? `${value.slice(0, limit)}…` : value;
    });
    if (Buffer.byteLength(line) < MAX_LINE) break;
  }
  writeSync(fd, `${line}\n`);
}

/**
 * Starts a runner, unless another runner's test has started this process.
 * @param {string} framework
 * @param {string} [file] the only one that it runs
 * @returns {boolean} whether it is to report
 */
function startRunner(framework, file) {
  if (claimed !== framework) {
    if (claimed || process.env.GSD_TEST_FILE || !isMainThread || !open()) return false;
    claimed = framework;
  }
  emit('runner_start', { framework, test_file: file });
  if (!file && !isPartial) keepFiles([cwd]); // shows that a task runner reached this package
  return true;
}

/** @param {string[]} files those that the runner is going to run */
function keepFiles(files) {
  for (let i = 0; i < files.length; i += 1000) emit('runner_files', { files: files.slice(i, i + 1000) });
}

/** @type {Set<string>} */
const left = new Set();

/** @param {string} file that the runner has found, and that another shard runs */
function leaveFile(file) {
  if (!left.has(file) && open()) emit('left_files', { files: [file] });
  left.add(file);
}

/** Reports that a first shard found no test file at all. Unsplit, that would fail, so gsd runs the suite again. */
function excuseNoTests() {
  if (leadsShards && left.size === 0) skipGate('a runner that finds no tests');
}

/** @param {string} name of a runner that has no hook, and that this process runs */
function startUncounted(name) {
  if (claimed || !open()) return;
  claimed = name;
  emit('uncounted', { text: name });
  keepFromChildren();
}

/** @param {string} name of a check that is left out, as only some tests were chosen */
function skipGate(name) {
  if (open()) emit('gate', { text: name });
}

/**
 * Makes this worker report under the id of the runner that started it.
 * @returns {boolean} whether it is to report
 */
function joinRunner() {
  runner = String(isMainThread ? process.ppid : pid);
  return open();
}

/** Keeps this module's ids apart from those of the runner's other workers, which may be threads. */
const idPrefix = `${process.hrtime.bigint().toString(36)}.${pid}.`;

/**
 * @param {Test} test
 * @returns {string} the id to end it with
 */
function startTest(test) {
  const id = idPrefix + ++lastID;
  emit('test_start', { test: { id, ...test } });
  return id;
}

/** @param {Test} test */
function endTest(test) {
  emit('test_end', { test });
}

/**
 * @param {unknown} skipped
 * @param {unknown} passed
 * @returns {Test['status']}
 */
function statusOf(skipped, passed) {
  if (skipped) return 'skipped';
  return passed ? 'passed' : 'failed';
}

/**
 * Reports a failure outside any test, such as that of a global set-up. It fails the run, but is not counted.
 * @param {string} name
 * @param {Test['problem']} [problem]
 * @param {string} [file]
 */
function failOutside(name, problem, file = '') {
  endTest({ file, name, scope: 'suite', status: 'failed', problem });
}

/**
 * Ends something that was started, such as a hook or an attempt that will be retried, without counting it.
 * @param {string | undefined} id
 */
function dismiss(id) {
  if (id) emit('test_end', { test: { id, scope: 'suite', status: 'passed' } });
}

/** @returns {string[]} the kinds of thing that keep the process alive, apart from its own stdio */
function openHandles() {
  const kinds = process.getActiveResourcesInfo();
  for (const handle of /** @type {any} */ (process)._getActiveHandles()) {
    const own = handle === process.stdout || handle === process.stderr;
    if (own && kinds.includes('PipeWrap')) kinds.splice(kinds.indexOf('PipeWrap'), 1);
  }
  return [...new Set(kinds)];
}

let marked = false;

/**
 * Declares that tests run in this process: what it starts gets no hook, and
 * the watchdog learns how to inspect it.
 * @param {string} file
 */
function enterTests(file) {
  process.env.GSD_TEST_FILE = file;
  if (marked) return;
  marked = true;
  keepFromChildren();
  if (!isMainThread) return;
  process.debugPort = 0; // so that stuck processes do not compete for one port
  // The probe calls this through the inspector.
  Object.defineProperty(process, Symbol.for('gsd.openHandles'), { value: openHandles, configurable: true });
  // Node follows no more links in a module's path once the last ordinary stat was of a pipe. A bigint one is separate.
  offerProbe(pid, [1, 2].map((n) => Number(fstatSync(n, { bigint: true }).ino)));
}

/**
 * Tells the watchdog how to inspect a Node process that runs tests.
 * @param {number} target its id
 * @param {number[]} [pipes] the inodes of its stdout and stderr
 */
function offerProbe(target, pipes) {
  emit('probe', { pid: target, argv: [execPath, join(__dirname, 'probe.js'), String(target)], pipes });
}

/**
 * @param {string} framework
 * @param {string} file the test file that the report is of
 * @returns {string} where the JUnit XML or TAP must be written
 */
function promiseReport(framework, file) {
  const path = join(__dirname, '../../run/reports', idPrefix + ++lastID);
  emit('report', { framework, path, dir: cwd, test_file: file });
  return path;
}

module.exports = {
  excuseNoTests,
  leaveFile,
  startRunner,
  joinRunner,
  keepFiles,
  offerProbe,
  promiseReport,
  skipGate,
  startUncounted,
  enterTests,
  startTest,
  endTest,
  statusOf,
  failOutside,
  failFile: (/** @type {string} */ file, /** @type {Test['problem']} */ problem) =>
    failOutside(relative(cwd, file), problem, file),
  dismiss,
  openHandles,
  wholeFile: (/** @type {string} */ file) => ({ file, name: relative(cwd, file) }),
  keepWithRun: (/** @type {string[]} */ files) => emit('keep', { files }),
  endRunner: () => emit('runner_end'),
  linger: (/** @type {object} */ leak) => emit('linger', { pid, leak }),
};
//# sourceURL=gsd:jsrunner/events.js
