// A posted request of OpenTelemetry logs.
import { AGENTS } from '../../agents/index.ts';
import { BadRecord } from '../../agents/kit/agent.ts';
import type { JsonObject } from '../../agents/kit/json.ts';
import { isOtlpChannel, type LogRecord, logsOf, type OtlpChannel } from '../../agents/kit/otlp.ts';
import type { DecodedEvent } from '../../events/event.ts';
import { Audit } from '../../ingest/audit.ts';
import { type Decoded, nothingDecoded } from '../../ingest/decoder.ts';
import type { Batch, SavedCursors } from './source.ts';

/** Each log record counts as a line, and only the first bad one is listed. */
function decodeEach(logs: LogRecord[], channel: OtlpChannel, state: unknown): Decoded {
  const decoder = channel.logs;
  const needed = {};
  const decoded = { ...nothingDecoded(), needed };
  const audit = new Audit({}, () => needed);
  for (const [index, log] of logs.entries()) {
    if (!decoder.recognises(log)) continue;
    decoded.lines++;
    const events: DecodedEvent[] = [];
    try {
      decoder.decode(log, state, (event) => events.push(event));
      decoded.events.push(...events);
      audit.known(log, channel, events, 0);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      if (++decoded.badLines === 1) decoded.problems.push({ line: index + 1, offset: 0, cause: error.message });
    }
  }
  return decoded;
}

/** One batch for each agent that wrote some of the records. Other programs' records are left out. */
export function logBatches(request: JsonObject, cursors: SavedCursors): Batch[] {
  const logs = [...logsOf(request)];
  return AGENTS.flatMap(({ name: format, channels }): Batch[] => {
    const channel = channels.find(isOtlpChannel);
    if (!channel || !logs.some(channel.logs.recognises)) return [];
    // A posted stream's key begins with a format, so none can be this one.
    const key = `/v1/logs\n${format}`;
    const state = structuredClone(cursors.get(key)?.detected?.state) ?? channel.logs.start();
    const decoded = { ...decodeEach(logs, channel, state), format };
    const detected = { format, channel: channel.name, state };
    return [{ decoded, cursor: [key, { offset: 0, detected }], isOnlyCopy: true }];
  });
}
