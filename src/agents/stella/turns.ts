// No Stella event opens a turn: the first piece of work does.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { type DecodeContext, LEAD, nextId, type Run, scopeOf } from './run.ts';

export const SCOPE_REVIEW = 'scope_review';
const HEARTBEAT_INTERVAL_MS = 1000;

/** Channels disagree on where turns begin, so only a timestamp can show that one was read before. */
function turnId(ctx: DecodeContext, edge: 'start' | 'end'): string | undefined {
  return ctx.time === undefined ? undefined : `${nextId(ctx, `turn_${edge}`)}\n${ctx.time}`;
}

export function openTurn(ctx: DecodeContext): void {
  const { run, time, lane, emit } = ctx;
  if (lane !== undefined || run.turn === 'open') return;
  // A subagent that outlives the lead's turn begins no new one.
  if (ctx.delegate !== undefined && run.turn !== undefined) return;
  run.turn = 'open';
  emit({ type: 'turn_started', session: run.session, time, id: turnId(ctx, 'start'), only: run.isOneTurn });
}

/** For events that only come once the agent is under way again. */
export function beginWork(ctx: DecodeContext): void {
  const { run, lane, emit } = ctx;
  openTurn(ctx);
  if (run.scopeReviewLane !== (lane ?? LEAD)) return;
  run.scopeReviewLane = undefined;
  emit({ type: 'input_resolved', ...scopeOf(ctx), request: SCOPE_REVIEW });
}

export function closeTurn(ctx: DecodeContext, outcome: Outcome): void {
  const { run, time, lane, emit } = ctx;
  if (lane !== undefined) {
    emit({ type: 'park_cancelled', ...scopeOf(ctx), park: lane });
    return;
  }
  // One end is reported several times over. Only a failure adds to the first report.
  if (run.turn !== 'open' && run.turn !== undefined && outcome !== 'failed') return;
  run.turn = outcome;
  run.isPaused = undefined;
  if (outcome !== 'completed' || run.tags === undefined) run.children = [];
  run.isLeadActing = undefined;
  run.openCalls = [];
  run.scopeReviewLane = undefined;
  run.failingLane = undefined;
  emit({ type: 'turn_ended', session: run.session, time, id: turnId(ctx, 'end'), outcome });
}

/** A person or the host holds the turn, so its silence is no hang. */
export function setPaused({ run, time, emit }: DecodeContext, isPaused: boolean): void {
  if (run.turn !== 'open' || isPaused === (run.isPaused ?? false)) return;
  run.isPaused = isPaused;
  emit({ type: 'activity', session: run.session, time, state: isPaused ? 'idle' : 'busy' });
}

/** `complete` also follows a fatal error, so the last turn's outcome is the run's. */
export function endRun({ run, time, emit }: DecodeContext): void {
  if (run.turn !== 'open') emit({ type: 'session_ended', session: run.session, time, outcome: run.turn });
}

/** A sign of life. Nineteen lines in twenty are streamed text, so at most one a second goes on. */
export function heartbeat(ctx: DecodeContext): void {
  const { run, time, emit } = ctx;
  if (run.turn === undefined) openTurn(ctx);
  // What trails a finished turn, such as a list of changed files, does not revive it.
  if (run.turn !== 'open' && ctx.lane === undefined) return;
  if (time !== undefined && Math.abs(time - (run.lastBeatAt ?? 0)) < HEARTBEAT_INTERVAL_MS) {
    run.heldBeatAt = time;
    return;
  }
  run.lastBeatAt = time;
  run.heldBeatAt = undefined;
  emit({ type: 'heartbeat', ...scopeOf(ctx) });
}

export function flushHeartbeat(run: Run, emit: Emit): void {
  if (run.heldBeatAt !== undefined) emit({ type: 'heartbeat', session: run.session, time: run.heldBeatAt });
  run.heldBeatAt = undefined;
}
