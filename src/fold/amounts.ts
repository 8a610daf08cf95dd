// A call's amounts as a row of numbers. Rows are reused and changed in place, since a history has millions of calls.
import type { EventOf } from '../events/event.ts';
import { AMOUNTS } from './dedupe/id-index.ts';

export type Amounts = Float64Array;

export const CALLS = 0;
export const INPUT = 1;
export const CACHE_READ = 2;
export const CACHE_WRITE = 3;
export const OUTPUT = 4;
export const COST = 5;
/** The columns from `INPUT` on. */
export const TOKEN_TYPES = ['input', 'cache_read', 'cache_write', 'output'] as const;

export function newAmounts(): Amounts {
  return new Float64Array(AMOUNTS);
}

export function setAmounts(amounts: Amounts, call: EventOf<'model_call'>, cost: number | undefined): void {
  amounts[CALLS] = call.calls ?? 1;
  amounts[INPUT] = call.input ?? 0;
  amounts[CACHE_READ] = call.cache_read ?? 0;
  amounts[CACHE_WRITE] = call.cache_write ?? 0;
  amounts[OUTPUT] = call.output ?? 0;
  amounts[COST] = cost ?? 0;
}

/** Whether any column from `start` up to, but not including, `end` is not zero. */
export function hasAny(amounts: Amounts, start = CALLS, end = AMOUNTS): boolean {
  for (let column = start; column < end; column++) if (amounts[column] !== 0) return true;
  return false;
}
