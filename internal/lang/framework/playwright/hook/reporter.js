// A reporter for Playwright, beside the project's own.
'use strict';

const { relative } = require('node:path');

const events = require('../jsrunner/events.js');
const { problemOf } = require('../jsrunner/problem.js');
const { isCountedElsewhere, leadsShards, selects } = require('../jsrunner/selection.js');

/** @typedef {any} TestCase */

/** @type {Set<string | undefined>} the names of the projects that set up or tear down others */
const supportingProjects = new Set();

/**
 * @param {TestCase} test
 * @returns {events.Test}
 */
function locate(test) {
  const [, project, , ...titles] = test.titlePath();
  let suite = test.parent; // a helper may declare a test for a file
  while (suite.parent?.location) suite = suite.parent;
  const { file } = suite.location;
  const line = test.location.file === file ? test.location.line : undefined;
  return { file, project, name: titles.join(' > '), line };
}

/**
 * @param {any} error
 * @param {boolean} [timedOut]
 */
function problemOfPlaywright({ message, value, stack, location }, timedOut) {
  const problem = problemOf({ message: message ?? value, stack });
  if (problem.message.includes('expect(')) problem.class = 'assertion';
  if (timedOut) problem.class = 'timeout';
  return { ...problem, file: location?.file, line: location?.line };
}

/** @param {TestCase} test has had its last attempt, or will have none */
function report(test) {
  const outcome = test.outcome();
  const last = test.results.at(-1);
  const isRepeat = setsUpOthers(test) && isCountedElsewhere(locate(test).file);
  if (outcome !== 'unexpected') {
    if (isRepeat) return;
    const status = outcome === 'skipped' || test.expectedStatus === 'failed' ? 'skipped' : 'passed';
    return events.endTest({ ...locate(test), status, duration_ms: last?.duration });
  }
  const problem = problemOfPlaywright(last.error ?? { message: 'it was expected to fail' }, last.status === 'timedOut');
  /** @type {string[]} */
  const files = test.results.flatMap((/** @type {any} */ result) =>
    result.attachments.flatMap((/** @type {any} */ attachment) => attachment.path ?? []),
  );
  events.keepWithRun(files);
  const kept = files.map((file) => `kept with the run: ${relative(process.cwd(), file)}\n`);
  problem.output = [...last.stdout, ...last.stderr, ...kept].join('');
  const scope = isRepeat ? 'suite' : undefined; // which fails the shard, but is not counted
  return events.endTest({ ...locate(test), scope, status: 'failed', duration_ms: last.duration, problem });
}

/**
 * @param {TestCase} test
 * @returns {boolean} whether it is in a project that Playwright runs whole for the sake of another
 */
function setsUpOthers(test) {
  return supportingProjects.has(locate(test).project);
}

class Reporter {
  /** @type {Set<TestCase>} those that have not been reported */
  #waiting = new Set();
  /** @type {Map<TestCase, string>} */
  #ids = new Map();

  constructor() {
    delete process.env.PW_TEST_REPORTER;
    events.startRunner('playwright');
    events.enterTests(process.cwd());
  }

  printsToStdio() {
    return false;
  }

  onBegin(/** @type {any} */ config, /** @type {any} */ suite) {
    this.#waiting = new Set(suite.allTests());
    for (const { dependencies = [], teardown = [] } of config.projects) {
      for (const name of dependencies.concat(teardown)) supportingProjects.add(name);
    }
    if (this.#waiting.size === 0) events.excuseNoTests();
    if (leadsShards && config.shard) events.skipGate("Playwright's own --shard");
    if (selects) events.keepFiles([...new Set([...this.#waiting].map((test) => locate(test).file))]);
  }

  onTestBegin(/** @type {TestCase} */ test) {
    this.#ids.set(test, events.startTest(locate(test)));
  }

  onTestEnd(/** @type {TestCase} */ test) {
    events.dismiss(this.#ids.get(test));
    // With retries, even a test that has passed may run again, for the sake of another in its series.
    if (test.retries === 0 && this.#waiting.delete(test)) report(test);
  }

  onError(/** @type {any} */ error) {
    if (error.message?.includes('No tests found')) return;
    const problem = problemOfPlaywright(error);
    if (problem.file) events.failFile(problem.file, problem);
    else events.failOutside('playwright', problem);
  }

  onEnd(/** @type {{status: string}} */ { status }) {
    this.#waiting.forEach(report);
    if (status !== 'timedout' && status !== 'interrupted') events.endRunner();
  }
}

module.exports = Reporter;
//# sourceURL=gsd:playwright/reporter.js
