// Counting once. The same work can be reported twice by one channel, copied into a fork, or told by several channels.
// `decide` is the table that says what each report is worth, and the rest of the fold acts on its answer.
//
// A *full* channel, such as a transcript, tells everything. A *fallback*, such as a run's output, stands in until a
// full channel has started a turn. A *delayed* channel, such as OTLP logs, sends batches some time after the fact.
import type { SessionEvent } from '../../events/event.ts';
import { type Hash, hash64, memoize } from '../../events/hash.ts';
import { type MatchedCall, matchCall, type Pricer } from './calls.ts';
import type { ReportedSession } from './handover.ts';
import type { IdIndex } from './id-index.ts';

export interface Decision {
  /** Whether it adds to the totals. `ahead` and `remainder` do, by way of `settleCount`. */
  counts: 'no' | 'yes' | 'ahead' | 'remainder';
  /** Whether it changes the session's turn, tools, parks, requests, context or facts. */
  moves: boolean;
  /** What kind of sign of life it is. */
  life: 'none' | 'heartbeat' | 'itself';
  /** Whether it lists a session that is not listed. */
  lists: boolean;
  /** Set for a model call that counts or moves. */
  call?: MatchedCall;
}

export const IGNORE: Decision = { counts: 'no', moves: false, life: 'none', lists: false };

/** The first row that matches wins. The event is noted as seen, so ask only once. `key` is the session's. */
export function decide(
  ids: IdIndex,
  key: string,
  session: ReportedSession,
  event: SessionEvent,
  price: Pricer,
): Decision {
  const { type, id, fallback, delayed } = event;
  const { fullyReported } = session;
  const isCall = type === 'model_call';
  const isAnswer = type === 'input_resolved';

  // 1. A fallback sent this event before. Rows 5 and 6 would take it for a fresh sign of life.
  if (fallback && !isCall && isResent(ids, key, type, id)) return IGNORE;
  // 2. A delayed answer, with no request open for it to answer.
  if (delayed && isAnswer && session.requests.length === 0) return IGNORE;
  // 3. Beside a full channel, a delayed one is heard only for its answers and for calls that are no fallback's.
  if (delayed && fullyReported && !isAnswer && (fallback || !isCall)) return IGNORE;

  if (fallback && fullyReported) {
    // 4. The full channel says that no turn is open, so the fallback is only lagging behind it.
    if (!session.turn) return IGNORE;
    // 5. With no id in common, only the fallback can close the tool or park that it opened before the handover.
    const closes = type === 'tool_ended' || (type === 'woken' && event.park !== undefined);
    if (closes && id === undefined) return { counts: 'no', moves: true, life: 'heartbeat', lists: true };
    // 6. The full channel tells what happened. The fallback only shows that the agent is alive.
    return { counts: 'no', moves: false, life: 'heartbeat', lists: true };
  }

  // The rows above leave the id unclaimed, so that the full channel's report of the same work is still new.
  // A delayed report claims it under an owner of its own, so that the full channel's still moves the session.
  const owner = ownerOf(delayed ? `${key}\ndelayed` : key);
  const scope = scopeOf(event.agent)(type);

  if (isCall) {
    if (event.unjoined) session.hasUnjoinedCalls = true;
    // 7. Some of the session's calls lack the id that delayed reports use, so this may be one of them.
    //    Auxiliary calls pass, because those are the ones that a transcript leaves out.
    if (delayed && session.hasUnjoinedCalls && event.role !== 'auxiliary') return IGNORE;
    const call = matchCall(ids, event, { agent: session.agent, scope, owner, price });
    // 8. This session reported the call before, and no amount has grown.
    if (call.isRepeat) return IGNORE;
    // 9. A delayed call that adds nothing to what other reports gave.
    if (delayed && !call.addsUsage) return IGNORE;
    // 10. A delayed call adds its usage, but the full channel says how the session stands and whether it is listed.
    if (delayed && fullyReported) return { counts: 'yes', moves: false, life: 'none', lists: false, call };
    // 11. Another session or channel counted the call, but it is news to this one.
    if (!call.addsUsage) return { counts: 'no', moves: true, life: 'itself', lists: true, call };
    // 12. A new call, or one that has grown.
    return { counts: 'yes', moves: true, life: 'itself', lists: true, call };
  }

  const firstOwner = id === undefined ? undefined : claim(ids, hash64(id, scope), owner);
  // 13. This session reported the event before.
  if (firstOwner === owner) return IGNORE;
  // 14. A copy of an event that another owner counted, as in the history of a fork.
  if (firstOwner !== undefined) return { counts: 'no', moves: true, life: 'itself', lists: true };
  // 15. A fallback's event with no id. The full channel will tell of the same work, and no id will show it.
  if (fallback && id === undefined) return { counts: 'ahead', moves: true, life: 'itself', lists: true };
  // 16. The full channel, after row 15. It counts only what goes beyond the fallback's count.
  if (!fallback && session.countedAhead) return { counts: 'remainder', moves: true, life: 'itself', lists: true };
  // 17. A new event.
  return { counts: 'yes', moves: true, life: 'itself', lists: true };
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
