import type { Channel, Emit } from '../kit/agent.ts';
import { hashOfInput, objectAt, pushBounded, requireName, tryTotals } from '../kit/decoding.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { readTokens } from './tokens.ts';

interface Run {
  /** Names this stream, since a resumed thread numbers its turns afresh. */
  stream: string;
  thread: string;
  turns: number;
  openItems: string[];
}

const OWN_TYPES = /^(?:thread\.started|turn\.(?:started|completed|failed)|item\.(?:started|updated|completed))$/;

/** Named as the rollout names the same tools. */
function toolOf(item: JsonObject): string | undefined {
  switch (item.type) {
    case 'command_execution':
      return 'exec_command';
    case 'file_change':
      return 'apply_patch';
    case 'web_search':
      return 'web_search';
    case 'mcp_tool_call':
      return `mcp__${asName(item.server) ?? 'unknown'}__${asName(item.tool) ?? 'unknown'}`;
    case 'collab_tool_call':
      return item.tool === 'wait' ? 'wait_agent' : asName(item.tool);
    default:
      return undefined;
  }
}

function scopeOf(run: Run): { session: string; fallback: true } {
  return { session: run.thread, fallback: true };
}

function turnId(run: Run): string {
  return `${run.thread}:${run.stream}:${run.turns}`;
}

/** An item's id is local to the process and unknown to the rollout, so these events carry none. */
function decodeItem(item: JsonObject, completed: boolean, run: Run, emit: Emit): void {
  const scope = scopeOf(run);
  const tool = toolOf(item);
  const call = asName(item.id);
  if (tool === undefined || call === undefined) {
    emit({ type: 'heartbeat', ...scope });
    return;
  }
  const waits = tool === 'wait_agent';
  // Some tools are reported only when they are over.
  if (!run.openItems.includes(call)) {
    pushBounded(run.openItems, call);
    // A `file_change` shows its paths but not its patch, so two of them cannot be known for the same call.
    const input_hash = hashOfInput(item.command ?? item.arguments ?? item.query);
    emit({ type: 'tool_started', ...scope, call, tool, detail: asText(item.command), input_hash });
    if (waits) emit({ type: 'parked', ...scope, park: call, kind: 'poll' });
  } else if (!completed) {
    emit({ type: 'tool_output', ...scope, call, tool });
  }
  if (!completed) return;
  run.openItems = run.openItems.filter((each) => each !== call);
  if (waits) emit({ type: 'woken', ...scope, park: call });
  const failed = item.status === 'failed' || item.status === 'declined';
  emit({ type: 'tool_ended', ...scope, call, tool, outcome: failed ? 'error' : 'ok' });
}

/** The usage is the thread's lifetime total, so the thread is its id and a resumed run adds only the growth. */
function reportTotal(usage: JsonObject | undefined, run: Run, emit: Emit): void {
  if (usage === undefined) return;
  const { thread } = run;
  emit({ type: 'model_call', ...scopeOf(run), id: thread, ...readTokens(usage), calls: 0, channel: 'exec', thread });
}

export const exec: Channel<Run> = {
  name: 'exec',
  recognises: (record) => OWN_TYPES.test(asText(record.type) ?? ''),
  start: ({ session }) => ({ stream: session, thread: session, turns: 0, openItems: [] }),
  decode(record, run, emit) {
    switch (record.type) {
      case 'thread.started':
        run.thread = requireName(record.thread_id, 'thread.started has no thread_id');
        emit({ type: 'session_info', ...scopeOf(run), mode: 'headless' });
        return true;
      case 'turn.started':
        run.turns += 1;
        run.openItems = [];
        emit({ type: 'turn_started', ...scopeOf(run), id: turnId(run) });
        return true;
      case 'item.started':
      case 'item.updated':
      case 'item.completed':
        decodeItem(objectAt(record, 'item'), record.type === 'item.completed', run, emit);
        return true;
      case 'error':
        // Only `turn.failed` is terminal. Any other error is the message that it is about to repeat.
        if (asText(record.message)?.startsWith('Reconnecting')) emit({ type: 'model_retry', ...scopeOf(run) });
        return true;
      case 'turn.completed': {
        const isUnderstood = tryTotals(() => reportTotal(asObject(record.usage), run, emit));
        emit({ type: 'turn_ended', ...scopeOf(run), id: turnId(run), outcome: 'completed' });
        return isUnderstood;
      }
      case 'turn.failed':
        emit({ type: 'turn_ended', ...scopeOf(run), id: turnId(run), outcome: 'failed' });
        return true;
      default:
        return false;
    }
  },
};
