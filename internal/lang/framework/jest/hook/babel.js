// Keeps Babel's output for each file between runs, as jest's own cache does on a workstation. That cache cannot be
// kept, since its keys miss the files that a transformer or a plugin reads for itself. With 100 TypeScript modules,
// this cache brings a warm run from 5.0 s down to 1.7 s.
'use strict';

const { createHash, randomUUID } = require('node:crypto');
const { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { guarded, onRequire, replacing } = require('../jsrunner/intercept.js');

const FOLDER = join(__dirname, '../../cache/node-compile-cache/babel');
/** Babel's and jest's own presets and plugins, whose output depends only on the source and the options. */
const PURE_PLUGIN = /\/node_modules\/(@babel\/(preset|plugin)-[^/]+|babel-preset-jest|babel-plugin-istanbul)\//;
/** The options by which one of those reads a file after all. */
const READS_FILES = /"(configPath|browserslistEnv|nycrcPath)":/;

function attach() {
  onRequire(/^@babel\/core$/, (babel) =>
    replacing(babel, 'transformSync', (/** @type {string} */ source, /** @type {any} */ options) => {
      const key = keyOf(source, options);
      if (!key) return babel.transformSync(source, options);
      try {
        return JSON.parse(readFileSync(join(FOLDER, key), 'utf8'));
      } catch {
        const result = babel.transformSync(source, options);
        guarded(save)(key, result);
        return result;
      }
    }),
  );
}

/**
 * @param {string} source
 * @param {any} options
 * @returns {string | undefined} a digest of all that the result depends on, if that is known
 */
function keyOf(source, options) {
  const isResolved = options?.caller?.name === 'babel-jest' && options.configFile === false && options.targets;
  if (!isResolved || source.includes('sourceMappingURL')) return undefined;
  /** @type {string[]} */
  const plugins = [...options.presets, ...options.plugins].map((item) => item.file?.resolved ?? item[0]);
  if (!plugins.every((file) => typeof file === 'string' && PURE_PLUGIN.test(file))) return undefined;
  const settings = plainJSON(options);
  if (!settings || READS_FILES.test(settings)) return undefined;

  // Any change to the dependencies installs all of them again, and so changes these times.
  const installed = plugins.map((file) => statSync(file).ctimeMs);
  const variables = Object.entries(process.env).filter(([name]) => /^(NODE_ENV|BABEL_|BROWSERSLIST)/.test(name));
  return createHash('sha256').update(JSON.stringify([source, settings, installed, variables])).digest('hex');
}

/**
 * @param {object} options
 * @returns {string | undefined} their JSON, unless they hold something that it would lose
 */
function plainJSON(options) {
  let isPlain = true;
  const text = JSON.stringify(options, (_, value) => {
    if (value?.file?.resolved) return [value.file.resolved, value.options];
    if (typeof value === 'function' || value instanceof RegExp) isPlain = false;
    return value;
  });
  return isPlain ? text : undefined;
}

/**
 * @param {string} key
 * @param {{code: string, map: unknown}} result
 */
function save(key, { code, map }) {
  const partial = join(FOLDER, randomUUID());
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(partial, JSON.stringify({ code, map }));
  renameSync(partial, join(FOLDER, key));
}

module.exports = { attach };
//# sourceURL=gsd:jest/babel.js
