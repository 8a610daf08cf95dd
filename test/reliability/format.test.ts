// test/fixtures/checkpoint-v1 is never regenerated: a later format must still open it. It holds a snapshot, a frame
// of changes and a journalled post. Its one cursor has read events.jsonl, at a path that is not followed here.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { Ledger } from '../../src/collector/ledger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const FIXTURE = new URL('../fixtures/checkpoint-v1/', import.meta.url);
const SAVED_AT = Date.parse('2026-01-05T10:00:00Z');

function copyOfState() {
  const folder = scratchFolder();
  copyFileSync(new URL('checkpoint', FIXTURE), join(folder, 'checkpoint'));
  return folder;
}

const start = (config = {}) => startCollector({ stateDir: copyOfState(), clock: testClock(SAVED_AT + 1000), config });

// It had no timelines: its journal's events begin them.
test('a checkpoint of format 1 fills every table that it had', () => {
  const { state, tables } = new Ledger(copyOfState(), loadConfig(undefined, {}), pino({ enabled: false }));
  const filled = Object.entries({ ...state.tables, ...tables }).flatMap(([name, table]) =>
    table.size > 0 ? name : [],
  );
  expect(filled.sort().join(' ')).toBe(
    'ci cursors forgotten labelValues phase quotas scrapers series sessions sleeps streams timelines wakes windows',
  );
});

test('a collector starts from it with its totals, sessions and wakes', async () => {
  const collector = await start();
  const metrics = await collector.metrics();
  expect(collector.logs.filter(({ level }) => level >= 40)).toEqual([]);
  expect(metrics.sum('model_tokens_total', { type: 'output' })).toBe(1121);
  expect(metrics.sum('model_cost_usd_total')).toBe(0.5);
  expect(metrics.sum('model_call_duration_seconds_sum')).toBe(3);
  expect(metrics.value('agent_session_context_ratio', { session: 'busy' })).toBe(0.5);
  expect(metrics.value('agent_quota_used_ratio')).toBe(0.5);
  expect(Object.fromEntries((await collector.sessions()).map(({ id, status }) => [id, status]))).toMatchObject({
    busy: 'working',
    asking: 'needs_input',
    parked: 'working',
    review: 'ready',
  });
  const { wakes } = await (await fetch(`${collector.url}/api/v1/wakes`)).json();
  expect(wakes).toMatchObject([{ kind: 'load', below: 8, state: 'pending' }]);
});

test('what it had counted by id, by stream offset and from a file that has moved is not counted again', async () => {
  const log = append(join(scratchFolder(), 'events.jsonl'), readFileSync(new URL('events.jsonl', FIXTURE)));
  const collector = await start({ sources: [`native=${log}`] });
  await collector.post([
    { type: 'model_call', session: 'busy', id: 'a', model: 'm', output: 25 },
    { type: 'tool_started', session: 'busy', call: 't', id: 't', tool: 'shell' },
    { type: 'turn_started', session: 'old' },
  ]);
  await collector.post([{ type: 'model_call', session: 'streamed', model: 'm', output: 100 }], 'stream=out&offset=0');
  const metrics = await collector.metrics();
  expect(metrics.sum('model_tokens_total', { type: 'output' })).toBe(1126);
  expect(metrics.sum('agent_tool_calls_total')).toBe(1);
  expect((await collector.session('old'))?.project).toBe('archive');
});

test('once it is added to, it names the newer format, which an earlier release refuses', async () => {
  const collector = await start();
  await collector.post([{ type: 'session_started', session: 'owned', user: 'ana' }]);
  expect(readFileSync(join(collector.stateDir, 'checkpoint'), 'latin1')).toMatch(/^agent-state-metrics checkpoint 2\n/);
});
