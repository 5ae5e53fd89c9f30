// Reports a run of mocha by listening to its Runner, beside the project's reporter.
'use strict';

const { resolve } = require('node:path');

const events = require('../jsrunner/events.js');
const { before, guarded, onRejection } = require('../jsrunner/intercept.js');
const { watchForLinger } = require('../jsrunner/linger.js');
const { declaredAt } = require('../jsrunner/lines.js');
const output = require('../jsrunner/output.js');
const { knownClass, problemOf, problemOfCrash } = require('../jsrunner/problem.js');
const { selects } = require('../jsrunner/selection.js');
const { showToForks } = require('../jsrunner/spawn.js');
const { dropTests, narrow } = require('./narrow.js');

/** @typedef {any} Runnable a test or a hook */
/** @typedef {Record<string, (runnable: Runnable, error: any) => unknown>} Listeners by event */

/** @type {WeakSet<object>} */
const attached = new WeakSet();
/** @type {any} the instance that is being reported on; any other is part of one of its tests */
let active;
/** @type {{runnable: Runnable, id: string} | undefined} the test, or the hook outside any test, that is running */
let current;
let lastFile = '';

/**
 * Keeps mocha's command from watching, whether its arguments or its configuration say to.
 * @param {any} options the module that reads both
 */
function runOnce(options) {
  const { loadOptions } = options;
  if (!loadOptions) return;
  options.loadOptions = (/** @type {unknown[]} */ ...args) => ({ ...loadOptions(...args), watch: false });
}

/**
 * @param {any} exported by a module that is named mocha
 * @returns {boolean} whether it is the class, seen for the first time
 */
function isNew(exported) {
  if (typeof exported?.prototype?.loadFiles !== 'function' || attached.has(exported)) return false;
  attached.add(exported);
  return true;
}

/**
 * Reports which test a worker of --parallel is in.
 * The results reach the main process when the file ends, and are reported there.
 * @param {any} Mocha
 */
function attachWorker(Mocha) {
  if (!isNew(Mocha) || !events.joinRunner()) return;
  const { prototype } = Mocha;
  const { run } = prototype;
  before(prototype, 'loadFilesAsync', (mocha) => mocha.isWorker && enter(mocha.files[0]));
  prototype.run = function (/** @type {unknown[]} */ ...args) {
    const runner = run.apply(this, args);
    if (this.isWorker) listen(runner);
    return runner;
  };
}

/** @param {any} Mocha */
function attach(Mocha) {
  if (!isNew(Mocha)) return;
  const { prototype } = Mocha;
  const { loadFilesAsync, run } = prototype;

  if (loadFilesAsync) {
    prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...args) {
      begin(this);
      return loadFilesAsync.apply(this, args);
    };
  }
  prototype.run = function (/** @type {((failures: number) => void) | undefined} */ done) {
    if (!begin(this)) return run.call(this, done);
    try {
      const runner = run.call(this, (/** @type {number} */ failures) => {
        end();
        watchForLinger(this.files.length === 1 ? resolve(this.files[0]) : undefined, '--exit', () => !active);
        done?.(failures);
      });
      output.recordStreams();
      listen(runner, {
        pass: (test) => finish(test, { status: 'passed' }),
        pending: (test) => finish(test, { status: 'skipped' }),
        fail: onFail,
      });
      return runner;
    } catch (error) {
      onLoadError(this, error);
      throw error;
    }
  };
  if (selects) {
    before(Mocha.Runner.prototype, 'run', (runner) => {
      if (runner.suite === active?.suite) dropTests(runner.suite);
    });
  }
  onRejection(prototype, 'loadFilesAsync', onLoadError);
  onRejection(prototype, 'runGlobalSetup', (mocha, error) => {
    if (mocha === active) events.failOutside('global setup', problemOf(error, 'setup'));
  });
  onRejection(prototype, 'runGlobalTeardown', (mocha, error) => {
    if (mocha === active) events.failOutside('global teardown', problemOf(error, 'teardown'));
  });
}

/**
 * @param {any} mocha
 * @returns {boolean} whether it is the one that is reported on
 */
