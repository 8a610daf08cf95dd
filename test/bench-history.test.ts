// The benchmark's histories, against the figures of 6,093 transcripts and 690 rollouts that people published.
import { describe, expect, test } from 'vitest';
import { claudeSession } from '../bench/speed/claude-history.ts';
import { codexSession } from '../bench/speed/codex-history.ts';
import { Random } from '../bench/support/random.ts';

/** Sizes are bytes at p50, p90 and p99. Each kind of row has its share of 100 lines, and of 100 bytes. */
const SHAPES = [
  {
    agent: 'Claude Code',
    session: claudeSession,
    sizes: { file: [83_453, 995_266, 3_709_218], line: [1048, 5806, 42_657] },
    notAscii: 0.23,
    kinds: [
      ['user', 28, 63],
      ['assistant', 39, 22],
      ['agent_progress', 5, 9],
      ['bash_progress', 6, 2],
      ['attachment', 2, 2],
      ['hook_progress', 6, 1],
      ['file-history-snapshot', 4, 1],
      ['queue-operation', 3, 0],
      ['system', 2, 0],
    ],
  },
  {
    agent: 'Codex',
    session: codexSession,
    sizes: { file: [341_412, 1_155_846, 3_115_806], line: [711, 4484, 36_663] },
    notAscii: 0.35,
    kinds: [
      ['function_call_output', 14, 38],
      ['session_meta', 1, 10],
      ['reasoning', 11, 9],
      ['turn_context', 5, 9],
      ['message', 12, 7],
      ['custom_tool_call_output', 3, 7],
      ['token_count', 17, 5],
      ['function_call', 14, 4],
      ['agent_message', 9, 2],
    ],
  },
];

const bytesOf = (rows) => rows.reduce((sum, { bytes }) => sum + bytes, 0);
const percentile = (values: number[], rank: number) =>
  [...values].sort((a, b) => a - b)[Math.floor((values.length * rank) / 100)] ?? 0;

describe.each(SHAPES)('$agent', ({ session, sizes, notAscii, kinds }) => {
  const random = new Random(1);
  const usage = { calls: 0, input: 0, cache_write: 0, cache_read: 0, output: 0, tool_calls: 0 };
  const files = Array.from({ length: 400 }, () => session(0, random, usage))
    .flat()
    .map(({ lines }) =>
      lines.map((line) => {
        const [row, bytes] = [JSON.parse(line), Buffer.byteLength(line)];
        return { kind: (row.data ?? row.payload)?.type ?? row.type, bytes, isAscii: bytes === line.length };
      }),
    );
  const rows = files.flat();

  test.each(Object.entries(sizes).flatMap(([unit, real]) => [50, 90, 99].map((rank, i) => [unit, rank, real[i]])))(
    'the bytes of a %s at p%i are within a fifth of %i',
    (unit, rank, real) => {
      const all = unit === 'file' ? files.map(bytesOf) : rows.map(({ bytes }) => bytes);
      expect(Math.abs(percentile(all, rank) / real - 1)).toBeLessThan(0.2);
    },
  );

  test.each(kinds)('%s rows are about %i in 100 lines and %i in 100 bytes', (name, lines, bytes) => {
    const own = rows.filter(({ kind }) => kind === name);
    expect(Math.abs((100 * own.length) / rows.length - lines)).toBeLessThan(2.5);
    expect(Math.abs((100 * bytesOf(own)) / bytesOf(rows) - bytes)).toBeLessThan(2.5);
  });

  test(`about ${notAscii * 100} in 100 lines are not ASCII`, () => {
    expect(rows.filter(({ isAscii }) => !isAscii).length / rows.length).toBeCloseTo(notAscii, 1);
  });
});
