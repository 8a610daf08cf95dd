import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { destination, type Logger, pino, stdTimeFunctions } from 'pino';
import { abbreviate } from '../../base/paths.ts';
import type { Collector } from '../../collector/collector.ts';
import { type Config, loadConfig } from '../../config/load.ts';
import { isServer } from '../../config/values.ts';
import { type Running, serve } from '../../server/serve.ts';
import { counted, printable } from '../kit/terminal.ts';
import { economizeAtRest } from './at-rest.ts';
import { reloadOnHangup, stopOn } from './signals.ts';

interface ServeFlags {
  listen?: string;
  config?: string;
  stateDir?: string;
  source?: string[];
  discover: boolean;
  prometheusUrl?: string;
  push?: boolean;
  tokenFile?: string;
}

export function createLog({ log_level: level }: Config): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  const stderr = destination({ dest: 2, sync: true });
  // A log that cannot be written, as on a full disk, must not stop the collector.
  stderr.on('error', () => {});
  return pino({ level, base: undefined, timestamp: stdTimeFunctions.isoTime, formatters }, stderr);
}

function whatWasFound({ sources, runtime }: Collector): string[] {
  const files = new Map<string, number>();
  const count = (place: string): unknown => files.set(place, (files.get(place) ?? 0) + 1);
  for (const { root } of sources.files.tailer.files) count(`${root.format} in ${root.name}`);
  for (const { format, place } of sources.databases.places) count(`${format} in ${place}`);
  const lines = [...files].map(([place, number]) => `Found ${place}: ${counted(number, 'file')}`).sort();
  if (lines.length === 0 && sources.files.roots.length > 0) {
    const places = [...new Set(sources.files.roots.map((root) => root.name))].join(', ');
    lines.push(`Found no agent's files yet. They show up as soon as they appear in: ${places}`);
  }
  for (const { format, name } of sources.feeds) lines.push(`Following ${format} at ${name}`);
  for (const { path } of runtime.config.sources.filter((source) => !isServer(source))) {
    if (path !== '-' && !/[*?[{]/.test(path) && !existsSync(path)) lines.push(`Waiting for ${path} to appear`);
  }
  return lines.map(printable);
}

async function showCatchUp({ collector, ready }: Running): Promise<void> {
  if (!process.stderr.isTTY) return ready;
  const { Progress, REDRAW_MS } = await import('../kit/progress.ts');
  const { tailer } = collector.sources.files;
  const progress = new Progress('Catching up');
  let total = tailer.unreadBytes;
  const timer = setInterval(() => {
    const left = tailer.unreadBytes;
    total = Math.max(total, left);
    progress.update(total - left, total);
  }, REDRAW_MS);
  await ready.finally(() => {
    clearInterval(timer);
    progress.clear();
  });
}

export async function serveCommand(flags: ServeFlags): Promise<void> {
  const readConfig = (): Config =>
    loadConfig(flags.config, {
      listen: flags.listen,
      state_dir: flags.stateDir,
      sources: flags.source,
      discover: flags.discover ? undefined : false,
      prometheus_url: flags.prometheusUrl,
      push: flags.push,
      token_file: flags.tokenFile,
    });
  const config = readConfig();
  const home = homedir();
  const starting = serve({ config, readConfig, home, env: process.env, log: createLog(config), clock: Date.now });
  reloadOnHangup(starting);
  const running = await starting;
  stopOn(['SIGINT', 'SIGTERM'], running);
  const { url, collector, stateDir } = running;
  console.log(`agent-state-metrics is listening on ${url}`);
  console.log(`  wall      ${url}/`);
  console.log(`  metrics   ${url}/metrics\n  sessions  ${url}/api/v1/sessions`);
  console.log(`  state     ${printable(abbreviate(stateDir, home))}`);
  await showCatchUp(running);
  if (!collector.isReady) return;
  for (const line of whatWasFound(collector)) console.log(line);
  console.log(`Ready, with ${counted(collector.listed().length, 'current session')}.`);
  await collector.tidy();
  await economizeAtRest();
}
