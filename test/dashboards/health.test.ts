// States that take minutes to reach, or a collector that pushes, on promtool's simulated clock.
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { promtool } from '../support/stack.ts';
import { interpolate, panelNamed } from './grafana.ts';

const HOST = 'job="agent-state-metrics", instance="a"';
const UP = `up{${HOST}}`;
const READY = `agent_exporter_ready{${HOST}}`;
const STALLED = `agent_sessions{${HOST}, agent="codex", status="stalled"}`;
const INTERMITTENT = `agent_host_intermittent{${HOST}}`;
const ASLEEP = { [UP]: '1 1 0x38', [READY]: '1 1 stale', [INTERMITTENT]: '1 1 stale' };
const [ONES, ZEROS, RISING] = ['1x40', '0x40', '0+10x40'];
const lines = (name) => `agent_exporter_${name}_total{${HOST}, agent="codex"}`;

// https://github.com/BasedHardware/omi/pull/12245
test.each([
  ['one that pushes, and so has no up', { [READY]: ONES, [STALLED]: '2x40' }, 'Up', 2],
  ['one that stopped pushing three minutes ago', { [READY]: '1x28', [STALLED]: '0x28' }, 'Silent', undefined],
  ['one that stopped pushing long ago', { [READY]: '1x2', [STALLED]: '0x2' }, 'Silent', undefined],
  ['only a scraped laptop that sleeps', ASLEEP, 'Away', undefined],
  ['only a pushing laptop that sleeps', { [READY]: '1x2', [INTERMITTENT]: '1x2' }, 'Away', undefined],
  ['a server beside a laptop that sleeps', { ...ASLEEP, [READY.replace('"a"', '"b"')]: ONES }, 'Up', 0],
  ['one that was never reached', { [UP]: ZEROS }, 'Down', undefined],
  ['one that is catching up', { [UP]: ONES, [READY]: ZEROS, [STALLED]: ZEROS }, 'Starting', undefined],
  ['a failing probe', { [READY]: ONES, [`agent_exporter_probe_success{${HOST}}`]: ZEROS }, 'Partly blind', 0],
  [
    'missed usage',
    { [READY]: ONES, [lines('expected_records')]: RISING, [lines('missed_records')]: RISING },
    'Partly blind',
    0,
  ],
  [
    'a flood of unknown records',
    { [READY]: ONES, [lines('lines')]: RISING, [lines('unknown_records')]: RISING },
    'Up',
    0,
  ],
  ["another job's dead target", { [READY]: ONES, 'up{job="node", instance="b"}': ZEROS }, 'Up', 0],
  ['only a target that was removed', { [UP]: '1 1 stale', [READY]: '1 1 stale' }, undefined, undefined],
])('with %s, Fleet tells the truth', async (_, series, state, stalled) => {
  const collectors = panelNamed('fleet: Collectors');
  const codes = Object.entries(collectors.fieldConfig.defaults.mappings[0].options);
  const check = (panel, value) => ({
    expr: interpolate(panel.targets[0].expr),
    eval_time: '10m',
    exp_samples: value === undefined ? [] : [{ labels: '{}', value: Number(value) }],
  });
  const scenario = {
    interval: '15s',
    input_series: Object.entries(series).map(([series, values]) => ({ series, values })),
    promql_expr_test: [
      check(collectors, codes.find(([, { text }]) => text === state)?.[0]),
      check(panelNamed('fleet: Stalled'), stalled),
    ],
  };
  const files = { 'test.yml': stringify({ tests: [scenario] }) };
  const result = await promtool(['test', 'rules', 'test.yml'], { files });
  expect(result.code, JSON.stringify(result)).toBe(0);
});
