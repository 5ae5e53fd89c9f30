// Reports a run of jest from its main process. It wraps jest's own modules
// rather than adding a reporter, which would replace those of the project.
'use strict';

const events = require('../jsrunner/events.js');
const { guarded, onRequire, replacing } = require('../jsrunner/intercept.js');
const { watchForLinger } = require('../jsrunner/linger.js');
const { problemOf } = require('../jsrunner/problem.js');
const { leadsShards, narrowPattern, selects, skipsThresholds, wantsFile } = require('../jsrunner/selection.js');
const { showToForks } = require('../jsrunner/spawn.js');
const circus = require('./circus.js');

let running = false;
let attached = false;

/**
 * @param {any} core the module @jest/core
 * @returns {object} the same, with a runCLI that reports
 */
function wrapCore(core) {
  /** @type {(argv: Record<string, unknown>, projects: string[]) => Promise<unknown>} */
  const runCLI = async (argv, projects) => {
    const runsNoTests = argv.listTests || argv.showConfig || argv.clearCache;
    if (running || runsNoTests || !events.startRunner('jest')) return core.runCLI(argv, projects);
    running = true;
    events.enterTests(process.cwd());
    attach(core);
    showToForks();
    try {
      const outcome = await core.runCLI(settle(argv), projects);
      const files = outcome.results?.testResults ?? [];
      if (files.length === 0 && !argv.passWithNoTests) events.excuseNoTests();
      watchForLinger(files.length === 1 ? files[0].testFilePath : undefined, '--forceExit', () => !running);
      return outcome;
    } catch (error) {
      events.failOutside('jest', problemOf(error, 'setup'));
      throw error;
    } finally {
      end();
    }
  };
  return replacing(core, 'runCLI', runCLI);
}

/**
 * @param {Record<string, any>} argv
 * @returns {Record<string, any>} the same, but to run once, and only the chosen tests
 */
function settle(argv) {
  const once = { ...argv, watch: false, watchAll: false };
  if (!selects) return once;
  if (leadsShards && argv.shard) events.skipGate("jest's own --shard");
  const testNamePattern = narrowPattern(argv.testNamePattern) ?? argv.testNamePattern;
  return { ...once, passWithNoTests: true, testNamePattern };
}

/**
 * Drops the files that were not chosen from those that jest finds, and skips the coverage threshold.
 * @param {any} core
 */
function narrow({ SearchSource }) {
  const { getTestPaths } = SearchSource.prototype;
  SearchSource.prototype.getTestPaths = async function (/** @type {unknown[]} */ ...args) {
    const found = await getTestPaths.apply(this, args);
    /** @type {{path: string}[]} */
    const tests = found.tests.filter((/** @type {any} */ test) => wantsFile(test.path));
    events.keepFiles(tests.map((test) => test.path));
    return { ...found, tests };
  };
  if (!skipsThresholds) return;
  onRequire(/^@jest\/reporters$/, ({ CoverageReporter }) => {
    CoverageReporter.prototype._checkThreshold = function () {
      if (this._globalConfig.coverageThreshold) events.skipGate('the coverage threshold');
    };
  });
}

function end() {
  running = false;
  events.endRunner();
}

/** @param {any} core */
function attach(core) {
  if (attached) return;
  attached = true;
  if (selects) narrow(core);
  circus.attach();
  const report = guarded(reportFile);
  onRequire(/^@jest\/test-result$/, (results) =>
    replacing(results, 'addResult', (/** @type {unknown} */ all, /** @type {unknown} */ file) => {
      report(file);
      return results.addResult(all, file);
    }),
  );
  // This is how jest ends when it finds no tests, or bails out.
  process.on('exit', (code) => {
    if (running && code !== 0 && !circus.isRunningFile()) end();
  });
}

/** @param {any} result of one file, from whichever process ran it */
function reportFile(result) {
  const file = result.testFilePath;
  const project = result.displayName?.name;
  for (const test of circus.hasReported(result) ? [] : result.testResults) {
    const status = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
    events.endTest({
      file,
      project,
      name: [...test.ancestorTitles, test.title].join(' > '),
      status,
      duration_ms: test.duration ?? undefined,
      problem: status === 'failed' ? problemOfText(test.failureMessages.join('\n')) : undefined,
    });
  }
  const error = result.testExecError;
  if (!error) return;
  const problem = problemOfFile(error);
  events.endTest({ ...events.wholeFile(file), project, scope: 'suite', status: 'failed', problem });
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
