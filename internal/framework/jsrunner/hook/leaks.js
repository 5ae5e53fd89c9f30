// Ends a process whose tests have finished but left something that keeps it alive.
'use strict';

// Taken now, since tests may mock them later.
const { clearInterval, setInterval, setTimeout } = require('node:timers');
const exit = process.exit.bind(process);

const events = require('./events.js');
const { liveTimers } = require('./intercept.js');

const POLL_MS = 200;
/** How long a process may idle before what holds it is a leak. */
const GRACE_MS = 1600;
/** How long after the last test work that will end by itself is waited for: it may yet fail, or add a test. */
const PATIENCE_MS = 30_000;

/** @type {import('./intercept.js').Timer | undefined} */
let poll;

/**
 * Starts to watch, or starts afresh. The watch itself keeps nothing alive.
 * @param {string | undefined} file the one to blame
 * @param {() => boolean} [finished] whether the runner has nothing more to do
 */
function watchForLeaks(file, finished = () => true) {
  clearInterval(poll);
  const timer = (poll = /** @type {import('./intercept.js').Timer} */ (setInterval(check, POLL_MS).unref()));
  let finishedAt = timer._idleStart;
  let idleSince = finishedAt;

  function check() {
    const now = timer._idleStart;
    if (!finished()) {
      finishedAt = idleSince = now;
      return;
    }
    const limit = finishedAt + PATIENCE_MS;
    const handles = events.openHandles();
    const due = liveTimers().some((t) => t.hasRef() && t._idleStart + t._idleTimeout <= limit && !ticksForEver(t, finishedAt));
    const working = handles.length === 0 || handles.some((kind) => /Req|Immediate|Connect|MessagePort/.test(kind)) || awaitsOutside();
    if (due || (working && now < limit)) idleSince = now;
    if (now - idleSince < GRACE_MS) return;

    clearInterval(timer);
    events.leak(file, handles);
    process.emit('beforeExit', Number(process.exitCode ?? 0)); // on which node:test prints its summary
    exitWhenWritten();
  }
}

/**
 * @param {import('./intercept.js').Timer} timer
 * @param {number} finishedAt
 * @returns {boolean} whether it is an interval that has had a turn since the tests, and shows no sign of stopping itself
 */
function ticksForEver(timer, finishedAt) {
  return Boolean(timer._repeat) && timer._idleStart > finishedAt && !/clear|stop|cancel|unref/i.test(String(timer._onTimeout));
}

/** @returns {boolean} whether some callback is waiting to hear from another process */
function awaitsOutside() {
  /** @type {any[]} */
  const handles = /** @type {any} */ (process)._getActiveHandles();
  const heeds = (/** @type {any} */ handle, /** @type {string[]} */ ...names) => names.some((name) => handle.listenerCount?.(name) > 0);
  const endsHere = (/** @type {any} */ { localPort, remotePort }) =>
    remotePort && handles.some((other) => other.localPort === remotePort && other.remotePort === localPort);
  return handles.some((handle) => (handle.spawnfile ? heeds(handle, 'exit', 'close', 'message') : heeds(handle, 'data', 'readable') && !endsHere(handle)));
}

function exitWhenWritten() {
  setTimeout(() => (process.stdout.writableLength + process.stderr.writableLength > 0 ? exitWhenWritten() : exit()), POLL_MS);
}

module.exports = { watchForLeaks };
//# sourceURL=gsd:jsrunner/leaks.js
