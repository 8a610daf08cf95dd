import { existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startDemo } from '../src/cli/demo/demo.ts';
import { loadConfig } from '../src/config/load.ts';
import { parkKind } from '../src/events/vocabulary.ts';
import { STATUSES } from '../src/fold/session.ts';
import { CAUSE_ADVICE, STALL_ADVICE } from '../src/wall/appearance.ts';
import { runCli, spawnCli } from './support/cli.ts';
import { scratchFolder } from './support/files.ts';
import { parseMetrics } from './support/metrics.ts';
import { until } from './support/until.ts';

async function demoOnTestClock(overrides = {}, sessions?: number) {
  let now = Date.UTC(2026, 4, 4, 12);
  const config = loadConfig(undefined, { listen: '127.0.0.1:0', ...overrides });
  const demo = await startDemo({ config, clock: () => now, sessions });
  onTestFinished(demo.stop);
  await demo.ready;
  const after = (seconds: number) => {
    now += seconds * 1000;
    demo.resume();
    return demo.collector.sessions(true);
  };
  const scrape = async () => parseMetrics(await (await fetch(`${demo.url}/metrics`)).text());
  return { demo, after, scrape };
}

const distinct = (values: unknown[]) => new Set(values.filter(Boolean));

test('the first second shows every status, and the first minute every stall reason, cause and kind of park', async () => {
  const { after } = await demoOnTestClock();
  const first = after(0);
  expect(first).toHaveLength(19);
  expect(distinct(first.map((session) => session.status))).toEqual(new Set(STATUSES));
  expect(first.map((session) => session.excuse)).toContain('parked');

  const seen = Array.from({ length: 11 }, () => after(5)).flat();
  expect(distinct(seen.map((session) => session.stall_reason))).toEqual(new Set(Object.keys(STALL_ADVICE)));
  // The demo probes no process, so none of its tools is seen to compute, and no session to be suspended.
  // Nor does it run a CI job.
  const unseen = ['tool_computing', 'suspended', 'job_timed_out', 'job_vanished'];
  expect(distinct([...seen.map((session) => session.cause), ...unseen])).toEqual(new Set(Object.keys(CAUSE_ADVICE)));
  expect(distinct(seen.map((session) => session.inferred && session.status))).toEqual(new Set(['needs_input', 'idle']));
  expect(distinct(seen.map((session) => session.park?.kind))).toEqual(new Set(parkKind.options));
  const building = seen.filter((session) => session.tool?.detail === 'npm run build');
  expect(distinct(building.map((session) => session.output_line)).size).toBeGreaterThan(5);
});

test('hours later the fleet is the same size and mostly healthy, and the counters match what it sent', async () => {
  const { demo, after, scrape } = await demoOnTestClock();
  const moments = Array.from({ length: 60 }, () => after(180));
  expect(distinct(moments.map((sessions) => sessions.length))).toEqual(new Set([19]));
  const late = moments.slice(40).flat();
  expect(distinct(late.map((session) => session.status))).toEqual(new Set(STATUSES));
  expect(late.filter((session) => session.status === 'working').length).toBeGreaterThan(late.length / 2);

  demo.pause();
  const { sum } = await scrape();
  const { calls, parks, tokens } = demo.totals();
  expect([sum('model_calls_total'), sum('parked_spans_total')]).toEqual([calls, parks]);
  for (const [type, count] of Object.entries(tokens)) {
    expect(sum('model_tokens_total', { type })).toBe(count);
  }
  expect(sum('model_unpriced_calls_total')).toBe(sum('model_calls_total', { model: 'in-house-coder-32b' }));
  expect(sum('agent_exporter_bad_lines_total') + sum('agent_exporter_limit_hits_total')).toBe(0);
});

test('the first scrape already has something for every kind of panel', async () => {
  const { sum } = await (await demoOnTestClock()).scrape();
  const names = [
    'model_cost_usd_total',
    'model_unpriced_calls_total',
    'model_retries_total',
    'model_call_duration_seconds_count',
    'agent_turn_duration_seconds_count',
    'agent_tool_failures_total',
    'agent_compactions_total',
    'agent_stalls_suppressed_total',
    'agent_quota_used_ratio',
    'agent_session_pull_request_info',
    'agent_session_status_inferred',
    'agent_session_cause_info',
    'agent_session_unpriced_calls',
    'agent_ci_job_queued_timestamp_seconds',
    'agent_ci_run_awaiting_approval',
    'agent_wake_load_below',
    'agent_wake_disk_free_bytes',
    'agent_wake_ci_oldest_queued_timestamp_seconds',
  ];
  expect(names.filter((name) => sum(name) === 0)).toEqual([]);
});

test('the first scrape shows a loop, and each cause that needs no probe', async () => {
  const { sum } = await (await demoOnTestClock()).scrape();
  const causes = ['unseen_prompt', 'usage_limit', 'queued_notice', 'tool_printing'];
  expect(causes.filter((cause) => sum('agent_session_cause_info', { cause }) === 0)).toEqual([]);
  expect(sum('agent_session_stall_info', { reason: 'looping' })).toBe(1);
});

test('it says that it is simulated, ignores real state and sources, and leaves nothing behind', async () => {
  const real = { state_dir: '/nonexistent/state', sources: ['native=/nonexistent/log'], github: {} };
  const { demo, scrape } = await demoOnTestClock({ ...real, allowed_hosts: ['collector'] }, 40);
  const body = await (await fetch(`${demo.url}/api/v1/sessions`)).json();
  expect(body).toMatchObject({ simulated: true, sessions: { length: 40 } });
  expect((await scrape()).sum('agent_exporter_simulated')).toBe(1);
  expect(demo.collector.sources.files.roots).toEqual([]);
  expect(demo.collector.ci).toBeUndefined();
  expect(demo.collector.runtime.config.allowed_hosts).toEqual(['collector']);
  expect(demo.stateDir).not.toBe(real.state_dir);

  await demo.stop();
  expect(existsSync(demo.stateDir)).toBe(false);
});

test('the command and `status` both say that the fleet is simulated, and Ctrl-C leaves no file', async () => {
  const temporary = scratchFolder();
  const args = ['demo', '--listen', '127.0.0.1:0', '--sessions', '3'];
  const { child, output, finished, home } = spawnCli(args, { env: { TMPDIR: temporary } });
  await until(() => expect(output.stdout).toContain('3 simulated sessions'));
  const url = /http:\S+/.exec(output.stdout)?.[0] ?? '';
  expect((await runCli(['status', '--url', url])).stdout).toMatch(/^Simulated fleet/);
  child.kill('SIGINT');
  expect((await finished).code).toBe(0);
  expect([...readdirSync(home), ...readdirSync(temporary)]).toEqual([]);
  expect((await runCli([...args, '--sessions', '0'])).stderr).toContain('--sessions: expected a whole number');
});
