import { join } from 'node:path';
import { replay as replayPaths } from '../../src/collector/replay/replay.ts';
import { type Config, defaultConfig } from '../../src/config/schema.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { append, scratchFolder } from './files.ts';
import { parseMetrics } from './metrics.ts';

interface Options {
  at?: number;
  format?: string;
  config?: Config;
}

const config = defaultConfig();

/** What the `replay` command does, in this process. */
export async function replay(paths: string | string[], options: Options = {}) {
  const { state, snapshot } = await replayPaths([paths].flat(), { config, ...options });
  const metrics = parseMetrics(prometheusText(snapshot));
  const stats = {
    lines: metrics.sum('agent_exporter_lines_total'),
    badLines: metrics.sum('agent_exporter_bad_lines_total'),
    unknownRecords: metrics.sum('agent_exporter_unknown_records_total'),
  };
  return { ...metrics, state, sessions: snapshot.sessions, stats };
}

export function replayLines(records: (object | string)[], options: Options & { name?: string } = {}) {
  return replay(append(join(scratchFolder(), options.name ?? 'events.jsonl'), records), options);
}
