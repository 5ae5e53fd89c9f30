// Decides which of a process's children get the preload. A script, a package
// manager or a task runner passes it on to all. A runner passes it only to its
// workers, and a test to none.
'use strict';

const { basename, delimiter, isAbsolute, join } = require('node:path');

const PRELOAD = `--require=${join(__dirname, 'preload.js')}`;
/** The program that adds the preload, and the folder in which it stands for `node`. */
const LAUNCHER = join(__dirname, 'hook');
const BIN = join(__dirname, 'bin');
const isHook = (/** @type {string} */ dir) => dir.startsWith(join(__dirname, '..'));
/** That folder, and those in which other hooks stand for Bun and Deno. */
const BINS = [...new Set([BIN, ...(process.env.PATH ?? '').split(delimiter).filter(isHook)])].join(delimiter);
/** The variables by which a package manager tells a script where Node is. */
const NODE_VARIABLES = ['NODE', 'npm_node_execpath'];

let passing = false;
/** @type {string[]} the launcher's arguments, while they are out of process.execArgv */
let hidden = [];

/** Takes the preload out of the arguments that fork gives to a child, and that tests can read. */
function hideFromForks() {
  const at = process.execArgv.indexOf(PRELOAD);
  if (at >= 0) hidden = process.execArgv.splice(at, process.execArgv[at + 1] === '--allow-fs-read=/opt/gsd' ? 3 : 1);
}

/** Lets the workers that a runner is about to fork have the preload. */
function showToForks() {
  process.execArgv.unshift(...hidden.splice(0));
}

/**
 * @param {unknown} file
 * @returns {boolean} whether it names Node by its path, which the `node` on PATH would never see
 */
function isNode(file) {
  return typeof file === 'string' && isAbsolute(file) && (file === process.execPath || basename(file) === 'node');
}

/**
 * Has each call of a method go through change first, for as long as the preload is passed on.
 * @param {any} object
 * @param {string} method
 * @param {(args: any[]) => any[]} change
 */
function changeArguments(object, method, change) {
  object[method] = new Proxy(object[method], {
    apply: (original, self, args) => Reflect.apply(original, self, passing ? change(args) : args),
  });
}

/**
 * @param {string} pair NAME=VALUE
 * @returns {string} the same, but leading to the launcher where it leads to Node
 */
function towardLauncher(pair) {
  // Package managers put folders of their own first on PATH, and Yarn has a `node` in one.
  if (pair.startsWith('PATH=') && !pair.startsWith(`PATH=${BINS}`)) return pair.replace('=', `=${BINS}${delimiter}`);
  const name = NODE_VARIABLES.find((variable) => pair === `${variable}=${process.execPath}`);
  return name ? `${name}=${join(BIN, 'node')}` : pair;
}

/** From now on, gives the preload to every child process. */
function passOn() {
  if (process.platform === 'win32') return;
  passing = true;
  // Yarn starts each tool through a shell script of its own, which names Node by this path.
  if (/^yarn\b/.test(basename(process.argv[1] ?? ''))) process.execPath = join(BIN, 'node');
  const childProcess = require('node:child_process');
  changeArguments(childProcess.ChildProcess.prototype, 'spawn', ([options]) => {
    if (options.envPairs.some((/** @type {string} */ pair) => pair.startsWith('GSD_TEST_FILE='))) return [options];
    const envPairs = options.envPairs.map(towardLauncher);
    if (!isNode(options.file)) return [{ ...options, envPairs }];
    return [{ ...options, envPairs, file: LAUNCHER, args: [LAUNCHER, options.file, ...options.args.slice(1)] }];
  });
  for (const method of ['spawnSync', 'execFileSync']) {
    changeArguments(childProcess, method, ([file, args, ...rest]) =>
      isNode(file) && Array.isArray(args) ? [LAUNCHER, [file, ...args], ...rest] : [file, args, ...rest],
    );
  }
}

/** @typedef {{file: string, args: string[], envPairs: string[], cwd?: string}} SpawnOptions */

/**
 * Calls listener before each child process starts. If it returns options, those are used instead.
 * @param {(options: SpawnOptions, child: import('child_process').ChildProcess) => SpawnOptions | undefined} listener
 */
function onSpawn(listener) {
  const prototype = /** @type {any} */ (require('node:child_process').ChildProcess.prototype);
  prototype.spawn = new Proxy(prototype.spawn, {
    apply: (original, child, [options]) => Reflect.apply(original, child, [listener(options, child) ?? options]),
  });
}

/**
 * @param {string} name of a variable
 * @param {string} value
 * @returns {string} the value as it would be without the hooks
 */
function unhooked(name, value) {
  if (name === 'PATH') return value.split(delimiter).filter((dir) => !isHook(dir)).join(delimiter);
  return NODE_VARIABLES.includes(name) && isHook(value) ? process.execPath : value;
}

/** @param {string[]} envPairs NAME=VALUE */
function withoutHooks(envPairs) {
  return envPairs.map((pair) => pair.replace(/^(\w+)=(.*)/, (_, name, value) => `${name}=${unhooked(name, value)}`));
}

/** Stops giving the preload to children, and leaves no sign of it. */
function keepFromChildren() {
  passing = false;
  for (const name of ['PATH', ...NODE_VARIABLES]) {
    if (process.env[name]) process.env[name] = unhooked(name, process.env[name]);
  }
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(join(__dirname, '..'))) Object.defineProperty(require.cache, file, { enumerable: false });
  }
}

module.exports = { hideFromForks, keepFromChildren, onSpawn, passOn, showToForks, withoutHooks };
//# sourceURL=gsd:jsrunner/spawn.js
