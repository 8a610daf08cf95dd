// What a model charges, and the arithmetic of one call.
import type { Usage } from '../events/event.ts';

/** US dollars per million tokens. A step applies to the whole of a call whose prompt is longer than its start. */
export type Rate = number | { base: number; tiers: readonly { start: number; price: number }[] };

export interface Rates {
  input?: Rate;
  output?: Rate;
  cache_read?: Rate;
  cache_write?: Rate;
  /** US dollars per thousand searches. */
  web_search?: number;
}

/** One model's entry in a price list. */
export interface Listing {
  window?: number;
  /** The standard rates at a time in epoch milliseconds, or the newest if the time is not known. */
  ratesAt(time: number | undefined): Rates;
  /** The rates of a service tier, beside the standard ones of the same day. */
  tierAt?(tier: string, time: number | undefined): { rates: Rates; standard: Rates } | undefined;
}

const HOUR_CACHE_WRITE_TIMES_INPUT = 2;

/** In US dollars. NaN if the call used a type of token that has no price. */
export function costOfTokens(rates: Rates, usage: Usage, promptTokens: number): number {
  const hourWrites = Math.min(usage.cache_write_1h, usage.cache_write);
  const millionths =
    charge(rates.input, usage.input + hourWrites * HOUR_CACHE_WRITE_TIMES_INPUT, promptTokens) +
    charge(rates.cache_read, usage.cache_read, promptTokens) +
    charge(rates.cache_write, usage.cache_write - hourWrites, promptTokens) +
    charge(rates.output, usage.output, promptTokens);
  return millionths / 1e6;
}

function charge(rate: Rate | undefined, tokens: number, promptTokens: number): number {
  if (tokens === 0) return 0;
  if (typeof rate !== 'object') return tokens * (rate ?? Number.NaN);
  return tokens * (rate.tiers.findLast((tier) => promptTokens > tier.start)?.price ?? rate.base);
}

/** Puts `own` rates over listed ones. */
export function withOwnRates(listed: Rates, own: Rates): Rates {
  const input = own.input ?? listed.input;
  // A listed model with no cache price has no cache discount. For an unlisted one that would be a guess.
  const undiscounted = listed.input === undefined ? undefined : input;
  return {
    input,
    output: own.output ?? listed.output,
    cache_read: own.cache_read ?? listed.cache_read ?? undiscounted,
    cache_write: own.cache_write ?? listed.cache_write ?? undiscounted,
    web_search: own.web_search ?? listed.web_search,
  };
}
