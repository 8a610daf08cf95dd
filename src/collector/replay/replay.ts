// `replay`: finished logs in, one snapshot out. No probes, no state, nothing forgotten.
import { resolve } from 'node:path';
import type { Config } from '../../config/schema.ts';
import { review } from '../../fold/review.ts';
import { withShortIds } from '../../fold/short-ids.ts';
import type { FleetState } from '../../fold/state.ts';
import { viewOf } from '../../fold/view.ts';
import type { Problem } from '../../ingest/decoder.ts';
import { isCompressed } from '../../ingest/files/names.ts';
import { fleetSnapshot, type Snapshot } from '../../metrics/snapshot.ts';
import { newState } from '../new-state.ts';
import type { Batch, Take } from '../sources/source.ts';
import { type ReplayInput, replayInputs, sourcesOf, unrecognised } from './inputs.ts';
import { OfflineFold } from './offline-fold.ts';

export interface ReplayOptions {
  config: Config;
  format?: string;
  at?: number;
  savesMemory?: boolean;
  /** Hears of each input's damaged lines. `count` may be more than the problems listed. */
  onDamage?(path: string, problems: Problem[], count: number): void;
  /** In bytes of files. A pipe's size is not known, and counts for nothing. */
  onProgress?(done: number, total: number): void;
}

/** Lets through only the inputs that prove to be an agent's, since a folder may hold other programs' logs too. */
class AgentLogFilter {
  private readonly inputs: Map<Batch['place'], ReplayInput>;
  private current?: { input: ReplayInput; held: Batch[]; isAgents: boolean };
  /** Both by the argument that led to the input. `foreign` has the first problem, as it is to be shown. */
  private readonly recognised = new Set<string>();
  private readonly foreign = new Map<string, string>();

  constructor(
    inputs: readonly ReplayInput[],
    private readonly pass: Take,
    private readonly options: ReplayOptions,
  ) {
    this.inputs = new Map(inputs.map((input) => [input.path, input]));
  }

  take(batch: Batch): void {
    const input = this.inputs.get(batch.place) as ReplayInput;
    if (this.current?.input !== input) {
      this.endInput();
      this.current = { input, held: [], isAgents: false };
    }
    const { current } = this;
    const { lines, badLines, unknownRecords, events } = batch.decoded;
    current.isAgents ||= lines > badLines + unknownRecords;
    if (lines > 0 || events.length > 0) current.held.push(batch);
    for (const ready of current.isAgents ? current.held.splice(0) : []) {
      this.pass(ready);
      if (ready.decoded.badLines > 0)
        this.options.onDamage?.(input.path, ready.decoded.problems, ready.decoded.badLines);
    }
  }

  /** Throws for an argument that led only to other programs' logs. */
  finish(): void {
    this.endInput();
    for (const [given, detail] of this.foreign) {
      if (!this.recognised.has(given)) throw unrecognised(given, this.options.format, detail);
    }
  }

  private endInput(): void {
    if (!this.current) return;
    const { input, held, isAgents } = this.current;
    const [problem] = held.flatMap(({ decoded }) => decoded.problems);
    // A compressed file that could not be unpacked may well be an agent's, so it is reported.
    if (problem && isCompressed(input.path) && input.path !== resolve(input.given)) {
      this.options.onDamage?.(input.path, [problem], 1);
    }
    if (isAgents) this.recognised.add(input.given);
    else if (held.length > 0) this.foreign.set(input.given, problem ? ` (line ${problem.line}: ${problem.cause})` : '');
  }
}

export async function readPaths(paths: readonly string[], options: ReplayOptions, take: Take): Promise<void> {
  const { format, onProgress } = options;
  const inputs = replayInputs(paths, format).filter(({ path, refusal }) => {
    if (refusal) options.onDamage?.(path, [{ line: 1, offset: 0, cause: refusal.message }], 1);
    return !refusal;
  });
  const filter = new AgentLogFilter(inputs, take, options);
  const total = inputs.reduce((sum, { stats }) => sum + (stats?.isFile ? stats.size : 0), 0);
  let done = 0;
  for (const source of sourcesOf(inputs, options, (bytes) => (done += bytes))) {
    await source.read((batch) => {
      onProgress?.(done, total);
      filter.take(batch);
    });
  }
  filter.finish();
}

export async function replay(
  paths: readonly string[],
  options: ReplayOptions,
): Promise<{ state: FleetState; snapshot: Snapshot }> {
  const { config, at } = options;
  const state = newState({ ...config, details: false });
  const folding = new OfflineFold(state, at);
  await readPaths(paths, options, (batch) => folding.take(batch));

  const moment = { now: folding.finish(), limits: config.status };
  review(state, moment, { probes: () => ({}), keepAll: true });
  const views = [...state.sessions.values()].map((session) => viewOf(state, session, {}, moment));
  return { state, snapshot: fleetSnapshot(state, withShortIds(views), moment.now) };
}
