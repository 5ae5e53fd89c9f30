// Reports jest's tests from the process that runs them, as jest-circus tells the test environment of each.
'use strict';

const events = require('../jsrunner/events.js');
const { before, guarded, onRequire, replacing } = require('../jsrunner/intercept.js');
const { declaredAt } = require('../jsrunner/lines.js');
const output = require('../jsrunner/output.js');
const { knownClass, problemOf } = require('../jsrunner/problem.js');
const { hideFromForks } = require('../jsrunner/spawn.js');
const babel = require('./babel.js');

/** @typedef {any} CircusTest a test or a describe block */

/** The field by which a file's result tells the main process that its tests have been reported. */
const REPORTED = 'gsdReported';

let filesRunning = 0;

function attach() {
  babel.attach();
  onRequire(/[\\/]jest-circus[\\/](build[\\/])?runner\.js$/, (runner) => {
    hideFromForks(); // tests are about to run in this process
    return typeof runner === 'function' ? wrap(runner) : replacing(runner, 'default', wrap(runner.default));
  });
}

function attachWorker() {
  if (events.joinRunner()) attach();
}

/**
 * @param {(...args: any[]) => Promise<any>} runFile
 * @returns {(...args: any[]) => Promise<any>}
 */
function wrap(runFile) {
  return async (...args) => {
    const [, config, environment, , path] = args;
    const file = new TestFile(path, config.displayName?.name, environment);
    filesRunning++;
    try {
      const result = await runFile(...args);
      file.finish();
      return Object.assign(result, { [REPORTED]: file.heard });
    } finally {
      filesRunning--;
    }
  };
}

/**
 * Records what a test file logs. Wrapping console's methods instead would make jest name this file as the
 * origin of each line. The buffer outlives the file, so no listener may hold on to the file's environment.
 * @param {any} console
 */
function recordConsole(console) {
  if (console._buffer) return before(console._buffer, 'push', (_, entry) => output.record(`${entry.message}\n`));
  for (const sink of ['_log', '_logError']) before(console, sink, (_, __, text) => output.record(`${text}\n`));
}

class TestFile {
  /**
   * @param {string} path
   * @param {string | undefined} project
   * @param {any} environment
   */
  constructor(path, project, environment) {
    this.path = path;
    this.project = project;
    this.sandbox = environment.global;
    this.heard = false;
    /** @type {Map<CircusTest, string>} tests and hooks in flight */
    this.ids = new Map();
    /** @type {Map<unknown, string>} the kind of hook that threw each error */
    this.hookErrors = new Map();
    /** @type {Map<CircusTest, unknown>} as thrown, since jest goes on to flatten those of node:assert to text */
    this.firstErrors = new Map();
    /** @type {Map<CircusTest, Partial<events.Test>>} failures that a retry may yet undo */
    this.held = new Map();

    events.enterTests(path);
    const listen = guarded((/** @type {any} */ event) => this.on(event));
    const own = environment.handleTestEvent;
    environment.handleTestEvent = async (/** @type {any[]} */ ...args) => {
      await own?.apply(environment, args); // which may skip or fail the test
      listen(args[0]);
    };
    recordConsole(this.sandbox.console);
  }

  /** @param {any} event */
  on({ name, test, hook, error }) {
    this.heard = true;
    switch (name) {
      case 'test_start':
        output.begin(test);
        return this.ids.set(test, events.startTest(this.locate(test)));
      case 'test_skip':
      case 'test_todo':
        return this.end(test, { status: 'skipped' });
      case 'test_fn_failure':
        return this.firstErrors.set(test, test.errors[0]);
      case 'test_done':
        return this.onDone(test);
      case 'hook_start':
        if (!hook.type.endsWith('All')) return undefined;
        return this.ids.set(hook, events.startTest({ ...this.locate(hook), scope: 'suite' }));
      case 'hook_failure':
        this.hookErrors.set(error, hook.type);
        if (test) this.firstErrors.set(test, test.errors[0]);
        return this.dismiss(hook);
      case 'hook_success':
        return this.dismiss(hook);
    }
  }

  /** @param {CircusTest} test */
  onDone(test) {
    this.held.delete(test);
    const error = this.firstErrors.get(test) ?? test.errors[0];
    this.firstErrors.delete(test);
    const duration = test.duration ?? undefined;
    if (test.errors.length === 0) return this.end(test, { status: 'passed', duration_ms: duration });
    const problem = { ...this.problem(error), output: output.end(test) };
    /** @type {Partial<events.Test>} */
    const failure = { status: 'failed', duration_ms: duration, problem };
    if (test.invocations <= Number(this.sandbox[Symbol.for('RETRY_TIMES')])) {
      this.held.set(test, failure);
      return this.dismiss(test);
    }
    this.end(test, failure);
  }

  /**
   * @param {any} entry an error, or what was thrown and an error that has the test's own stack
   * @returns {import('../jsrunner/problem.js').Problem}
   */
  problem(entry) {
    const [thrown, declaration] = Array.isArray(entry) ? entry : [entry];
    const hook = this.hookErrors.get(thrown);
    const timedOut = /^Exceeded timeout/.test(typeof thrown === 'string' ? thrown : thrown?.message);
    const problem = problemOf(thrown, knownClass(hook, timedOut));
    return { ...problem, stack: problem.stack || problemOf(declaration).stack };
  }

  finish() {
    for (const [test, failure] of this.held) this.end(test, failure);
  }

  /**
   * @param {CircusTest} test
   * @param {Partial<events.Test>} result
   */
  end(test, result) {
    output.end(test);
    events.endTest({ id: this.ids.get(test), ...this.locate(test), ...result });
    this.ids.delete(test);
  }

  /** @param {CircusTest} test */
  dismiss(test) {
    events.dismiss(this.ids.get(test));
    this.ids.delete(test);
  }

  /**
   * @param {CircusTest} test or a hook
   * @returns {events.Test}
   */
  locate(test) {
    const names = [test.name ?? `${test.type} hook`];
    for (let block = test.parent; block.parent; block = block.parent) names.unshift(block.name);
    return { file: this.path, project: this.project, name: names.join(' > '), line: declaredAt(this.path, test.name) };
  }
}

module.exports = {
  attach,
  attachWorker,
  hasReported: (/** @type {any} */ result) => Boolean(result[REPORTED]),
  isRunningFile: () => filesRunning > 0,
};
//# sourceURL=gsd:jest/circus.js
