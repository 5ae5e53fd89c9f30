// The first of each project's setupFiles.
import { createRequire } from 'node:module';
// @ts-expect-error -- the project's own copy
import { beforeEach } from 'vitest';

/** @type {typeof import('./worker.js')} */
const worker = createRequire(import.meta.url)('./worker.js');

// vitest reads the parameter's source to learn which fixtures a hook needs.
beforeEach((/** @type {any} */ { task, onTestFinished }) => worker.start(task, onTestFinished));
