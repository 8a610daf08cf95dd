import { expect } from 'vitest';
import { spawnCli } from '../support/cli.ts';
import { jsonLines } from '../support/files.ts';
import { until } from '../support/until.ts';

/** Runs a shell script under `run`. `$OUT` holds `records`, as JSON lines. */
export function runScript(url: string, script: string, records: object[] = [], flags: string[] = []) {
  return spawnCli(['run', '--url', url, ...flags, '--', 'sh', '-c', script], { env: { OUT: jsonLines(records) } });
}

export const PRINT = 'printf %s "$OUT"';
export const TURN = [{ type: 'turn_started', session: 'job' }];

export const printed = ({ output }, text: string) => until(() => expect(output.stdout).toContain(text));
