// Reports what keeps a process alive once its tests are over. It never ends the process, because the pending work may
// still fail or add a test.
'use strict';

// Taken now, since tests may mock them later.
const { clearInterval, setInterval } = require('node:timers');

const events = require('./events.js');

const POLL_MS = 250;
/** How many polls in a row must find the tests over. */
const POLLS = 4;

/** @type {NodeJS.Timeout | undefined} */
let poll;

/**
 * Starts to watch, or starts afresh. The watch itself keeps nothing alive.
 * @param {string | undefined} file the one to blame
 * @param {string} exitFlag the runner's own flag for exiting regardless
 * @param {() => boolean} finished whether the runner has nothing more to do
 */
function watchForLinger(file, exitFlag, finished) {
  let polls = 0;
  clearInterval(poll);
  poll = setInterval(() => {
    const writing = process.stdout.writableLength + process.stderr.writableLength > 0;
    polls = finished() && !writing ? polls + 1 : 0;
    if (polls === POLLS) events.linger({ file, handles: events.openHandles(), exit_flag: exitFlag });
  }, POLL_MS).unref();
}

module.exports = { watchForLinger };
//# sourceURL=gsd:jsrunner/linger.js
