// Stella's own events, in both dialects, whichever channel carries them.
import type { EventOf } from '../../events/event.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { addOnce, type DecodeContext, LEAD, nextId, remove, scopeOf } from './run.ts';
import { endToolsOf, readHunkReview, readQuestion, readScopeReview, readToolResult, readToolStart } from './tools.ts';
import { beginWork, closeTurn, heartbeat } from './turns.ts';
import { readCompaction, readFailedAttempt, readRetriesExhausted, readUsage } from './usage.ts';

export type Reader = (event: JsonObject, ctx: DecodeContext) => void;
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

function readStage(event: JsonObject, ctx: DecodeContext): void {
  if (ctx.run.turn === 'open' || !CLOSING_STAGES.has(event.name)) beginWork(ctx);
  // Stella counts the run's stages. The older dialect has no scope, and counted them all.
  if ((event.scope ?? 'run') === 'run') ctx.emit({ type: 'stage', ...scopeOf(ctx), id: nextId(ctx, 'stage') });
  else heartbeat(ctx);
}

function readPark(event: JsonObject, ctx: DecodeContext): void {
  const { run, lane, emit } = ctx;
  // The event names no cause, and its description is prose.
  const waiters = lane === undefined ? [LEAD, ...run.children] : [lane];
  const kind = waiters.some((waiter) => waiter === run.failingLane) ? 'rate_limit' : 'poll';
  beginWork(ctx);
  if (lane !== undefined) emit({ type: 'park_cancelled', ...scopeOf(ctx), park: lane });
  emit({
    type: 'parked',
    ...scopeOf(ctx),
    id: nextId(ctx, 'park'),
    park: lane,
    kind,
    deadline_seconds: asSeconds(event.deadline_secs),
    detail: asText(event.description),
  });
}

function readWake(event: JsonObject, ctx: DecodeContext): void {
  heartbeat(ctx);
  const id = nextId(ctx, 'wake');
  ctx.emit({ type: 'woken', ...scopeOf(ctx), id, park: ctx.lane, polls: asCount(event.polls_used) });
}

/** For an event that only counts. `name` is part of its id. */
function counts(type: 'model_retry' | 'loop_detected', name: string): Reader {
  return (_event, ctx) => {
    heartbeat(ctx);
    ctx.emit({ type, ...scopeOf(ctx), id: nextId(ctx, name) });
  };
}

function readSubAgent(event: JsonObject, ctx: DecodeContext): void {
  const { phase, agent_id } = asObject(event.phase) ?? {};
  const child = requireName(agent_id, 'phase.agent_id is not a name');
  if (phase === 'started') beginWork(ctx);
  heartbeat(ctx);
  if (phase === 'finished') endToolsOf(child, ctx);
  if (ctx.lane !== undefined) return;
  ctx.run.hasChildFailed = undefined;
  ctx.run.isLeadActing = undefined;
  if (phase === 'started') addOnce(ctx.run.children, child);
  else if (phase === 'finished') remove(ctx.run.children, child);
}

function readPullRequest(event: JsonObject, ctx: DecodeContext): void {
  const url = requireName(event.url, 'url is not a name');
  const facts = { ...PULL_STATES.get(event.status), ci: CI_STATES.get(event.ci) };
  ctx.emit({ type: 'pull_request', ...scopeOf(ctx), url, ...facts });
}

/** While a subagent runs, the end is the subagent's, and its parent carries on. Versions that mark calls pass on only its errors. */
function readTurnEnd(ctx: DecodeContext, outcome: 'completed' | 'failed'): void {
  const { children, tags, isLeadActing } = ctx.run;
  const isLeads = isLeadActing || (tags !== undefined && outcome === 'completed');
  if (ctx.lane === undefined && children.length > 0 && !isLeads) {
    ctx.run.hasChildFailed = outcome === 'failed';
    heartbeat(ctx);
  } else closeTurn(ctx, outcome);
}

function readRunEnd(_event: JsonObject, ctx: DecodeContext): void {
  const { children, hasChildFailed } = ctx.run;
  // If a subagent failed and never finished, its error ended the whole run.
  closeTurn(ctx, children.length > 0 && hasChildFailed ? 'failed' : 'completed');
}

const SIGNS_OF_LIFE = [
  ...['text', 'text_delta', 'reasoning', 'steered', 'step_manifest', 'block_registered', 'budget_tick'],
  ...['budget_denied', 'speculation_discarded', 'policy_decision', 'provider_fallback', 'file_change', 'commit'],
  ...['context_recall', 'context_write', 'proof', 'verdict', 'judge_verdict', 'goal_verdict', 'task_update'],
  ...['candidate_delivery', 'media_progress', 'media_complete'],
];

/** These also come before a turn or between turns, so they open none. */
const NOTICES = ['steering_withheld', 'skill_injected', 'gate_board', 'memory_logged', 'memory_promoted'];

const readNotice: Reader = (_event, ctx) => {
  if (ctx.run.turn === 'open') heartbeat(ctx);
};

export const READERS = new Map<unknown, Reader>([
  ...NOTICES.map((type): [string, Reader] => [type, readNotice]),
  ...SIGNS_OF_LIFE.map((type): [string, Reader] => [type, (_event, ctx) => heartbeat(ctx)]),
  ['step_usage', readUsage],
  ['usage_incomplete', readFailedAttempt],
  ['retry', counts('model_retry', 'retry')],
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
  ['loop_detected', counts('loop_detected', 'loop')],
  ['sub_agent', readSubAgent],
  ['pr', readPullRequest],
  ['error', (event, ctx) => (event.retryable === false ? readTurnEnd(ctx, 'failed') : heartbeat(ctx))],
  ['turn_complete', (_event, ctx) => readTurnEnd(ctx, 'completed')],
  ['run_complete', readRunEnd],
  ['complete', readRunEnd],
]);

/** An end has a model and a cost, as a call does, but no step. */
export function resemblesTurnEdge(record: JsonObject): boolean {
  const event = asObject(record.event) ?? record;
  return 'model' in event && 'cost_usd' in event && !('step' in event);
}

/** Returns false for a type that it has never heard of. */
export function readEvent(event: JsonObject, ctx: DecodeContext): boolean {
  const reader = READERS.get(event.type);
  reader?.(event, ctx);
  return reader !== undefined;
}
