// A counter cannot fall, so what a poorer channel reports first waits a little for a better account of the same work.
// `decide` says what waits and for how long. It is kept in a table that is saved with the totals, so a crash loses none.
import { promptOf } from './dedupe/amounts.ts';
import { PREFERRED_CHANNEL_MS, waitOf } from './dedupe/decide.ts';
import type { Session } from './session.ts';
import type { FleetState, Waiting } from './state.ts';

/** How long a call waits for the agent's own cost, before it is priced from the table. A longer turn shows its spending. */
const OWN_COST_MS = 300_000;

export function addWaiting({ waiting }: FleetState, key: string, item: Waiting): void {
  const items = waiting.get(key) ?? [];
  items.push(item);
  waiting.set(key, items);
}

/** Removes and returns the session's items that match. */
export function takeWaiting({ waiting }: FleetState, key: string, matches: (item: Waiting) => boolean): Waiting[] {
  const items = waiting.get(key) ?? [];
  const taken = items.filter(matches);
  if (taken.length === items.length) waiting.delete(key);
  else if (taken.length > 0)
    waiting.set(
      key,
      items.filter((item) => !matches(item)),
    );
  return taken;
}

export function countWaiting({ waiting }: FleetState): number {
  let count = 0;
  for (const items of waiting.values()) count += items.length;
  return count;
}

const isTotal = (item: Waiting): boolean => item.kind !== 'count' && item.call.calls !== undefined;

/** Totals come last, to add only what single calls have not. The largest is the likeliest to have been counted. */
const rankOf = (item: Waiting): number => (item.kind !== 'count' && isTotal(item) ? 1 / (1 + promptOf(item.call)) : 0);

/** Removes and returns what need wait no longer, in the order to count it. */
export function takeDue(state: FleetState, key: string, session: Session, now: number): Waiting[] {
  const isTotalDue = state.waiting
    .get(key)
    ?.some((item) => item.kind === 'call' && isTotal(item) && isDue(item, session, now));
  const due = takeWaiting(state, key, (item) => (isTotalDue && item.kind === 'call') || isDue(item, session, now));
  return due.sort((a, b) => rankOf(a) - rankOf(b));
}

function isDue(item: Waiting, session: Session, now: number): boolean {
  // The clock may have been set back.
  const waited = Math.abs(now - item.since);
  if (item.kind === 'call' && item.call.delayed) return waited >= waitOf(session, item.call);
  if (item.kind !== 'cost') return waited >= PREFERRED_CHANNEL_MS;
  // A hook may report the session's end just before its output gives the cost.
  const overAt = Math.max(session.ended?.at ?? session.goneAt ?? Number.POSITIVE_INFINITY, item.since);
  return waited >= OWN_COST_MS || now - overAt >= PREFERRED_CHANNEL_MS;
}
