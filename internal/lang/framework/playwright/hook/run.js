// Adds gsd's reporter to `playwright test`, and keeps it to the chosen tests.
'use strict';

const { before } = require('../jsrunner/intercept.js');
const selection = require('../jsrunner/selection.js');

const { chosenPaths, escapeRegExp, exceptedPaths, narrowPattern, selects, wantsFile } = selection;

const TAKE_A_VALUE = `-c --config -g --grep -G --grep-invert -j --workers --browser --global-timeout --max-failures
  --output --repeat-each --reporter --add-reporter --retries --shard --timeout --trace --tsconfig --test-list
  --test-list-invert --only-changed -u --update-snapshots --update-source-method --last-failed-file`.split(/\s+/);

function attach() {
  const [node, program, command, ...args] = process.argv;
  if (command !== 'test' || process.env.GSD_TEST_FILE) return;
  require('./reporter.js'); // before Playwright would compile it as a file of the project's
  process.env.PW_TEST_REPORTER = require.resolve('./reporter.js');
  if (selects) process.argv = [node, program, command, ...narrow(args)];
}

/**
 * Playwright's own filters keep the projects that set up the chosen tests.
 * @param {string[]} args
 * @returns {string[]}
 */
function narrow(args) {
  const filters = [];
  const options = [];
  let grep;
  let flag = '';
  for (const arg of args) {
    const isValue = !arg.startsWith('-') && (flag === '--project' || TAKE_A_VALUE.includes(flag));
    if (isValue && (flag === '-g' || flag === '--grep')) grep = arg;
    if (arg.startsWith('--grep=')) grep = arg.slice('--grep='.length);
    if (isValue || arg.startsWith('-')) options.push(arg);
    else filters.push(arg);
    if (!isValue || flag !== '--project') flag = arg; // --project takes a list
  }

  const narrowsFiles = chosenPaths.length > 0 || exceptedPaths.length > 0;
  if (narrowsFiles && !filters.some((filter) => /:\d+$/.test(filter))) {
    filters.splice(0, filters.length, narrowFilters(filters));
  }
  const pattern = narrowPattern(grep && withoutSlashes(grep), { padded: true });
  return [...filters, ...options, ...(pattern ? ['--grep', pattern] : []), '--pass-with-no-tests'];
}

/**
 * A file need match only one filter, so the command's own and the selection become one.
 * @param {string[]} filters the command's own
 * @returns {string}
 */
function narrowFilters(filters) {
  const own = filters.map(withoutSlashes).join('|');
  const chosen = chosenPaths.length > 0 ? `(?:${chosenPaths.map(escapeRegExp).join('|')})(?:/|$)` : '';
  if (exceptedPaths.length === 0) return `^(?=.*(?:${own}))${chosen}`;

  // The first shard must report the files that it leaves to others. Playwright shows them only to this filter, so the
  // filter's calls are watched. The group named gsd marks it.
  const ownFilter = new RegExp(own, 'i');
  before(RegExp.prototype, 'test', (filter, file) => {
    if (filter.source.startsWith('^(?!(?<gsd>') && ownFilter.test(file)) wantsFile(file);
  });
  return `^(?!(?<gsd>${exceptedPaths.map(escapeRegExp).join('|')})(?:/|$))(?=.*(?:${own}))${chosen}`;
}

/** @param {string} pattern as Playwright takes one, which may be written /like this/i */
function withoutSlashes(pattern) {
  return /^\/(.*)\/[gi]*$/.exec(pattern)?.[1] ?? pattern;
}

module.exports = { attach };
//# sourceURL=gsd:playwright/run.js
