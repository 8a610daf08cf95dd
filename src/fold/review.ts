// What the passing of time does to the state: status counters, notices of silence, expired parks and unlisting.
import { awakeSince, isParkPending, type Moment, type ProbeFacts, watchedSince } from './moment.ts';
import { abandonParks, PARK_RULES } from './parks.ts';
import { bucketOf } from './pull-requests.ts';
import { type Excuse, later, type Session } from './session.ts';
import type { Silence } from './silence.ts';
import type { FleetState, Step } from './state.ts';
import { isAsJudged, isDismissed, isOverdue, needsAttention, status, type Verdict } from './status.ts';
import type { KeyValueTable } from './table.ts';
import { dropOldTimelines, recordStatus, shiftTimelines } from './timeline.ts';
import { currentTurn, turnAt } from './turns.ts';

const HOUR = 3_600_000;
const WEEK = 7 * 24 * HOUR;
const MAX_FORGOTTEN = 2000;

/** For the log: a silence passed the hang timeout (`crossing`), or was found to have an excuse. */
export interface Notice {
  kind: 'crossing' | 'excuse';
  session: Session;
  silentSeconds: number;
  excuse?: Excuse;
}

/** A session's status, or its reason for a stall, is not what the last review found; or it has been dismissed since. */
export interface Change {
  kind: 'status' | 'dismissal';
  session: Session;
  /** Absent for a session that is new to the list. */
  from?: Session['judged'];
  /** Absent for one that has left it. */
  to?: Verdict;
}

export interface ReviewOptions {
  onChange?: (change: Change) => void;
  probes: (session: Session) => ProbeFacts;
  /** When the last review ran. Absent for a collector's first. */
  previousAt?: number;
  /** For the very first start: unlists sessions that have been silent for an hour and have no live process. */
  dropHistory?: boolean;
  /** For replays, which list every session. */
  keepAll?: boolean;
}

export function review(state: FleetState, moment: Moment, options: ReviewOptions): Notice[] {
  const notices: Notice[] = [];
  for (const [key, session] of state.sessions) {
    const step: Step = { state, session, tally: state.tally };
    const probes = options.probes(session);
    const processChanged = noteProcess(session, probes, moment.now);
    const parksExpired = expireParks(step, moment);
    const verdict = status(session, probes, moment);
    const from = session.judged;
    const { newDismissals = 0 } = session;
    session.newDismissals = undefined;

    if (!options.keepAll && !isListed(session, verdict, probes, moment, options)) {
      abandonParks(step, () => true);
      session.judged = undefined;
      state.sessions.delete(key);
      state.forgotten.setNewest(key, session, MAX_FORGOTTEN);
      if (from) reportDismissals(session, newDismissals, from, options);
      if (from) options.onChange?.({ kind: 'status', session, from });
      continue;
    }
    if (state.settings.timelines) {
      // If the timeline differs from a verdict that stands, then events have moved it, and the probes say otherwise.
      const isCorrection = isAsJudged(session, verdict) && state.timelines.has(key);
      const at = isCorrection ? moment.now : beganAt(session, verdict, moment, options.previousAt);
      recordStatus(state, key, session, verdict, at);
    }
    const statusChanged = noteStatus(step, verdict, moment, options.previousAt);
    reportDismissals(session, newDismissals, from, options);
    if (statusChanged) options.onChange?.({ kind: 'status', session, from, to: verdict });
    const raised = verdict.silence ? noteSilence(step, verdict.silence, moment) : [];
    notices.push(...raised);
    if (processChanged || parksExpired || statusChanged || raised.length + newDismissals > 0)
      state.sessions.set(key, session);
  }
  if (options.dropHistory) state.forgotten.keepNewest(MAX_FORGOTTEN);
  dropOldTimelines(state);
  return notices;
}

/**
 * Saves memory while a long history is first read. Apart from the latest `keep`, it unlists the sessions that the first
 * review would unlist anyway. They stay in `forgotten` until then, so one that has more events resumes intact.
 */
export function unlistOldSessions(state: FleetState, now: number, keep: number): void {
  const { sessions, forgotten } = state;
  let left = sessions.size - keep;
  for (const [key, session] of sessions) {
    if (left-- <= 0) break;
    const { process, lockFile, parks, pulls, judged, lastEventAt } = session;
    if (process || lockFile || judged || parks.length + pulls.length > 0 || now - lastEventAt < HOUR) continue;
    sessions.delete(key);
    forgotten.set(key, session);
  }
  dropOldTimelines(state);
}

function reportDismissals(session: Session, count: number, from: Change['from'], { onChange }: ReviewOptions): void {
  for (let i = 0; i < count; i++) onChange?.({ kind: 'dismissal', session, from });
}

function noteProcess(session: Session, { process }: ProbeFacts, now: number): boolean {
  if (process === undefined || (process === 'gone') === (session.goneAt !== undefined)) return false;
  session.goneAt = process === 'gone' ? now : undefined;
  return true;
}

/** A park past its grace is abandoned, unless it is overdue or its wake may still be waiting for the turn to end. */
function expireParks(step: Step, moment: Moment): boolean {
  const { session } = step;
  return abandonParks(step, (park) => {
    if (session.ended) return true;
    // Its turn is over, but it was read after that turn's end.
    if (!PARK_RULES[park.kind].outlivesTurn && park.startedAt < (session.lastTurn?.endedAt ?? 0)) return true;
    if (isParkPending(park, moment)) return false;
    if (!PARK_RULES[park.kind].promisesWake) return true;
    const turn = turnAt(session, moment);
    if (turn || isOverdue(session, park, turn, moment)) return false;
    return awakeSince(session.lastEventAt, moment) >= moment.limits.park_grace;
  });
}

