// Writes the events of the runner in this process, for every JavaScript framework.
'use strict';

// Taken now, since tests may mock them later.
const { fstatSync, openSync, readFileSync, readdirSync, readlinkSync, writeSync, constants } = require('node:fs');
const { delimiter, join, relative } = require('node:path');
const { stringify } = JSON;
const { pid, execPath } = process;
const cwd = process.cwd();
// Loading node:worker_threads to ask would take longer than all the rest of a hook. A thread has a stub for abort.
const isMainThread = !('disabled' in process.abort);

/**
 * @typedef {object} Test
 * @property {string} file
 * @property {string} name
 * @property {string} [id]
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
    line = stringify(event, (_, value) => (typeof value === 'string' && value.length > limit ? `${value.slice(0, limit)}…` : value));
    if (Buffer.byteLength(line) < MAX_LINE) break;
  }
  writeSync(fd, `${line}\n`);
}

/** @returns {boolean} whether a test started this process, even one that cleared the environment */
function startedByTest() {
  const holdsMark = (/** @type {string} */ link) => {
    try {
      return readlinkSync(link) === __filename;
    } catch {
      return false; // closed meanwhile
    }
  };
  try {
    for (let ancestor = process.ppid; ancestor > 1; ) {
      const dir = `/proc/${ancestor}`;
      if (readdirSync(`${dir}/fd`).some((name) => holdsMark(`${dir}/fd/${name}`))) return true;
      ancestor = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`${dir}/status`, 'latin1'))?.[1]);
    }
  } catch {
    // An ancestor that cannot be read is not the tests' own.
  }
  return false;
}

/**
 * Starts a runner, unless this process is part of another runner's test.
 * @param {string} framework
 * @param {string} [file] the only one that it runs
 * @returns {boolean} whether it is to report
 */
function startRunner(framework, file) {
  if (claimed !== framework) {
    if (claimed || process.env.GSD_TEST_FILE || !isMainThread || !open()) return false;
    if (process.env.GSD_RUNNER !== String(process.ppid) && startedByTest()) return false; // `node --test` has looked for its files
    claimed = framework;
    if (!file) process.env.GSD_RUNNER = runner; // for its workers
  }
  emit('runner_start', { framework, test_file: file });
  return true;
}

/**
 * Reports for the runner of which this is a worker.
 * @returns {boolean} whether it is to report
 */
function joinRunner() {
  runner = process.env.GSD_RUNNER ?? runner;
  return open();
}

/** Tells this module's ids from those of a runner's other workers, which may be threads. */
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
 * Says that what started is no longer running, without counting it.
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
 * Declares that tests run in this process: runners below it stay silent, and
 * the watchdog learns how to inspect it.
 * @param {string} file
 */
function enterTests(file) {
  process.env.GSD_TEST_FILE = file;
  if (marked || !isMainThread) return;
  marked = true;
  openSync(__filename, 'r'); // the mark that startedByTest looks for
  const wrapper = join(__dirname, 'bin');
  process.env.PATH = process.env.PATH?.split(delimiter).filter((dir) => dir !== wrapper).join(delimiter) ?? '';
  process.debugPort = 0; // so that stuck processes do not compete for one port
  Object.defineProperty(process, Symbol.for('gsd.openHandles'), { value: openHandles, configurable: true }); // for the probe
  emit('probe', { pid, argv: [execPath, join(__dirname, 'probe.js'), String(pid)], pipes: [1, 2].map((n) => fstatSync(n).ino) });
}

module.exports = {
  startRunner,
  joinRunner,
  enterTests,
  startTest,
  endTest,
  dismiss,
  openHandles,
  wholeFile: (/** @type {string} */ file) => ({ file, name: relative(cwd, file) }),
  endRunner: () => emit('runner_end'),
  leak: (/** @type {string | undefined} */ file, /** @type {string[]} */ handles) => emit('leak', { leak: { file, handles } }),
};
//# sourceURL=gsd:jsrunner/events.js
