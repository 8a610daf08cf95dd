// The latest reading of each rate-limit window.
import type { EventOf } from '../events/event.ts';
import { memoize } from '../events/hash.ts';
import { isResent } from './dedupe/decide.ts';
import { labelValue } from './labels.ts';
import type { FleetState } from './state.ts';

const MAX_QUOTAS = 1000;

const keyOf = memoize((agent: string) =>
  memoize((profile: string) => memoize((window: string) => [agent, profile, window].join('\n'))),
);

export function noteQuota(state: FleetState, agent: string, event: EventOf<'quota'>): void {
  const { profile: reported = 'default' } = event;
  if (event.id !== undefined) {
    const sender = [agent, labelValue(reported), labelValue(event.window)].join('\n');
    if (isResent(state.ids, sender, event.type, event.id)) return;
  }
  const profile = state.totals.label('profile', reported);
  const window = state.totals.label('window', event.window);
  const key = keyOf(agent)(profile)(window);
  if (event.time < (state.quotas.get(key)?.at ?? 0)) return;
  const { limit, time } = event;
  if (limit !== undefined) {
    // The latest report of a limit has all of its windows, whichever file is read first.
    for (const [otherKey, other] of state.quotas) {
      if (other.agent !== agent || other.profile !== profile || (other.limit ?? limit) !== limit) continue;
      if (other.at < time) state.quotas.delete(otherKey);
      else if (other.at > time && other.limit === limit) return;
    }
  }
  const quota = { agent, profile, window, limit, usedRatio: event.used_ratio, resetsAt: event.resets_at, at: time };
  const isNew = !state.quotas.has(key);
  state.quotas.set(key, quota);
  if (isNew) dropStaleQuotas(state);
}

/** Drops those whose profile or window has lost its name, and then the oldest reading if there are too many. */
function dropStaleQuotas({ quotas, totals }: FleetState): void {
  let oldest: [key: string, at: number] | undefined;
  for (const [key, { profile, window, at }] of quotas) {
    if (!totals.isNamed('profile', profile) || !totals.isNamed('window', window)) quotas.delete(key);
    else if (!oldest || at < oldest[1]) oldest = [key, at];
  }
  if (oldest && quotas.size > MAX_QUOTAS) quotas.delete(oldest[0]);
}
