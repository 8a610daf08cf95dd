// Tells which `token_count` rows are calls. Their running total does not only grow: it is repeated, it restarts or
// falls back to an earlier base, and two totals can alternate in one file.
import { pushBounded } from '../kit/decoding.ts';
import { asObject, type JsonObject } from '../kit/json.ts';
import type { Thread } from './state.ts';
import { growthOf, readTokens, sumOf, type Tokens } from './tokens.ts';

const MAX_RECENT_TOTALS = 16;

interface Counted {
  tokens: Tokens;
  /** Tells the call from the others of its turn. */
  key: string;
}

/** Follows the running total, and gives the call that moved it. */
export function advanceTotal(thread: Thread, info: JsonObject | undefined): Counted | undefined {
  const totalUsage = asObject(info?.total_token_usage);
  if (totalUsage === undefined) return undefined;
  const lastUsage = asObject(info?.last_token_usage);
  const before = thread.total;
  const total = readTokens(totalUsage);
  const tokens = lastUsage ? readTokens(lastUsage) : growthOf(total, before);
  const sum = sumOf(total);
  const last = sumOf(tokens);
  if (before && sum === sumOf(before)) return undefined;

  thread.recentTotals ??= [];
  const recent = thread.recentTotals;
  const hasResponse = thread.answered || thread.recordsCalls;
  const equals = recent.filter(([each]) => each === sum);
  // After a response, a total can match an earlier one by chance, but hardly with the same call, unless it restarted.
  const isStale = hasResponse ? sum !== last && equals.some(([, each]) => each === last) : equals.length > 0;
  if (isStale) return undefined;

  // A compaction shows no response, but adds exactly its own tokens to a known total.
  // A fork's first total only repeats its parent's.
  const base = sum - last;
  const followsOn = before
    ? base === 0 || base === sumOf(before) || recent.some(([each]) => each === base)
    : !thread.inheritsTotal;
  thread.total = total;
  pushBounded(recent, [sum, last], MAX_RECENT_TOTALS);
  if (last === 0 || !(hasResponse || followsOn)) return undefined;
  return { tokens, key: equals.some(([, each]) => each !== last) ? `${sum}:${last}` : String(sum) };
}
