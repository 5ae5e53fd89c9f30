// Reports a run of tap from its main process. Each test file is a child that prints TAP, which is kept as a report.
'use strict';

const { appendFileSync, existsSync } = require('node:fs');
const { resolve } = require('node:path');
const { StringDecoder } = require('node:string_decoder');
const { pathToFileURL } = require('node:url');

const events = require('../jsrunner/events.js');
const { before } = require('../jsrunner/intercept.js');
const { declaredAt } = require('../jsrunner/lines.js');
const { problemOfCrash } = require('../jsrunner/problem.js');
const selection = require('../jsrunner/selection.js');
const { onSpawn, withoutHooks } = require('../jsrunner/spawn.js');

const { escapeRegExp, patternWithFlags, selects, skipsThresholds, wantedNames, wantsFile } = selection;

const TAKE_A_VALUE = ['-r', '--require', '--import', '--loader', '--experimental-loader'];
const MAX_STDERR = 64 * 1024;

function attach() {
  if (!events.startRunner('tap')) return;
  process.once('exit', events.endRunner);
  if (skipsThresholds) {
    Object.assign(process.env, { TAP_ALLOW_INCOMPLETE_COVERAGE: '1', TAP_ALLOW_EMPTY_COVERAGE: '1' });
  }
  if (selects) narrowList();
  onSpawn((options, child) => {
    const isTest = options.envPairs.some((pair) => /^TAP_CHILD_ID=[1-9]/.test(pair));
    const file = isTest && testFileIn(options);
    if (!file) return undefined;
    if (!wantsFile(file)) return { ...options, file: process.execPath, args: ['node', '-p', '"1..0 # not chosen"'] };
    if (selects) events.keepFiles([file]);
    process.nextTick(follow, child, file);
    const [program, ...args] = options.args;
    if (program === process.execPath) args.unshift(`--require=${require.resolve('./file.js')}`);
    const envPairs = [...narrowed(withoutHooks(options.envPairs), file), `GSD_TEST_FILE=${file}`];
    return { ...options, args: [program, ...args], envPairs };
  });
}

/**
 * Puts list.mjs in front of the module by which tap finds its files. That takes tap 18 and Node 22.15.
 * Before those, an empty process stands in for each file that was not chosen.
 */
function narrowList() {
  const hooks = require('node:module').registerHooks?.({
    resolve(specifier, context, next) {
      const found = next(specifier, context);
      if (specifier !== './list.js' || !context.parentURL?.endsWith('/execute-test-suite.js')) return found;
      process.nextTick(() => hooks.deregister());
      const url = pathToFileURL(resolve(__dirname, 'list.mjs'));
      url.searchParams.set('native', found.url);
      return { url: url.href, format: 'module' };
    },
  });
}

/**
 * @param {import('../jsrunner/spawn.js').SpawnOptions} options
 * @returns {string | undefined}
 */
function testFileIn({ args, cwd = '' }) {
  const script = args.find((arg, i) => i > 0 && !arg.startsWith('-') && !TAKE_A_VALUE.includes(args[i - 1]));
  return [script, args[0]].map((name) => name && resolve(cwd, name)).find((name) => name && existsSync(name));
}

/**
 * @param {string[]} envPairs
 * @param {string} file
 * @returns {string[]} the same, with the pattern of the file's chosen tests unless the command has one of its own
 */
function narrowed(envPairs, file) {
  const topLevel = wantedNames(file)?.flatMap((name) => [name, name.split(' > ')[0]]);
  const chosen = topLevel ? new RegExp(`^(?:${topLevel.map(escapeRegExp).join('|')})$`) : patternWithFlags();
  if (!chosen || envPairs.some((pair) => /^TAP_GREP=./.test(pair))) return envPairs;
  return [...envPairs.filter((pair) => !pair.startsWith('TAP_GREP=')), `TAP_GREP=${chosen}`];
}

/**
 * Calls listener with what a stream receives, without reading from it.
 * @param {import('node:stream').Readable | null} stream
 * @param {(text: string) => unknown} listener
 */
function overhear(stream, listener) {
  const decoder = new StringDecoder();
  if (stream) before(stream, 'push', (_, chunk) => chunk && listener(decoder.write(chunk)));
}

/**
 * @param {import('node:child_process').ChildProcess} child
 * @param {string} file
 */
function follow(child, file) {
  /** @type {{title: string, indent: number, id: string}[]} the subtests that are open */
  const open = [];
  const whole = events.startTest({ file, name: '' });
  let report = '';
  let partial = '';
  let stderr = '';
  let failed = false;

  const take = (/** @type {string} */ line) => {
    const [, spaces, kind, title] = /^( *)(# Subtest:|(?:not )?ok\b|1\.\.|TAP version) ?(.*)/.exec(line) ?? [];
    if (!kind) return;
    report ||= events.promiseReport('tap', file);
    failed ||= kind === 'not ok';
    while (open.length > 0 && open[open.length - 1].indent >= spaces.length) events.dismiss(open.pop()?.id);
    if (kind !== '# Subtest:') return;
    const name = [...open.map((subtest) => subtest.title), title].join(' > ');
    open.push({ title, indent: spaces.length, id: events.startTest({ file, name, line: declaredAt(file, title) }) });
  };
  overhear(child.stdout, (text) => {
    const lines = (partial + text).split('\n');
    partial = lines.pop()?.slice(0, 1000) ?? '';
    lines.forEach(take);
    if (report) appendFileSync(report, text);
  });
  overhear(child.stderr, (text) => (stderr = (stderr + text).slice(-MAX_STDERR)));
  events.offerProbe(Number(child.pid));

  child.prependOnceListener('close', (code, signal) => {
    events.dismiss(whole);
    if (failed) open.forEach((subtest) => events.dismiss(subtest.id));
    if (code === 0 || failed) return;
    const problem = problemOfCrash(stderr, signal ? `the file was ended by ${signal}` : '');
    events.failFile(file, problem);
  });
}

module.exports = { attach };
//# sourceURL=gsd:tap/run.js
