// Recognises a program by its npm package, whichever name or path it was started by.
'use strict';

const { readFileSync, realpathSync, statSync } = require('node:fs');
const { join } = require('node:path');

const { onRequire } = require('./intercept.js');
const { isPartial, skipsThresholds } = require('./selection.js');

const events = () => require('./events.js');
const args = process.argv.slice(2);
const given = (/** @type {string[]} */ ...words) => args.some((arg) => words.includes(arg));

/** For each runner's package, the hook folder whose run.js attaches to it. */
const HOOKS = new Map([
  ['vitest', 'vitest'], ['ava', 'ava'], ['tap', 'tap'], ['uvu', 'uvu'],
  ['playwright', 'playwright'], ['@playwright/test', 'playwright'],
]);
/** Runners that have no hook. gsd is told of them, so that its verdict says that the counts leave tests out. */
const UNCOUNTED = [
  'jasmine', 'karma', 'qunit', 'cypress', 'nightwatch',
  '@hapi/lab', '@web/test-runner', '@cucumber/cucumber', '@wdio/cli',
];
const LINTERS = [
  'eslint', 'oxlint', 'standard', 'semistandard', 'ts-standard', 'xo', 'jshint', 'tslint', 'stylelint', 'cspell',
  'markdownlint-cli', 'markdownlint-cli2', 'knip', 'publint', '@arethetypeswrong/cli', 'tsd', 'tstyche', 'size-limit',
];
const FORMATTERS = ['prettier', 'oxfmt', 'dprint', '@biomejs/biome'];
const TYPE_CHECKERS = ['typescript', 'vue-tsc', '@typescript/native-preview'];

/** @param {string} program the script that this process is about to run */
function meet(program) {
  const [, dir = '', name = ''] = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\//.exec(resolved(program)) ?? [];
  if (HOOKS.has(name)) return require(`../${HOOKS.get(name)}/run.js`).attach(dir);
  if (UNCOUNTED.includes(name)) return events().startUncounted(name);
  noticeVitestAPI();
  if (isPartial && isGate(name)) {
    events().skipGate(name);
    process.exit(0);
  }
  if (skipsThresholds && (name === 'c8' || name === 'nyc')) skipThresholds();
}

/**
 * @param {string} program
 * @returns {string} its real path, with slashes
 */
function resolved(program) {
  try {
    return realpathSync.native(program).replaceAll('\\', '/');
  } catch {
    return program; // it is named without its extension, or there is no script
  }
}

/**
 * @param {string} name of this process's package
 * @returns {boolean} whether the process only judges the project, and makes nothing that tests could read
 */
function isGate(name) {
  if (given('--fix', '--write', '-w', '--apply')) return false;
  if (FORMATTERS.includes(name)) return given('--check', '-c', '--list-different', '-l', 'check', 'lint', 'ci');
  if (TYPE_CHECKERS.includes(name)) return emitsNothing();
  return LINTERS.includes(name);
}

/** @returns {boolean} whether the TypeScript compiler is told to write no file */
function emitsNothing() {
  if (given('--noEmit')) return !given('false');
  const flag = args.findIndex((arg) => arg === '-p' || arg === '--project');
  if (args.length > (flag < 0 ? 0 : 2)) return false;
  const project = flag < 0 ? '.' : args[flag + 1];
  const config = statSync(project).isDirectory() ? join(project, 'tsconfig.json') : project;
  return /^[^/\n]*"noEmit"\s*:\s*true/m.test(readFileSync(config, 'utf8'));
}

/** Lets c8 and nyc measure and report as usual, but judge nothing. */
function skipThresholds() {
  const skip = async () => events().skipGate('the coverage threshold');
  onRequire(/check-coverage(\.js)?$/, (c8) => void (c8.checkCoverages &&= skip));
  onRequire(/index(\.js)?$/, (nyc) => void (nyc.prototype.checkCoverage &&= skip));
}

/** A script can start vitest through its API, where no hook meets it. vitest leaves a variable behind. */
function noticeVitestAPI() {
  if (process.env.VITEST) return;
  process.once('exit', () => process.env.VITEST && events().startUncounted('vitest'));
}

module.exports = { meet };
//# sourceURL=gsd:jsrunner/programs.js
