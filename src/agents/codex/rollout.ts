// The files under `sessions/`: one a thread, each row `{timestamp, ordinal, type, payload}`.
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Channel, type Emit } from '../kit/agent.ts';
import { asCount, asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';
import {
  decodeCompaction,
  decodeMirroredUsage,
  decodeTokenCount,
  decodeUsageRecord,
  flushHeldCall,
  noteSettings,
} from './calls.ts';
import { rolloutFields, SHELL_START } from './fields.ts';
import { isInherited } from './inherited.ts';
import { decodeItem, decodeModelOutput, decodeUserMessage } from './items.ts';
import { describeThread, startThread } from './meta.ts';
import { type Row, scopeOf, type Thread } from './state.ts';
import {
  decodeToolCall,
  decodeToolEnd,
  decodeToolOutput,
  decodeToolSearch,
  decodeToolSearchOutput,
  decodeWebSearch,
} from './tools.ts';
import { advanceTotal } from './totals.ts';
import { decodeTurnComplete, decodeTurnContext, decodeTurnStart, endTurn } from './turns.ts';
import { decodeUnmarked, infersTurns, noteRecordedText } from './unmarked.ts';

type Decoder = (row: Row) => void;

/** For rows that are known and that no metric needs. */
const ignore: Decoder = () => {};

function decoders(used: Record<string, Decoder>, unused: readonly string[]): ReadonlyMap<unknown, Decoder> {
  return new Map([...Object.entries(used), ...unused.map((type) => [type, ignore] as const)]);
}

/** Only its first `session_meta` describes a thread. Another thread's, if no fork copied it, begins a joined file. */
function decodeMeta(row: Row): void {
  const { payload, thread, emit } = row;
  if (thread.described) {
    const id = asName(payload.id);
    if (thread.ownsFile || id === undefined || id === thread.id) return;
    flush(thread, emit);
    for (const key of Object.keys(thread)) Reflect.deleteProperty(thread, key);
    Object.assign(thread, startThread({ session: id }));
  }
  describeThread(row);
}

/** An ordinary response almost always shows output, so one that showed none is most likely a compaction's. */
function flush(thread: Thread, emit: Emit): void {
  flushHeldCall(thread, 'auxiliary', emit);
}

/** A subagent's message makes Codex drop the response in flight, which is no retry. */
function decodeSubagentMessage({ thread }: Row): void {
  thread.brokenStream = undefined;
}

function decodeMessage(row: Row): void {
  const { payload, thread } = row;
  if (payload.role === 'user' && asText(asObjects(payload.content)[0]?.text)?.startsWith(SHELL_START))
    thread.isShell = true;
  noteRecordedText(row);
}

const ROWS = decoders(
  {
    session_meta: decodeMeta,
    turn_context: decodeTurnContext,
    token_usage_record: decodeUsageRecord,
    compacted: decodeCompaction,
    inter_agent_communication_metadata: decodeSubagentMessage,
  },
  ['world_state'],
);

const EVENTS = decoders(
  {
    task_started: decodeTurnStart,
    task_complete: decodeTurnComplete,
    turn_aborted: (row) => endTurn(row, 'interrupted'),
    token_count: decodeTokenCount,
    raw_response_completed: decodeMirroredUsage,
    item_completed: decodeItem,
    user_message: decodeUserMessage,
    agent_message: decodeModelOutput,
    agent_reasoning: decodeModelOutput,
    exited_review_mode: ({ scope, emit }) => emit({ type: 'heartbeat', ...scope }),
    thread_settings_applied: noteSettings,
    patch_apply_end: decodeToolEnd,
    mcp_tool_call_end: decodeToolEnd,
  },
  [
    'entered_review_mode',
    'sub_agent_activity',
    'agent_reasoning_raw_content',
    'undo_completed',
    'thread_name_updated',
    'thread_rolled_back',
    'context_compacted',
    'exec_command_end',
    'web_search_end',
    'error',
  ],
);

const RESPONSE_ITEMS = decoders(
  {
    function_call: decodeToolCall,
    custom_tool_call: decodeToolCall,
    local_shell_call: decodeToolCall,
    function_call_output: decodeToolOutput,
    custom_tool_call_output: decodeToolOutput,
    web_search_call: decodeWebSearch,
    tool_search_call: decodeToolSearch,
    tool_search_output: decodeToolSearchOutput,
    message: decodeMessage,
  },
  ['ghost_snapshot', 'reasoning', 'agent_message', 'additional_tools', 'configuration_update', 'compaction'],
);

function decoderOf(record: JsonObject, payload: JsonObject | undefined): Decoder | undefined {
  if (record.type === 'event_msg') return EVENTS.get(payload?.type);
  return record.type === 'response_item' ? RESPONSE_ITEMS.get(payload?.type) : ROWS.get(record.type);
}

/** A copied row is the parent's work. The thread only carries on from its model and its running total. */
function inherit(decoder: Decoder, { payload, thread }: Row): void {
  thread.hasHistory = true;
  if (decoder === decodeTokenCount) advanceTotal(thread, asObject(payload.info));
  else if (decoder === decodeTurnContext) thread.facts.model = asName(payload.model) ?? thread.facts.model;
}

export const rollout: Channel<Thread> = {
  name: 'rollout',
  recognises(record) {
    const payload = asObject(record.payload);
    return payload !== undefined && decoderOf(record, payload) !== undefined;
  },
  start: startThread,
  fields: rolloutFields(['event_msg', 'response_item', ...ROWS.keys()], [...EVENTS.keys(), ...RESPONSE_ITEMS.keys()]),
  decode(record, thread, emit) {
    const payload = asObject(record.payload);
    const decoder = decoderOf(record, payload);
    if (decoder === undefined) return false;
    if (decoder === ignore) return true;
    if (payload === undefined) throw new BadRecord('payload is not an object');

    const time = parseTime(record.timestamp);
    const position = asCount(record.ordinal) ?? time;
    const row: Row = { payload, thread, scope: scopeOf(thread, time), position, emit };
    // It reports no work, so it does not matter whether it is a fork's copy.
    if (decoder === noteSettings) decoder(row);
    else if (isInherited(record, row)) inherit(decoder, row);
    else if (infersTurns(thread)) decodeUnmarked(decoder, row);
    else decoder(row);
    return true;
  },
  flush,
};
