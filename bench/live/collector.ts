// The built collector inside the sandbox. It has no hooks, and finds the agent's files by itself.
import { spawn } from 'node:child_process';
import { statusesOf } from '../support/series.ts';
import { HOME, openOutput, PORTS, PRODUCT, SYSTEM_PATH, until, write } from './machine.ts';
import type { Has } from './options.ts';

const ADDRESS = `127.0.0.1:${PORTS.metrics}`;
const CONFIG = '/tmp/collector.yaml';

/** Cut so that 20 s show what the collector says after 10 to 15 minutes. */
function timeouts(has: Has): object {
  if (has('default-timeouts')) return {};
  return { hang_timeout: '10s', ...(!has('in-grace') && { tool_timeout: '12s' }) };
}

export async function startCollector(has: Has): Promise<void> {
  write(CONFIG, { status: timeouts(has) });
  spawn('node', [`${PRODUCT}/dist/cli/main.js`, 'serve', '--listen', ADDRESS, '--config', CONFIG], {
    env: { HOME, PATH: SYSTEM_PATH },
    stdio: ['ignore', 'ignore', openOutput('collector.log')],
  });
  await until('the collector', scrape);
}

/** Empty if the collector does not answer. */
export function scrape(): Promise<string> {
  return fetch(`http://${ADDRESS}/metrics`)
    .then((response) => response.text())
    .catch(() => '');
}

/** As the lists write it: `stalled:hung+working` for two sessions. */
export function statusIn(metrics: string): string {
  if (!metrics) return 'no-collector';
  return [...statusesOf(metrics).values()].sort().join('+') || 'no-session';
}
