import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { REMEMBERED } from '../../src/generate/rules/intermittent.ts';
import { TOTALS } from '../../src/metrics/catalogue.ts';
import { STATUS_LOOKS } from '../../src/wall/appearance.ts';
import { inRepository } from '../support/generated.ts';
import { DASHBOARDS, dashboardsFor, overrideOf, PANELS, panelNamed, panelsOf } from './grafana.ts';

const DATASOURCE = { type: 'prometheus', uid: `\${datasource}` };
const UNITS = ['percentunit', 'currencyUSD', 'short', 's', 'dtdurations', 'bytes', 'decbytes', 'dateTimeFromNow'];
const ofType = (type: string) => PANELS.filter(({ panel }) => panel.type === type).map(({ panel }) => panel);
const isUnique = (values: unknown[]) => new Set(values).size === values.length;
const isOfBudgets = ({ title }) => /budget/i.test(title);
const selectorsIn = (expr: string) => expr.replace(/\$\{\w+:regex\}/g, '').match(/\w+\{[^}]*\}/g);

test('there are six dashboards with fixed uids, and dashboards/ holds nothing else', () => {
  expect(DASHBOARDS.map(({ uid }) => uid)).toEqual([
    'agents-fleet',
    'agents-session',
    'agents-usage',
    'agents-spend',
    'agents-reliability',
    'agents-hosts',
  ]);
  expect(isUnique(DASHBOARDS.map(({ title }) => title))).toBe(true);
  const files = ['.lint', 'fleet.json', 'hosts.json', 'reliability.json', 'session.json', 'spend.json', 'usage.json'];
  expect(readdirSync(inRepository('dashboards')).sort()).toEqual(files);
});

