// Reports a run of ava from its main process, which hears of all that happens in the workers.
'use strict';

const events = require('../jsrunner/events.js');
const { before, guarded, onAssign } = require('../jsrunner/intercept.js');
const { declaredAt } = require('../jsrunner/lines.js');
const { problemOf } = require('../jsrunner/problem.js');
const { pattern, selects, wantedNames, wantsFile } = require('../jsrunner/selection.js');

/** @type {Map<string, Map<string, string>>} by file and title, the id of each test that is running */
const running = new Map();

/** Waits for ava's Api object. ES modules cannot be patched, so it is recognised when its options are set. */
function attach() {
  const stop = onAssign(Object.prototype, 'options', (api) => {
    if (!api.options?.ranFromCli || typeof api.run !== 'function') return;
    stop();
    before(api, 'emit', (_, name, plan) => name === 'run' && begin(api, plan));
  });
}

/**
 * @param {any} api
 * @param {{files: string[], status: any}} plan
 */
function begin(api, { files, status }) {
  if (!events.startRunner('ava')) return;
  events.enterTests(process.cwd());
  if (selects) narrow(api.options, files, status);
  if (files.length === 0) events.endRunner();
  before(status, 'emitStateChange', (_, event) => take(event));
}

/**
 * @param {{match: string[]}} options
 * @param {string[]} files those that ava is about to run
 * @param {any} status
 */
function narrow(options, files, status) {
  files.splice(0, files.length, ...files.filter(wantsFile));
  events.keepFiles(files);
  const names = files.map(wantedNames);
  const chosen = names.includes(undefined) ? [] : /** @type {string[]} */ (names.flat());
  // ava runs a title that matches any pattern. So adding ours beside the command's own would run more tests, not fewer.
  if (options.match.every((own) => own.startsWith('!'))) {
    options.match = [...options.match, ...(pattern && chosen.length === 0 ? [`*${pattern}*`] : chosen)];
  }
  const { suggestExitCode } = status;
  status.suggestExitCode = (/** @type {unknown} */ circumstances) =>
    files.length === 0 ? 0 : suggestExitCode.call(status, circumstances);
}

/** @param {any} error as ava passes it from a worker */
function problemOfAva(error) {
  if (error?.formattedError) return problemOf(error.formattedError);
  const details = (error?.formattedDetails ?? error?.values ?? []).map(
    (/** @type {any} */ detail) => `${detail.label}\n${detail.formatted}`,
  );
  const message = [error?.message, ...details].filter(Boolean).join('\n');
  return problemOf({ name: error?.name, message, stack: error?.stack });
}

/**
 * @param {string} file
 * @param {string} title
 * @param {Partial<events.Test>} result
 */
function finish(file, title, result) {
  events.endTest({ id: running.get(file)?.get(title), file, name: title, line: declaredAt(file, title), ...result });
  running.get(file)?.delete(title);
}

/**
 * @param {string | undefined} file
 * @param {import('../jsrunner/problem.js').Problem} problem
 */
function failFile(file, problem) {
  if (file) events.failFile(file, problem);
  else events.failOutside('ava', problem);
}

/** @param {any} event */
function take({ type, testFile: file, title, err, ...event }) {
  switch (type) {
    case 'selected-test': {
      if (event.skip || event.todo) return finish(file, title, { status: 'skipped' });
      // A test that spins is never heard of again, so it counts as started from here.
      const id = events.startTest({ file, name: title, line: declaredAt(file, title) });
      return running.set(file, (running.get(file) ?? new Map()).set(title, id));
    }
    case 'test-passed':
      return finish(file, title, { status: event.knownFailing ? 'skipped' : 'passed', duration_ms: event.duration });
    case 'test-failed': {
      const problem = { ...problemOfAva(err), output: event.logs?.join('\n') };
      return finish(file, title, { status: 'failed', duration_ms: event.duration, problem });
    }
    case 'hook-failed':
    case 'uncaught-exception':
    case 'unhandled-rejection':
    case 'internal-error':
      return failFile(file, problemOfAva(err));
    case 'process-exit':
      return failFile(file, problemOf({ message: 'a test called process.exit()', stack: event.stack }));
    case 'worker-finished': // with --fail-fast, or after a hook has failed, some tests never run
      return running.get(file)?.forEach((_, name) => finish(file, name, { status: 'skipped' }));
    case 'timeout':
      return timeOut(event.period);
    case 'end':
      return events.endRunner();
    default:
      return undefined;
  }
}

/** @param {number} period for which ava has heard nothing */
function timeOut(period) {
  const problem = problemOf(`ava gave up after ${period} ms in which no test ended`, 'timeout');
  for (const [file, titles] of running) {
    for (const title of titles.keys()) guarded(finish)(file, title, { status: 'failed', problem });
  }
}

module.exports = { attach };
//# sourceURL=gsd:ava/run.js
