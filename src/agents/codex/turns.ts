import type { Outcome } from '../../events/event.ts';
import { asName, asObject } from '../kit/json.ts';
import { notePolicy, noteReview } from './approvals.ts';
import { flushHeldCall, reportWindow } from './calls.ts';
import { MODES, reportFacts } from './meta.ts';
import { endQuotaWait, waitForQuota } from './quota.ts';
import { idOf, isChild, type Row } from './state.ts';
import { abandonTools } from './tools.ts';

/** Rows of one input are written within this time of each other. */
const SAME_INPUT_MS = 2000;

function resetTurn(row: Row): void {
  const { thread, emit } = row;
  flushHeldCall(thread, thread.role, emit);
  if (isChild(thread)) abandonTools(row);
  thread.turn = undefined;
  thread.isShell = undefined;
  thread.unmarkedTurn = undefined;
  thread.webSearches = undefined;
  thread.tools = [];
  thread.questions = [];
  thread.answered = false;
  thread.innerFailure = false;
  thread.brokenStream = undefined;
}

/** Whether this row came straight after the open turn's latest input, and so begins no turn of its own. */
export function joinsUnmarkedTurn({ thread, scope }: Row): boolean {
  const inputAt = thread.unmarkedTurn?.inputAt;
  return inputAt !== undefined && scope.time !== undefined && scope.time - inputAt <= SAME_INPUT_MS;
}

export function startTurn(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const isOpen = joinsUnmarkedTurn(row);
  const text = thread.unmarkedTurn?.text;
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
  // Said again, because a call that was held back until now has just read as more work.
  if (text) emit({ type: 'turn_may_be_over', ...scope, time: text.at });
  reportFacts(row);
  endQuotaWait(row, 'woken');
  if (!isOpen) emit({ type: 'turn_started', ...scope, id: thread.turn ?? idOf(row) });
  // The session may have been dropped since the last turn, and its window with it.
  thread.window = undefined;
  reportWindow(row, payload.model_context_window);
}

export function decodeTurnStart(row: Row): void {
  row.thread.marksTurns = true;
  row.thread.isPastComplete = false;
  startTurn(row);
}

export function decodeTurnComplete(row: Row): void {
  row.thread.marksTurns = true;
  endTurn(row, row.payload.error ? 'failed' : 'completed');
  row.thread.isPastComplete = true;
}

export function decodeTurnContext(row: Row): void {
  const { facts } = row.thread;
  facts.model = asName(row.payload.model) ?? facts.model;
  facts.cwd = asName(row.payload.cwd) ?? facts.cwd;
  notePolicy(row);
  if (!isChild(row.thread)) reportFacts(row);
}

/** A headless process exits with its turn. Any other goes on waiting for its subagents, or for its quota. */
function parkAfterTurn(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const children = thread.children.splice(0);
  if (thread.facts.mode === 'headless') return;
  for (const child of children)
    emit({ type: 'parked', ...scope, id: child, park: child, kind: 'background', awaited: true });

  if (asObject(payload.error)?.codex_error_info === 'usage_limit_exceeded') waitForQuota(row);
}

export function endTurn(row: Row, outcome: Outcome): void {
  const { payload, thread, scope, emit } = row;
  // A turn that went on after its end would repeat that end's id.
  const isReopened = thread.isPastComplete && thread.unmarkedTurn;
  const id = isReopened ? idOf(row) : (asName(payload.turn_id) ?? thread.turn ?? idOf(row));
  const local = thread.isShell;
  resetTurn(row);
  if (isChild(thread)) {
    emit({ type: 'woken', ...scope, park: thread.id });
    return;
  }
  emit({ type: 'turn_ended', ...scope, id, outcome, local });
  if (outcome === 'interrupted') thread.children = [];
  else parkAfterTurn(row);
}