function begin(mocha) {
  if (active || !events.startRunner('mocha')) return mocha === active;
  active = mocha;
  events.enterTests(process.cwd());
  if (mocha.options?.parallel) showToForks();
  if (selects) narrow(mocha);
  mocha.suite.on('pre-require', (/** @type {unknown} */ _, /** @type {string} */ file) => enter(file));
  process.once('exit', () => {
    const isInLastHook = current?.runnable.parent?.root && current.runnable.title.startsWith('"after all"');
    if (active === mocha && isInLastHook) end(); // no test is left, so an exit here is not early
  });
  return true;
}

/** @param {string} file */
function enter(file) {
  if (file !== lastFile) events.enterTests(file);
  lastFile = file;
}

function end() {
  dismiss();
  active = undefined;
  events.endRunner();
}

/**
 * @param {unknown} mocha
 * @param {any} error
 */
function onLoadError(mocha, error) {
  if (mocha !== active) return;
  const problem = problemOf(error);
  if (error?.name === 'SyntaxError' && !problem.stack?.includes(lastFile)) {
    // The error of an ES module has no place, but Node prints it.
    const { spawnSync } = require('node:child_process');
    const { stderr } = spawnSync(process.execPath, ['--check', lastFile], { encoding: 'utf8' });
    const printed = problemOfCrash(stderr, '');
    if (printed.message === problem.message) problem.stack = printed.stack;
  }
  events.failFile(lastFile, problem);
  end();
}

/**
 * @param {import('node:events').EventEmitter} runner
 * @param {Listeners} [results] those that count a test
 */
function listen(runner, results) {
  /** @type {Listeners} */
  const listeners = {
    test: (test) => start(test),
    hook: (hook) => /^"(before|after) all"/.test(hook.title) && start(hook),
    'hook end': (hook) => current?.runnable === hook && dismiss(),
    'test end': dismiss,
    retry: dismiss,
    end: dismiss,
    ...results,
  };
  // Ahead of the reporter, which prints and alters errors.
  for (const [event, listener] of Object.entries(listeners)) runner.prependListener(event, guarded(listener));
}

/** @param {Runnable} runnable */
function start(runnable) {
  dismiss();
  const test = locate(runnable);
  enter(test.file);
  output.begin(runnable);
  current = { runnable, id: events.startTest({ ...test, scope: runnable.type === 'hook' ? 'suite' : undefined }) };
}

function dismiss() {
  if (!current) return;
  output.end(current.runnable);
  events.dismiss(current.id);
  current = undefined;
}

/**
 * @param {Runnable} runnable
 * @param {Partial<events.Test>} result
 */
function finish(runnable, result) {
  const own = current?.runnable === runnable ? current : undefined;
  if (own) current = undefined;
  output.end(runnable);
  events.endTest({ id: own?.id, ...locate(runnable), duration_ms: runnable.duration, ...result });
}

/**
 * @param {Runnable} runnable
 * @param {any} error
 */
function onFail(runnable, error) {
  const timedOut = error?.code === 'ERR_MOCHA_TIMEOUT' || /^Timeout of \d+ms exceeded/.test(error?.message);
  const isHook = runnable.type === 'hook';
  const problem = problemOf(error, knownClass(isHook ? runnable.title.split(' ')[0] : undefined, timedOut));
  // Mocha has made the frames relative.
  problem.stack = problem.stack?.replace(/\((?!\/|node:)(.+:\d+:\d+)\)/g, (_, place) => `(${resolve(place)})`);
  problem.output = output.end(current?.runnable);
  // Mocha counts a failed hook, or an error outside any test, as a failed test.
  finish(runnable, { scope: runnable.type === 'test' ? undefined : 'file', status: 'failed', problem });
  if (isHook) dismiss(); // the test that it ran for
}

/**
 * @param {Runnable} runnable
 * @returns {events.Test}
 */
function locate(runnable) {
  const file = runnable.file ?? runnable.parent?.file ?? lastFile;
  return { file, name: runnable.titlePath().join(' > '), line: declaredAt(file, runnable.title) };
}

module.exports = { attach, attachWorker, runOnce };
//# sourceURL=gsd:mocha/run.js
