// `replay`: finished logs in, one snapshot out. No probes, no state, nothing forgotten.
import { resolve } from 'node:path';
import type { Config } from '../../config/schema.ts';
import { review } from '../../fold/review.ts';
import type { FleetState } from '../../fold/state.ts';
import { viewOf } from '../../fold/view.ts';
import type { Decoded, Problem } from '../../ingest/decoder.ts';
import { fleetSnapshot, type Snapshot } from '../../metrics/snapshot.ts';
import { loadPriceList } from '../../prices/price-list.ts';
import { newState } from '../new-state.ts';
import { readInputs, sizeOf } from '../sources/files.ts';
import { replayInputs, unrecognised } from './inputs.ts';
import { Replay, type Timeline } from './timeline.ts';

export interface ReplayOptions {
  config: Config;
  format?: string;
  at?: number;
  /** Hears of each input's damaged lines. `count` may be more than the problems listed. */
  onDamage?(path: string, problems: Problem[], count: number): void;
  /** In bytes of files. A pipe's size is not known, and counts for nothing. */
  onProgress?(done: number, total: number): void;
}

export async function replay(
  paths: readonly string[],
  { config, format, at, onDamage, onProgress }: ReplayOptions,
): Promise<{ state: FleetState; snapshot: Snapshot }> {
  const state = newState({ ...config, details: false });
  const folding = new Replay(state, at);
  const understood = new Set<string>();
  const puzzling = new Map<string, string>();

  const inputs = replayInputs(paths, format);
  const totalBytes = inputs.reduce((sum, input) => sum + sizeOf(input), 0);
  let doneBytes = 0;

  for (const [input, batches] of readInputs(inputs, format, loadPriceList)) {
    const timeline: Timeline = { modified: input.stats?.isFile() ? input.stats.mtimeMs : undefined };
    // Held until the input proves to be an agent's: a folder may hold other logs, which are none of our business.
    const held: Decoded[] = [];
    let isAgents = false;
    for await (const decoded of batches) {
      onProgress?.(doneBytes + ('cursor' in decoded ? Math.min(sizeOf(input), decoded.cursor.offset) : 0), totalBytes);
      isAgents ||= decoded.lines > decoded.badLines + decoded.unknownRecords;
      if (decoded.lines > 0 || decoded.events.length > 0) held.push(decoded);
      for (const ready of isAgents ? held.splice(0) : []) {
        folding.add(ready, timeline);
        if (ready.badLines > 0) onDamage?.(input.path, ready.problems, ready.badLines);
      }
    }
    doneBytes += sizeOf(input);
    const problem = held.flatMap((decoded) => decoded.problems)[0];
    // Nothing of it could be unpacked, so it may well be an agent's, and its loss must not go unsaid.
    if (problem && input.path.endsWith('.zst') && input.path !== resolve(input.given)) {
      onDamage?.(input.path, [problem], 1);
    }
    if (isAgents) understood.add(input.given);
    else if (held.length > 0) puzzling.set(input.given, problem ? ` (line ${problem.line}: ${problem.cause})` : '');
  }
  for (const [given, detail] of puzzling) if (!understood.has(given)) throw unrecognised(given, format, detail);

  const moment = { now: folding.finish(), limits: config.status };
  review(state, moment, { probes: () => ({}), keepAll: true });
  const views = [...state.sessions.values()].map((session) => viewOf(state, session, {}, moment));
  return { state, snapshot: fleetSnapshot(state, views, moment.now) };
}
