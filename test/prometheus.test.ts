import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCollector } from './support/collector.ts';
import { append, scratchFolder } from './support/files.ts';
import { promtool, startAlertmanager, startPrometheus } from './support/stack.ts';
import { until } from './support/until.ts';

// A scrape's timeout is its interval, and a scrape that is lost on a busy machine may be the one that shows a zero.
const scrapeInterval = '1s';

const response = (id, model) => ({
  type: 'assistant',
  uuid: `row-${id}`,
  sessionId: 'session-1',
  cwd: '/home/dev/shop',
  timestamp: new Date().toISOString(),
  message: { id, model, role: 'assistant', content: [], usage: { input_tokens: 10, output_tokens: 5 } },
});

function rulesThatHoldFor(duration) {
  const rules = readFileSync(new URL('../alerts/agents.yml', import.meta.url), 'utf8');
  return append(join(scratchFolder(), 'agents.yml'), rules.replace(/^( +for:) .+$/gm, `$1 ${duration}`));
}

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
  const prometheus = await startPrometheus({ targets: [collector.url], scrapeInterval });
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

test('AgentStalled fires for a hung session, stays silent for a parked one, and resolves', async () => {
  const collector = await startCollector({ config: { status: { hang_timeout: '2s' } } });
  const sameProgress = (session) => [
    { type: 'session_started', session, project: 'shop', mode: 'headless' },
    { type: 'turn_started', session },
    { type: 'model_call', session, model: 'claude-sonnet-4-5', input: 900, output: 40 },
  ];
  await collector.post([
    ...sameProgress('parked'),
    { type: 'parked', session: 'parked', kind: 'poll', deadline_seconds: 600 },
    ...sameProgress('hung'),
  ]);
  const alertmanager = await startAlertmanager({ route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] });
  const ruleFiles = [rulesThatHoldFor('1s')];
  const prometheus = await startPrometheus({ targets: [collector.url], scrapeInterval, ruleFiles, alertmanager });

  await until(async () =>
    expect(await alertmanager.alerts()).toMatchObject([
      {
        labels: { alertname: 'AgentStalled', severity: 'warning', session: 'hung', project: 'shop' },
        annotations: { description: expect.stringContaining('is stalled (hung).') },
      },
    ]),
  );
  const working = await prometheus.query('last_over_time(agent_session_status{status="working"}[5m]) == 1');
  expect(working).toMatchObject([{ labels: { session: 'parked' } }]);

  await collector.post([{ type: 'turn_ended', session: 'hung', outcome: 'completed' }]);
  await until(async () => expect(await alertmanager.alerts()).toEqual([]));
  expect(await prometheus.alerts()).toEqual([]);
  const everRaised = await prometheus.queryRange('count by (session) (count_over_time(ALERTS[1m]))', {
    start: Date.now() / 1000 - 120,
  });
  expect(everRaised.map((series) => series.labels.session)).toEqual(['hung']);
});
