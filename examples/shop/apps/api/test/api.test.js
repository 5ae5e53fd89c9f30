// Each test empties the table, so two runs that shared a database would fail each other.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, beforeEach, test } from 'node:test';
import pg from 'pg';
import { createApi } from '../src/api.js';

const db = new pg.Pool({ connectionString: process.env.DATABASE_URL ?? 'postgres://shop:shop@localhost:5432/shop' });
const api = createApi(db).listen(0);
await once(api, 'listening');

/** @param {string} name */
const buy = (name) => fetch(`http://localhost:${api.address().port}/${name}`, { method: 'POST' });

beforeEach(() => db.query("TRUNCATE products; INSERT INTO products VALUES ('tea', 20)"));
after(() => Promise.all([api.close(), db.end()]));

test('a purchase lowers the stock', async () => {
  const response = await buy('tea');
  assert.deepEqual(await response.json(), { stock: 19 });
});

test('no more is sold than there is', async () => {
  const responses = await Promise.all(Array.from({ length: 30 }, () => buy('tea')));
  assert.equal(responses.filter((response) => response.ok).length, 20);
});
