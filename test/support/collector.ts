import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import type { CollectorRuntime } from '../../src/collector/collector.ts';
import { loadConfig } from '../../src/config/load.ts';
import type { SessionView } from '../../src/fold/view.ts';
import { serve } from '../../src/server/serve.ts';
import { jsonLines, scratchFolder } from './files.ts';
import { parseMetrics } from './metrics.ts';

export interface CollectorOptions {
  home?: string;
  stateDir?: string;
  /** Keys and values as in the YAML file. */
  config?: Record<string, unknown>;
  /** A config file, which a reload reads again. */
  file?: string;
  env?: Record<string, string>;
  clock?: () => number;
  /** Unless this is given, moving the clock is time passing and never the host sleeping. */
  sleepAfterMs?: number;
  readHost?: CollectorRuntime['readHost'];
  /** For a collector that several tests share: the caller stops it. */
  isShared?: boolean;
}

/** A clock that stands still until it is moved. */
export function testClock(start = Date.now()) {
  let now = start;
  const advance = (ms: number) => {
    now += ms;
  };
  return Object.assign(() => now, { advance });
}

/** The HTTP routes of a collector at `url`. */
export function clientOf(url: string) {
  const sessions = async (query = ''): Promise<SessionView[]> =>
    (await (await fetch(`${url}/api/v1/sessions${query}`)).json()).sessions;
  return {
    url,
    sessions,
    session: async (id: string) => (await sessions('?details=true')).find((session) => session.id === id),
    post: (records: (object | string)[], query = '') =>
      fetch(`${url}/api/v1/events${query.replace(/^(?=[^?])/, '?')}`, { method: 'POST', body: jsonLines(records) }),
    metrics: async (headers?: Record<string, string>) =>
      parseMetrics(await (await fetch(`${url}/metrics`, { headers })).text()),
  };
}

/** A collector in this process, on a free port, that has caught up. */
export async function startCollector(options: CollectorOptions = {}) {
  const { home = scratchFolder(), stateDir = join(home, 'state'), env = {}, clock = Date.now } = options;
  const readConfig = () => loadConfig(options.file, { listen: '127.0.0.1:0', state_dir: stateDir, ...options.config });
  const config = readConfig();
  const { sleepAfterMs = Number.POSITIVE_INFINITY } = options;
  const logs: Record<string, unknown>[] = [];
  const log = pino({ base: undefined }, { write: (line: string) => void logs.push(JSON.parse(line)) });
  const running = await serve({ config, readConfig, home, env, log, clock, sleepAfterMs, readHost: options.readHost });
  if (!options.isShared) onTestFinished(running.stop);
  await running.ready;
  const { collector, reload, stop } = running;
  /** Reads whatever is on disk now, without waiting for the next poll. */
  const catchUp = () => running.collector.sources.readAllFiles();
  return { ...clientOf(running.url), home, stateDir, logs, collector, catchUp, reload, stop };
}
