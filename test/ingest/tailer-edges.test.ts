import * as fs from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { FollowedFiles } from '../../src/collector/sources/files.ts';
import { loadConfig } from '../../src/config/load.ts';
import { Table } from '../../src/fold/table.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';

/** With no id and no time, so only the tailer can keep it from counting twice. */
const call = (output: number) => ({ type: 'model_call', session: 's', output });

async function following(source: string) {
  const home = scratchFolder();
  const collector = await startCollector({ home, config: { sources: [`native=${join(home, source)}`] } });
  return {
    ...collector,
    file: (name: string) => join(home, name),
    async output() {
      await collector.catchUp();
      return (await collector.metrics()).sum('model_tokens_total', { type: 'output' });
    },
  };
}

test('two links to a file that is still empty are one file, also once a link has gone', async () => {
  const { file, output } = await following('logs');
  fs.symlinkSync(append(file('logs/run.jsonl'), ''), file('logs/latest.jsonl'));
  await output();
  append(file('logs/run.jsonl'), [call(1)]);
  expect(await output()).toBe(1);
  fs.rmSync(file('logs/latest.jsonl'));
  append(file('logs/run.jsonl'), [call(10)]);
  expect(await output()).toBe(11);
});

test('a link is followed again when its target comes back', async () => {
  const { file, output, metrics, collector } = await following('logs');
  append(file('logs/other.jsonl'), '');
  fs.symlinkSync(append(file('real/run.jsonl'), [call(1)]), file('logs/latest.jsonl'));
  expect(await output()).toBe(1);
  fs.rmSync(file('real/run.jsonl'));
  await output();
  // The link's own folder will not change, so it would never be found a second time.
  expect([...collector.sources.files.tailer.files].map(({ path }) => path)).toContain(file('logs/latest.jsonl'));
  append(file('real/run.jsonl'), [call(10)]);
  await until(async () => expect((await metrics()).sum('model_tokens_total', { type: 'output' })).toBe(11));
});

test.each([0, 1000])('a copy that is seen before its original is truncated counts nothing twice', async (late) => {
  const { file, output } = await following('events.jsonl*');
  append(file('events.jsonl'), [call(1)]);
  await output();
  append(file('events.jsonl'), [call(10)]);
  append(file('events.jsonl.1'), '');
  await output();
  fs.copyFileSync(file('events.jsonl'), file('events.jsonl.1'));
  if (late) append(file('events.jsonl'), [call(late)]);
  expect(await output()).toBe(11 + late);
  fs.truncateSync(file('events.jsonl'));
  append(file('events.jsonl'), [call(100)]);
  expect(await output()).toBe(111 + late);
  fs.renameSync(file('events.jsonl.1'), file('events.jsonl.2'));
  expect(await output()).toBe(111 + late);
});

test('a file that is emptied and refilled with the same lines counts them again', async () => {
  const { file, output } = await following('events.jsonl');
  for (const expected of [1, 2, 3]) {
    append(file('events.jsonl'), [call(1)]);
    expect(await output()).toBe(expected);
    fs.truncateSync(file('events.jsonl'));
    await output();
  }
});

test('a process that finished its turn and left while the collector was down has completed that turn', async () => {
  const home = scratchFolder();
  const whole = fixture('claude-code/long-turn.jsonl');
  const lines = fs.readFileSync(whole, 'utf8').trim().split('\n');
  const { sessionId, timestamp } = lines.map((line) => JSON.parse(line)).find((row) => row.sessionId && row.timestamp);
  const half = lines.length >> 1;
  const transcript = append(join(home, `.claude/projects/shop/${sessionId}.jsonl`), lines.slice(0, half));
  const entry = append(join(home, '.claude/sessions/7.json'), [
    { pid: 7, sessionId, startedAt: Date.parse(timestamp) },
  ]);
  const clock = () => Date.parse(timestamp) + 600_000;
  await (await startCollector({ home, clock })).stop();
  append(transcript, lines.slice(half));
  fs.utimesSync(transcript, new Date(Date.now() - 300_000), new Date(Date.now() - 300_000));
  fs.rmSync(entry);
  const after = await (await startCollector({ home, clock })).metrics();
  const turns = (metrics: Pick<typeof after, 'sum'>) =>
    ['completed', 'interrupted', 'failed'].map((outcome) => metrics.sum('agent_turns_total', { outcome }));
  expect(turns(after)).toEqual(turns(await replay(whole)));
});

test('many files with one name and one first line each count', async () => {
  const { file, output } = await following('logs');
  for (let run = 0; run < 40; run++) append(file(`logs/${run}/events.jsonl`), [call(1)]);
  expect(await output()).toBe(40);
});

test('a compressed file that is still being written is waited for', async () => {
  const { file, output, logs } = await following('logs');
  const line = Buffer.from(`${JSON.stringify(call(7))}\n`);
  // One zstd frame with one block that is stored as it is.
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, line.length, 0, 0, 0]);
  header.writeUInt16LE((line.length << 3) | 1, 6);
  const path = append(file('logs/run.jsonl.zst'), Buffer.concat([header, line.subarray(0, 20)]));
  // However slow this machine is, the file must look just written.
  fs.utimesSync(path, new Date(), new Date(Date.now() + 60_000));
  expect(await output()).toBe(0);
  append(path, line.subarray(20));
  expect(await output()).toBe(7);
  expect(logs).toEqual([]);
});

test('a stop that comes before the catch-up leaves the history for the next start', async () => {
  const home = scratchFolder();
  fs.utimesSync(append(join(home, 'logs/run.jsonl'), [call(1)]), 1, 1);
  const config = loadConfig(undefined, { discover: false, sources: [`native=${join(home, 'logs')}`] });
  const runtime = { config, home, env: {}, log: pino({ level: 'silent' }), clock: Date.now };
  async function linesRead(isStopped: boolean) {
    const files = new FollowedFiles(runtime, { cursors: new Table(), liveSessions: () => [] });
    if (isStopped) await files.stop();
    const lines: number[] = [];
    await files.read(({ decoded }) => lines.push(decoded.lines));
    return lines;
  }
  expect([await linesRead(false), await linesRead(true)]).toEqual([[1], []]);
});
