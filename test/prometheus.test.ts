import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCollector } from './support/collector.ts';
import { append, scratchFolder } from './support/files.ts';
import { promtool, startPrometheus } from './support/stack.ts';
import { until } from './support/until.ts';

const response = (id, model) => ({
  type: 'assistant',
  uuid: `row-${id}`,
  sessionId: 'session-1',
  cwd: '/home/dev/shop',
  timestamp: new Date().toISOString(),
  message: { id, model, role: 'assistant', content: [], usage: { input_tokens: 10, output_tokens: 5 } },
});

test('promtool finds nothing wrong with a scrape', async () => {
  const collector = await startCollector();
  await collector.post(
    [
      { type: 'session_started', project: 'a "quoted\\" name', mode: 'headless' },
      { type: 'turn_started' },
      { type: 'model_call', model: 'claude-sonnet-4-5', input: 900, output: 40, duration_seconds: 2 },
      { type: 'model_call', model: 'unheard-of', role: 'subagent', input: 70 },
      { type: 'model_retry' },
      { type: 'compaction', used: 300, window: 200_000 },
      { type: 'turn_ended', outcome: 'completed' },
      { type: 'turn_started' },
      { type: 'tool_started', call: 1, tool: 'Bash' },
      { type: 'parked', kind: 'poll', deadline_seconds: 600 },
      { type: 'pull_request', url: 'https://github.com/acme/app/pull/7', state: 'open', ci: 'failing' },
      { type: 'quota', window: '5h', used_ratio: 0.5, resets_at: Date.now() + 3_600_000 },
      { type: 'session_ended', session: 'broken', outcome: 'failed' },
    ].map((event) => ({ session: 'busy', ...event })),
  );
  const metrics = await collector.metrics();

  expect(metrics.sum('model_calls_total')).toBe(2);
  expect(await promtool(['check', 'metrics'], { input: metrics.text })).toEqual({ code: 0, output: '' });
});

// https://github.com/prometheus/prometheus/issues/1853
test('increase() sees the first call of a new series and none of the history', async () => {
  const home = scratchFolder();
  const history = Array.from({ length: 50 }, (_, i) => response(`old-${i}`, 'old-model'));
  const transcript = append(join(home, '.claude/projects/-home-dev-shop/session-1.jsonl'), history);
  const collector = await startCollector({ home });
  const prometheus = await startPrometheus({ targets: [collector.url] });
  onTestFinished(prometheus.stop);
  const byModel = async (expression) =>
    Object.fromEntries(
      (await prometheus.query(`sum by (model) (${expression})`)).map((s) => [s.labels.model, s.value]),
    );
  await until(async () => expect(await byModel('model_calls_total')).toEqual({ 'old-model': 50 }));

  append(transcript, [response('new-1', 'new-model')]);

  // increase() extrapolates past the last sample, less so with each further one.
  await until(async () =>
    expect(await byModel('round(increase(model_calls_total[5m]))')).toEqual({ 'old-model': 0, 'new-model': 1 }),
  );
  expect(await byModel('increase(model_calls_total[5m])')).toMatchObject({ 'old-model': 0 });
  expect(await byModel('model_calls_total')).toEqual({ 'old-model': 50, 'new-model': 1 });
});

test('the stack is of the release that was asked for', async () => {
  const { output } = await promtool(['--version']);
  expect(Number(/version (\d+)\./.exec(output)[1])).toBeGreaterThanOrEqual(process.env.STACK === 'current' ? 3 : 2);
});
