import React from 'react';

/** @param {{name: string, stock: number, onBuy: (name: string) => void}} props */
export function Product({ name, stock, onBuy }) {
  return (
    <button disabled={stock === 0} onClick={() => onBuy(name)}>
      {stock === 0 ? `${name} is sold out` : `Buy ${name}`}
    </button>
  );
}
