import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Progress } from '../../src/cli/kit/progress.ts';
import { replay } from '../../src/collector/replay/replay.ts';
import { defaultConfig } from '../../src/config/load.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

function shownOn(isTTY: boolean, afterMs: number) {
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.unstubAllEnvs());
  const clock = testClock();
  const written: string[] = [];
  const progress = new Progress('Replaying', { isTTY, columns: 80, write: (text) => written.push(text) }, clock);
  clock.advance(afterMs);
  progress.update(50e6, 200e6);
  progress.update(51e6, 200e6);
  progress.clear();
  return written;
}

const bigLog = (folder: string) =>
  append(join(folder, 'big.jsonl'), Array(60).fill({ type: 'stage', session: 'a', padding: 'x'.repeat(100_000) }));

test('a long read shows one line on a terminal, and takes it away again', () => {
  expect(shownOn(true, 2000)).toEqual(['\x1b[KReplaying 25% [#####...............] 50 of 200 MB\r', '\x1b[K']);
});

test('a short read, or one whose stderr is piped, shows nothing', () => {
  expect([...shownOn(true, 100), ...shownOn(false, 2000)]).toEqual([]);
});

test('a replay reports its progress within a large file', async () => {
  const path = bigLog(scratchFolder());
  const shares: number[] = [];
  await replay([path], { config: defaultConfig(), onProgress: (done, total) => shares.push(done / total) });
  expect(shares[0]).toBeGreaterThan(0);
  expect(shares[0]).toBeLessThan(1);
  expect(shares.at(-1)).toBe(1);
});

test('a catch-up knows how much it has left', async () => {
  const folder = scratchFolder();
  const { collector, catchUp } = await startCollector({ config: { sources: [`native=${folder}`] } });
  const { tailer } = collector.sources.files;
  const { size } = statSync(bigLog(folder));
  const left: number[] = [];
  const { ledger } = collector;
  const foldRead = ledger.foldRead.bind(ledger);
  append(join(folder, 'other.jsonl'), Array(60).fill({ type: 'stage', session: 'b', padding: 'x'.repeat(100_000) }));
  vi.spyOn(ledger, 'foldRead').mockImplementation((...batch) => {
    left.push(tailer.unreadBytes);
    foldRead(...batch);
  });
  await catchUp();
  expect(left[0]).toBeGreaterThanOrEqual(size);
  expect(left).toEqual(left.toSorted((a, b) => b - a));
  expect(tailer.unreadBytes).toBe(0);
});
