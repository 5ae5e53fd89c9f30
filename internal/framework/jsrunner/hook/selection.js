// The files and tests that the user chose, for runners whose own flags cannot say it exactly.
'use strict';

/**
 * From file or folder to the names of its chosen tests; with none, all are.
 * @type {Record<string, string[] | null> | undefined}
 */
const chosen = process.env.GSD_SELECTION ? JSON.parse(process.env.GSD_SELECTION) : undefined;

/**
 * @param {string} file
 * @returns {string} as gsd spells it: with no drive, and with slashes
 */
function spelled(file) {
  return process.platform === 'win32' ? file.replace(/^C:/i, '').replaceAll('\\', '/') : file;
}

/**
 * @param {string} file
 * @returns {boolean}
 */
function wantsFile(file) {
  return !chosen || spelled(file) in chosen || Object.keys(chosen).some((dir) => spelled(file).startsWith(`${dir}/`));
}

/**
 * @param {string} file
 * @returns {string[] | undefined} if only some of its tests are wanted
 */
function wantedNames(file) {
  return chosen?.[spelled(file)] ?? undefined;
}

module.exports = { selects: chosen !== undefined, wantedNames, wantsFile };
//# sourceURL=gsd:jsrunner/selection.js
