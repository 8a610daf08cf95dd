// What every agent's OpenTelemetry logs have in common. An agent adds `otlpChannel(decoder)` to its channels,
// which serves both `POST /v1/logs` and saved requests, one a line.
import { MAX_RECORDS } from '../../events/limits.ts';
import { parseTime } from '../../events/time.ts';
import { type Channel, type Emit, PastLimit } from './agent.ts';
import { asName, asObject, asObjects, type JsonObject, tokensOf } from './json.ts';

/** One log record. Attributes are strings, numbers and booleans by key; lists, maps and bytes are left out. */
export interface LogRecord {
  /** The `event.name` attribute, or else the record's event name. */
  name: string | undefined;
  /** The `event.timestamp` attribute, or else the record's time, in epoch milliseconds. */
  time: number | undefined;
  /** The instrumentation scope's name. */
  scope: string | undefined;
  attributes: JsonObject;
  resource: JsonObject;
}

/**
 * Batches come late, out of order and more than once, so every event needs an `id` or must be safe to repeat.
 * Each is marked `delayed`. Start no turn whose end the logs might not show.
 */
export interface LogDecoder<State = unknown> {
  /** Whether this agent wrote the record. */
  recognises(log: LogRecord): boolean;
  /** One state serves all senders. It is saved, so it must be bounded plain JSON and hold none of the agent's text. */
  start(): State;
  /** Throws `BadRecord` for a record that cannot be used. */
  decode(log: LogRecord, state: State, emit: Emit): void;
}

export interface OtlpChannel<State = unknown> extends Channel<State> {
  readonly logs: LogDecoder<State>;
}

/** A number, which agents also send as text. */
export function numberOf(value: unknown): number | undefined {
  if (typeof value === 'string' && /^-?\d+(?:\.\d+)?$/.test(value)) return Number(value);
  return typeof value === 'number' ? value : undefined;
}

/** As `tokensOf`, for an attribute. */
export function tokensIn({ attributes }: LogRecord, key: string): number {
  return tokensOf({ [key]: numberOf(attributes[key]) ?? attributes[key] }, key);
}

function attributesOf(holder: JsonObject | undefined): JsonObject {
  const flat: Record<string, unknown> = Object.create(null);
  for (const { key, value } of asObjects(holder?.attributes)) {
    const { stringValue, boolValue, intValue, doubleValue } = asObject(value) ?? {};
    const number = intValue ?? doubleValue;
    if (typeof key === 'string') flat[key] = stringValue ?? boolValue ?? numberOf(number) ?? number;
  }
  return flat;
}

function timeOf(nanoseconds: unknown): number | undefined {
  const count = numberOf(nanoseconds);
  return count ? parseTime(count / 1e6) : undefined;
}

/** The records of an `ExportLogsServiceRequest` in its JSON form. */
export function* logsOf(request: JsonObject): Generator<LogRecord> {
  let count = 0;
  for (const group of asObjects(request.resourceLogs)) {
    const resource = attributesOf(asObject(group.resource));
    for (const { scope, logRecords } of asObjects(group.scopeLogs)) {
      for (const record of asObjects(logRecords)) {
        if (++count > MAX_RECORDS) throw new PastLimit('records', `over the limit of ${MAX_RECORDS} log records`);
        const attributes = attributesOf(record);
        yield {
          name: asName(attributes['event.name']) ?? asName(record.eventName),
          time:
            parseTime(attributes['event.timestamp']) ??
            timeOf(record.timeUnixNano) ??
            timeOf(record.observedTimeUnixNano),
          scope: asName(asObject(scope)?.name),
          attributes,
          resource,
        };
      }
    }
  }
}

/** A saved request may be wrapped as `{received_at, payload}`. */
function requestOf(record: JsonObject): JsonObject {
  return asObject(record.payload) ?? record;
}

export function otlpChannel<State>(decoder: LogDecoder<State>): OtlpChannel<State> {
  const logs: LogDecoder<State> = {
    ...decoder,
    decode: (log, state, emit) => decoder.decode(log, state, (event) => emit({ ...event, delayed: true })),
  };
  const ownLogs = (record: JsonObject): LogRecord[] => [...logsOf(requestOf(record))].filter(logs.recognises);
  return {
    name: 'otlp',
    logs,
    recognises: (record) => ownLogs(record).length > 0,
    start: logs.start,
    mayLack: ['turns'],
    decode(record, state, emit) {
      const own = ownLogs(record);
      for (const log of own) logs.decode(log, state, emit);
      const request = requestOf(record);
      return own.length > 0 || 'resourceSpans' in request || 'resourceMetrics' in request;
    },
  };
}

export function isOtlpChannel(channel: Channel): channel is OtlpChannel {
  return 'logs' in channel;
}
