// Keeps the preload in the processes that a package manager or a task runner starts.
// The wrapper in bin/ does the same, but Yarn puts a `node` of its own ahead of it.
'use strict';

const { delimiter, join } = require('node:path');

const { before } = require('./intercept.js');

const preload = join(__dirname, 'preload.js');
const wrapper = join(__dirname, 'bin');

let kept = false;

/** @param {typeof import('node:child_process')} childProcess */
function keepPreload({ ChildProcess }) {
  if (kept) return;
  kept = true;
  before(ChildProcess.prototype, 'spawn', (_, /** @type {{envPairs: string[]}} */ options) => {
    if (process.env.GSD_TEST_FILE) return; // what a test starts is left as it is
    options.envPairs = options.envPairs.map((pair) => {
      if (pair.startsWith('NODE_OPTIONS=') && !pair.includes(preload)) return `${pair} --require ${preload}`;
      return pair.startsWith('PATH=') && !pair.startsWith(`PATH=${wrapper}`) ? pair.replace('=', `=${wrapper}${delimiter}`) : pair;
    });
  });
}

module.exports = { keepPreload };
//# sourceURL=gsd:jsrunner/spawn.js
