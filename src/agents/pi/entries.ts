// The entries of a session file. They form a tree, but every branch was paid for, so they are read in the file's order.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { objectAt, scopeOf } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import { endTurn, readMessage, retry } from './messages.ts';
import type { Log } from './state.ts';
import { modelOf, reportCompaction, reportResponse, reportSideUsage, reportSummary, reportToolUsage } from './usage.ts';

export const ENTRY_TYPES: ReadonlySet<unknown> = new Set([
  'message',
  'context_edit',
  'compaction',
  'branch_summary',
  'usage',
  'model_change',
  'custom_message',
  // No metric needs these.
  'thinking_level_change',
  'custom',
  'label',
  'session_info',
]);

/** Only a copy's usage is reported. A turn or question that was open in the parent is not open in the fork. */
function readCopy(message: JsonObject, log: Log, emit: Emit): void {
  if (message.role === 'toolResult') reportToolUsage(message, scopeOf(log), emit);
  if (message.role !== 'assistant') return;
  reportResponse(message, scopeOf(log), emit);
  log.model = modelOf(message) ?? log.model;
}

/** pi drops a failed response from the context just before it waits to try again. */
function readContextEdit({ replacement }: JsonObject, log: Log, emit: Emit): void {
  if (replacement !== null || !log.setback) return;
  retry(log, emit);
  // Escape during that wait writes nothing, as with a kill or a freeze. In each case the error was never overcome.
  emit({ type: 'turn_may_be_over', ...scopeOf(log), outcome: 'failed' });
}

export function readEntry(entry: JsonObject, log: Log, emit: Emit): void {
  log.time = parseTime(entry.timestamp);
  const isCopy = log.time !== undefined && log.time < (log.forkedAt ?? 0);
  switch (entry.type) {
    case 'message':
      (isCopy ? readCopy : readMessage)(objectAt(entry, 'message'), log, emit);
      break;
    case 'context_edit':
      readContextEdit(entry, log, emit);
      break;
    case 'compaction':
      reportCompaction(entry, log, emit);
      log.lastAt = log.time;
      break;
    case 'branch_summary':
      reportSummary(entry, `${log.time}:${asName(entry.id)}`, log, emit);
      break;
    case 'usage':
      reportSideUsage(entry, scopeOf(log), emit);
      break;
    case 'custom_message':
      // It may begin a turn of its own, which says nothing of the tool before it.
      log.mayEndOn = undefined;
      break;
    case 'model_change':
      log.model = asName(entry.modelId) ?? log.model;
      if (!isCopy) emit({ type: 'session_info', ...scopeOf(log), model: log.model });
      break;
  }
}

/** The file has paused on a response that pi has not marked for a retry. */
export function flushEntries(log: Log, emit: Emit): void {
  if (log.setback && !log.setback.expectsRetry) endTurn(log, log.setback, emit);
}
