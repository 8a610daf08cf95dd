// The events of `pi --mode json`. The session file takes over if it is read.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { objectAt } from '../kit/decoding.ts';
import { asFallback } from '../kit/hooks.ts';
import { asCount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { endTurn, readMessage, retry } from './messages.ts';
import type { Log } from './state.ts';
import { reportCompaction, reportSideUsage } from './usage.ts';

export const EVENT_TYPES: ReadonlySet<unknown> = new Set([
  'message_end',
  'message_update',
  'tool_execution_update',
  'auto_retry_start',
  'compaction_start',
  'compaction_end',
  'entry_appended',
  'agent_end',
  'agent_settled',
  // These repeat the messages, or hold nothing that a metric needs. A `turn` here is one model call and its tools.
  'agent_start',
  'turn_start',
  'turn_end',
  'message_start',
  'tool_execution_start',
  'tool_execution_end',
  'auto_retry_end',
  'auto_compaction_start',
  'auto_compaction_end',
  'queue_update',
  'session_info_changed',
  'thinking_level_changed',
  'summarization_retry_scheduled',
  'summarization_retry_attempt_start',
  'summarization_retry_finished',
  'bash_execution_update',
  'extension_error',
]);

/** Events have no time, but messages do. A response's is its start, and a queued prompt's is when it was typed. */
function timeOf(message: JsonObject, { lastAt = 0 }: Log): number | undefined {
  const start = parseTime(message.timestamp);
  const duration = message.role === 'assistant' ? asCount(message.durationMs) : 0;
  return start === undefined || duration === undefined ? undefined : Math.max(start + duration, lastAt);
}

function settle({ aborted }: JsonObject, log: Log, emit: Emit): void {
  const { session, setback } = log;
  log.setback = undefined;
  const outcome = aborted === true ? 'interrupted' : (setback?.outcome ?? 'completed');
  endTurn(log, { ...setback, outcome }, asFallback(emit));
  // The process exits with 0 even so.
  if (outcome === 'failed') emit({ type: 'session_ended', session, id: setback?.id, outcome });
}

export function readEvent(event: JsonObject, log: Log, emit: Emit): void {
  const { session } = log;
  const fallback = asFallback(emit);
  log.time = undefined;
  switch (event.type) {
    case 'message_end': {
      const message = objectAt(event, 'message');
      log.time = timeOf(message, log);
      readMessage(message, log, fallback);
      break;
    }
    case 'message_update':
    case 'compaction_start':
      fallback({ type: 'heartbeat', session });
      break;
    case 'tool_execution_update': {
      const call = asName(event.toolCallId);
      if (call !== undefined) fallback({ type: 'tool_output', session, call });
      break;
    }
    case 'auto_retry_start':
      retry(log, fallback);
      break;
    case 'compaction_end': {
      const result = asObject(event.result);
      if (result) reportCompaction(result, log, fallback);
      if (event.willRetry === true) retry(log, fallback);
      break;
    }
    case 'entry_appended': {
      const entry = asObject(event.entry);
      if (entry?.type === 'usage') reportSideUsage(entry, { session, time: parseTime(entry.timestamp) }, emit);
      break;
    }
    case 'agent_end':
      // Older versions have neither `willRetry` nor `agent_settled`.
      if (event.willRetry === undefined && log.setback?.expectsRetry === false) settle(event, log, emit);
      break;
    case 'agent_settled':
      settle(event, log, emit);
      break;
  }
}
