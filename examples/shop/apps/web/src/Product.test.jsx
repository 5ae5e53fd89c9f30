import { fireEvent, render, screen } from '@testing-library/react';
import React from 'react';
import { expect, test, vi } from 'vitest';
import { Product } from './Product.jsx';

test('buys a product that is in stock', () => {
  const onBuy = vi.fn();
  render(<Product name="tea" stock={1} onBuy={onBuy} />);
  fireEvent.click(screen.getByText('Buy tea'));
  expect(onBuy).toHaveBeenCalledWith('tea');
});

test('does not offer one that is sold out', () => {
  render(<Product name="jam" stock={0} onBuy={vi.fn()} />);
  expect(screen.getByText('jam is sold out').disabled).toBe(true);
});
