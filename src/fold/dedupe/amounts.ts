import type { EventOf } from '../../events/event.ts';

export const TOKEN_TYPES = ['input', 'cache_read', 'cache_write', 'output'] as const;

/** What one model call, or several, came to. The cost is in US dollars. */
export type Amounts = Readonly<Record<'calls' | (typeof TOKEN_TYPES)[number] | 'cost', number>>;

export const NO_AMOUNTS: Amounts = { calls: 0, input: 0, cache_read: 0, cache_write: 0, output: 0, cost: 0 };

export function amountsOf(call: EventOf<'model_call'>, cost = 0): Amounts {
  const { calls = 1, input = 0, cache_read = 0, cache_write = 0, output = 0 } = call;
  return { calls, input, cache_read, cache_write, output, cost };
}

// These three are spelled out, because one function that takes the operation makes the fold about a tenth slower.

export function sum(a: Amounts, b: Amounts): Amounts {
  return {
    calls: a.calls + b.calls,
    input: a.input + b.input,
    cache_read: a.cache_read + b.cache_read,
    cache_write: a.cache_write + b.cache_write,
    output: a.output + b.output,
    cost: a.cost + b.cost,
  };
}

/** How far each amount of `a` is above that of `b`. */
export function excess(a: Amounts, b: Amounts): Amounts {
  return {
    calls: Math.max(0, a.calls - b.calls),
    input: Math.max(0, a.input - b.input),
    cache_read: Math.max(0, a.cache_read - b.cache_read),
    cache_write: Math.max(0, a.cache_write - b.cache_write),
    output: Math.max(0, a.output - b.output),
    cost: Math.max(0, a.cost - b.cost),
  };
}

export function least(a: Amounts, b: Amounts): Amounts {
  return {
    calls: Math.min(a.calls, b.calls),
    input: Math.min(a.input, b.input),
    cache_read: Math.min(a.cache_read, b.cache_read),
    cache_write: Math.min(a.cache_write, b.cache_write),
    output: Math.min(a.output, b.output),
    cost: Math.min(a.cost, b.cost),
  };
}

export function promptOf({ input = 0, cache_read = 0, cache_write = 0 }: Partial<Amounts>): number {
  return input + cache_read + cache_write;
}

export function isZero(amounts: Amounts): boolean {
  return amounts.calls + promptOf(amounts) + amounts.output + amounts.cost === 0;
}