describe.each(DASHBOARDS)('$uid', (dashboard) => {
  test('can be provisioned as it is, and links to the others', () => {
    expect(dashboard).toMatchObject({ schemaVersion: 39, editable: false, graphTooltip: 1 });
    expect(dashboard.refresh).toMatch(dashboard.time.from.endsWith('d') ? /^\d+m$/ : /^30s$/);
    expect(dashboard.time.from).toMatch(/^now-/);
    for (const key of ['id', 'dashboard', '__inputs']) expect(dashboard).not.toHaveProperty(key);
    expect(JSON.stringify(dashboard)).not.toContain('DS_');
    expect(dashboard.tags).toEqual(DASHBOARDS[0].tags);
    expect(dashboard.links).toMatchObject([
      { type: 'dashboards', tags: dashboard.tags, includeVars: true, keepTime: true, asDropdown: false },
    ]);
    expect(dashboard.links[0], 'a link with a placement hides in a menu').not.toHaveProperty('placement');
  });

  test('fills the grid with no overlap and no hole', () => {
    const cells = dashboard.panels.flatMap(({ gridPos: { x, y, w, h } }) => {
      expect(x + w).toBeLessThanOrEqual(24);
      return Array.from({ length: w * h }, (_, cell) => (y + Math.floor(cell / w)) * 24 + x + (cell % w));
    });
    expect(isUnique(cells)).toBe(true);
    expect(Math.max(...cells) + 1).toBe(cells.length);
    expect(isUnique(dashboard.panels.map(({ id }) => id))).toBe(true);
    for (const row of dashboard.panels.filter(({ type }) => type === 'row')) {
      expect(row).toMatchObject({ collapsed: false, panels: [] });
    }
  });

  test('has the shared variables', () => {
    const all = { type: 'query', datasource: DATASOURCE, refresh: 2, multi: true, includeAll: true };
    expect(dashboard.templating.list.slice(0, 7)).toMatchObject([
      { name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' },
      { ...all, name: 'job', label: 'Job', allValue: '.+', current: { value: '$__all' } },
      { ...all, name: 'instance', label: 'Instance', allValue: '.+', query: expect.stringContaining('job=~"$job"') },
      { ...all, name: 'agent', allValue: '.+' },
      { ...all, name: 'project', allValue: '.*' },
      { ...all, name: 'team', allValue: '.*' },
      { ...all, name: 'user', allValue: '.*' },
    ]);
  });

  test("shows the collectors' state in its first screen", () => {
    expect(dashboard.panels.find(({ title }) => title === 'Collectors').gridPos.y).toBeLessThan(5);
  });
});

test.each(PANELS)('$name explains itself, and its queries follow the rules', ({ panel }) => {
  const { defaults } = panel.fieldConfig;
  expect(['timeseries', 'stat', 'table', 'bargauge', 'state-timeline']).toContain(panel.type);
  expect(panel).toMatchObject({ description: expect.stringMatching(/\.$/), datasource: DATASOURCE });
  expect(defaults.noValue).toMatch(/^[A-Z]/);
  if (panel.type === 'timeseries' || defaults.unit) expect(UNITS).toContain(defaults.unit);
  if (defaults.unit === 'percentunit') expect(defaults).toMatchObject({ min: 0, max: 1 });
  expect(panel.targets.length).toBeGreaterThan(0);
  expect(isUnique(panel.targets.map(({ refId }) => refId))).toBe(true);

  const range = ['timeseries', 'state-timeline'].includes(panel.type);
  const format = panel.type === 'table' ? 'table' : 'time_series';
  for (const { expr, ...target } of panel.targets) {
    expect(target).toMatchObject({ datasource: DATASOURCE, range, instant: !range, format });
    if (range) expect(target.legendFormat).toBeTruthy();
    for (const selector of selectorsIn(expr)) expect(selector).toMatch(/job=~"\$job\|?", instance=~"\$instance\|?"/);
    expect(expr.replaceAll(REMEMBERED, ''), 'a metric with no selector').not.toMatch(
      /\b(agent|model|parked)_\w+\b(?![{:])/,
    );
    const own = expr.replaceAll(REMEMBERED, '');
    if (!isOfBudgets(panel)) expect(own, 'a recording rule that it depends on').not.toMatch(/\w:\w+:\w/);
    // A collector's health is judged over the alert's own window, whatever the graph's step.
    const plotted = expr.replace(/increase\(agent_exporter_\w+\{[^}]*\}\[15m\]\)/g, '');
    // Only bars, whose windows do not overlap, may be totals.
    if (defaults.custom?.drawStyle === 'bars')
      expect(plotted).toMatch(new RegExp(`\\[(\\$__interval|${target.interval})]`));
    else expect(plotted).not.toMatch(range ? /increase\(|\$__range/ : /\brate\(|\$__rate_interval/);
    expect(expr).not.toMatch(/vector\(\d/);
    expect(expr, "an agent's text between quotes").not.toMatch(/"\$\{?(agent|project|team|user|session)/);
  }
});

test.each(Object.keys(TOTALS))('%s is on some panel', (name) => {
  const selectors = PANELS.flatMap(({ panel }) => (panel.title === 'Collectors' ? [] : panel.targets))
    .flatMap(({ expr }) => selectorsIn(expr))
    .map((selector) => selector.replace(/(_bucket)?\{.*/, ''));
  expect(selectors).toContain(name);
});

test('every stat sets ascending thresholds from null', () => {
  for (const { fieldConfig } of [...ofType('stat'), ...ofType('bargauge')]) {
    const [first, ...rest] = fieldConfig.defaults.thresholds.steps.map(({ value }) => value);
    expect(first).toBeNull();
    expect(rest).toEqual(rest.toSorted((a, b) => a - b));
  }
});

// https://github.com/grafana/grafana/issues/71804
test('timelines keep their mappings and their gaps', () => {
  for (const panel of ofType('state-timeline')) {
    expect(panel.fieldConfig.defaults).toMatchObject({ color: { mode: 'fixed' }, custom: { spanNulls: false } });
    expect(panel.options).toMatchObject({ mergeValues: true, perPage: 20 });
    expect(panel.description).toContain('can miss short states');
  }
});

test('tables merge and then organize, and a coloured mapping has a cell that shows it', () => {
  for (const panel of ofType('table')) {
    expect(panel.transformations).toMatchObject([
      { id: 'merge' },
      { id: 'organize', options: { excludeByName: { Time: true } } },
    ]);
    for (const { matcher } of panel.fieldConfig.overrides) {
      if (!JSON.stringify(overrideOf(panel, matcher.options, 'mappings') ?? []).includes('"color"')) continue;
      expect(overrideOf(panel, matcher.options, 'custom.cellOptions').type).toMatch(/^color-/);
    }
  }
});

test('a status has one title and colour, and the counts are in order of urgency', () => {
  const looks = Object.values(STATUS_LOOKS).map(({ title, colour }) => ({ text: title, color: colour }));
  const tiles = DASHBOARDS[0].panels.slice(0, 5);
  expect(tiles.map(({ title }) => title)).toEqual(['Needs input', 'Stalled', 'Ready', 'Working', 'Idle']);
  expect(tiles.map((tile) => tile.fieldConfig.defaults.thresholds.steps[1].color)).toEqual(looks.map((l) => l.color));
  for (const [mapping] of [
    panelNamed('fleet: Status timeline').fieldConfig.defaults.mappings,
    panelNamed('session: Status history').fieldConfig.defaults.mappings,
    overrideOf(panelNamed('fleet: Needs a person'), 'Status', 'mappings'),
  ]) {
    expect(Object.values(mapping.options)).toMatchObject(looks);
  }
});

test('links name a dashboard that exists, keep the range and data source, and encode every value', () => {
  const urls = [...JSON.stringify(DASHBOARDS).matchAll(/"url":"([^"]+)"/g)].map(([, url]) => url);
  expect(urls.length).toBeGreaterThan(5);
  for (const url of urls) {
    expect(url).toMatch(/^\/d\/agents-(session|hosts)\?\$\{__url_time_range\}&\$\{datasource:queryparam\}/);
    for (const parameter of url.split('&').slice(1)) expect(parameter).toMatch(/:(queryparam|percentencode)\}$/);
  }
});

test("the config's job, selector, scrape interval and thresholds reach the dashboards", () => {
  const alerts = { job: 'mine', selector: 'env="prod"', scrape_interval: '1m', context_ratio: 0.7 };
  const panels = dashboardsFor(loadConfig(undefined, { alerts }).alerts).flatMap(panelsOf);
  const named = (name: string) => panels.find(({ title }) => title === name);
  expect(named('Collectors').targets[0].expr).toContain('job="mine"');
  expect(named('Context').fieldConfig.defaults.thresholds.steps[1].value).toBe(0.7);
  for (const panel of panels.filter((each) => each.title !== 'Firing alerts' && !isOfBudgets(each))) {
    expect(panel.interval).toBe('1m');
    for (const one of panel.targets.flatMap(({ expr }) => selectorsIn(expr))) expect(one).toContain('env="prod"');
  }
});
