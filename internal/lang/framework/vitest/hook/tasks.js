// What vitest's main process and its workers both need to know of a task.
'use strict';

const events = require('../jsrunner/events.js');
const { declaredAt } = require('../jsrunner/lines.js');

/** @typedef {any} Task a file, a suite or a test */

/**
 * @param {Task} task
 * @returns {events.Test}
 */
function locate(task) {
  const project = (task.file ?? task).projectName || undefined;
  if (task.filepath) return { ...events.wholeFile(task.filepath), project };
  const names = [];
  for (let t = task; t && !t.filepath; t = t.suite) if (t.name) names.unshift(t.name);
  const file = task.file.filepath;
  return { file, project, name: names.join(' > '), line: task.location?.line ?? declaredAt(file, task.name) };
}

/**
 * @param {Task} task
 * @returns {boolean} whether no hook or retry can change its result any more
 */
function isFinal({ result }) {
  return result?.duration !== undefined && ['pass', 'fail', 'skip'].includes(result.state);
}

/**
 * Returns the tests that a worker has started and not yet ended. The list travels to the main process in the file's
 * result, so that the main process can end the file's last test.
 * @param {Task} file
 * @returns {Record<string, string>} from the id of a task to that of its start
 */
function unsettled(file) {
  file.result.gsdUnsettled = file.result.gsdUnsettled ?? {};
  return file.result.gsdUnsettled;
}

/**
 * Ends a test that a worker started, and counts it if it passed.
 * @param {Task} task
 */
function settle(task) {
  const open = unsettled(task.file);
  const id = open[task.id];
  delete open[task.id];
  const { state, duration } = task.result;
  if (state === 'pass') events.endTest({ id, ...locate(task), status: 'passed', duration_ms: duration });
  else events.dismiss(id);
}

module.exports = {
  settle,
  unsettled,
  isFinal,
  locate,
  leaveToWorker: (/** @type {Task} */ task) => (task.result.gsdWorkerReports = true),
  isLeftToWorker: (/** @type {Task} */ task) => Boolean(task.result.gsdWorkerReports),
};
//# sourceURL=gsd:vitest/tasks.js
