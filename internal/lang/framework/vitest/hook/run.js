// Reports a run of vitest from its main process. It listens where vitest calls
// its reporters, since one added by a flag would replace those of the project.
'use strict';

const { existsSync, readdirSync } = require('node:fs');
const { basename, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const events = require('../jsrunner/events.js');
const { before, guarded, onAssign, onRejection } = require('../jsrunner/intercept.js');
const { tail } = require('../jsrunner/output.js');
const { knownClass, problemOf } = require('../jsrunner/problem.js');
const { leadsShards, narrowPattern, selects, skipsThresholds, wantsFile } = require('../jsrunner/selection.js');
const { isFinal, isLeftToWorker, locate, settle, unsettled } = require('./tasks.js');

/** @typedef {import('./tasks.js').Task} Task */

/** @param {string} dir of the vitest that is about to run */
function attach(dir) {
  const dist = join(dir, 'dist');
  const dashes = process.argv.indexOf('--');
  const endOfOptions = dashes < 0 ? process.argv.length : dashes;
  if (!process.argv.includes('--run')) process.argv.splice(endOfOptions, 0, '--run'); // it overrides --watch

  // The class is in a module that vitest is about to load anyway.
  for (const chunks of [join(dist, 'chunks'), join(dist, 'vendor')].filter(existsSync)) {
    for (const name of readdirSync(chunks)) {
      if (!/^cli-api\..*js$/.test(name)) continue;
      import(pathToFileURL(join(chunks, name)).href).then(guarded(findClass), () => {});
    }
  }
}

/** @param {Record<string, any>} chunk */
function findClass(chunk) {
  const Vitest = Object.values(chunk).find((value) => value?.name === 'Vitest');
  if (Vitest) return listen(Vitest.prototype);
  // Before version 3 it is not exported, but the next thing that vitest does is to construct it.
  const stop = onAssign(Object.prototype, 'mode', (object) => {
    if (object.constructor.name !== 'Vitest') return;
    stop();
    listen(Object.getPrototypeOf(object));
  });
}

/** @param {any} prototype */
function listen(prototype) {
  /** @type {Run | undefined} */
  let run;
  before(prototype, 'report', (vitest, event, ...args) => {
    if (event === 'onInit' && !run && events.startRunner('vitest')) run = new Run(vitest);
    if (run?.vitest === vitest) run?.on(event, args[0]);
  });
  onRejection(prototype, 'initializeGlobalSetup', (_, error) => {
    if (run) events.failOutside('global setup', problemOf(error, 'setup'));
  });
}

class Run {
  /** @param {any} vitest */
  constructor(vitest) {
    this.vitest = vitest;
    /** @type {Set<string>} the ids of tasks */
    this.reported = new Set();
    /** @type {Map<string, string>} by the id of a task */
    this.printed = new Map();
    this.finished = false;

    events.enterTests(process.cwd());
    for (const project of vitest.projects) {
      if (!project.config.browser?.enabled) addSetupFile(project);
    }
    if (selects) narrow(vitest);
    process.prependListener('exit', guarded(() => this.onExit()));
  }

  /**
   * @param {string} event
   * @param {any} first its first argument
   */
  on(event, first) {
    if (event === 'onUserConsoleLog') {
      this.printed.set(first.taskId, tail(this.printed.get(first.taskId) ?? '', first.content));
    } else if (event === 'onTaskUpdate') {
      for (const [id] of first) {
        const task = this.vitest.state.idMap.get(id);
        if (task && isFinal(task)) this.report(task);
      }
    } else if (event === 'onFinished' || event === 'onTestRunEnd') {
      this.finished = true;
    }
  }

  onExit() {
    const { config, state } = this.vitest;
    const files = state.getFiles();
    const complete = files.map((/** @type {Task} */ file) => this.report(file)).every(Boolean);
    for (const error of config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors()) {
      events.failOutside('unhandled error', problemOfError(error), error?.VITEST_TEST_PATH);
    }
    if (complete && (this.finished || files.length === 0)) events.endRunner();
  }

  /**
   * Reports a task and those in it, unless that has been done.
   * @param {Task} task
   * @param {boolean} [excused] whether a suite that it is in failed or was skipped
   * @returns {boolean} whether all of them had ended
   */
  report(task, excused = false) {
    if (this.reported.has(task.id)) return true;
    const { state, errors = [], duration } = task.result ?? {};
    const skipped = excused || ['skip', 'todo'].some((mode) => mode === task.mode || mode === state);
    if (task.filepath && isFinal(task)) {
      for (const id of Object.keys(unsettled(task))) settle(this.vitest.state.idMap.get(id));
    }
    if (task.tasks) {
      const failed = state === 'fail' && errors.length > 0;
      const reported = task.tasks.map((/** @type {Task} */ inner) => this.report(inner, skipped || failed));
      if (!reported.every(Boolean)) return false;
      if (failed) events.endTest({ ...locate(task), scope: 'suite', status: 'failed', problem: this.problem(task) });
    } else if (state === 'fail') {
      events.endTest({ ...locate(task), status: 'failed', duration_ms: duration, problem: this.problem(task) });
    } else if (state === 'pass') {
      if (!isLeftToWorker(task)) events.endTest({ ...locate(task), status: 'passed', duration_ms: duration });
    } else if (skipped) {
      events.endTest({ ...locate(task), status: 'skipped' });
    } else {
      return false;
    }
    this.reported.add(task.id);
    this.printed.delete(task.id);
    return true;
  }

  /**
   * @param {Task} task
   * @returns {import('../jsrunner/problem.js').Problem}
   */
  problem(task) {
    const { errors = [], hooks = {} } = task.result;
    const [hook] = Object.entries(hooks).find(([, state]) => state === 'run') ?? [];
    const timedOut = /^Test timed out/.test(errors[0]?.message);
    const problem = problemOfError(errors[0], knownClass(hook, timedOut));
    // The compiler gives the place of a syntax error only in its message.
    const line = task.filepath && /^:(\d+):\d+/.exec(problem.message.split(basename(task.filepath))[1])?.[1];
    if (line) problem.stack = `    at ${task.filepath}:${line}\n${problem.stack}`;
    return { ...problem, output: this.printed.get(task.id) };
  }
}

/**
 * @param {any} error as a worker sent it, with both sides of a comparison already printed
 * @param {import('../jsrunner/problem.js').Problem['class']} [kind]
 * @returns {import('../jsrunner/problem.js').Problem}
 */
function problemOfError(error, kind) {
  const problem = problemOf(error, kind);
  /** @type {{file: string, line: number, column: number}[]} */
  const mapped = error?.stacks ?? [];
  const frames = mapped
    .filter(({ file }) => !file.includes('/node:'))
    .map(({ file, line, column }) => `    at ${file}:${line}:${column}`);
  return {
    ...problem,
    stack: frames.join('\n') || problem.stack,
    expected: error?.diff && String(error.expected),
    actual: error?.diff && String(error.actual),
  };
}

/**
 * Has a project's workers report each test as it starts. In a browser, the main process reports alone.
 * @param {any} project
 */
function addSetupFile(project) {
  // A DOM environment loads files as a browser would, and Vite serves those only from its allowed folders.
  (project.vite ?? project.server).config.server.fs.allow.push(__dirname);
  project.config.setupFiles = [join(__dirname, 'setup.mjs'), ...project.config.setupFiles];
}

/**
 * Keeps a run to the chosen tests, and skips its coverage threshold.
 * @param {any} vitest
 */
function narrow(vitest) {
  const projectConfigs = vitest.projects.map((/** @type {any} */ project) => project.config);
  for (const config of new Set([vitest.config, ...projectConfigs])) {
    const source = narrowPattern(config.testNamePattern?.source);
    if (source) config.testNamePattern = new RegExp(source, config.testNamePattern?.flags);
  }
  const coverage = vitest.coverageProvider?.options;
  if (skipsThresholds && coverage?.thresholds) {
    coverage.thresholds = undefined;
    events.skipGate('the coverage threshold');
  }

  if (leadsShards && vitest.config.shard) events.skipGate("vitest's own --shard");

  // A selection may leave this vitest with no file, which must pass. But the setting also lets a file with no tests
  // pass, so it is put back as soon as a file is kept.
  const { passWithNoTests } = vitest.config;
  vitest.config.passWithNoTests = true;
  process.once('exit', () => {
    if (!passWithNoTests && vitest.state.getFiles().length === 0) events.excuseNoTests();
  });
  const keep = (/** @type {string[]} */ found) => {
    const files = found.filter(wantsFile);
    if (files.length > 0) vitest.config.passWithNoTests = passWithNoTests;
    events.keepFiles(files);
    return files;
  };
  for (const project of vitest.projects) {
    const { globTestFiles } = project;
    project.globTestFiles = async function (/** @type {unknown[]} */ ...args) {
      const found = await globTestFiles.apply(this, args);
      if (Array.isArray(found)) return keep(found);
      return { ...found, testFiles: keep(found.testFiles), typecheckTestFiles: keep(found.typecheckTestFiles) };
    };
  }
}

module.exports = { attach };
//# sourceURL=gsd:vitest/run.js
