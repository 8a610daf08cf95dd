import { describe, expect, test } from 'vitest';
import { call, fleet } from './support.ts';

const listed = (fields = {}) => call({ model: 'listed', ...fields });
const totalsOf = (...lines) => {
  const world = fleet(...lines);
  return ['model_calls_total', 'model_tokens_total', 'model_cost_usd_total'].map((name) => world.total(name));
};
const unpriced = (...lines) => fleet(...lines).total('model_unpriced_calls_total') ?? 0;

describe('responses that share a request', () => {
  const first = listed({ id: 'a', alias: 'r', input: 1024 });
  const second = listed({ id: 'b', alias: 'r', input: 2048 });

  test('are separate calls, also with equal counts, and their repeats are not', () => {
    expect(totalsOf(first, second, first, second)).toEqual([2, 3072, 3]);
    expect(totalsOf(first, { ...first, id: 'b' }, { ...first, id: 'c' })).toEqual([3, 3072, 3]);
  });

  test.each([1024, 2048, 3072])('count once beside a report of the request with %d tokens', (input) => {
    const request = listed({ id: 'r', input, delayed: true });
    expect(totalsOf(request, first, second)).toEqual([2, 3072, 3]);
    expect(totalsOf(first, second, request)).toEqual([2, 3072, 3]);
  });
});

// https://github.com/ccusage/ccusage/issues/1635
describe.each(['instance', 'alias'])('calls that share an id, with another %s', (field) => {
  const first = listed({ id: 'a', [field]: '1', input: 1024 });

  test('are separate if their prompts differ, and each may grow', () => {
    const second = { ...first, [field]: '2', input: 2048 };
    expect(totalsOf(first, second, first, { ...second, output: 1024 })).toEqual([2, 4096, 4]);
  });

  test('are one if their prompts are the same', () => {
    expect(totalsOf(first, { ...first, [field]: '2' })).toEqual([1, 1024, 1]);
  });

  test('are one if the first had none', () => {
    expect(totalsOf(listed({ id: 'a', input: 5 }), first)).toEqual([1, 1024, 1]);
  });
});

// https://github.com/ClaudeCodeUsage/ClaudeCodeUsage/issues/18
describe('a row of zeros', () => {
  const zeros = { id: 'a', input: 0, output: 0 };

  test("is not unpriced if a price or the agent's own figure follows", () => {
    expect(unpriced(listed(zeros), listed({ id: 'a', input: 5 }))).toBe(0);
    expect(unpriced(call(zeros), call({ id: 'a', input: 5, cost_usd: 1 }))).toBe(0);
  });

  test.each([{}, { cost_usd: 0 }])('with %o is unpriced, once, if counts with no price follow', (cost) => {
    const rows = [zeros, zeros, { id: 'a', input: 5 }, { id: 'a', input: 5, output: 9 }];
    expect(unpriced(...rows.map((row) => call({ ...row, ...cost })))).toBe(1);
  });

  test('is not a call that gives no counts, whose cost is unknown', () => {
    expect(unpriced(listed({ id: 'a' }))).toBe(1);
  });
});

describe('a total with no model and no number of calls', () => {
  const total = (input) => call({ id: 't', calls: 0, channel: 'totals', input });

  test('is one unpriced call each time it grows', () => {
    expect(unpriced(total(10), total(10), total(30))).toBe(2);
  });

  test('is none where single calls have covered it', () => {
    expect(unpriced(listed({ id: 'a', channel: 'calls', input: 10, role: 'auxiliary' }), total(10))).toBe(0);
  });
});
