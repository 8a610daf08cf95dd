// Counting once. The same work can be reported twice by one channel, copied into a fork, or told by several channels.
// `decide` is the table that says what each report is worth, and the rest of the fold acts on its answer.
//
// A *full* channel, such as a transcript, tells everything. A *fallback*, such as a run's output, stands in until a
// full channel has started a turn. A *delayed* channel, such as OTLP logs, sends batches some time after the fact.
import type { EventOf, SessionEvent } from '../../events/event.ts';
import { type Hash, hash64, memoize } from '../../events/hash.ts';
import { isKnownCall, type MatchedCall, matchCall, type Pricer } from './calls.ts';
import { matchStatedCost } from './costs.ts';
import type { ReportedSession } from './handover.ts';
import type { IdIndex } from './id-index.ts';

export interface Decision {
  /** Whether it adds to the totals. `ahead` and `remainder` do, by way of `settleCount`, and `ahead` waits first. */
  counts: 'no' | 'yes' | 'ahead' | 'remainder';
  /** Whether it changes the session's turn, tools, parks, requests, context or facts. */
  moves: boolean;
  /** What kind of sign of life it is. */
  life: 'none' | 'heartbeat' | 'itself';
  /** Whether it lists a session that is not listed. */
  lists: boolean;
  /** Set for a model call that counts or moves. */
  call?: MatchedCall;
  /** Set for a stated cost: what is new in it, in dollars by model. */
  costs?: [model: string, usd: number][];
}

export const IGNORE: Decision = { counts: 'no', moves: false, life: 'none', lists: false };
/** Nothing happens now, and the event is to be folded again later. */
export const WAIT: Decision = { ...IGNORE };

/** Files are read twice a second, and a run's output and its last batch of logs come together. */
export const PREFERRED_CHANNEL_MS = 5000;
/** Longer, since a new file may take some seconds to be found. */
const PROJECT_MS = 10_000;

