// Lines with no id count once, whatever is done to their file.
import * as fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Random } from '../../bench/support/random.ts';
import { Table } from '../../src/fold/table.ts';
import { Marks } from '../../src/ingest/files/marks.ts';
import { append, jsonLines } from '../support/files.ts';
import { followLogs, identical, timed, untimed } from './support.ts';

const through = (filter: string) => `${filter} events.jsonl > ../draft && mv ../draft events.jsonl`;
const inPlace = (filter: string) => `${filter} events.jsonl > ../draft && cat ../draft > events.jsonl`;

const EDITS = {
  trimmed: through('tail -n 50'),
  'trimmed to its last line': through('tail -n 1'),
  'redacted in one line': through("sed '50s/hunter2/X/'"),
  'redacted in every line': through("sed 's/hunter2/X/'"),
  'redacted in place': inPlace("sed 's/hunter2/X/'"),
  'redacted with a backup': "sed -i.bak 's/hunter2/X/' events.jsonl",
  'robbed of its middle': through("sed '20,60d'"),
  'put back to an older copy': through('head -n 30'),
  'spaced out': through("sed 's/,/, /g'"),
};
/** These leave lines that are all alike no sign of being the old ones. */
const EDITS_OF_TELLING_LINES = {
  'trimmed in place': inPlace('tail -n 50'),
  sorted: through('sort -r'),
  'corrected in one line': through(`sed '50s/"input":/"input":7000/'`),
  'trimmed and then rotated': `${through('tail -n 50')} && mv events.jsonl events.jsonl.1`,
  'redacted and then compressed': `${through("sed 's/hunter2/X/'")} && gzip events.jsonl`,
  'redacted after a copy': `cp events.jsonl events.jsonl.old && ${through("sed '50s/hunter2/X/'")}`,
  'redacted after a compressed copy': `gzip -k events.jsonl && ${through("sed '50s/hunter2/X/'")}`,
  'rotated, keeping its last lines': 'cp events.jsonl events.jsonl.1 && tail -n 20 events.jsonl.1 > events.jsonl',
};

describe.each([
  ['times', timed, { ...EDITS, ...EDITS_OF_TELLING_LINES }],
  ['no times', untimed, { ...EDITS, ...EDITS_OF_TELLING_LINES }],
  ['nothing to tell them apart', identical, EDITS],
])('lines with %s', (_, calls, edits) => {
  test.each(Object.entries(edits))('count once when their file is %s', async (_, edit) => {
    for (const isStopped of [false, true]) {
      const logs = await followLogs('*');
      append(logs.live, calls(0, 100));
      expect(await logs.sum()).toBe(100);
      const change = () => {
        logs.sh(edit);
        append(logs.live, timed(500, 3));
      };
      if (isStopped) await logs.whileStopped(change);
      else change();
      expect(await logs.sum()).toBe(103);
      append(logs.live, calls(100, 5));
      expect(await logs.sum()).toBe(108);
    }
  });

  test.each([
    ['cp -p', 3000],
    ['cp', 3000],
    ['cp -p', 86_400_000],
    ['cp', 86_400_000],
  ])('count once when their file is restored by %s after %d ms', async (copy, awayMs) => {
    const logs = await followLogs();
    append(logs.live, calls(0, 100));
    await logs.sum();
    logs.sh('cp -p events.jsonl ../backup && rm events.jsonl');
    await logs.sum();
    logs.clock.advance(awayMs);
    await logs.whileStopped();
    logs.sh(`${copy} ../backup events.jsonl`);
    expect(await logs.sum()).toBe(100);
    append(logs.live, calls(100, 5));
    expect(await logs.sum()).toBe(105);
  });
});

describe.each([
  ['times', timed],
  ['no times', untimed],
])('lines with %s', (_, calls) => {
  test('count once through a slow rewrite, with a writer at work and a restart half-way', async () => {
    const logs = await followLogs();
    append(logs.live, calls(0, 100));
    await logs.sum();
    fs.truncateSync(logs.live);
    await logs.sum();
    append(logs.live, calls(200, 1));
    expect(await logs.sum()).toBe(101);
    append(logs.live, calls(0, 40));
    await logs.whileStopped();
    append(logs.live, calls(40, 70));
    expect(await logs.sum()).toBe(111);
  });

  test('that were trimmed away count once when a backup brings them back', async () => {
    const logs = await followLogs();
    append(logs.live, calls(0, 100));
    await logs.sum();
    logs.sh(`cp events.jsonl ../backup && ${through('tail -n 10')}`);
    append(logs.live, calls(100, 10));
    expect(await logs.sum()).toBe(110);
    logs.sh('tail -n 10 events.jsonl >> ../backup && mv ../backup events.jsonl');
    expect(await logs.sum()).toBe(110);
  });

  test('count again when they are written again, also just after a rewrite', async () => {
    const logs = await followLogs();
    append(logs.live, [...calls(0, 20), ...calls(19, 1)]);
    expect(await logs.sum()).toBe(21);
    logs.sh(through('tail -n 10'));
    append(logs.live, calls(19, 1));
    expect(await logs.sum()).toBe(22);
    append(logs.live, calls(0, 20));
    expect(await logs.sum()).toBe(42);
  });

  test('count once in a file of many batches', async () => {
    const logs = await followLogs();
    append(logs.live, calls(0, 40_000));
    await logs.sum();
    logs.sh(through("sed '1,999d; s/hunter2/X/'"));
    append(logs.live, calls(40_000, 1));
    expect(await logs.sum()).toBe(40_001);
  });

  test.each(['events.jsonl.tmp', 'events.jsonl.new', 'sedAb12Cd'])(
    'are not counted from the draft %s',
    async (draft) => {
      const logs = await followLogs('*');
      append(logs.live, calls(0, 100));
      await logs.sum();
      logs.sh(`tail -n 50 events.jsonl > ${draft}`);
      expect(await logs.sum()).toBe(100);
      logs.sh(`mv ${draft} events.jsonl`);
      append(logs.live, calls(100, 1));
      expect(await logs.sum()).toBe(101);
    },
  );
});

