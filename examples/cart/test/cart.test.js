import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { total } from '../src/cart.js';

describe('total', () => {
  it('adds up the items', () => {
    assert.equal(total([{ cents: 250, quantity: 2 }, { cents: 99, quantity: 1 }]), 599);
  });

  it('rounds a discount to the nearest cent', () => {
    assert.equal(total([{ cents: 999, quantity: 1 }], 25.2), 747);
    assert.equal(total([{ cents: 999, quantity: 1 }], 50), 500);
  });

  it('refuses a discount over 100%', () => {
    assert.throws(() => total([], 101), RangeError);
  });
});
