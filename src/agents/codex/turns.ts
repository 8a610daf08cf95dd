import type { Outcome } from '../../events/event.ts';
import { asName, asObject, asSeconds } from '../kit/json.ts';
import { flushHeldCall, reportWindow } from './calls.ts';
import { MODES, reportFacts } from './meta.ts';
import { isChild, type Row } from './state.ts';
import { abandonTools, noteReview } from './tools.ts';

const QUOTA_PARK = 'quota';

function resetTurn(row: Row): void {
  const { thread, emit } = row;
  flushHeldCall(thread, thread.role, emit);
  if (isChild(thread)) abandonTools(row);
  thread.turn = undefined;
  thread.tools = [];
  thread.questions = [];
  thread.answered = false;
  thread.innerFailure = false;
  thread.brokenStream = undefined;
}

export function decodeTurnStart(row: Row): void {
  const { payload, thread, scope, emit } = row;
  resetTurn(row);
  thread.turn = asName(payload.turn_id);
  // Another version of Codex, with the other layout, may have resumed the thread.
  thread.recordsCalls = false;
  thread.facts.mode = MODES.get(asObject(payload.turn_attribution)?.turn_trigger) ?? thread.facts.mode;
  if (isChild(thread)) {
    emit({ type: 'heartbeat', ...scope });
    noteReview(row);
    return;
  }
  reportFacts(row);
  if (thread.waitsForQuota) emit({ type: 'woken', ...scope, id: row.id, park: QUOTA_PARK });
  thread.waitsForQuota = false;
  emit({ type: 'turn_started', ...scope, id: thread.turn ?? row.id });
  // The session may have been dropped since the last turn, and its window with it.
  thread.window = undefined;
  reportWindow(row, payload.model_context_window);
}

export function decodeTurnContext(row: Row): void {
  const { facts } = row.thread;
  facts.model = asName(row.payload.model) ?? facts.model;
  facts.cwd = asName(row.payload.cwd) ?? facts.cwd;
  row.thread.mayAsk = (row.payload.approval_policy ?? 'never') !== 'never';
  if (!isChild(row.thread)) reportFacts(row);
}

/** A headless process exits with its turn. Any other goes on waiting for its subagents, or for its quota. */
function parkAfterTurn({ payload, thread, scope, id, emit }: Row): void {
  const children = thread.children.splice(0);
  if (thread.facts.mode === 'headless') return;
  for (const child of children) emit({ type: 'parked', ...scope, id: child, park: child, kind: 'background' });

  if (asObject(payload.error)?.codex_error_info !== 'usage_limit_exceeded') return;
  if (thread.quotaResetsAt === undefined || scope.time === undefined) return;
  const remaining = asSeconds(thread.quotaResetsAt - scope.time, 1000);
  if (remaining === undefined) return;
  thread.waitsForQuota = true;
  emit({ type: 'parked', ...scope, id, park: QUOTA_PARK, kind: 'quota', deadline_seconds: remaining });
}

export function endTurn(row: Row, outcome: Outcome): void {
  const { payload, thread, scope, emit } = row;
  const id = asName(payload.turn_id) ?? thread.turn ?? row.id;
  resetTurn(row);
  if (isChild(thread)) {
    emit({ type: 'woken', ...scope, park: thread.id });
    return;
  }
  emit({ type: 'turn_ended', ...scope, id, outcome });
  if (outcome === 'interrupted') thread.children = [];
  else parkAfterTurn(row);
}
