// A refresh changes the price list of the whole process, so these tests have a file to themselves.
import { expect, it } from 'vitest';
import { refreshPrices } from '../src/prices/price-list.ts';
import { createModelTable } from '../src/prices/table.ts';

const table = createModelTable({});
const inputPrice = (model) =>
  table.cost(model, { input: 1e6, cache_read: 0, cache_write: 0, cache_write_1h: 0, output: 0 }, 0);

it.each([
  ['an error status', () => new Response('', { status: 503 })],
  ['a web page', () => new Response('<html>')],
  ['an empty list', () => Response.json([])],
  ['a list of something else', () => Response.json([{ id: 'anthropic' }])],
  ['no answer', () => Promise.reject(new Error('offline'))],
])('keeps the bundled prices after %s', async (_, respond) => {
  await expect(refreshPrices(async () => respond())).rejects.toThrow();
  expect(inputPrice('claude-sonnet-4-5')).toBe(3);
});

it('prices a model that was unknown or in the supplement before the refresh, and leaves a faulty entry unpriced', async () => {
  const entry = (id, input_mtok) => ({ id, match: { equals: id }, context_window: 5000, prices: { input_mtok } });
  const models = [entry('claude-new-9', 11), entry('claude-faulty-9', -1), entry('claude-opus-5-6', 7)];
  expect(inputPrice('claude-new-9')).toBeUndefined();
  expect(inputPrice('claude-opus-5-6')).toBe(4);

  await refreshPrices(async () => Response.json([{ id: 'anthropic', model_match: { contains: 'claude' }, models }]));

  expect(inputPrice('claude-new-9')).toBe(11);
  expect(inputPrice('claude-opus-5-6')).toBe(7);
  expect(table.knownWindow('claude-new-9')).toBe(5000);
  expect(inputPrice('claude-faulty-9')).toBeUndefined();
});
