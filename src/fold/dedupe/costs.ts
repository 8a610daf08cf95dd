// An agent may state what a session has cost, apart from its calls, which the price table prices one by one.
// Both are summed in the session's account, and the counter follows the higher sum. The sums by model only share out
// a rise, because channels may spell one model in different ways. A session is known here by its hash.
import type { EventOf } from '../../events/event.ts';
import { type Hash, hash64, memoize } from '../../events/hash.ts';
import { NO_AMOUNTS } from './amounts.ts';
import type { IdIndex } from './id-index.ts';

/** Two sums of the same fractions differ by less than this, in dollars. */
const ROUNDING = 1e-9;

/** Checkpoints hold these hashes, so what goes into them must never change. */
const keysOf = memoize((session: number) => ({
  priced: hash64(`priced\n${session}`),
  stated: hash64(`stated\n${session}`),
  /** What had been counted when a cost was last stated or overdue, or another account was last merged into this one. */
  counted: hash64(`counted\n${session}`),
  mergedInto: hash64(`merged\n${session}`),
}));
type Account = ReturnType<typeof keysOf>;

function holderOf(ids: IdIndex, session: number): number {
  let holder = session;
  for (let next: number | undefined = session; next !== undefined; next = ids.get(keysOf(next).mergedInto))
    holder = next;
  return holder;
}

function readSum(ids: IdIndex, sum: Hash): number {
  const row = ids.get(sum);
  return row === undefined ? 0 : ids.read(row).cost;
}

function raiseSum(ids: IdIndex, sum: Hash, cost: number): void {
  if (cost > 0) ids.raise(ids.rowOf(sum, 0), { ...NO_AMOUNTS, cost });
}

/** Returns the new sum. */
function addToSum(ids: IdIndex, sum: Hash, usd: number): number {
  return ids.addCost(ids.rowOf(sum, 0), usd);
}

const countedIn = (ids: IdIndex, { priced, counted }: Account): number =>
  Math.max(readSum(ids, priced), readSum(ids, counted));

/** Sessions that report the same call share an account, since a fork's copy may be priced before the parent's call. */
export function mergeAccounts(ids: IdIndex, session: number, other: number): void {
  const [leaver, holder] = [holderOf(ids, session), holderOf(ids, other)];
  if (leaver === holder) return;
  const [from, into] = [keysOf(leaver), keysOf(holder)];
  ids.add(from.mergedInto, holder);
  raiseSum(ids, into.counted, countedIn(ids, into) + countedIn(ids, from));
  for (const sum of ['priced', 'stated'] as const)
    raiseSum(ids, into[sum], readSum(ids, into[sum]) + readSum(ids, from[sum]));
}

/** Adds to what the session's calls have cost. Returns the part that no stated cost has covered. */
export function matchCallCost(ids: IdIndex, session: number, call: EventOf<'model_call'>, usd: number): number {
  const account = keysOf(holderOf(ids, session));
  const { priced, counted } = account;
  addToSum(ids, hash64(call.model ?? '', priced), usd);
  if (call.cost_follows) {
    // Its own figure is late or will never come, and those stated so far are for earlier turns.
    raiseSum(ids, counted, countedIn(ids, account) + usd);
    addToSum(ids, priced, usd);
    return usd;
  }
  const rise = addToSum(ids, priced, usd) - readSum(ids, counted);
  if (rise > usd - ROUNDING) return usd;
  return rise < ROUNDING ? 0 : rise;
}

/** Adds to the session's stated cost. Returns, by model, the part that its calls have not counted. */
export function matchStatedCost(ids: IdIndex, session: number, byModel: Record<string, number>): [string, number][] {
  const account = keysOf(holderOf(ids, session));
  const shares = Object.entries(byModel);
  const sumOf = (parts: [string, number][]): number => parts.reduce((sum, [, usd]) => sum + usd, 0);
  const stated = addToSum(ids, account.stated, sumOf(shares));
  const rise = stated - countedIn(ids, account);
  raiseSum(ids, account.counted, stated);
  const shortfalls = shares.flatMap(([model, usd]): [string, number][] => {
    const ahead = addToSum(ids, hash64(model, account.stated), usd) - readSum(ids, hash64(model, account.priced));
    return Math.min(usd, ahead) < ROUNDING ? [] : [[model, Math.min(usd, ahead)]];
  });
  const takers = shortfalls.length > 0 ? shortfalls : shares.filter(([, usd]) => usd > 0);
  return rise < ROUNDING ? [] : takers.map(([model, usd]) => [model, usd * (rise / sumOf(takers))]);
}
