import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setFlagsFromString } from 'node:v8';
import { UserError } from '../../base/errors.ts';
import { newPackedState } from '../../collector/new-state.ts';
import { foldHistory } from '../../collector/replay/history.ts';
import { loadConfig } from '../../config/load.ts';
import { parseDay } from '../kit/calendar.ts';
import { warn, withHistory } from '../kit/history.ts';
import { printable } from '../kit/terminal.ts';
import { firstScrape } from './first-scrape.ts';
import { GrowthLog } from './growth.ts';
import { COUNTERS, type Labels, lastStepOf, openMetrics } from './open-metrics.ts';

interface BackfillFlags {
  label?: string[];
  since?: string;
  prometheusUrl?: string;
  config?: string;
  source?: string[];
}

/** How long Prometheus may hold samples in memory before it writes them to a block. */
const HEAD_MS = 3 * 3_600_000;

function targetOf(pairs: string[]): Labels {
  const labels = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = /^((?!__)[a-zA-Z_]\w*)=(.+)$/s.exec(pair) ?? [];
    if (name === undefined || value === undefined) {
      throw new UserError(`--label: expected NAME=VALUE, such as job=agent-state-metrics, not "${printable(pair)}".`);
    }
    if (labels.has(name)) throw new UserError(`--label: "${name}" is given twice.`);
    if (COUNTERS.some(([, counter]) => counter.labels.includes(name))) {
      throw new UserError(`--label: the counters have their own "${name}". Give the labels that Prometheus adds.`);
    }
    labels.set(name, value);
  }
  return Object.fromEntries(labels);
}

export async function backfillCommand(paths: string[], flags: BackfillFlags): Promise<void> {
  const target = targetOf(flags.label ?? []);
  const since = flags.since === undefined ? undefined : Date.parse(parseDay('--since', flags.since)) / 1000;
  const config = loadConfig(flags.config, { sources: flags.source, prometheus_url: flags.prometheusUrl });
  const now = Date.now();
  const live = config.prometheus_url === undefined ? undefined : await firstScrape(config.prometheus_url, target, now);
  if (live?.hasOwners && flags.config === undefined && config.user === undefined && config.homes.length === 0) {
    throw new UserError(
      "The collector's series have owners, and this history would have none. Give the collector's --config, or an empty file if it has none.",
    );
  }
  const until = live?.time ?? now;
  const span = { since, end: Math.floor((until - 1) / 1000) };

  // Packed sessions leave garbage behind, and by default V8 lets its heap grow fourfold before it collects that.
  setFlagsFromString('--heap-growing-percent=20');
  const log = new GrowthLog(lastStepOf(span));
  const state = newPackedState(config);
  state.totals.observer = log;
  await withHistory(paths, config, (history) => foldHistory(state, { ...history, savesMemory: true }, until));
  log.requireWhole();
  const text = Readable.from(openMetrics(log, target, span, live?.values));
  await pipeline(text, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });

  if (log.named('model_calls_total').length === 0)
    warn(`Found no model calls before ${new Date(until).toISOString()}.`);
  if (!live) {
    warn('This history ends now, and joins only a collector that first starts next, on the same files.');
    warn('If the collector has run before, let Prometheus scrape it, and give --prometheus-url.');
  }
  if (now - until < HEAD_MS) {
    const safeAt = new Date(until + HEAD_MS).toISOString();
    warn(`If Prometheus scrapes anything else, add the blocks after ${safeAt}, or it drops recent samples of those.`);
  }
}
