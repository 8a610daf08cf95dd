// A session file and the output of `--mode json` begin with the same header, so one channel reads both.
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import type { Fields } from '../kit/fields.ts';
import { whole } from '../kit/fields.ts';
import { asName, asObject, type JsonObject } from '../kit/json.ts';
import { ENTRY_TYPES, flushEntries, readEntry } from './entries.ts';
import type { Log } from './state.ts';
import { EVENT_TYPES, readEvent } from './stream.ts';
import { TOOL_CALL_FIELDS } from './tools.ts';

const usage: Fields = { ...whole('input output cacheRead cacheWrite cacheWrite1h'), cost: whole('total') };
const MESSAGE: Fields = {
  ...whole('role timestamp model responseModel responseId stopReason durationMs toolCallId toolName isError'),
  usage,
};
const SUMMARY: Fields = { ...whole('firstKeptEntryId tokensBefore'), usage };
const FIELDS: Fields = {
  ...whole('type id parentId timestamp cwd parentSession branchedFrom model modelId replacement'),
  ...SUMMARY,
  message: { ...MESSAGE, errorMessage: true, content: TOOL_CALL_FIELDS, details: { results: { messages: MESSAGE } } },
  ...whole('toolCallId aborted willRetry'),
  result: SUMMARY,
  entry: { ...whole('type id timestamp model'), usage },
};

function recognises(record: JsonObject): boolean {
  const { type } = record;
  if (type === 'session') return [record.id, record.cwd, record.timestamp].every((value) => typeof value === 'string');
  if (type === 'message_end') return asObject(record.message)?.role !== undefined;
  return ENTRY_TYPES.has(type) && 'parentId' in record && typeof record.id === 'string';
}

function readHeader(header: JsonObject, log: Log): void {
  const session = requireName(header.id, 'id is not a name');
  const time = parseTime(header.timestamp);
  const forkedAt = (header.parentSession ?? header.branchedFrom) ? time : undefined;
  // A script may run pi several times into one stream.
  const fresh = { model: undefined, lastAt: undefined, isInTurn: false, setback: undefined, failures: 0 };
  Object.assign(log, fresh, { session, forkedAt, header: { cwd: asName(header.cwd), time } });
}

/** A resumed run prints the header as it was first written, so a stream's says nothing of when the run began. */
function describe(log: Log, emit: Emit): void {
  const { session, header, isStream } = log;
  if (!header) return;
  log.header = undefined;
  emit({
    type: 'session_info',
    session,
    cwd: header.cwd,
    ...(isStream ? { mode: 'headless' } : { time: header.time }),
  });
}

export const session: Channel<Log> = {
  name: 'session',
  fields: FIELDS,
  recognises,
  start: ({ session }) => ({ session }),
  decode(record, log, emit) {
    if (record.type === 'session') {
      readHeader(record, log);
      return true;
    }
    const isEvent = EVENT_TYPES.has(record.type);
    if (!isEvent && !ENTRY_TYPES.has(record.type)) return false;
    log.isStream = isEvent;
    describe(log, emit);
    (isEvent ? readEvent : readEntry)(record, log, emit);
    return true;
  },
  flush(log, emit) {
    if (!log.isStream) flushEntries(log, emit);
  },
};
