// `sessions/<id>/journal.jsonl`, which the interactive UI writes. It has no times, and one lane for each agent.

import type { Outcome } from '../../events/event.ts';
import type { Channel } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import { readEvent, wrappedEvent } from './events.ts';
import { LEAD, type Run, type Scene, startRun } from './run.ts';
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

function endLane(scene: Scene, outcome: Outcome): void {
  if (scene.run.turn !== undefined || scene.lane !== undefined) closeTurn(scene, outcome);
}

/** Also written when a prompt needed no model turn, so it means a person only while something awaits an answer. */
function readWaiting(scene: Scene): void {
  const { run, emit } = scene;
  const call = run.openCalls.at(-1);
  if (call !== undefined) {
    emit({ type: 'input_requested', session: run.session, request: WAITING, call, kind: 'permission' });
  } else if (run.scopeReviewLane === undefined) {
    endLane(scene, 'completed');
  }
}

function readStatus(status: unknown, scene: Scene): void {
  const { run, lane, emit } = scene;
  const outcome = OUTCOMES.get(status);
  if (outcome) endLane(scene, outcome);
  if (lane !== undefined) return;
  if (status === 'paused' || status === 'running') setPaused(scene, status === 'paused');
  if (status === 'running') emit({ type: 'input_resolved', session: run.session, request: WAITING });
  if (status === WAITING) readWaiting(scene);
}

function readLane(record: JsonObject, scene: Scene): boolean {
  const { run, lane, emit } = scene;
  if (record.type === 'event') return readEvent(wrappedEvent(record), scene);
  if (record.type === 'status') readStatus(record.status, scene);
  else if (record.type !== 'register') endLane(scene, 'interrupted');
  else if (lane === undefined) emit({ type: 'session_info', session: run.session, model: asName(record.model) });
  if (record.type === 'prompt_started') openTurn(scene);
  return true;
}

export const journal: Channel<State> = {
  name: 'journal',
  recognises: (record) =>
    record.type === 'pipeline'
      ? typeof record.on === 'boolean'
      : TYPES.has(record.type) && typeof record.agent === 'string',
  start: startRun,
  decode(record, run, emit) {
    if (!TYPES.has(record.type)) return record.type === 'pipeline';
    const agent = requireName(record.agent, 'agent is not a name');
    if (!readLane(record, { run, emit, lane: agent === LEAD ? undefined : agent })) return false;
    if (!run.isAnnounced) emit({ type: 'session_info', session: run.session, mode: 'interactive' });
    run.isAnnounced = true;
    return true;
  },
};
