// Loaded into every Node process of the test leg. It only lies in wait, so that
// processes that run no tests, such as npm, pay next to nothing.
//
// Each hook file ends with a sourceURL that is no file URL, which keeps it out
// of the project's coverage report and thresholds.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const { onAssign, trackTimers } = require('./intercept.js');

if (!process.env.GSD_TEST_FILE) {
  trackTimers();
  if (process.env.NODE_TEST_CONTEXT) require('./tests.js').beginFile();
  // Only the constructor of node:test's Test sets this field.
  const stop = onAssign(AsyncResource.prototype, 'waitingOn', (test) => {
    stop();
    require('./tests.js').attach(test);
  });
}
//# sourceURL=gsd:nodetest/preload.js
