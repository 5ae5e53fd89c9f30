// Loaded into every Node process of the test leg. It only lies in wait for a
// runner, so that processes that run no tests, such as npm, pay next to nothing.
//
// Each hook file ends with a sourceURL that is no file URL, which keeps it out
// of the project's coverage report and thresholds.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const { guarded, onAssign, onRequire, trackTimers } = require('./intercept.js');

const { env } = process;
const MOCHA = /(^|\/)mocha(\.c?js)?$/;
const program = process.argv[1]?.replaceAll('\\', '/') ?? '';

function awaitNodeTest() {
  // Only the constructor of node:test's Test sets this field.
  const stop = onAssign(AsyncResource.prototype, 'waitingOn', (test) => {
    stop();
    require('../nodetest/tests.js').attach(test);
  });
}

function awaitOtherRunners() {
  onRequire(/^@jest\/core$/, (core) => require('../jest/run.js').wrapCore(core));
  onRequire(MOCHA, (exported) => require('../mocha/run.js').attach(exported));
  onRequire(/^(node:)?child_process$/, (exported) => require('./spawn.js').keepPreload(exported));
  if (/\/vitest(\.mjs)?$/.test(program)) require('../vitest/run.js').attach(program);
  if (/\/_?mocha(\.js)?$/.test(program)) onRequire(/[\\/]options(\.cjs)?$/, require('../mocha/run.js').runOnce);
}

/** Below a runner, only its own workers have anything to report. They are its children or its threads. */
function awaitWorker() {
  const attachJest = () => require('../jest/circus.js').attachWorker();
  if (env.GSD_RUNNER === String(process.pid)) onRequire(/jest-runner.build.testWorker\.js$/, attachJest); // a thread has no program yet
  if (env.GSD_RUNNER !== String(process.ppid)) return;
  if (program.includes('/jest-worker/')) attachJest();
  if (/\/mocha\/lib\/nodejs\/worker\.c?js$/.test(program)) onRequire(MOCHA, require('../mocha/run.js').attachWorker);
}

guarded(() => {
  if (env.GSD_TEST_FILE) return awaitWorker();
  trackTimers();
  awaitNodeTest();
  if (env.NODE_TEST_CONTEXT) require('../nodetest/tests.js').beginFile();
  else awaitOtherRunners();
})();
//# sourceURL=gsd:jsrunner/preload.js
