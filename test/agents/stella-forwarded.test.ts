import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';

test('frames that a host posts one at a time, some of them twice, make one turn', async () => {
  const collector = await startCollector();
  const forward = (frame: { seq: number }) =>
    collector.post([`id: ${frame.seq}`, `data: ${JSON.stringify(frame)}`], 'format=stella&stream=0f1e2d3c4b5a');
  const usage = { type: 'step_usage', model: 'm', input_tokens: 100, output_tokens: 7 };
  const call = { seq: 2, type: 'event', event: usage };
  for (const frame of [{ seq: 1, type: 'provider_request' }, call, call]) await forward(frame);
  expect(await collector.sessions()).toMatchObject([{ id: '0f1e2d3c', agent: 'stella', status: 'working' }]);
  await forward({ seq: 3, type: 'turn_complete', outcome: { status: 'completed' } });
  const metrics = await collector.metrics();
  expect([metrics.sum('model_tokens_total', { type: 'output' }), metrics.sum('agent_turns_total')]).toEqual([7, 1]);
  expect((await collector.sessions())[0]?.status).toBe('idle');
});
