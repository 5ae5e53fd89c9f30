// Reports a run of jest from its main process. It wraps jest's own modules
// rather than adding a reporter, which would replace those of the project.
'use strict';

const events = require('../jsrunner/events.js');
const { guarded, onRequire, replacing } = require('../jsrunner/intercept.js');
const { watchForLeaks } = require('../jsrunner/leaks.js');
const { problemOf } = require('../jsrunner/problem.js');
const circus = require('./circus.js');

let running = false;
let attached = false;

/**
 * @param {any} core the module @jest/core
 * @returns {object} the same, with a runCLI that reports
 */
function wrapCore(core) {
  return replacing(core, 'runCLI', async (/** @type {Record<string, unknown>} */ argv, /** @type {string[]} */ projects) => {
    if (running || argv.listTests || argv.showConfig || argv.clearCache || !events.startRunner('jest')) return core.runCLI(argv, projects);
    running = true;
    events.enterTests(process.cwd());
    attach();
    try {
      const outcome = await core.runCLI({ ...argv, watch: false, watchAll: false }, projects);
      const files = outcome.results?.testResults ?? [];
      watchForLeaks(files.length === 1 ? files[0].testFilePath : undefined, () => !running);
      return outcome;
    } catch (error) {
      events.endTest({ file: '', name: 'jest', scope: 'suite', status: 'failed', problem: problemOf(error, 'setup') });
      throw error;
    } finally {
      end();
    }
  });
}

function end() {
  running = false;
  events.endRunner();
}

function attach() {
  if (attached) return;
  attached = true;
  circus.attach();
  const report = guarded(reportFile);
  onRequire(/^@jest\/test-result$/, (results) =>
    replacing(results, 'addResult', (/** @type {unknown} */ all, /** @type {unknown} */ file) => {
      report(file);
      return results.addResult(all, file);
    }),
  );
  // This is how jest ends when it finds no tests, or bails out.
  process.on('exit', (code) => running && code !== 0 && !circus.isRunningFile() && end());
}

/** @param {any} result of one file, from whichever process ran it */
function reportFile(result) {
  const file = result.testFilePath;
  for (const test of circus.hasReported(result) ? [] : result.testResults) {
    const status = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
    events.endTest({
      file,
      name: [...test.ancestorTitles, test.title].join(' > '),
      status,
      duration_ms: test.duration ?? undefined,
      problem: status === 'failed' ? problemOfText(test.failureMessages.join('\n')) : undefined,
    });
  }
  const error = result.testExecError;
  if (error) events.endTest({ ...events.wholeFile(file), scope: 'suite', status: 'failed', problem: problemOfFile(error) });
}

/**
 * @param {string} text a message and its stack
 * @returns {import('../jsrunner/problem.js').Problem}
 */
function problemOfText(text) {
  return problemOf({ message: text.split(/\n\s+at /)[0], stack: text });
}

/**
 * @param {{message?: string, stack?: string}} error by which a whole file failed
 * @returns {import('../jsrunner/problem.js').Problem}
 */
function problemOfFile(error) {
  const problem = error.message ? problemOf(error) : problemOfText(error.stack ?? '');
  // What jest puts before the details of a syntax error is general advice.
  problem.message = problem.message.replace(/^[^]*Jest encountered an unexpected token[^]*?\nDetails:\s+/, '');
  // Babel and TypeScript give the place only in the message.
  const place = /(\/\S+): .*\((\d+):\d+\)/.exec(problem.message) ?? /(\S+):(\d+):\d+ - error/.exec(problem.message);
  if (place) problem.stack = `    at ${require('node:path').resolve(place[1])}:${place[2]}\n${problem.stack}`;
  return problem;
}

module.exports = { wrapCore };
//# sourceURL=gsd:jest/run.js
