// Loaded into the process of each of tap's test files. If a file exits before it prints anything, tap calls it skipped
// and passes. This makes the run incomplete instead.
'use strict';

const { readFileSync } = require('node:fs');

const events = require('../jsrunner/events.js');
const { guarded } = require('../jsrunner/intercept.js');

const file = String(process.env.GSD_TEST_FILE);
process.execArgv = process.execArgv.filter((arg) => arg !== `--require=${__filename}`);

let drained = false;
process.once('beforeExit', () => (drained = true));

/** @param {number} code */
function onExit(code) {
  const isSilent = code === 0 && !drained && process.stdout.bytesWritten === 0;
  // A test that starts and never ends makes the run incomplete.
  if (isSilent && /['"]tap['"]/.test(readFileSync(file, 'utf8')) && events.joinRunner()) {
    events.startTest(events.wholeFile(file));
  }
}

// A loader's thread gets this file too, and has no program.
if (process.argv[1] === file) process.once('exit', guarded(onExit));
//# sourceURL=gsd:tap/file.js
