import { join } from 'node:path';
import { expect, test } from 'vitest';
import { WORTH_THREADS_BYTES } from '../../src/ingest/read-pool.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';

/** Enough for threads, in files of one batch and of several, with no ids to hide a line that is read twice. */
function largeHistory() {
  const folder = scratchFolder();
  const call = (session: string) => ({
    type: 'model_call',
    session,
    time: 1_790_000_000,
    output: 1,
    note: 'x'.repeat(100_000),
  });
  const counts = [...Array(20).fill(6), 100, 60];
  for (const [i, count] of counts.entries())
    append(join(folder, `${i}.jsonl`), [...Array(count).fill(call(`s${i}`)), '{"cut']);
  expect(280 * 100_000).toBeGreaterThan(WORTH_THREADS_BYTES);
  return { folder, call };
}

test('a replay that uses threads counts every line once', async () => {
  const { sum, stats } = await replay(largeHistory().folder);
  expect([sum('model_calls_total'), stats.badLines]).toEqual([280, 22]);
});

test('so does a catch-up, with files growing while threads read them', async () => {
  const { folder, call } = largeHistory();
  let added = 0;
  const writer = setInterval(() => append(join(folder, `${added++ % 22}.jsonl`), [{ ...call('late'), note: '' }]), 2);
  const collector = await startCollector({ config: { sources: [`native=${folder}`] } }).finally(() =>
    clearInterval(writer),
  );
  await collector.catchUp();
  const metrics = await collector.metrics();
  expect([metrics.sum('model_calls_total'), metrics.sum('agent_exporter_bad_lines_total')]).toEqual([280 + added, 22]);
});
