import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const call = (output: number, id?: string) => ({ type: 'model_call', session: 's', output, id });

function setUp() {
  const home = scratchFolder();
  const log = append(join(home, 'events.jsonl'), [call(1)]);
  const start = async () => {
    const collector = await startCollector({ home, config: { sources: [`native=${log}`] } });
    const output = async () => (await collector.metrics()).sum('model_tokens_total', { type: 'output' });
    return { ...collector, output };
  };
  return { home, log, start, checkpoint: join(home, 'state/checkpoint') };
}

test('a restart keeps totals, ids and sessions, and reads only what is new', async () => {
  const { log, start } = setUp();
  const first = await start();
  await first.post([call(10, 'a'), { type: 'input_requested', session: 's' }]);
  await first.stop();
  append(log, [call(100)]);
  const second = await start();
  await second.post([call(10, 'a'), call(15, 'a')]);
  expect(await second.output()).toBe(116);
  expect((await second.session('s'))?.status).toBe('needs_input');
});

test('what was acknowledged or read counts once after SIGKILL', async () => {
  const { home, log } = setUp();
  for (let round = 1; round <= 3; round++) {
    const collector = await spawnCollector(['--source', `native=${log}`], { home });
    expect((await collector.metrics()).sum('model_tokens_total')).toBe(1 + 110 * (round - 1));
    append(log, [call(100)]);
    expect((await collector.post([call(10)])).status).toBe(200);
    collector.child.kill('SIGKILL');
    await collector.finished;
  }
});

test('a frame that a crash cut short is dropped, and its lines are read again', async () => {
  const { log, start, checkpoint } = setUp();
  const first = await start();
  append(log, [call(10)]);
  await first.catchUp();
  await first.stop();
  fs.truncateSync(checkpoint, fs.statSync(checkpoint).size - 5);
  const second = await start();
  expect(await second.output()).toBe(11);
  await second.stop();
  expect(await (await start()).output()).toBe(11);
});

test('a long log is rewritten as a snapshot that holds the same', async () => {
  const { start, checkpoint } = setUp();
  const first = await start();
  const batch = Array.from({ length: 60_000 }, (_, i) => call(1, `call-${i}`));
  await first.post(batch);
  await first.stop();
  // A call takes 72 bytes in a snapshot, and more than that again in the log.
  expect(fs.statSync(checkpoint).size).toBeLessThan(batch.length * 80);
  const second = await start();
  await second.post(batch.slice(0, 100));
  expect(await second.output()).toBe(60_001);
});

test.each([
  ['overwritten', (path: string) => fs.writeFileSync(path, 'rubbish')],
  ['emptied', (path: string) => fs.writeFileSync(path, '')],
  ['changed in one byte', (path: string) => fs.writeFileSync(path, fs.readFileSync(path).fill(1, 60, 61))],
])('a checkpoint that was %s is set aside, and counting starts again without the history', async (_, damage) => {
  const { home, log, start, checkpoint } = setUp();
  await (await start()).stop();
  damage(checkpoint);
  const damaged = fs.readFileSync(checkpoint);
  const collector = await start();
  append(log, [call(10)]);
  await collector.catchUp();
  expect(await collector.output()).toBe(10);
  const aside = fs.readdirSync(join(home, 'state')).find((name) => name.includes('damaged')) ?? '';
  expect(fs.readFileSync(join(home, 'state', aside))).toEqual(damaged);
});

test('a deleted checkpoint leaves the history out too', async () => {
  const { start, checkpoint } = setUp();
  await (await start()).stop();
  fs.rmSync(checkpoint);
  expect(await (await start()).output()).toBe(0);
});

test('a checkpoint from a newer release is refused and left untouched', async () => {
  const { start, checkpoint } = setUp();
  append(checkpoint, 'agent-state-metrics checkpoint 999\nfuture');
  await expect(start()).rejects.toThrow(/format 999, from a newer release/);
  expect(fs.readFileSync(checkpoint, 'utf8')).toBe('agent-state-metrics checkpoint 999\nfuture');
});

test('while the state cannot be written it serves, refuses posts and says so, and then recovers', async () => {
  const { home, start } = setUp();
  const collector = await start();
  fs.rmSync(join(home, 'state'), { recursive: true });
  fs.writeFileSync(join(home, 'state'), 'in the way');
  expect((await collector.post([call(10)])).status).toBe(503);
  expect((await collector.metrics()).value('agent_exporter_state_writable')).toBe(0);
  fs.rmSync(join(home, 'state'));
  expect((await collector.post([call(100)])).status).toBe(200);
  expect((await collector.metrics()).value('agent_exporter_state_writable')).toBe(1);
  await collector.stop();
  expect(await (await start()).output()).toBe(101);
});

test("state files are for their owner alone, and hold none of the agent's text", async () => {
  const { home, start, checkpoint } = setUp();
  const collector = await start();
  await collector.post([
    { type: 'tool_started', session: 's', call: 'c', detail: 'CANARY' },
    { type: 'woken', session: 's', reason: 'CANARY' },
  ]);
  await collector.stop();
  expect(fs.readFileSync(checkpoint, 'latin1')).not.toContain('CANARY');
  expect([join(home, 'state'), checkpoint].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});
