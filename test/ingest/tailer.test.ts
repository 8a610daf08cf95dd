import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';

/** With no id and no time, so only the tailer can keep it from counting twice. */
const call = (output: number) => ({ type: 'model_call', session: 's', output });

async function following(pattern = '') {
  const home = scratchFolder();
  const logs = join(home, 'logs');
  const start = () => startCollector({ home, config: { sources: [`native=${join(logs, pattern)}`] } });
  let collector = await start();
  return {
    file: (name = 'events.jsonl') => join(logs, name),
    logs: () => collector.logs,
    metrics: () => collector.metrics(),
    async output() {
      await collector.catchUp();
      return (await collector.metrics()).sum('model_tokens_total', { type: 'output' });
    },
    async whileStopped(change: () => void) {
      await collector.stop();
      change();
      collector = await start();
    },
  };
}

const CHANGES: Record<string, (file: (name?: string) => string) => void> = {
  'rotation by renaming'(file) {
    append(file(), [call(10)]);
    fs.renameSync(file(), file('events.jsonl.1'));
    append(file(), [call(100)]);
  },
  'rotation by copying and truncating'(file) {
    append(file(), [call(10)]);
    fs.copyFileSync(file(), file('events.jsonl.1'));
    fs.writeFileSync(file(), jsonLines([call(100)]));
  },
  'truncation and a longer refill': (file) => fs.writeFileSync(file(), jsonLines([call(10), call(100)])),
  'a rename'(file) {
    fs.renameSync(file(), file('renamed.jsonl'));
    append(file('renamed.jsonl'), [call(110)]);
  },
  'an atomic rewrite'(file) {
    fs.writeFileSync(file('draft'), jsonLines([call(1), call(110)]));
    fs.renameSync(file('draft'), file());
  },
  'a new file that begins as the rotated one did'(file) {
    fs.renameSync(file(), file('events.jsonl.1'));
    append(file(), [call(1), call(109)]);
  },
};

describe.each(['', 'events.jsonl*'])('following "logs/%s"', (pattern) => {
  test.each(Object.entries(CHANGES))('every line counts once through %s', async (_, change) => {
    for (const isStopped of [false, true]) {
      const tail = await following(pattern);
      append(tail.file(), [call(1)]);
      expect(await tail.output()).toBe(1);
      if (isStopped) await tail.whileStopped(() => change(tail.file));
      else change(tail.file);
      expect(await tail.output()).toBe(111);
      await tail.whileStopped(() => {});
      expect(await tail.output()).toBe(111);
    }
  });
});

test('rotating again and again loses and repeats nothing', async () => {
  const tail = await following('events.jsonl*');
  for (let round = 1; round <= 4; round++) {
    append(tail.file(), [call(1)]);
    await tail.output();
    append(tail.file(), [call(10)]);
    for (let n = round - 1; n > 0; n--)
      fs.renameSync(tail.file(`events.jsonl.${n}`), tail.file(`events.jsonl.${n + 1}`));
    fs.renameSync(tail.file(), tail.file('events.jsonl.1'));
    expect(await tail.output()).toBe(11 * round);
  }
});

test.each([fs.renameSync, fs.copyFileSync])('a file moved to another folder is not read again', async (move) => {
  const tail = await following();
  append(tail.file(), [call(1)]);
  await tail.output();
  fs.mkdirSync(tail.file('archive'));
  move(tail.file(), tail.file('archive/events.jsonl'));
  fs.rmSync(tail.file(), { force: true });
  append(tail.file('archive/events.jsonl'), [call(10)]);
  expect(await tail.output()).toBe(11);
});

test('two files that begin alike are two files, and two links to one are one', async () => {
  const tail = await following();
  append(tail.file('a/events.jsonl'), [call(1)]);
  await tail.output();
  append(tail.file('b/events.jsonl'), [call(1), call(10)]);
  fs.symlinkSync(tail.file('a/events.jsonl'), tail.file('latest.jsonl'));
  fs.symlinkSync(tail.file(''), tail.file('a/loop'));
  expect(await tail.output()).toBe(12);
});

test('a half-written line waits for its end, and a whole one needs no newline', async () => {
  const tail = await following();
  const line = JSON.stringify(call(7));
  append(tail.file(), line.slice(0, 20));
  expect(await tail.output()).toBe(0);
  append(tail.file(), line.slice(20));
  expect(await tail.output()).toBe(7);
  append(tail.file(), `\n${line}\n`);
  expect(await tail.output()).toBe(14);
  expect((await tail.metrics()).sum('agent_exporter_bad_lines_total')).toBe(0);
});

test('a damaged line is counted, logged once with its place but not its text, and skipped', async () => {
  const tail = await following();
  append(tail.file(), [call(1), '{"secret', call(10)]);
  expect(await tail.output()).toBe(11);
  const offset = jsonLines([call(1)]).length;
  expect(tail.logs()).toEqual([expect.objectContaining({ file: tail.file(), line: 2, offset })]);
  expect(JSON.stringify(tail.logs())).not.toContain('secret');
  await tail.whileStopped(() => {});
  expect(tail.logs()).toEqual([]);
  expect((await tail.metrics()).sum('agent_exporter_bad_lines_total')).toBe(1);
});

test('an unreadable file is reported, and the rest are still read', async () => {
  const tail = await following();
  append(tail.file(), [call(1)]);
  fs.symlinkSync(tail.file('knot.jsonl'), tail.file('knot.jsonl'));
  expect(await tail.output()).toBe(1);
  expect((await tail.metrics()).value('agent_exporter_unreadable_files', { agent: 'native' })).toBe(1);
  fs.rmSync(tail.file('knot.jsonl'));
  await tail.output();
  expect((await tail.metrics()).value('agent_exporter_unreadable_files', { agent: 'native' })).toBe(0);
});

test('deleting a file lowers no counter', async () => {
  const tail = await following();
  append(tail.file(), [call(5)]);
  await tail.output();
  await tail.whileStopped(() => fs.rmSync(tail.file()));
  expect(await tail.output()).toBe(5);
});

// https://github.com/tommy0103/obelisk/issues/79
test('polling alone finds a home that appears later, and a writer that keeps its file open', async () => {
  const elsewhere = scratchFolder();
  const collector = await startCollector({ env: { CLAUDE_CONFIG_DIR: join(elsewhere, 'claude') } });
  const fd = fs.openSync(append(join(elsewhere, 'claude/projects/shop/one.jsonl'), ''), 'a');
  await until(async () => expect((await collector.metrics()).sum('agent_exporter_files')).toBe(1));
  fs.writeSync(fd, fs.readFileSync(fixture('claude-code/long-turn.jsonl')));
  const expected = (await replay(fixture('claude-code/long-turn.jsonl'))).sum('model_calls_total');
  await until(async () => expect((await collector.metrics()).sum('model_calls_total')).toBe(expected));
  fs.closeSync(fd);
});
