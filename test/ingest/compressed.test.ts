import * as fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';
import { followLogs, identical, timed, untimed, zstdOf } from './support.ts';

const PACKERS = { gz: gzipSync, zst: zstdOf };
type Extension = keyof typeof PACKERS;
const EXTENSIONS = Object.keys(PACKERS) as Extension[];
const packed = (extension: Extension, records: object[]) => PACKERS[extension](Buffer.from(jsonLines(records)));

/** As `gzip` does it: the copy gets the file's time, and the file goes. */
function compress(path: string, extension: Extension, to = `${path}.${extension}`) {
  const { mtimeMs } = fs.statSync(path);
  fs.writeFileSync(to, PACKERS[extension](fs.readFileSync(path)));
  fs.utimesSync(to, mtimeMs / 1000, mtimeMs / 1000);
  fs.rmSync(path);
}

interface Way {
  delaycompress?: boolean;
  copytruncate?: boolean;
  dateext?: boolean;
}

/** The `round`th rotation, in the steps of logrotate. */
function* rotate(live: string, round: number, extension: Extension, { delaycompress, copytruncate, dateext }: Way) {
  const nameOf = (age: number) => (dateext ? `${live}-2026010${round - age + 1}` : `${live}.${age}`);
  if (delaycompress && round > 1) yield compress(nameOf(dateext ? 2 : 1), extension);
  for (let age = dateext ? 0 : round - 1; age > 0; age--) {
    yield fs.renameSync(`${nameOf(age)}.${extension}`, `${nameOf(age + 1)}.${extension}`);
  }
  yield (copytruncate ? fs.copyFileSync : fs.renameSync)(live, nameOf(1));
  yield fs.writeFileSync(live, '');
  if (!delaycompress) yield compress(nameOf(1), extension);
}

const WAYS: Way[] = [
  {},
  { delaycompress: true },
  { copytruncate: true },
  { dateext: true },
  { delaycompress: true, copytruncate: true, dateext: true },
];

describe.each([
  ['*', 'gz', timed],
  ['*', 'zst', identical],
  ['events.jsonl', 'gz', identical],
  ['', 'zst', untimed],
] as const)('following "logs/%s" with .%s', (pattern, extension, calls) => {
  describe.each(WAYS)('and %j, each line counts once', (way) => {
    test.each(['at every step', 'after each rotation', 'after them all'])('when it looks %s', async (when) => {
      const logs = await followLogs(pattern);
      append(logs.live, calls(0, 100));
      await logs.sum();
      if (when === 'after them all') await logs.running.stop();
      for (let round = 1; round <= 3; round++) {
        append(logs.live, calls(100 * round, 100));
        for (const _ of rotate(logs.live, round, extension, way)) if (when === 'at every step') await logs.sum();
        if (when === 'after each rotation') expect(await logs.sum()).toBe(100 + 100 * round);
      }
      append(logs.live, calls(400, 7));
      await logs.whileStopped();
      expect([await logs.sum(), await logs.sum('agent_exporter_bad_lines_total')]).toEqual([407, 0]);
    });
  });
});

test.each(['events-2026-01-05T06-00-00.000.jsonl.gz', 'events.1.jsonl.gz'])(
  'the last lines of a log are read from %s, and another log of such a name is not',
  async (name) => {
    const logs = await followLogs('events.jsonl');
    append(logs.live, untimed(0, 100));
    await logs.sum();
    append(logs.live, untimed(100, 5));
    compress(logs.live, 'gz', join(logs.folder, name));
    fs.writeFileSync(join(logs.folder, 'events.other.jsonl.gz'), packed('gz', untimed(500, 40)));
    append(logs.live, untimed(105, 2));
    expect(await logs.sum()).toBe(107);
  },
);

test("a compressed rotation's last lines are read before the first of the log that follows it", async () => {
  const logs = await followLogs('events.jsonl');
  append(logs.live, [{ type: 'session_started', session: 's' }]);
  await logs.sum();
  await logs.whileStopped(() => {
    append(logs.live, [{ type: 'turn_started', session: 's' }]);
    compress(logs.live, 'gz', `${logs.live}.1.gz`);
    append(logs.live, [{ type: 'turn_ended', session: 's' }]);
  });
  expect((await logs.running.session('s')).status).not.toBe('working');
});

