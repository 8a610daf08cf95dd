import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newCursor, readBatch } from '../../src/ingest/files/read-file.ts';
import { WORTH_THREADS_BYTES } from '../../src/ingest/files/read-pool.ts';
import { prompt, response, toolCall } from '../agents/claude-code-support.ts';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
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

test('transcripts that a thread scans give what they give when read alone, damage and long files included', async () => {
  const folder = scratchFolder();
  const paths = [30, 4000, 30].map((calls, file) => {
    const rows = Array.from({ length: calls }, (_, i) =>
      toolCall(file * 10_000 + 2 * i, 'Bash', { command: `é "${i}"`.repeat(60) }, 'x'.repeat(6000), i % 9 === 0),
    );
    const lines = [prompt(file * 10_000), ...rows.flat()].map((row) => ({ ...row, sessionId: `s${file}` }));
    return append(join(folder, `${file}.jsonl`), lines.toSpliced(20, 0, '{"cut'));
  });
  expect(statSync(paths[1]).size).toBeGreaterThan(WORTH_THREADS_BYTES);
  const threaded = await runCli(['replay', ...paths]);
  const piped = await runCli(['replay', '-'], { input: Buffer.concat(paths.map((path) => readFileSync(path))) });
  expect(threaded.stdout).toBe(piped.stdout);
  expect(parseMetrics(threaded.stdout).sum('agent_tool_calls_total')).toBe(4060);
  expect(threaded.stderr.match(/\.jsonl:21: skipped/g)).toHaveLength(3);
});

test("damaged lines do not let a thread's batch outgrow its budget", () => {
  const lines = Array.from({ length: 8000 }, (_, i) => (i % 100 === 99 ? '{"cut' : response(i)));
  const path = append(join(scratchFolder(), 'a.jsonl'), lines);
  const batch = readBatch({ path, cursor: newCursor('a'), budget: 100_000 }, true);
  expect(batch.hasMore).toBe(true);
  expect(batch.cursor.offset).toBeLessThan(600_000);
});
