import { createServer } from 'node:http';

/**
 * Returns a server on which POST /NAME buys one of a product.
 * @param {import('pg').Pool} db
 */
export function createApi(db) {
  return createServer(async (request, response) => {
    const { rows } = await db.query(
      'UPDATE products SET stock = stock - 1 WHERE name = $1 AND stock > 0 RETURNING stock',
      [request.url.slice(1)],
    );
    response.statusCode = rows.length > 0 ? 200 : 409;
    response.end(JSON.stringify(rows[0] ?? { error: 'sold out' }));
  });
}
