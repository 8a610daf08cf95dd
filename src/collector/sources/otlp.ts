// A posted batch of OpenTelemetry logs, shared out among the agents that wrote it.

import { AGENTS } from '../../agents/index.ts';
import { BadRecord } from '../../agents/kit/agent.ts';
import type { JsonObject } from '../../agents/kit/json.ts';
import { isOtlpChannel, type LogDecoder, type LogRecord, logsOf } from '../../agents/kit/otlp.ts';
import type { DecodedEvent } from '../../events/event.ts';
import type { Table } from '../../fold/table.ts';
import { type Decoded, nothingDecoded } from '../../ingest/decoder.ts';
import type { StreamCursor } from './posts.ts';

/** One agent's part of a batch. Each log record counts as a line, and only the first bad one is listed. */
export interface Share {
  decoded: Decoded;
  stream: [key: string, cursor: StreamCursor];
}

function decodeEach(logs: LogRecord[], decoder: LogDecoder, state: unknown): Decoded {
  const decoded = nothingDecoded();
  for (const [index, log] of logs.entries()) {
    if (!decoder.recognises(log)) continue;
    decoded.lines++;
    const events: DecodedEvent[] = [];
    try {
      decoder.decode(log, state, (event) => events.push(event));
      decoded.events.push(...events);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      if (++decoded.badLines === 1) decoded.problems.push({ line: index + 1, offset: 0, cause: error.message });
    }
  }
  return decoded;
}

/** Other programs' records are in no share. */
export function decodeLogs(request: JsonObject, streams: Table<StreamCursor>): Share[] {
  const logs = [...logsOf(request)];
  return AGENTS.flatMap(({ name: format, channels }): Share[] => {
    const channel = channels.find(isOtlpChannel);
    if (!channel || !logs.some(channel.logs.recognises)) return [];
    // A posted stream's key begins with a format, so none can be this one.
    const key = `/v1/logs\n${format}`;
    const state = structuredClone(streams.get(key)?.detected?.state) ?? channel.logs.start();
    const decoded = { ...decodeEach(logs, channel.logs, state), format };
    return [{ decoded, stream: [key, { offset: 0, detected: { format, channel: channel.name, state } }] }];
  });
}
