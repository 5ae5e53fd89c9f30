// The files and tests that the user chose, for runners whose own flags cannot say it exactly.
'use strict';

/**
 * From file or folder to the names of its chosen tests; with none, all are.
 * @type {Record<string, string[] | null> | undefined}
 */
const chosen = process.env.GSD_SELECTION ? JSON.parse(process.env.GSD_SELECTION) : undefined;

/**
 * @param {string} file
 * @returns {boolean}
 */
function wantsFile(file) {
  return !chosen || file in chosen || Object.keys(chosen).some((dir) => file.startsWith(`${dir}/`));
}

/**
 * @param {string} file
 * @returns {string[] | undefined} if only some of its tests are wanted
 */
function wantedNames(file) {
  return chosen?.[file] ?? undefined;
}

module.exports = { selects: chosen !== undefined, wantedNames, wantsFile };
//# sourceURL=gsd:nodetest/selection.js
