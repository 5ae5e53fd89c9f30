/** @typedef {{ cents: number, quantity: number }} Item */

/**
 * @param {Item[]} items
 * @param {number} [percentOff]
 * @returns {number} the price in cents
 */
export function total(items, percentOff = 0) {
  if (percentOff < 0 || percentOff > 100) throw new RangeError('a discount is between 0 and 100');
  const cents = items.reduce((sum, item) => sum + item.cents * item.quantity, 0);
  return Math.round(cents * (1 - percentOff / 100));
}
