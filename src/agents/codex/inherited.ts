// A legacy fork, and a subagent that inherits history, open with a copy of the parent's rows. The copy may be freshly
// timestamped and has no end marker, so it is told from the thread's own work without the parent's file.
import { parseTime } from '../../events/time.ts';
import { asCount, asText, type JsonObject } from '../kit/json.ts';
import type { Inheritance, Row } from './state.ts';

const UUID_V7 = /^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-/;
/** A copy is written in one burst. A longer gap between rows is a person or a model at work. */
const BURST_GAP_MS = 1000;

/** A version 7 UUID begins with the millisecond in which it was made. */
function uuidTime(id: unknown): number | undefined {
  const match = UUID_V7.exec(asText(id) ?? '');
  return match ? Number.parseInt(`${match[1]}${match[2]}`, 16) : undefined;
}

/** Whether the turn that a row opens began before the thread existed, if that can be told. */
function predatesThread({ payload, thread }: Row, { bornAt }: Inheritance): boolean | undefined {
  const turnTime = uuidTime(payload.turn_id);
  const threadTime = uuidTime(thread.id);
  if (turnTime !== undefined && threadTime !== undefined) return turnTime < threadTime;

  // `started_at` is in whole seconds, so the second of the thread's birth proves nothing.
  const startedAt = parseTime(payload.started_at);
  if (startedAt === undefined || bornAt === undefined) return undefined;
  if (startedAt >= bornAt) return false;
  return startedAt + 1000 <= bornAt ? true : undefined;
}

function isCopied(record: JsonObject, row: Row, inheritance: Inheritance): boolean | undefined {
  const ordinal = asCount(record.ordinal);
  if (inheritance.ownFrom !== undefined && ordinal !== undefined) return ordinal < inheritance.ownFrom;
  if (record.type === 'session_meta') return true;

  if (record.type === 'turn_context' || row.payload.type === 'task_started') {
    const older = predatesThread(row, inheritance);
    if (older !== undefined) {
      inheritance.inOlderTurn = older;
      return older;
    }
  }
  if (inheritance.inOlderTurn) return true;

  const { time } = row.scope;
  const { bornAt = 0, lastRowAt = 0, copying } = inheritance;
  if (time !== undefined && time < bornAt) return true;
  if (!copying) return row.payload.type === 'token_count' ? false : undefined;
  return time === undefined || time - Math.max(lastRowAt, bornAt) <= BURST_GAP_MS;
}

/** Whether a row repeats the parent's history. Once a row is known to be the thread's own, so is every later one. */
export function isInherited(record: JsonObject, row: Row): boolean {
  const { inheritance } = row.thread;
  if (inheritance === undefined) return false;
  const copied = isCopied(record, row, inheritance);
  if (copied === false) row.thread.inheritance = undefined;
  if (!copied) return false;
  inheritance.copying = true;
  inheritance.lastRowAt = row.scope.time;
  return true;
}
