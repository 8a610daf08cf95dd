// What a poorer channel reports first waits for a better one: durably, and for a bounded time.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { at, complete, meta, response, turn, usage } from '../agents/codex-support.ts';
import * as stella from '../agents/stella-support.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';

const event = (type: string, fields = {}) => ({ type, session: 's', ...fields });
const logged = event('model_call', { id: 'r', model: 'm', input: 100, delayed: true });

async function start(options = {}) {
  const clock = testClock(at(60));
  const running = await startCollector({ clock, ...options });
  /** A counter, once this many more seconds have passed. */
  async function valueIn(seconds: number, name: string, labels = {}) {
    clock.advance(seconds * 1000);
    return (await running.metrics()).sum(name, labels);
  }
  return { ...running, clock, valueIn };
}

describe('a logged call', () => {
  test('with no other channel counts after 10 seconds', async () => {
    const { post, valueIn } = await start();
    await post([logged]);
    expect(await valueIn(9, 'model_calls_total')).toBe(0);
    expect(await valueIn(1, 'model_calls_total', { project: 'unknown' })).toBe(1);
  });

  test('takes the project that another channel names meanwhile', async () => {
    const { post, valueIn } = await start();
    await post([logged]);
    await valueIn(9, 'model_calls_total');
    await post([event('session_info', { project: 'shop' })]);
    expect(await valueIn(0, 'model_calls_total', { project: 'shop' })).toBe(1);
  });

  test('counts though the clock is set back', async () => {
    const { post, valueIn } = await start();
    await post([logged]);
    expect(await valueIn(-3600, 'model_calls_total')).toBe(1);
  });

  test.each([
    ['only journalled', false],
    ['saved as waiting', true],
  ])('outlasts a crash when it is %s', async (_name, isSaved) => {
    const first = await start();
    await first.post([logged]);
    if (isSaved) first.collector.commit();
    // The file as it stands is all that a killed collector leaves.
    const stateDir = scratchFolder();
    cpSync(join(first.stateDir, 'checkpoint'), join(stateDir, 'checkpoint'));
    const { post, valueIn } = await start({ stateDir });
    await post([event('session_info', { project: 'shop' })]);
    expect([
      await valueIn(10, 'model_calls_total', { project: 'shop' }),
      await valueIn(60, 'model_calls_total'),
    ]).toEqual([1, 1]);
  });

  test('counts at once when 10,000 others are waiting', async () => {
    const { post, valueIn } = await start();
    await post(Array.from({ length: 10_000 }, (_, id) => ({ ...logged, id })));
    await post([logged]);
    expect([await valueIn(0, 'model_calls_total'), await valueIn(10, 'model_calls_total')]).toEqual([1, 10_001]);
  });
});

describe('the output of codex exec', () => {
  const output = [
    { type: 'thread.started', thread_id: 'root' },
    { type: 'turn.started' },
    { type: 'item.completed', item: { id: 'item_1', type: 'command_execution', command: 'ls' } },
    { type: 'turn.completed', usage: usage(900) },
  ];

  test('alone counts after 5 seconds', async () => {
    const { post, valueIn } = await start();
    await post(output, 'format=codex&stream=run');
    expect([await valueIn(4, 'model_tokens_total'), await valueIn(0, 'agent_tool_calls_total')]).toEqual([0, 0]);
    expect([await valueIn(1, 'model_tokens_total'), await valueIn(0, 'agent_tool_calls_total')]).toEqual([900, 1]);
  });

  test("gives way to a rollout, which leaves out the usage of a fork's parent", async () => {
    const { post, valueIn } = await start();
    await post(output, 'format=codex&stream=run');
    await valueIn(4, 'model_tokens_total');
    await post([meta(0), ...turn(0), ...response(1, 'r', usage(200)), complete(2)], 'format=codex&stream=rollout');
    expect([await valueIn(60, 'model_tokens_total'), await valueIn(0, 'agent_turns_total')]).toEqual([200, 1]);
  });
});

test("Stella's frames add nothing to a tally that was counted long before them", async () => {
  const { post, valueIn } = await start();
  const tally = { model_calls: 1, tool_calls: 1, stages: 1 };
  const log = [stella.served('turn_created'), stella.served('turn_settled', { outcome: 'completed', tally })];
  await post(stella.timed(log, at(0)), 'format=stella&stream=log');
  expect(await valueIn(60, 'agent_tool_calls_total')).toBe(1);
  const work = [stella.stage(), stella.usage(), stella.toolStart(), stella.toolResult()];
  const frames = [...work.map((each) => ({ type: 'event', event: each })), { type: 'turn_complete', outcome: {} }];
  await post(frames, 'format=stella&stream=0f1e2d3c');
  for (const name of ['model_calls', 'agent_tool_calls', 'agent_stages', 'agent_turns']) {
    expect(await valueIn(60, `${name}_total`), name).toBe(1);
  }
});