function isListed(
  session: Session,
  verdict: Verdict,
  probes: ProbeFacts,
  moment: Moment,
  { dropHistory, previousAt }: ReviewOptions,
): boolean {
  const isOver = session.ended !== undefined || isDismissed(session);
  if ((probes.process === 'alive' || probes.isPending) && !session.ended) return true;
  const changedAt = Math.max(
    session.lastEventAt,
    session.job?.heardAt ?? 0,
    ...session.pulls.map((pull) => pull.changedAt),
  );
  if (dropHistory && moment.now - changedAt >= HOUR) return false;
  const age = listedFor(session, verdict, changedAt, moment);
  if (!isOver && session.goneAt === undefined && session.parks.some((park) => isParkPending(park, moment))) return true;
  if (needsAttention(verdict)) {
    // It can begin long after the last event, as when tomorrow's cron does not fire or a day-long build freezes.
    const hasWaited = verdict.reason === 'died' || session.parks.length > 0 || session.crossing?.excuses.length;
    if (age < 12 * HOUR) return true;
    if (!session.judged || !hasWaited) return false;
    return watchedSince(beganAt(session, verdict, moment, previousAt), moment) < 12 * HOUR;
  }
  // A silence that is excused, or short of the timeout, may yet become a stall.
  if (verdict.status === 'working' && !currentTurn(session)?.silent)
    return age < 12 * HOUR || verdict.silence !== undefined;
  return age < (verdict.status === 'ready' ? WEEK : HOUR);
}

/** How long ago `changedAt` is. For a session that may yet page, time in which no alert could fire is left out. */
function listedFor(session: Session, { status }: Verdict, changedAt: number, moment: Moment): number {
  const elapsed = moment.now - changedAt;
  const isAtRest = status === 'ready' || status === 'idle';
  // The CI of an open pull request may have failed meanwhile.
  const awaitsCi = status === 'idle' && session.pulls.some((pull) => bucketOf(pull) === 'open');
  if (isAtRest && !awaitsCi) return elapsed;
  const watched = watchedSince(changedAt, moment);
  // A collector that was down for months must not page for every session that was abandoned in them.
  return session.judged && !isAtRest ? watched : Math.max(watched, elapsed - WEEK);
}

/** When the verdict began to hold. If the last review came to another, it cannot be older than that review. */
function beganAt(session: Session, verdict: Verdict, { now }: Moment, previousAt?: number): number {
  const { judged } = session;
  if (judged && isAsJudged(session, verdict)) return judged.at;
  return Math.min(now, Math.max(verdict.since, judged ? (previousAt ?? judged.at) : 0));
}

function noteStatus({ session, tally }: Step, verdict: Verdict, moment: Moment, previousAt?: number): boolean {
  const { judged } = session;
  if (judged && previousAt !== undefined) {
    const seconds = Math.max(0, awakeSince(previousAt, moment)) / 1000;
    tally.add('agent_status_seconds_total', [session.agent, judged.status], seconds);
  }
  if (isAsJudged(session, verdict)) return false;
  session.judged = {
    status: verdict.status,
    reason: verdict.reason,
    at: beganAt(session, verdict, moment, previousAt),
  };
  if (verdict.reason && judged?.status !== 'stalled') tally.add('agent_stalls_total', [session.agent, verdict.reason]);
  return true;
}

function noteSilence({ session, tally }: Step, { since, excuse }: Silence, moment: Moment): Notice[] {
  const notices: Notice[] = [];
  const silentSeconds = Math.round(awakeSince(since, moment) / 1000);
  if (session.crossing?.quietAt !== since) {
    session.crossing = { quietAt: since, excuses: [] };
    notices.push({ kind: 'crossing', session, silentSeconds });
  }
  if (excuse && !session.crossing.excuses.includes(excuse)) {
    session.crossing.excuses.push(excuse);
    tally.add('agent_stalls_suppressed_total', [session.agent, excuse]);
    notices.push({ kind: 'excuse', session, silentSeconds, excuse });
  }
  return notices;
}

function shiftMoments(value: object, by: number): void {
  for (const [key, field] of Object.entries(value)) {
    if (typeof field === 'object' && field !== null) shiftMoments(field, by);
    else if (typeof field === 'number' && (key === 'at' || key.endsWith('At')))
      Object.assign(value, { [key]: field + by });
  }
}

/** Moves every saved moment along with a clock that was set back, so ages stay true and new events are not late. */
export function shiftTime(state: FleetState, by: number, others: KeyValueTable<object>[] = []): void {
  for (const { process } of state.sessions.values())
    if (process) process.unshifted = later(process.at, process.unshifted);
  for (const item of [...state.waiting.values()].flat()) {
    if (item.kind !== 'count') item.call = { ...item.call, time: item.call.time + by };
  }
  shiftTimelines(state, by);
  state.watchedUntil += by;
  const tables: KeyValueTable<object>[] = [
    state.sessions,
    state.forgotten,
    state.quotas,
    state.waiting,
    state.jobs,
    ...others,
  ];
  for (const table of tables) {
    for (const [key, value] of table) {
      shiftMoments(value, by);
      table.set(key, value);
    }
  }
}
