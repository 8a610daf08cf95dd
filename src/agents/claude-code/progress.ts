// A transcript's `progress` rows, which older versions write while a hook, a tool or a subagent runs.
import { shortHash } from '../../events/hash.ts';
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { pushBounded, scopeOf } from '../kit/decoding.ts';
import { asCount, asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { type Conversation, readResponse, readToolResults } from './messages.ts';
import { responseOf } from './responses.ts';
import { noteTurnMayBeOver, type TurnState } from './turns.ts';
import { SYNTHETIC_MODEL } from './usage.ts';

/** The CLI runs at most ten calls at once. */
const MAX_RUNNING = 10;

export interface ProgressState extends Conversation, TurnState {
  /** The latest calls that were seen to run, each with a hash of its output so far. */
  running?: { call: string; output?: string | undefined }[];
}
type State = ProgressState;

/** The call is past any permission prompt. The heartbeat gives it time to work, however long the prompt took. */
export function noteCallRunning(call: string, state: State, emit: Emit): void {
  emit({ type: 'heartbeat', ...scopeOf(state) });
  emit({ type: 'tool_output', ...scopeOf(state), call });
}

/** A shell's row is written every second, even if it is frozen, so only a change in its output shows work. */
function readToolProgress(call: string, data: JsonObject, state: State, emit: Emit): void {
  const size = asCount(data.totalBytes) ?? asCount(data.totalLines);
  const output = size === undefined ? undefined : shortHash(`${size} ${asText(data.output)}`);
  state.running ??= [];
  const known = state.running.find((each) => each.call === call);
  if (known === undefined) {
    pushBounded(state.running, { call, output }, MAX_RUNNING);
    noteCallRunning(call, state, emit);
  } else if (output === undefined || output !== known.output) {
    known.output = output;
    emit({ type: 'tool_output', ...scopeOf(state), call });
  }
}

/** A copy of a subagent's row. Its ids are those in the subagent's own file, so it counts once if both are read. */
function readSubagentRow(subagent: string, row: JsonObject | undefined, parent: State, emit: Emit): void {
  const time = parseTime(row?.timestamp) ?? parent.time;
  // A state of its own, so that the parent's latest response stays the latest.
  parent.responses ??= [];
  const { session, responses } = parent;
  const state: Conversation = { session, subagent, time, responses, timers: [], intents: [] };
  const message = asObject(row?.message);
  emit({ type: 'heartbeat', session, time, subagent });
  if (message === undefined || message.model === SYNTHETIC_MODEL) return;
  if (row?.type === 'assistant') readResponse(message, responseOf(message, asName(row.requestId), state), state, emit);
  else readToolResults(message, undefined, state, emit);
}

export function readProgress(row: JsonObject, state: State, emit: Emit): void {
  const data = asObject(row.data) ?? {};
  const call = asName(row.parentToolUseID);
  if (data.type === 'hook_progress') {
    // The hooks have only begun, and one may yet block the stop.
    const isStopping = data.hookEvent === 'Stop' && state.subagent === undefined && !state.isStopBlocked;
    if (isStopping) noteTurnMayBeOver('completed', state, emit);
  } else if (data.type === 'agent_progress' || data.type === 'skill_progress') {
    readSubagentRow(asName(data.agentId) ?? call ?? 'sidechain', asObject(data.message), state, emit);
  } else if (call !== undefined) {
    readToolProgress(call, data, state, emit);
  }
}
