// A connection to a process's inspector. It frames its own messages because
// Node's WebSocket takes a good part of the probe's one second to load.
'use strict';

const { once } = require('node:events');
const { get } = require('node:http');
const { json } = require('node:stream/consumers');

const FINAL_TEXT = 0x81;
const MASKED = 0x80;
/** In place of a length, these say that it follows in two bytes, or in eight. */
const MEDIUM = 126;
const LONG = 127;

/**
 * @param {string} text under 64 KiB
 * @returns {Buffer} a frame whose mask is zero
 */
function frame(text) {
  const body = Buffer.from(text);
  const isShort = body.length < MEDIUM;
  const length = isShort ? [MASKED | body.length] : [MASKED | MEDIUM, body.length >> 8, body.length & 0xff];
  return Buffer.concat([Buffer.from([FINAL_TEXT, ...length, 0, 0, 0, 0]), body]);
}

/**
 * @param {Buffer} data
 * @returns {{start: number, end: number} | undefined} where the text of the first frame is, if all of it is there
 */
function firstText(data) {
  const start = { [MEDIUM]: 4, [LONG]: 10 }[data[1]] ?? 2;
  if (data.length < start) return undefined;
  const lengthBytes = Math.min(start - 2, 4); // no message needs the first four bytes of a long length
  const end = start + (lengthBytes === 0 ? data[1] : data.readUIntBE(start - lengthBytes, lengthBytes));
  return end <= data.length ? { start, end } : undefined;
}

/**
 * @param {number} port
 * @param {(message: any) => void} receive
 * @returns {Promise<(text: string) => void>} sends a message
 */
async function connect(port, receive) {
  const at = { host: '127.0.0.1', port, agent: false };
  const [targets] = await once(get({ ...at, path: '/json' }), 'response');
  const [{ id }] = /** @type {{id: string}[]} */ (await json(targets));
  const headers = {
    Connection: 'Upgrade',
    Upgrade: 'websocket',
    'Sec-WebSocket-Version': 13,
    'Sec-WebSocket-Key': Buffer.alloc(16).toString('base64'),
  };
  const [, socket] = await once(get({ ...at, path: `/${id}`, headers }), 'upgrade');
  socket.setNoDelay();

  let data = Buffer.alloc(0);
  socket.on('data', (/** @type {Buffer} */ more) => {
    data = Buffer.concat([data, more]);
    for (let text = firstText(data); text; text = firstText(data)) {
      receive(JSON.parse(data.toString('utf8', text.start, text.end)));
      data = data.subarray(text.end);
    }
  });
  return (text) => socket.write(frame(text));
}

module.exports = { connect };
