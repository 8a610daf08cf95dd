// `sessions/<id>/journal.jsonl`, which the interactive UI writes. It has no times, and one lane for each agent.

import type { Outcome } from '../../events/event.ts';
import type { Channel } from '../kit/agent.ts';
import { objectAt, requireName } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import { readEvent, resemblesTurnEdge } from './events.ts';
import { type DecodeContext, LEAD, type Run, startRun } from './run.ts';
import { closeTurn, openTurn, setPaused } from './turns.ts';

const WAITING = 'waiting_input';
const TYPES: ReadonlySet<unknown> = new Set(['register', 'prompt_started', 'event', 'status', 'session_reset']);
const OUTCOMES = new Map<unknown, Outcome>([
  ['done', 'completed'],
  ['failed', 'failed'],
  ['killed', 'interrupted'],
]);

interface State extends Run {
  isAnnounced?: boolean;
}

function endLane(ctx: DecodeContext, outcome: Outcome): void {
  if (ctx.run.turn !== undefined || ctx.lane !== undefined) closeTurn(ctx, outcome);
}

/** Also written when a prompt needed no model turn, so it means a person only while something awaits an answer. */
function readWaiting(ctx: DecodeContext): void {
  const { run, emit } = ctx;
  const call = run.openCalls.at(-1);
  if (call !== undefined) {
    emit({ type: 'input_requested', session: run.session, request: WAITING, call, kind: 'permission' });
  } else if (run.scopeReviewLane === undefined) {
    endLane(ctx, 'completed');
  }
}

function readStatus(status: unknown, ctx: DecodeContext): void {
  const { run, lane, emit } = ctx;
  const outcome = OUTCOMES.get(status);
  if (outcome) endLane(ctx, outcome);
  if (lane !== undefined) return;
  if (status === 'paused' || status === 'running') setPaused(ctx, status === 'paused');
  if (status === 'running') emit({ type: 'input_resolved', session: run.session, request: WAITING });
  if (status === WAITING) readWaiting(ctx);
}

function readLane(record: JsonObject, ctx: DecodeContext): boolean {
  const { run, lane, emit } = ctx;
  if (record.type === 'event') return readEvent(objectAt(record, 'event'), ctx);
  if (record.type === 'status') readStatus(record.status, ctx);
  else if (record.type !== 'register') endLane(ctx, 'interrupted');
  else if (lane === undefined) emit({ type: 'session_info', session: run.session, model: asName(record.model) });
  if (record.type === 'prompt_started') openTurn(ctx);
  return true;
}

export const journal: Channel<State> = {
  name: 'journal',
  recognises: (record) =>
    record.type === 'pipeline'
      ? typeof record.on === 'boolean'
      : TYPES.has(record.type) && typeof record.agent === 'string',
  start: startRun,
  resemblesTurnEdge,
  decode(record, run, emit) {
    if (!TYPES.has(record.type)) return record.type === 'pipeline';
    const agent = requireName(record.agent, 'agent is not a name');
    if (!readLane(record, { run, emit, lane: agent === LEAD ? undefined : agent })) return false;
    if (!run.isAnnounced) emit({ type: 'session_info', session: run.session, mode: 'interactive' });
    run.isAnnounced = true;
    return true;
  },
};