test.each([': > events.jsonl', 'rm events.jsonl'])('a second run after `%s` is a new turn', async (clear) => {
  const logs = await followLogs();
  const [started, ended] = [{ type: 'turn_started' }, { type: 'turn_ended' }].map((row) => ({ ...row, session: 's' }));
  append(logs.live, [started, ...untimed(0, 5), ended]);
  await logs.sum();
  logs.sh(clear);
  append(logs.live, [started]);
  await logs.sum();
  expect((await logs.running.session('s')).status).toBe('working');
  append(logs.live, [...untimed(5, 5), ended]);
  expect([await logs.sum(), await logs.sum('agent_turns_total')]).toEqual([10, 2]);
});

test.each([
  "sed -i.bak 's/hunter2/X/' events.jsonl",
  'mv events.jsonl events.jsonl.1 && tail -n 20 events.jsonl.1 > events.jsonl',
])('lines count once after `%s`, when the old file is found first', async (edit) => {
  const logs = await followLogs('*');
  append(logs.live, untimed(0, 100));
  await logs.sum();
  logs.sh(edit);
  append(logs.live, untimed(100, 5));
  // A poll looks for new files before it looks at the known ones.
  await logs.running.collector.sources.poll(true);
  expect(await logs.sum()).toBe(105);
});

describe.each([300, 3000, 30_000])('after %i calls whose sizes repeat by chance', (count) => {
  const callsOf = (random: Random, length: number) =>
    Array.from({ length }, () => ({ type: 'model_call', session: 's', output: random.between(1, 10_000) }));

  test.each(['mv events.jsonl events.jsonl.1', ': > events.jsonl', 'rm events.jsonl'])(
    'all new ones count after `%s`',
    async (command) => {
      const [logs, random] = [await followLogs('*'), new Random(count)];
      let total = 0;
      for (const length of [count, 1, 5, 2000, 3, 40]) {
        append(logs.live, callsOf(random, length));
        total += length;
        expect(await logs.sum()).toBe(total);
        logs.sh(command.replace(/1$/, String(total)));
      }
    },
  );

  test.each([1, 200])('the last %i count once when the rest is trimmed away', async (kept) => {
    const [logs, random] = [await followLogs(), new Random(count)];
    append(logs.live, callsOf(random, count));
    await logs.sum();
    logs.sh(through(`tail -n ${kept}`));
    append(logs.live, callsOf(random, 500));
    expect(await logs.sum()).toBe(count + 500);
  });
});

test('a file that is replaced by older lines of other work counts them', async () => {
  const logs = await followLogs();
  append(logs.live, timed(100, 50));
  await logs.sum();
  fs.writeFileSync(logs.live, jsonLines(timed(0, 50)));
  expect(await logs.sum()).toBe(100);
});

test('with a cursor from before marks were kept, the lines up to its time count once', async () => {
  const logs = await followLogs();
  append(logs.live, timed(0, 100));
  await logs.sum();
  const { cursors } = logs.running.collector.ledger.tables;
  cursors.set(logs.live, { ...cursors.get(logs.live), marks: undefined });
  await logs.whileStopped(() => {
    logs.sh(through('tail -n 50'));
    append(logs.live, [{ ...timed(0, 1)[0], time: Date.now() + 1000 }]);
  });
  expect(await logs.sum()).toBe(101);
});

test('a list of marks is bounded, remembers how far it has forgotten, and goes with its last cursor', () => {
  const table = new Table<object>();
  const marks = new Marks(table);
  const id = marks.create(0);
  marks.addUser(id, 1);
  const events = Array.from({ length: 2 ** 19 + 1 }, (_, time) => ({ type: 'stage' as const, session: 's', time }));
  marks.add(id, events);
  marks.dropUnused();
  expect(marks.list(id)).toEqual({ first: 256, count: events.length, unmarkedUntil: 255 });
  marks.addUser(id, -1);
  marks.dropUnused();
  expect(table.size).toBe(0);
});

test('a longer file that starts with the same 512 bytes is read from where it differs', async () => {
  const logs = await followLogs();
  append(logs.live, timed(0, 100));
  await logs.sum();
  fs.writeFileSync(logs.live, jsonLines([...timed(0, 20), ...timed(200, 100)]));
  expect([await logs.sum(), await logs.sum('agent_exporter_bad_lines_total')]).toEqual([200, 0]);
});

test.each(['true', 'mv events.jsonl events.jsonl.1 && gzip events.jsonl.1'])(
  "a cursor with the first release's checksum goes on from its offset after `%s`",
  async (command) => {
    const logs = await followLogs();
    append(logs.live, identical(0, 100));
    await logs.sum();
    const { cursors } = logs.running.collector.ledger.tables;
    const start = fs.readFileSync(logs.live).subarray(0, 512);
    cursors.set(logs.live, { ...cursors.get(logs.live), ends: crc32(start, crc32(start)), marks: undefined });
    await logs.whileStopped(() => {
      append(logs.live, identical(0, 1));
      logs.sh(command);
    });
    expect(await logs.sum()).toBe(101);
  },
);
