// Turns what a test threw into the problem of its event.
'use strict';

const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters } = require('node:util');

/**
 * @typedef {object} Problem
 * @property {'assertion' | 'throw' | 'timeout' | 'setup' | 'teardown' | 'unknown'} class
 * @property {string} message
 * @property {string} [stack]
 * @property {string} [expected]
 * @property {string} [actual]
 * @property {string} [output]
 */

const MAX_CAUSES = 4;

/**
 * @param {string} text
 * @returns {string} the text with paths in place of file URLs
 */
function withPaths(text) {
  return text.replace(/file:\/\/\/[^\s?]+?(\?[^\s:]*)?(?=:\d+|\s|$)/g, (url) => fileURLToPath(url));
}

/**
 * @param {string} text a stack, or what Node prints when it crashes
 * @returns {string} its frames, led by the place that Node puts above a syntax error
 */
function frames(text) {
  const place = /^(\S.*:\d+)\n.*\n[ \t]*\^*\n/m.exec(text);
  const lines = text.split('\n').filter((line) => /^\s+at /.test(line) && !line.includes('gsd:'));
  return withPaths([...(place ? [`    at ${place[1]}`] : []), ...lines].join('\n'));
}

/**
 * @param {any} error
 * @param {number} [depth]
 * @returns {string}
 */
function messageOf(error, depth = 0) {
  if (typeof error === 'string') return error;
  if (typeof error?.message !== 'string') return inspect(error);
  const plain = !error.name || (error.message && /^(Error|\w*AssertionError)$/.test(error.name));
  const text = plain ? error.message : [error.name, error.message].filter(Boolean).join(': ');
  return error.cause && depth < MAX_CAUSES ? `${text}\nCaused by: ${messageOf(error.cause, depth + 1)}` : text;
}

/**
 * @param {any} comparison
 * @returns {{expected?: string, actual?: string}} the two sides, if their difference explains the failure
 */
function sides({ expected, actual, operator, showDiff }) {
  if (showDiff === false || /^(not|!=|fail|throws|rejects|doesNot|match|ifError)/.test(operator)) return {};
  if (operator === '==' && expected === true) return {}; // assert.ok
  const lines = typeof expected === 'string' && typeof actual === 'string' && (expected + actual).includes('\n');
  const options = { depth: 20, compact: false, sorted: true, maxArrayLength: 1000 };
  const show = (/** @type {any} */ value) => (lines ? value : inspect(value, options));
  const shown = { expected: show(expected), actual: show(actual) };
  return shown.expected === shown.actual ? {} : shown;
}

/**
 * @param {any} error anything that can be thrown
 * @param {Problem['class']} [kind] if the framework knows it
 * @returns {Problem}
 */
function problemOf(error, kind) {
  try {
    const stack = typeof error?.stack === 'string' ? error.stack : '';
    const asserted = error?.matcherResult || /Assertion/.test(error?.name);
    return {
      class: kind ?? (asserted ? 'assertion' : 'throw'),
      message: stripVTControlCharacters(messageOf(error)).trimEnd(),
      stack: frames(error?.message ? stack.replace(error.message, '') : stack),
      ...(asserted && sides(error.matcherResult ?? error)),
    };
  } catch {
    return { class: kind ?? 'unknown', message: 'a value was thrown that cannot be printed' };
  }
}

/**
 * @param {string} stderr of a process that died
 * @param {string} otherwise the message if Node printed no error there
 * @returns {Problem}
 */
function problemOfCrash(stderr, otherwise) {
  const text = stripVTControlCharacters(stderr);
  const heads = [...text.matchAll(/^\S.*:\d+\n.*\n[ \t]*\^*\n+/gm)];
  const head = heads[heads.length - 1];
  if (!head) return { class: 'unknown', message: otherwise, output: text };
  const message = text.slice(head.index + head[0].length).split(/\n\s+at |\n+Node\.js v/)[0];
  return {
    class: message.startsWith('AssertionError') ? 'assertion' : 'throw',
    message: withPaths(message.trim()),
    stack: frames(text.slice(head.index)),
    output: text.slice(0, head.index),
  };
}

/**
 * @param {string | undefined} hook the name of the hook that failed, such as beforeEach, if one did
 * @param {boolean} [timedOut]
 * @returns {Problem['class'] | undefined} the class of a failure, unless only the error can tell it
 */
function knownClass(hook, timedOut) {
  if (hook) return hook.includes('before') ? 'setup' : 'teardown';
  return timedOut ? 'timeout' : undefined;
}

/** @param {(problem: Problem) => unknown} listener is called as the process exits, if an uncaught error is why */
function onCrash(listener) {
  process.on('uncaughtExceptionMonitor', (error) => {
    if (process.listenerCount('uncaughtException') === 0) listener(problemOf(error));
  });
}

module.exports = { knownClass, onCrash, problemOf, problemOfCrash, withPaths };
//# sourceURL=gsd:jsrunner/problem.js
