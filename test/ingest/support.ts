import { execSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';

const START = Date.now() - 3_600_000;

/** Calls with no id. Each has its own token count. */
export const untimed = (from: number, count: number) =>
  Array.from({ length: count }, (_, i) => ({ type: 'model_call', session: 's', input: from + i + 1, note: 'hunter2' }));

/** Calls with no id that differ only in their time. */
export const timed = (from: number, count: number) =>
  untimed(from, count).map((call) => ({ ...call, input: 9, time: START + call.input }));

/** Calls that nothing tells apart. */
export const identical = (_from: number, count: number) => Array(count).fill(untimed(0, 1)[0]);

/** A collector on a folder of logs, or on what `pattern` names in it. */
export async function followLogs(pattern = '', format = 'native') {
  const home = scratchFolder();
  const folder = join(home, 'logs');
  mkdirSync(folder);
  const clock = testClock();
  const config = { discover: false, watch_processes: false, sources: [`${format}=${join(folder, pattern)}`] };
  const start = () => startCollector({ home, clock, config });
  const logs = {
    running: await start(),
    clock,
    folder,
    live: join(folder, 'events.jsonl'),
    sh: (command: string) => void execSync(command, { cwd: folder }),
    async sum(name = 'model_calls_total') {
      await logs.running.catchUp();
      return (await logs.running.metrics()).sum(name);
    },
    async whileStopped(change: () => void = () => {}) {
      await logs.running.stop();
      change();
      logs.running = await start();
    },
  };
  return logs;
}

/** A zstd frame that stores `text` as it is, so that no `zstd` program is needed. */
export function zstdOf(text: Buffer): Buffer {
  const BLOCK = 128 * 1024;
  const parts: Buffer[] = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3])];
  for (let at = 0; at < text.length; at += BLOCK) {
    const block = text.subarray(at, at + BLOCK);
    const header = Buffer.alloc(3);
    header.writeUIntLE((block.length << 3) | Number(at + BLOCK >= text.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}
