import type { EventOf, ParkKind } from '../events/event.ts';
import { keepDetail } from './details.ts';
import type { Park, Session } from './session.ts';
import { addBounded, type Step } from './state.ts';

interface ParkRules {
  /** While it lasts, a silent turn is not hung. */
  excusesSilence: boolean;
  outlivesTurn: boolean;
  /** The agent is due to resume by the deadline, and is stalled if it does not. */
  promisesWake: boolean;
}

const IN_TURN: ParkRules = { excusesSilence: true, outlivesTurn: false, promisesWake: true };
/** These do not excuse silence, or a job scheduled for tomorrow would hide a hang today. */
const SCHEDULED: ParkRules = { excusesSilence: false, outlivesTurn: true, promisesWake: true };

export const PARK_RULES: Record<ParkKind, ParkRules> = {
  poll: IN_TURN,
  sleep: IN_TURN,
  rate_limit: IN_TURN,
  condition: { excusesSilence: true, outlivesTurn: true, promisesWake: true },
  wakeup: SCHEDULED,
  cron: SCHEDULED,
  quota: SCHEDULED,
  background: { excusesSilence: false, outlivesTurn: true, promisesWake: false },
};

export function openPark(step: Step, event: EventOf<'parked'>): void {
  const { session, tally } = step;
  const kind = event.kind ?? 'poll';
  const allowedMs = event.deadline_seconds === undefined ? undefined : event.deadline_seconds * 1000;
  const keepsKind = event.park !== undefined && event.kind === undefined;
  const open = session.parks.find((park) => park.id === event.park && (keepsKind || park.kind === kind));
  if (open && event.park !== undefined) {
    if (allowedMs !== undefined) open.allowedMs = Math.max(0, event.time + allowedMs - open.startedAt);
    open.needsResume = event.needs_resume ?? open.needsResume;
    return;
  }
  // With no id to tell them apart, a new wait takes the place of the old one.
  if (open) abandonParks(step, (park) => park === open);

  const labels = [session.agent, kind];
  tally.add('parked_spans_total', labels);
  tally.add('parked_deadline_secs_total', labels, event.deadline_seconds ?? 0);
  const park: Park = {
    id: event.park,
    kind,
    startedAt: event.time,
    allowedMs,
    streamsOutput: event.streams_output,
    needsResume: event.needs_resume,
    isAwaited: event.awaited,
  };
  keepDetail(step.state, park, event.detail);
  const dropped = addBounded(step, session.parks, park);
  if (dropped) tally.add('parked_spans_abandoned_total', [session.agent, dropped.kind]);
}

function parkNamed(session: Session, id: string | undefined, kind?: ParkKind): Park | undefined {
  if (id !== undefined) return session.parks.findLast((park) => park.id === id);
  const parks = session.parks.filter((park) => kind === undefined || park.kind === kind);
  return parks.findLast((park) => park.id === undefined) ?? parks.at(-1);
}

export function wakePark({ session, tally }: Step, event: EventOf<'woken'>): void {
  const park = parkNamed(session, event.park, event.kind);
  if (!park) return;
  session.parks = session.parks.filter((other) => other !== park);
  tally.add('parked_spans_woken_total', [session.agent, park.kind]);
  tally.add('parked_polls_total', [session.agent, park.kind], event.polls ?? 0);
}

export function cancelPark(step: Step, event: EventOf<'park_cancelled'>): void {
  const cancelled = parkNamed(step.session, event.park);
  abandonParks(step, (park) => park === cancelled);
}

/** Returns whether any park was abandoned. */
export function abandonParks({ session, tally }: Step, isOver: (park: Park) => boolean): boolean {
  const over = session.parks.filter(isOver);
  if (over.length === 0) return false;
  for (const park of over) tally.add('parked_spans_abandoned_total', [session.agent, park.kind]);
  session.parks = session.parks.filter((park) => !over.includes(park));
  return true;
}
