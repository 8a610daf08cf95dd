import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { PRINT, runScript } from './support.ts';

test('--model prices output that names no model', async () => {
  const clock = testClock();
  const { url, metrics } = await startCollector({ clock, config: { models: { mine: { input: 2, output: 10 } } } });
  const output = [
    { type: 'thread.started', thread_id: 't' },
    { type: 'turn.started' },
    { type: 'turn.completed', usage: { input_tokens: 1_000_000, output_tokens: 100_000 } },
  ];
  await runScript(url, PRINT, output, ['--model', 'mine']).finished;
  clock.advance(5000);
  const { sum } = await metrics();
  expect([sum('model_cost_usd_total', { model: 'mine' }), sum('model_unpriced_calls_total')]).toEqual([3, 0]);
  expect(sum('model_tokens_total', { model: 'mine' })).toBe(1_100_000);
});
