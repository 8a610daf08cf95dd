import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { generated, promtool } from '../support/stack.ts';
import { ABSENCE_CASES } from './absence-cases.ts';
import { CI_CASES } from './ci-cases.ts';
import { HOST_CASES } from './host-cases.ts';
import { SESSION_CASES } from './session-cases.ts';
import { promtoolFile, session } from './support.ts';
import { WAKE_CASES } from './wake-cases.ts';

const CASES = { ...SESSION_CASES, ...HOST_CASES, ...CI_CASES, ...WAKE_CASES };
const files = generated();
const alertNames = Object.entries(files)
  .filter(([path]) => path.startsWith('alerts/'))
  .flatMap(([, content]) => parse(content).groups[0].rules.flatMap((rule) => rule.alert ?? []));

async function expectToPass(alert, each, rules = files) {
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
