// Finds where a test is declared, for frameworks that would have to take a stack trace of each to know.
'use strict';

const { readFileSync } = require('node:fs');

const DECLARATION = /\b(?:it|test|specify)(?:\.\w+)*\(\s*(['"`])((?:\\.|(?!\1).)*)\1|\n/g;

/** @type {Map<string, Map<string, number | undefined>>} */
const files = new Map();

/**
 * @param {string} file
 * @returns {Map<string, number | undefined>} the line of each title that is a plain string, and is not used twice
 */
function index(file) {
  const titles = new Map();
  let source = '';
  try {
    source = readFileSync(file, 'utf8');
  } catch {
    // The test has no file of its own.
  }
  let line = 1;
  for (const [text, , literal] of source.matchAll(DECLARATION)) {
    const title = literal?.replace(/\\(.)/g, '$1');
    if (title !== undefined) titles.set(title, titles.has(title) ? undefined : line);
    line += text.split('\n').length - 1;
  }
  return titles;
}

/**
 * @param {string} file
 * @param {string} title
 * @returns {number | undefined} the line, if just one test of the file has that title
 */
function declaredAt(file, title) {
  if (!files.has(file)) files.set(file, index(file));
  return files.get(file)?.get(title);
}

module.exports = { declaredAt };
//# sourceURL=gsd:jsrunner/lines.js
