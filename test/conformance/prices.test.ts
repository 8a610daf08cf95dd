// An agent's default model is what most people run, so a new recording of it must not come without a price.
import { expect, test } from 'vitest';
import { createModelTable } from '../../src/prices/table.ts';
import { RECORDED } from '../support/scenarios.ts';

/** Names that were made up for a recording, of agents that have no default model. */
const MADE_UP = /^(?:acme\/)?(?:heron-2|wren-1)$|^shop-(?:large|small)$/;
const USAGE = { input: 1, cache_read: 1, cache_write: 1, cache_write_1h: 0, output: 1 };

const models = new Set(
  RECORDED.flatMap(({ scenarios }) => scenarios.flatMap(({ truth }) => truth.requests.map(({ model }) => model))),
);

test.each([...models].filter((model) => !MADE_UP.test(model)))('%s, which a recording calls, has a price', (model) => {
  expect(createModelTable({}).cost(model, USAGE, 3)).toBeGreaterThan(0);
});
