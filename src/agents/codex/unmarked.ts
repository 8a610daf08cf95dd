// Older versions write no `task_started` or `task_complete` rows, so turns are inferred from prompts and responses.
// So is a turn of any version that goes on after its `task_complete`.
import { asObject, type JsonObject } from '../kit/json.ts';
import { endQuotaWait, waitForQuota } from './quota.ts';
import { isChild, type Row, type Thread } from './state.ts';
import { endTurn, joinsUnmarkedTurn, startTurn } from './turns.ts';

/** Model output that is never a turn's last. */
const WORK: ReadonlySet<unknown> = new Set([
  'agent_reasoning',
  'function_call',
  'custom_tool_call',
  'local_shell_call',
  'web_search_call',
  'tool_search_call',
]);
/** Input typed in mid-turn is written straight after a tool's result. */
const INPUT: ReadonlySet<unknown> = new Set([
  'user_message',
  'function_call_output',
  'custom_tool_call_output',
  'tool_search_output',
]);

/** The items of the newer layout, by the rows that they replace. */
const ITEM_TYPES: ReadonlyMap<unknown, string> = new Map([
  ['Reasoning', 'agent_reasoning'],
  ['AgentMessage', 'agent_message'],
]);

export function infersTurns(thread: Thread): boolean {
  return (!thread.marksTurns || thread.isPastComplete === true) && thread.turn === undefined && !isChild(thread);
}

function kindOf(payload: JsonObject): { type: unknown; isCommentary: boolean } {
  const item = payload.type === 'item_completed' ? asObject(payload.item) : undefined;
  const type = item ? ITEM_TYPES.get(item.type) : payload.type;
  return { type, isCommentary: type === 'agent_message' && (item ?? payload).phase === 'commentary' };
}

/** Decodes a row, and reports the start or end of a turn that it implies. */
export function decodeUnmarked(decode: (row: Row) => void, row: Row): void {
  const { payload, thread, scope, emit } = row;
  const { type, isCommentary } = kindOf(payload);
  const isPrompt = type === 'user_message' && !thread.marksTurns && !joinsUnmarkedTurn(row);
  if (isPrompt || ((WORK.has(type) || isCommentary) && !thread.unmarkedTurn)) {
    // No payload, since an item's `turn_id` would be that of the turn which has ended.
    startTurn({ ...row, payload: {} });
    thread.unmarkedTurn = {};
  }
  const { answered } = thread;
  decode(row);
  const turn = thread.unmarkedTurn;
  if (!turn) return;

  if (WORK.has(type) || INPUT.has(type)) {
    turn.text = undefined;
    turn.inputAt = INPUT.has(type) ? scope.time : undefined;
  } else if (type === 'agent_message' || type === 'exited_review_mode') {
    turn.text = isCommentary ? undefined : {};
    turn.inputAt = undefined;
    endQuotaWait(row, 'park_cancelled');
  } else if (type === 'token_count') {
    const isResponseOver = answered && !thread.answered;
    if (isResponseOver && turn.text?.isRecorded && thread.tools.length === 0) endTurn(row, 'completed');
    else if (!answered && !turn.text) noteRefusal(row);
  }
  if (!thread.unmarkedTurn?.text) return;
  // Said after every row, since the usage or compaction that follows the last text reads as more work.
  thread.unmarkedTurn.text.at = scope.time;
  emit({ type: 'turn_may_be_over', ...scope });
}

/** These versions write no errors either. A request that meets a used-up window leaves only that reading. */
function noteRefusal(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const hasCredits = asObject(asObject(payload.rate_limits)?.credits)?.has_credits === true;
  if (hasCredits || thread.facts.mode === 'headless' || !waitForQuota(row)) return;
  emit({ type: 'turn_may_be_over', ...scope, outcome: 'failed' });
}

/**
 * The history's copy of the text. Only it may say that more is to come. The oldest versions write it, and any tool
 * calls, after the response's usage, so the usage proves that there were no calls only if this row came first.
 */
export function noteRecordedText({ payload, thread, scope, emit }: Row): void {
  const turn = thread.unmarkedTurn;
  if (!turn?.text || payload.role !== 'assistant') return;
  if (payload.phase === 'commentary') {
    turn.text = undefined;
    emit({ type: 'heartbeat', ...scope });
  } else {
    turn.text.isRecorded = true;
  }
}
