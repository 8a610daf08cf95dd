// The benchmark's Claude Code history, against the figures of 6,093 transcripts that people published.
import { expect, test } from 'vitest';
import { claudeSession } from '../bench/speed/claude-history.ts';
import { Random } from '../bench/support/random.ts';

const random = new Random(1);
const usage = { calls: 0, input: 0, cache_write: 0, cache_read: 0, output: 0, tool_calls: 0 };
const files = Array.from({ length: 200 }, () => claudeSession(0, random, usage))
  .flat()
  .map(({ lines }) =>
    lines.map((line) => {
      const [row, bytes] = [JSON.parse(line), Buffer.byteLength(line)];
      return { kind: row.data?.type ?? row.type, bytes, isAscii: bytes === line.length };
    }),
  );
const rows = files.flat();
const bytesOf = (some: typeof rows) => some.reduce((sum, { bytes }) => sum + bytes, 0);
const percentile = (values: number[], rank: number) =>
  [...values].sort((a, b) => a - b)[Math.floor((values.length * rank) / 100)] ?? 0;

test.each([
  ['file', 50, 83_453],
  ['file', 90, 995_266],
  ['file', 99, 3_709_218],
  ['line', 50, 1048],
  ['line', 90, 5806],
  ['line', 99, 42_657],
])('the bytes of a %s at p%i are within a fifth of %i', (unit, rank, real) => {
  const sizes = unit === 'file' ? files.map(bytesOf) : rows.map(({ bytes }) => bytes);
  expect(Math.abs(percentile(sizes, rank) / real - 1)).toBeLessThan(0.2);
});

test.each([
  ['user', 28, 63],
  ['assistant', 39, 22],
  ['agent_progress', 5, 9],
  ['bash_progress', 6, 2],
  ['attachment', 2, 2],
  ['hook_progress', 6, 1],
  ['file-history-snapshot', 4, 1],
  ['queue-operation', 3, 0],
  ['system', 2, 0],
])('%s rows are about %i in 100 lines and %i in 100 bytes', (name, lines, bytes) => {
  const own = rows.filter(({ kind }) => kind === name);
  expect(Math.abs((100 * own.length) / rows.length - lines)).toBeLessThan(2.5);
  expect(Math.abs((100 * bytesOf(own)) / bytesOf(rows) - bytes)).toBeLessThan(2.5);
});

test('about 23 in 100 lines are not ASCII', () => {
  expect(rows.filter(({ isAscii }) => !isAscii).length / rows.length).toBeCloseTo(0.23, 1);
});