/** The first row that matches wins. The event is noted as seen, so ask only once. `key` is the session's. */
export function decide(
  ids: IdIndex,
  key: string,
  session: ReportedSession,
  event: SessionEvent,
  price: Pricer,
  mayWait: boolean,
): Decision {
  const { type, id, fallback, delayed } = event;
  const { fullyReported } = session;
  const isCall = type === 'model_call';
  const isAnswer = type === 'input_resolved';

  // 1. A call that a better channel may yet report, with labels or a price that this one lacks. It comes again later.
  if (mayWait && isCall && waitOf(session, event) > 0) return WAIT;
  // 2. A fallback sent this event before. Rows 6 and 7 would take it for a fresh sign of life.
  if (fallback && !isCall && isResent(ids, key, type, id)) return IGNORE;
  // 3. A delayed answer, with no request open for it to answer.
  if (delayed && isAnswer && session.requests.length === 0) return IGNORE;
  // 4. Beside a full channel, a delayed one is heard only for its answers and for calls that are no fallback's.
  if (delayed && fullyReported && !isAnswer && (fallback || !isCall)) return IGNORE;

  if (fallback && fullyReported) {
    // 5. The full channel says that no turn is open, so the fallback is only lagging behind it.
    if (!session.turn) return IGNORE;
    // 6. With no id in common, only the fallback can close the tool or park that it opened before the handover.
    const closes = type === 'tool_ended' || (type === 'woken' && event.park !== undefined);
    if (closes && id === undefined) return { counts: 'no', moves: true, life: 'heartbeat', lists: true };
    // 7. The full channel tells what happened. The fallback only shows that the agent is alive.
    return { counts: 'no', moves: false, life: 'heartbeat', lists: true };
  }

  // The rows above leave the id unclaimed, so that the full channel's report of the same work is still new.
  // A delayed report claims it under an owner of its own, so that the full channel's still moves the session.
  const owner = ownerOf(delayed ? `${key}\ndelayed` : key);
  const scope = scopeOf(event.agent)(type);

  if (isCall) {
    if (event.unjoined) session.hasUnjoinedCalls = true;
    // 8. Some of the session's calls lack the id that delayed reports use, so an unknown id may be one of them.
    //    Auxiliary calls pass, because those are the ones that a transcript leaves out.
    const mayBeUnjoined = delayed && session.hasUnjoinedCalls && event.role !== 'auxiliary';
    if (mayBeUnjoined && !isKnownCall(ids, event, scope)) return IGNORE;
    const call = matchCall(ids, event, { agent: session.agent, scope, owner, session: ownerOf(key), price, mayWait });
    // 9. This session reported the call before, and no amount has grown.
    if (call.isRepeat) return IGNORE;
    // 10. A delayed call that adds nothing to what other reports gave.
    if (delayed && !call.addsUsage) return IGNORE;
    // 11. A delayed call adds its usage, but the full channel says how the session stands and whether it is listed.
    if (delayed && fullyReported) return { counts: 'yes', moves: false, life: 'none', lists: false, call };
    // 12. Another session or channel counted the call, but it is news to this one.
    if (!call.addsUsage) return { counts: 'no', moves: true, life: 'itself', lists: true, call };
    // 13. A new call, or one that has grown.
    return { counts: 'yes', moves: true, life: 'itself', lists: true, call };
  }

  const firstOwner = id === undefined ? undefined : claim(ids, hash64(id, scope), owner);
  // 14. This session reported the event before.
  if (firstOwner === owner) return IGNORE;
  // 15. A copy of an event that another owner counted, as in the history of a fork.
  if (firstOwner !== undefined) return { counts: 'no', moves: true, life: 'itself', lists: true };
  // 16. The agent's own figure adds what the prices of the session's calls fall short of.
  if (type === 'cost') {
    const costs = matchStatedCost(ids, ownerOf(key), event.usd_by_model);
    return { counts: 'yes', moves: false, life: 'none', lists: true, costs };
  }
  // 17. A poorer channel's work that the full channel will tell of too, with no id to show it.
  const isUnjoined = fallback ? id === undefined || type === 'tally' : delayed && type === 'model_retry';
  if (isUnjoined) return { counts: 'ahead', moves: true, life: 'itself', lists: true };
  // 18. The full channel, after row 17. It counts only what goes beyond the fallback's count.
  if (!fallback && session.countedAhead) return { counts: 'remainder', moves: true, life: 'itself', lists: true };
  // 19. A new event.
  return { counts: 'yes', moves: true, life: 'itself', lists: true };
}

/** For row 1: how long after its arrival a call may still wait, as the session now stands. */
export function waitOf(session: ReportedSession, call: EventOf<'model_call'>): number {
  const { fullyReported, lastTurn } = session;
  if (!call.delayed) {
    // Output that names no model. Its total may also hold the usage of the session that this one was forked from.
    const isPoorer = call.fallback || (session.turn ?? lastTurn)?.provisional;
    return isPoorer && !fullyReported && call.model === undefined ? PREFERRED_CHANNEL_MS : 0;
  }
  // Logs name no folder.
  if (session.project === undefined) return PROJECT_MS;
  // The full channel leaves auxiliary calls out. It may yet tell of any other, as logs may of the calls in a total.
  const isOnlyReport = fullyReported && call.role === 'auxiliary' && call.model !== undefined;
  return isOnlyReport ? 0 : PREFERRED_CHANNEL_MS;
}

// Checkpoints hold these hashes, so what goes into them must never change.
const ownerOf = memoize((key: string) => hash64(key)[0]);
/** An id is unique within an agent and a type of event, across sessions. */
const scopeOf = memoize((agent: string) => memoize((type: string) => hash64(type, hash64(agent))));

/** Whether this id came before under this key and type. These ids are kept apart from those that channels share. */
export function isResent(ids: IdIndex, key: string, type: string, id: string | undefined): boolean {
  return id !== undefined && claim(ids, hash64(id, hash64(type, hash64(key, hash64('repeat')))), 0) !== undefined;
}

/** Gives the id to `owner` if it has none. Returns the owner that it had. */
function claim(ids: IdIndex, id: Hash, owner: number): number | undefined {
  const first = ids.get(id);
  if (first === undefined) ids.add(id, owner);
  return first;
}
