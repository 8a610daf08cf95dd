import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { generated, promtool } from '../support/stack.ts';
import { ABSENCE_CASES } from './absence-cases.ts';
import { BUDGET_CASES } from './budget-cases.ts';
import { CI_CASES } from './ci-cases.ts';
import { HOST_CASES } from './host-cases.ts';
import { SESSION_CASES } from './session-cases.ts';
import { promtoolFile, session } from './support.ts';
import { WAKE_CASES } from './wake-cases.ts';

const CASES = { ...SESSION_CASES, ...HOST_CASES, ...CI_CASES, ...WAKE_CASES, ...BUDGET_CASES };
const files = generated();
const alertNames = Object.entries(files)
  .filter(([path]) => path.startsWith('alerts/'))
  .flatMap(([, content]) => parse(content).groups[0].rules.flatMap((rule) => rule.alert ?? []));

async function expectToPass(alert, each, rules = each.config ? generated(each.config) : files) {
  const withCase = { ...rules, 'case.yml': promtoolFile(alert, each) };
  const { code, output } = await promtool(['test', 'rules', 'case.yml'], { files: withCase });
  expect(code, output).toBe(0);
}

test('promtool accepts the config and its rules', async () => {
  const { code, output } = await promtool(['check', 'config', '--lint-fatal', 'deploy/prometheus.yml'], { files });
  expect(code, output).toBe(0);
  expect(output).toContain('sessions.yml');
});

describe.each([...new Set(alertNames)])('%s', (alert) => {
  const cases = [CASES, ABSENCE_CASES].flatMap((each) => each[alert] ?? []);

  test('has a firing case and a near miss', () => {
    expect(cases.some((each) => each.firing)).toBe(true);
    expect(cases.some((each) => each.silentUntil)).toBe(true);
  });

  for (const each of cases) test(each.name, () => expectToPass(alert, each));
});

test('the selector, the holds and the critical modes come from the config', async () => {
  const rules = generated({
    selector: 'env="prod"',
    stalled: { for: '2m', critical_after: '90s', critical_modes: ['interactive'] },
  });
  const stalledIn = (env) => session(env, { status: 'stalled', mode: 'interactive', labels: { env } });
  const series = [...stalledIn('prod'), ...stalledIn('test')];
  const firing = { 1.5: [], 2: ['warning'], 3.5: ['warning', 'critical'] };
  await expectToPass('AgentStalled', { name: 'configured', series, firing }, rules);
});

test.each([
  ['a scraped collector', {}, 'devbox:9464', 'http://devbox:9464', 'http://devbox:9464', 'http://127.0.0.1:3000'],
  ['one that pushes', {}, 'box-0a1b2c3d', 'http://box:9464', 'http://box-0a1b2c3d', 'http://127.0.0.1:3000'],
  [
    'configured addresses',
    { collector_url: 'https://{instance}.example/', grafana_url: 'https://ops.example/grafana/' },
    'box',
    'https://box.example',
    'https://box.example',
    'https://ops.example/grafana',
  ],
])(
  'an alert links to its session and dashboard, with the id escaped: %s',
  async (name, config, instance, page, runbook, grafana) => {
    const [id, escaped] = ['ci/job 1+2?&#|>é', 'ci%2Fjob%201%2B2%3F%26%23%7C%3E%C3%A9'];
    const labels = { job: 'agent-state-metrics', instance, agent: 'codex', session: id };
    const says = {
      at: 6,
      labels: { ...labels, project: 'shop', mode: 'headless', severity: 'warning' },
      summary: 'A coding agent is waiting for a person.',
      description: `The codex session ${id} in shop on ${instance} has waited 5m 0s for an answer or a permission.`,
      runbook_url: `${runbook}/runbooks/AgentNeedsInput`,
      session_url: `${page}/sessions/${escaped}?agent=codex`,
      dashboard_url: `${grafana}/d/agents-session?var-job=agent-state-metrics&var-instance=${encodeURIComponent(instance)}&var-agent=codex&var-session=${escaped}`,
    };
    const series = session(id, { status: 'needs_input', since: 1, labels });
    await expectToPass('AgentNeedsInput', { name, series, firing: { 6: ['warning'] }, says }, generated(config));
  },
);
