// Past the limit on listed sessions, those that need it least are unlisted. Their work is still counted, and their
// next event lists them again.
import type { Moment } from './moment.ts';
import type { Session } from './session.ts';
import type { FleetState } from './state.ts';
import { needsAttention, status } from './status.ts';

const MAX_FORGOTTEN = 2000;
/** How far a flood may overshoot between two reviews. Judging every session for each new one would take too long. */
const OVERSHOOT = 1.1;
/** A session that is first read this long after its last event is history, however it was left. */
const HISTORY_MS = 12 * 3_600_000;

/** In the order in which they make room. */
const NEEDS = ['none', 'working', 'waiting', 'attention'] as const;

function needOf(session: Session, moment: Moment): (typeof NEEDS)[number] {
  // The last review knew what the probes say.
  if (session.judged && needsAttention(session.judged)) return 'attention';
  if (!session.judged && moment.now - session.lastEventAt > HISTORY_MS) return 'none';
  const verdict = status(session, {}, moment);
  if (needsAttention(verdict)) return 'attention';
  if (verdict.status === 'idle') return 'none';
  // No event may come to list such a session again.
  return verdict.status === 'ready' || session.parks.length > 0 ? 'waiting' : 'working';
}

export function limitListing({ sessions, forgotten, settings, totals }: FleetState, now: number): void {
  const { listing } = settings;
  if (!listing || sessions.size <= listing.maxSessions) return;
  const moment = { now, limits: listing.limits };
  const ranked = [...sessions].map(([key, session], order) => {
    const need = needOf(session, moment);
    // Of those with something to watch, the newcomers are turned away, so that a flood pushes out nobody.
    return { key, session, need: NEEDS.indexOf(need), order: need === 'none' ? session.lastEventAt : -order };
  });
  ranked.sort((a, b) => a.need - b.need || a.order - b.order);
  const excess = ranked.slice(0, sessions.size - listing.maxSessions);
  totals.add('agent_exporter_limit_hits_total', ['listed_sessions'], excess.length);
  // Unlisting an idle session costs nothing. One of these may stall unseen, which `AgentExporterBlind` tells of.
  const active = excess.filter(({ need }) => NEEDS[need] !== 'none').length;
  if (active > 0) totals.add('agent_exporter_limit_hits_total', ['active_sessions'], active);
  // The newest goes last, where it is remembered longest: more of its events may be on their way.
  for (const { key, session } of excess.sort(
    (a, b) => a.session.lastEventAt - b.session.lastEventAt || b.order - a.order,
  )) {
    session.judged = undefined;
    sessions.delete(key);
    forgotten.set(key, session);
  }
  forgotten.keepNewest(MAX_FORGOTTEN);
}

/** For each session that an event lists. */
export function limitListingSoon(state: FleetState, now: number): void {
  const { listing } = state.settings;
  if (listing && state.sessions.size > listing.maxSessions * OVERSHOOT + 1) limitListing(state, now);
}
