// Stella's own events, in both dialects, whichever channel carries them.

import type { EventOf } from '../../events/event.ts';
import { BadRecord } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { common, forget, LEAD, nextId, remember, type Scene } from './run.ts';
import { readHunkReview, readQuestion, readScopeReview, readToolResult, readToolStart } from './tools.ts';
import { beat, beginWork, closeTurn } from './turns.ts';
import { readCompaction, readFailedAttempt, readRetriesExhausted, readRetry, readUsage } from './usage.ts';

type Reader = (event: JsonObject, scene: Scene) => void;
type PullRequest = EventOf<'pull_request'>;

/** These wind a run up, even one that has failed, so they begin no new turn. */
const CLOSING_STAGES: ReadonlySet<unknown> = new Set(['verify', 'verdict', 'reflect', 'context_write', 'complete']);

const PULL_STATES = new Map<unknown, Pick<PullRequest, 'state' | 'draft'>>([
  ['draft', { state: 'open', draft: true }],
  ['open', { state: 'open', draft: false }],
  ['merged', { state: 'merged', draft: false }],
  ['closed', { state: 'closed' }],
]);
const CI_STATES = new Map<unknown, PullRequest['ci']>([
  ['pending', 'pending'],
  ['running', 'pending'],
  ['passing', 'passing'],
  ['failing', 'failing'],
]);

function readStage(event: JsonObject, scene: Scene): void {
  if (scene.run.turn === 'open' || !CLOSING_STAGES.has(event.name)) beginWork(scene);
  // Stella counts the run's stages. The older dialect has no scope, and counted them all.
  if ((event.scope ?? 'run') === 'run') scene.emit({ type: 'stage', ...common(scene), id: nextId(scene, 'stage') });
  else beat(scene);
}

function readPark(event: JsonObject, scene: Scene): void {
  const { run, lane, emit } = scene;
  // The event names no cause, and its description is prose.
  const kind = run.failingLane === (lane ?? LEAD) ? 'rate_limit' : 'poll';
  beginWork(scene);
  if (lane !== undefined) emit({ type: 'park_cancelled', ...common(scene), park: lane });
  emit({
    type: 'parked',
    ...common(scene),
    id: nextId(scene, 'park'),
    park: lane,
    kind,
    deadline_seconds: asSeconds(event.deadline_secs),
    detail: asText(event.description),
  });
}

function readWake(event: JsonObject, scene: Scene): void {
  beat(scene);
  const id = nextId(scene, 'wake');
  scene.emit({ type: 'woken', ...common(scene), id, park: scene.lane, polls: asCount(event.polls_used) });
}

function readLoop(_event: JsonObject, scene: Scene): void {
  beat(scene);
  scene.emit({ type: 'loop_detected', ...common(scene), id: nextId(scene, 'loop') });
}

function readSubAgent(event: JsonObject, scene: Scene): void {
  const { phase, agent_id } = asObject(event.phase) ?? {};
  const child = requireName(agent_id, 'phase.agent_id is not a name');
  if (phase === 'started') beginWork(scene);
  beat(scene);
  if (scene.lane !== undefined) return;
  scene.run.hasChildFailed = undefined;
  if (phase === 'started') remember(scene.run.children, child);
  else if (phase === 'finished') forget(scene.run.children, child);
}

function readPullRequest(event: JsonObject, scene: Scene): void {
  const url = requireName(event.url, 'url is not a name');
  const facts = { ...PULL_STATES.get(event.status), ci: CI_STATES.get(event.ci) };
  scene.emit({ type: 'pull_request', ...common(scene), url, ...facts });
}

/** Inside a bracket the end is the child's, and its parent carries on. */
function readTurnEnd(scene: Scene, outcome: 'completed' | 'failed'): void {
  if (scene.lane === undefined && scene.run.children.length > 0) {
    scene.run.hasChildFailed = outcome === 'failed';
    beat(scene);
  } else closeTurn(scene, outcome);
}

function readRunEnd(_event: JsonObject, scene: Scene): void {
  const { children, hasChildFailed } = scene.run;
  // A bracket that never closed means that its error was the end of the whole run.
  closeTurn(scene, children.length > 0 && hasChildFailed ? 'failed' : 'completed');
}

const SIGNS_OF_LIFE = [
  ...['text', 'text_delta', 'reasoning', 'steered', 'step_manifest', 'block_registered', 'budget_tick'],
  ...['budget_denied', 'speculation_discarded', 'policy_decision', 'provider_fallback', 'file_change', 'commit'],
  ...['context_recall', 'context_write', 'proof', 'verdict', 'judge_verdict', 'goal_verdict', 'task_update'],
  ...['candidate_delivery', 'media_progress', 'media_complete'],
];

const READERS = new Map<unknown, Reader>([
  ...SIGNS_OF_LIFE.map((type): [string, Reader] => [type, (_event, scene) => beat(scene)]),
  ['step_usage', readUsage],
  ['usage_incomplete', readFailedAttempt],
  ['retry', readRetry],
  ['retries_exhausted', readRetriesExhausted],
  ['compaction', readCompaction],
  ['tool_start', readToolStart],
  ['tool_result', readToolResult],
  ['ask_user', readQuestion],
  ['hunk_review', readHunkReview],
  ['scope_review', readScopeReview],
  ['stage', readStage],
  ['turn_parked', readPark],
  ['turn_woken', readWake],
  ['loop_detected', readLoop],
  ['sub_agent', readSubAgent],
  ['pr', readPullRequest],
  ['error', (event, scene) => (event.retryable === false ? readTurnEnd(scene, 'failed') : beat(scene))],
  ['turn_complete', (_event, scene) => readTurnEnd(scene, 'completed')],
  ['run_complete', readRunEnd],
  ['complete', readRunEnd],
]);

export function isKnownEvent(event: JsonObject): boolean {
  return READERS.has(event.type);
}

/** Returns false for a type that it has never heard of. */
export function readEvent(event: JsonObject, scene: Scene): boolean {
  const reader = READERS.get(event.type);
  reader?.(event, scene);
  return reader !== undefined;
}

/** For the journal and the frames, which wrap each event. */
export function wrappedEvent(record: JsonObject): JsonObject {
  const event = asObject(record.event);
  if (!event) throw new BadRecord('event is not an object');
  return event;
}
