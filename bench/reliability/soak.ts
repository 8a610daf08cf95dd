// Sessions come and go in a collector in this process, on a clock that jumps, and what it keeps is measured.

import { cpSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { pino } from 'pino';
import { Collector } from '../../src/collector/collector.ts';
import { Ledger } from '../../src/collector/ledger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { parseMetrics } from '../../test/support/metrics.ts';

/** Sessions a step. With the step's length, this keeps about 1,500 listed, the unfinished among them. */
const WAVE = 500;
const STEP_MS = 40 * 60_000;
const STREAMS_A_WAVE = 10;
/** One session in this many writes a file, in a folder that is later deleted. The rest are posted. */
const FILE_EVERY = 10;

setFlagsFromString('--expose-gc');
const collectGarbage: () => void = runInNewContext('gc');

export interface Reading {
  sessions: number;
  calls: number;
  listed: number;
  series: number;
  ids: number;
  heapBytes: number;
  /** Typed arrays, which is where the id index is. */
  arrayBytes: number;
  /** Every table as JSON: a snapshot without the id index. */
  tableBytes: number;
  checkpointBytes: number;
}

/** Most end cleanly. One in twenty-five is left asking, hung in a tool, parked, or failed. */
function linesOf(number: number, time: number): string {
  const unfinished = [
    [{ type: 'input_requested' }],
    [{ type: 'tool_started', call: 'stuck', tool: 'shell', detail: 'sleep' }],
    [{ type: 'parked', kind: 'wakeup', deadline_seconds: 600 }, { type: 'turn_ended' }],
    [{ type: 'session_ended', outcome: 'failed' }],
  ];
  const events = [
    { type: 'session_started', project: `project-${number}`, mode: 'headless' },
    { type: 'turn_started' },
    { type: 'model_call', id: `call-${number}`, model: 'soak', input: 100, output: 10 },
    { type: 'tool_started', call: 'a', tool: `tool-${number}` },
    { type: 'tool_ended', call: 'a' },
    ...(unfinished[number % 100] ?? [{ type: 'turn_ended' }, { type: 'session_ended', outcome: 'completed' }]),
  ];
  return events.map((event) => `${JSON.stringify({ ...event, session: `session-${number}`, time })}\n`).join('');
}

class Soak {
  readonly collector: Collector;
  private now = Date.now();
  private sessions = 0;

  constructor(private readonly home: string) {
    const config = loadConfig(undefined, { discover: false, sources: [`native=${join(home, 'logs')}`] });
    const runtime = { config, home, env: {}, log: pino({ enabled: false }), clock: () => this.now };
    this.collector = new Collector(join(home, 'state'), { ...runtime, sleepAfterMs: Number.POSITIVE_INFINITY });
  }

  async wave(): Promise<void> {
    const { sources } = this.collector;
    const folderAt = (first: number): string => join(this.home, 'logs', `wave-${first}`);
    const folder = folderAt(this.sessions);
    rmSync(folderAt(this.sessions - 2 * WAVE), { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    this.now += STEP_MS;
    for (let stream = 0; stream < STREAMS_A_WAVE; stream++) {
      let body = '';
      for (let i = 0; i < WAVE / STREAMS_A_WAVE; i++) {
        const lines = linesOf(this.sessions++, this.now);
        if (i % FILE_EVERY === 0) writeFileSync(join(folder, `${this.sessions}.jsonl`), lines);
        else body += lines;
      }
      sources.post(Buffer.from(body), { format: 'native', stream: `stream-${this.sessions}` });
    }
    await sources.readAllFiles();
    this.collector.snapshot(`scraper-${this.sessions}`);
  }

  async read(): Promise<Reading> {
    const saved = this.readCheckpoint();
    const shown = await this.scrape();
    // What the measuring itself has made must be out of reach first.
    await nextTurn();
    // Buffers are released by the collection after the one that finds them.
    collectGarbage();
    collectGarbage();
    const { heapUsed: heapBytes, arrayBuffers: arrayBytes } = process.memoryUsage();
    const checkpointBytes = statSync(join(this.home, 'state/checkpoint')).size;
    const { sessions } = this;
    return { ...shown, sessions, ...saved, heapBytes, arrayBytes, checkpointBytes };
  }

  /** Opens a copy, since only one ledger may write to a state folder. */
  private readCheckpoint(): Pick<Reading, 'ids' | 'tableBytes'> {
    const { config, log } = this.collector.runtime;
    const copy = join(this.home, 'state-copy');
    cpSync(join(this.home, 'state'), copy, { recursive: true });
    const { state, tables } = new Ledger(copy, config, log);
    const rows = Object.values({ ...state.tables, ...tables }).map((table) => [...table]);
    return { ids: state.ids.size, tableBytes: JSON.stringify(rows).length };
  }

  private async scrape(): Promise<Pick<Reading, 'calls' | 'listed' | 'series'>> {
    const snapshot = this.collector.snapshot();
    const { samples, sum } = parseMetrics(prometheusText(snapshot));
    // Empties the cache of series' names, which swings between one and three times the live ones and would hide a slow leak.
    prometheusText({ ...snapshot, sessions: [] });
    return { calls: sum('model_calls_total'), listed: sum('agent_sessions'), series: samples.length };
  }
}

/** Gives a reading as each of these numbers of sessions is reached. */
export async function* soak(home: string, marks: readonly number[]): AsyncGenerator<Reading> {
  const run = new Soak(home);
  await run.collector.start();
  try {
    let done = 0;
    for (const mark of marks) {
      for (; done < mark; done += WAVE) await run.wave();
      yield await run.read();
    }
  } finally {
    await run.collector.stop();
  }
}
