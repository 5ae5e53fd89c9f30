// The files and tests that the user chose.
'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { join, posix } = require('node:path');

const FILE = join(__dirname, '../../run/selection.json');
/** Past this many characters of names, whole files are run, as no pattern could hold the names. */
const MAX_NAMES = 100_000;

const selects = existsSync(FILE);
/**
 * @type {{paths?: Record<string, string[] | null>, pattern?: string,
 *   shard?: boolean, unsplit?: string[], except?: string[]}}
 */
const { paths, pattern, shard, unsplit, except } = selects ? JSON.parse(readFileSync(FILE, 'utf8')) : {};
/** Whether tests were chosen. If not, this container answers for the whole suite, and runs the linters. */
const isPartial = Boolean(paths || pattern);
/** Whether this is the first shard of a whole suite. */
const leadsShards = Boolean(shard) && !isPartial;
/** Whether too few of the suite's tests run here to judge its coverage. */
const skipsThresholds = isPartial || Boolean(shard);
const chosenPaths = new Set(Object.keys(paths ?? {}));
const chosenForAllShards = new Set(unsplit);
const excepted = new Set(except);

/**
 * @param {string} file
 * @returns {string} as gsd spells it: with no drive, and with slashes
 */
function spelled(file) {
  return process.platform === 'win32' ? file.replace(/^C:/i, '').replaceAll('\\', '/') : file;
}

/**
 * @param {string} file
 * @param {Set<string>} names
 * @returns {boolean} whether it or a folder above it is among the names
 */
function isWithin(file, names) {
  for (let name = spelled(file); name.length > 1; name = posix.dirname(name)) {
    if (names.has(name)) return true;
  }
  return false;
}

/** @param {string} file */
function isOfAnotherShard(file) {
  return Boolean(shard) && excepted.has(spelled(file));
}

/**
 * @param {string} file
 * @returns {boolean} whether it or a folder above it is chosen, and it does not run elsewhere
 */
function wantsFile(file) {
  if (isOfAnotherShard(file)) require('./events.js').leaveFile(file);
  return !isWithin(file, excepted) && (!paths || isWithin(file, chosenPaths));
}

/**
 * A set-up file runs in every shard that needs it, but only one shard may count its tests.
 * @param {string} file
 * @returns {boolean} whether another shard counts its tests
 */
function isCountedElsewhere(file) {
  if (!shard || wantsFile(file)) return false;
  // The first shard's paths are those of the unsplit run.
  const isFirstShard = !paths || unsplit?.every((name) => chosenPaths.has(name));
  return isOfAnotherShard(file) || !isFirstShard;
}

/**
 * @param {string} file
 * @returns {string[] | undefined} if only some of its tests are wanted
 */
function wantedNames(file) {
  return paths?.[spelled(file)] ?? undefined;
}

/**
 * Some runners load all files into one process, where one file may set up the others. So a file that was not chosen is
 * left out only if it plainly holds just tests. A shard loads every file that the unsplit run would.
 * @param {string} file
 * @returns {boolean} whether it belongs to another suite, or else is not chosen, declares tests,
 *   and has no hook that would apply to other files
 */
function canLeaveOut(file) {
  if (wantsFile(file)) return false;
  if (isWithin(file, excepted) && !isOfAnotherShard(file)) return true;
  if (shard && (!unsplit || isWithin(file, chosenForAllShards))) return false;
  const source = readFileSync(file, 'utf8');
  const declares = /\b(describe|context|suite|it|test|specify)(\.\w+)*\s*\(|node:test['"]\)\(/;
  const rootHook = /(^|[;\n]|test\.)((before|after)(Each)?|(suite)?(setup|teardown))\s*\(/i;
  return declares.test(source) && !rootHook.test(source);
}

/**
 * Some runners can drop a test only together with its subtests.
 * @param {string} file
 * @param {string} name
 * @returns {boolean} whether the test is chosen, or something in it is
 */
function wantsTest(file, name) {
  const named = wantedNames(file)?.some((wanted) => wanted === name || wanted.startsWith(`${name} > `)) ?? true;
  return wantsFile(file) && named && (patternWithFlags()?.test(name) ?? true);
}

/** @param {string} text */
function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/**
 * @param {boolean} padded whether the runner puts more words before a name, and tags after it
 * @returns {string | undefined} a pattern for the tests that are chosen by name,
 *   however a runner joins a name to those of its suites
 */
function exactNames(padded) {
  const lists = Object.values(paths ?? {});
  if (lists.length === 0 || lists.includes(null)) return undefined;
  const escape = (/** @type {any} */ name) => escapeRegExp(name).replaceAll(' > ', '(?: > | )');
  const names = [...new Set(lists.flat())].map(escape).join('|');
  if (names.length >= MAX_NAMES) return undefined;
  return padded ? `(?:^| )(?:${names})(?: @\\S+)*$` : `^ ?(?:${names})$`;
}

/**
 * @param {string | undefined} own the command's own pattern
 * @param {{inverted?: boolean, chosen?: string, padded?: boolean}} [options]
 *   whether that pattern leaves out what it matches, and the user's pattern
 * @returns {string | undefined} the pattern of the tests that both the command and the user want,
 *   if the user chose by name
 */
function narrowPattern(own, { inverted = false, chosen = pattern, padded = false } = {}) {
  const wanted = [chosen, exactNames(padded)].filter(Boolean);
  if (wanted.length === 0) return undefined;
  if (!own && wanted.length === 1) return wanted[0];
  const tests = wanted.map((source) => `(?=[^]*?(?:${source}))`);
  if (own) tests.push(`(?${inverted ? '!' : '='}[^]*?(?:${own}))`);
  return `^${tests.join('')}`;
}

/** @returns {RegExp | undefined} the user's pattern as node:test and mocha read one, with or without slashes */
function patternWithFlags() {
  if (!pattern) return undefined;
  const [, source = pattern, flags] = /^\/(.*)\/([a-z]*)$/.exec(pattern) ?? [];
  return new RegExp(source, flags);
}

module.exports = {
  chosenPaths: [...chosenPaths],
  canLeaveOut,
  escapeRegExp,
  exceptedPaths: [...excepted],
  isCountedElsewhere,
  isPartial,
  leadsShards,
  narrowPattern,
  pattern,
  patternWithFlags,
  selects,
  skipsThresholds,
  wantedNames,
  wantsFile,
  wantsTest,
};
//# sourceURL=gsd:jsrunner/selection.js