describe.each(EXTENSIONS)('a .%s file', (extension) => {
  test('that is seen half-written, beside its original and after that has gone, counts nothing twice', async () => {
    const logs = await followLogs('*');
    append(logs.live, identical(0, 20_000));
    await logs.sum();
    const bytes = packed(extension, identical(0, 20_000));
    const path = append(`${logs.live}.${extension}`, bytes.subarray(0, bytes.length >> 1));
    expect(await logs.sum()).toBe(20_000);
    fs.utimesSync(path, 1, 1);
    expect(await logs.sum()).toBe(20_000);
    append(path, bytes.subarray(bytes.length >> 1));
    fs.rmSync(logs.live);
    expect([await logs.sum(), await logs.sum('agent_exporter_bad_lines_total')]).toEqual([20_000, 0]);
  });

  test('that is kept beside its original, or unpacked again, counts nothing twice', async () => {
    const logs = await followLogs();
    append(logs.live, identical(0, 100));
    const path = append(`${logs.live}.${extension}`, packed(extension, identical(0, 100)));
    for (const each of [logs.live, path]) fs.utimesSync(each, 1000, 1000);
    expect([await logs.sum(), (await replay(logs.folder)).sum('model_calls_total')]).toEqual([100, 100]);
    fs.rmSync(logs.live);
    await logs.sum();
    fs.utimesSync(append(logs.live, identical(0, 100)), 1000, 1000);
    fs.rmSync(path);
    expect(await logs.sum()).toBe(100);
  });

  test('that grows by a frame counts only the new lines', async () => {
    const logs = await followLogs();
    const path = append(`${logs.live}.${extension}`, packed(extension, identical(0, 100)));
    expect(await logs.sum()).toBe(100);
    append(path, packed(extension, identical(0, 5)));
    expect(await logs.sum()).toBe(105);
  });

  test('that is large is read in many turns of the event loop, and a stop half-way loses nothing', async () => {
    const logs = await followLogs();
    const total = 100_000;
    append(`${logs.live}.${extension}`, packed(extension, untimed(0, total)));
    const { series } = logs.running.collector.ledger.state.totals;
    const lines = () => [...series].find(([key]) => key.startsWith('agent_exporter_lines_total'))?.[1] ?? 0;
    void logs.running.catchUp();
    const seen = new Set<unknown>();
    while (seen.size < 4 && lines() !== total) seen.add(await nextTurn().then(lines));
    expect(lines()).toBeLessThan(total);
    await logs.whileStopped();
    expect(await logs.sum()).toBe(total);
  });

  test('is read by replay, by name and among the rotations in a folder', async () => {
    const folder = scratchFolder();
    const path = append(join(folder, `events.jsonl.2.${extension}`), packed(extension, timed(0, 50_000)));
    append(join(folder, 'events.jsonl.1'), timed(50_000, 10));
    append(join(folder, 'events.jsonl'), timed(50_010, 1));
    const sums = [await replay(path), await replay(folder)].map(({ sum }) => sum('model_calls_total'));
    expect(sums).toEqual([50_000, 50_011]);
  });
});

test('files that threads unpack count once', async () => {
  const logs = await followLogs('*');
  const padded = (from: number) => untimed(from, 10).map((call) => ({ ...call, note: 'x'.repeat(100_000) }));
  await logs.whileStopped(() => {
    for (let i = 0; i < 30; i++) append(join(logs.folder, `${i}.jsonl.zst`), packed('zst', padded(10 * i)));
  });
  expect([await logs.sum(), (await replay(logs.folder)).sum('model_calls_total')]).toEqual([300, 300]);
  logs.sh('mv 7.jsonl.zst 7.jsonl.1.zst');
  expect(await logs.sum()).toBe(300);
});

test('zstd under the name .gz is read, as logrotate writes it when it is given no `compressext`', async () => {
  const logs = await followLogs();
  append(`${logs.live}.gz`, packed('zst', timed(0, 3)));
  expect(await logs.sum()).toBe(3);
});

test.each([
  ['events.jsonl.1.xz', 'fd377a585a000004', 'this is xz'],
  ['events.jsonl.1.gz', '425a683931415926', 'this is bzip2'],
  ['events.jsonl.1', '1f8b080000000000', 'compressed with gzip'],
])('%s that starts with %s is reported as unreadable', async (name, start, cause) => {
  const logs = await followLogs('*');
  append(logs.live, timed(0, 1));
  const path = append(join(logs.folder, name), Buffer.from(start, 'hex'));
  const names = ['agent_exporter_unreadable_files', 'agent_exporter_bad_lines_total', 'model_calls_total'];
  const sums = [];
  for (const each of names) sums.push(await logs.sum(each));
  expect(sums).toEqual([1, 0, 1]);
  expect(logs.running.logs).toMatchObject([{ file: path, cause: expect.stringContaining(cause) }]);
  await expect(replay(path)).rejects.toThrow(cause);
});

test('replay names a file in a folder that it cannot unpack, and reads the rest', async () => {
  const home = scratchFolder();
  append(join(home, 'events.jsonl'), timed(0, 1));
  append(join(home, 'events.jsonl.1.xz'), Buffer.from('fd377a585a000004', 'hex'));
  const result = await runCli(['replay', '.'], { home });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/events\.jsonl\.1\.xz.*this is xz/) });
});
