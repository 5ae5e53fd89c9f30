// Prints the open handles and the stack of a stuck Node process: node probe.js PID
// It asks the process's inspector, which answers even during an endless loop.
'use strict';

const { existsSync, readFileSync, readdirSync, readlinkSync } = require('node:fs');
const { get } = require('node:http');
const { SourceMap } = require('node:module');
const { json } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');

const { MAPPINGS_FILE } = require('./events.js');
const { withPaths } = require('./problem.js');

/** An idle thread never pauses. One that is busy does so within this time of being asked. */
const PAUSE_MS = 150;
const MAX_FRAMES = 30;

const pid = Number(process.argv[2]);
const savedMappings = existsSync(MAPPINGS_FILE) ? JSON.parse(readFileSync(MAPPINGS_FILE, 'utf8')) : {};

/** @returns {number[]} the ports on which the process listens at 127.0.0.1 */
function listeningPorts() {
  const links = readdirSync(`/proc/${pid}/fd`).map((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return ''; // closed meanwhile
    }
  });
  return readFileSync(`/proc/${pid}/net/tcp`, 'latin1')
    .split('\n')
    .map((row) => row.trim().split(/\s+/))
    .filter(([, local, , state, , , , , , inode]) => state === '0A' && local.startsWith('0100007F:') && links.includes(`socket:[${inode}]`))
    .map(([, local]) => parseInt(local.split(':')[1], 16));
}

/** @returns {Promise<string>} the inspector's address, once it has been opened */
async function openInspector() {
  const known = listeningPorts();
  process.kill(pid, 'SIGUSR1');
  for (;;) {
    const port = listeningPorts().find((p) => !known.includes(p));
    if (port) {
      const response = await new Promise((resolve) => get({ host: '127.0.0.1', port, path: '/json' }, resolve));
      return /** @type {any} */ (await json(response))[0].webSocketDebuggerUrl;
    }
    await sleep(5);
  }
}

/**
 * @param {string} file
 * @param {string} url that the file's code gives for its source map
 * @returns {SourceMap | undefined}
 */
function sourceMapOf(file, url) {
  if (url.startsWith('data:')) return new SourceMap(JSON.parse(Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString()));
  const mappings = savedMappings[file];
  return mappings && new SourceMap(/** @type {any} */ ({ version: 3, sources: [file], names: [], mappings }));
}

/** The conversation with one thread. */
class Thread {
  /** @param {(message: string) => void} send */
  constructor(send) {
    this.send = send;
    this.lastID = 0;
    /** @type {Map<number, (result: any) => void>} */
    this.waiting = new Map();
    /** @type {Map<string, {url: string, sourceMapURL?: string}>} */
    this.scripts = new Map();
    /** @type {Map<string, Thread>} */
    this.workers = new Map();
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @returns {Promise<any>}
   */
  call(method, params) {
    const id = ++this.lastID;
    this.send(JSON.stringify({ id, method, params }));
    return new Promise((resolve) => this.waiting.set(id, resolve));
  }

  /**
   * @param {string} message
   * @returns {unknown}
   */
  receive(message) {
    const { id, result, method, params } = JSON.parse(message);
    switch (method) {
      case undefined:
        return this.waiting.get(id)?.(result);
      case 'Debugger.scriptParsed':
        return this.scripts.set(params.scriptId, params);
      case 'Debugger.paused':
        for (const frame of params.callFrames.slice(0, MAX_FRAMES)) this.print(frame);
        return this.call('Debugger.disable');
      case 'NodeWorker.attachedToWorker': {
        const { sessionId } = params;
        return this.workers.set(sessionId, new Thread((text) => this.call('NodeWorker.sendMessageToWorker', { sessionId, message: text })));
      }
      case 'NodeWorker.receivedMessageFromWorker':
        return this.workers.get(params.sessionId)?.receive(params.message);
    }
  }

  /** @returns {Promise<unknown>} once the thread has been asked to pause */
  pause() {
    this.call('Debugger.enable');
    return this.call('Debugger.pause');
  }

  /** @param {{functionName: string, location: {scriptId: string, lineNumber: number, columnNumber: number}}} frame */
  print({ functionName, location }) {
    const { url = '', sourceMapURL = '' } = this.scripts.get(location.scriptId) ?? {};
    if (!url || /^(node|gsd):/.test(url)) return;
    let { lineNumber: line, columnNumber: column } = location;
    const origin = sourceMapOf(withPaths(url), sourceMapURL)?.findEntry(line, column);
    if (origin && 'originalLine' in origin) [line, column] = [origin.originalLine, origin.originalColumn];
    console.log(`    at ${functionName || '<anonymous>'} (${withPaths(url)}:${line + 1}:${column + 1})`);
  }
}

async function main() {
  const address = openInspector();
  const Socket = WebSocket; // loads while the inspector opens
  const socket = new Socket(await address);
  const thread = new Thread((message) => socket.send(message));
  socket.onmessage = ({ data }) => thread.receive(data);
  await new Promise((resolve) => (socket.onopen = resolve));

  // A busy thread is slow to answer, so nothing waits its turn.
  await Promise.all([
    thread
      .call('Runtime.evaluate', { expression: 'process[Symbol.for("gsd.openHandles")]().join(", ")' })
      .then(({ result }) => result.value && console.log(`handles: ${result.value}`)),
    thread.call('NodeWorker.enable', { waitForDebuggerOnStart: false }).then(() => Promise.all([...thread.workers.values()].map((worker) => worker.pause()))),
    thread.pause(),
  ]);
  await sleep(PAUSE_MS);
  process.exit();
}

main();
