// The server's frames, as its host forwards them. A turn has one subscriber, so we never connect ourselves.

import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import { objectAt } from '../kit/decoding.ts';
import { asCount, asObject, type JsonObject } from '../kit/json.ts';
import { type Reader, readEvent, resemblesTurnEdge } from './events.ts';
import { type DecodeContext, newRun, type Run } from './run.ts';
import { closeTurn, endRun, flushHeartbeat, heartbeat, openTurn, setPaused } from './turns.ts';

/** Frames do not name their turn. Forwarded under its id, they join what the log says under the first 8 digits. */
const TURN_ID = /^(?:turn[-_])?([0-9a-f]{8})[0-9a-f-]*$/;

interface State extends Run {
  lastSeq?: number;
  isSettled?: boolean;
}

const readRequest: Reader = (_frame, ctx) => {
  openTurn(ctx);
  heartbeat(ctx);
};

const READERS = new Map<unknown, Reader>([
  ['provider_request', readRequest],
  ['tool_request', readRequest],
  ['requery_request', readRequest],
  ['replay_truncated', (_frame, ctx) => heartbeat(ctx)],
  ['turn_held', (_frame, ctx) => setPaused(ctx, true)],
  ['turn_released', (_frame, ctx) => setPaused(ctx, false)],
  [
    'turn_complete',
    (frame, ctx) => {
      closeTurn(ctx, asObject(frame.outcome)?.status === 'aborted' ? 'interrupted' : 'completed');
      endRun(ctx);
    },
  ],
]);

/** A host that reconnects is sent some frames again. Numbering starts over with each turn. */
function isRepeat(frame: JsonObject, state: State): boolean {
  const seq = asCount(frame.seq);
  if (seq === undefined) return false;
  const isNextTurn = state.isSettled && seq <= 1;
  if (!isNextTurn && seq <= (state.lastSeq ?? -1)) return true;
  state.lastSeq = seq;
  state.isSettled = frame.type === 'turn_complete';
  return false;
}

export const frames: Channel<State> = {
  name: 'frames',
  recognises(frame) {
    if (frame.type === 'event') return typeof asObject(frame.event)?.type === 'string' && !('agent' in frame);
    return frame.type === 'turn_complete' ? asObject(frame.outcome) !== undefined : READERS.has(frame.type);
  },
  start({ session }) {
    const turn = TURN_ID.exec(session)?.[1];
    return { ...newRun(turn ?? session, false), isOneTurn: turn !== undefined };
  },
  resemblesTurnEdge: (frame) => resemblesTurnEdge(frame) || asObject(frame.outcome)?.status !== undefined,
  decode(frame, run, emit) {
    const reader = READERS.get(frame.type);
    if (!reader && frame.type !== 'event') return false;
    if (isRepeat(frame, run)) return true;
    const event = reader ? frame : objectAt(frame, 'event');
    const ctx: DecodeContext = { run, emit, time: parseTime(frame.ts ?? event.ts), channel: 'frames' };
    const isFirst = run.turn === undefined;
    if (reader) reader(frame, ctx);
    else if (!readEvent(event, ctx)) return false;
    if (isFirst) emit({ type: 'session_info', session: run.session, time: ctx.time, mode: 'headless' });
    return true;
  },
  flush: flushHeartbeat,
};
