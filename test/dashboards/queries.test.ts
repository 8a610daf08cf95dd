// Every query, on one real Prometheus that scrapes the demo and a second collector with awkward names.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Demo, type DemoTotals, startDemo } from '../../src/cli/demo/demo.ts';
import { loadConfig } from '../../src/config/load.ts';
import { shortHash } from '../../src/events/hash.ts';
import type { SessionView } from '../../src/fold/view.ts';
import { HEALTH } from '../../src/generate/dashboards/queries.ts';
import { BUDGET_SPENT } from '../../src/generate/rules/budgets.ts';
import { STATUS_LOOKS } from '../../src/wall/appearance.ts';
import { clientOf, startCollector, testClock } from '../support/collector.ts';
import { addressInStack, startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { drawTable, followLink, interpolate, overrideOf, PANELS, panelNamed, VARIABLES } from './grafana.ts';

const AWKWARD = `a"b'c\\d.*(e|f)[$g]{h}+?^/&var-x=#% é`;
/** What AWKWARD would match as a regular expression must not show with it. */
const NAMES = [AWKWARD, 'a.c', 'abc'];
const BACKTICKS = ['a`b`', "a'b'"];
const asLabel = (name: string) => (name === 'a`b`' ? `a'b'~${shortHash(name)}` : name);
const MINUTES = 3;
const BUDGETS = [{ usd: 500 }, { match: { user: 'abc' }, usd: 1, period: '30d' }];

let demo: Demo;
let other: Awaited<ReturnType<typeof startCollector>>;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let demoHost: string;
let otherHost: string;
let sessions: SessionView[];
let before: DemoTotals;
let after: DemoTotals;
let range: { start: number; end: number; span: string };

/** Waits for two more scrapes of the demo, since a new series shows 0 first. Returns the last one's time. */
async function scraped() {
  const since = Date.now() / 1000;
  return until(async () => {
    const api = `${prometheus.url}/api/v1/query?${new URLSearchParams({ query: 'up[1m]' })}`;
    const { result } = (await (await fetch(api)).json()).data;
    const times = result.map(({ values }) => values.filter(([time, up]) => time > since && up === '1'));
    expect(Math.min(...times.map(({ length }) => length))).toBeGreaterThanOrEqual(2);
    return times[result.findIndex(({ metric }) => metric.instance === demoHost)].at(-1)[0];
  });
}

beforeAll(async () => {
  const clock = testClock(Date.now() - MINUTES * 60_000);
  demo = await startDemo({ config: loadConfig(undefined, { listen: '127.0.0.1:0' }), clock });
  demo.pause();
  await demo.ready;
  other = await startCollector({ isShared: true, config: { teams: { [AWKWARD]: ['abc'] } } });
  [demoHost, otherHost] = await Promise.all([demo.url, other.url].map(addressInStack));
  // The interval is also the timeout, and a scrape lost on a busy machine could hide a new series' 0.
  const alerts = { scrape_interval: '2s', stalled: { for: '0s' }, budgets: BUDGETS };
  prometheus = await startPrometheus({ targets: [demo.url, other.url], alerts });

  const start = await scraped();
  before = demo.totals();
  await other.post([
    ...[...NAMES, ...BACKTICKS].flatMap((name) => [
      { type: 'session_started', session: name, project: name, user: name },
      { type: 'model_call', session: name, input: 100, output: 10, cost_usd: 0.25 },
      { type: 'input_requested', session: name },
    ]),
    { type: 'session_started', session: 'no-project' },
    // The demo has too few of these to be sure of one in three minutes.
    { type: 'turn_started', session: 'no-project' },
    { type: 'stage', session: 'no-project' },
    { type: 'compaction', session: 'no-project' },
    { type: 'loop_detected', session: 'no-project' },
    { type: 'parked', session: 'no-project', kind: 'poll' },
    { type: 'woken', session: 'no-project', polls: 3 },
    { type: 'turn_ended', session: 'no-project', outcome: 'failed' },
    { type: 'turn_started', session: 'no-project' },
    // The demo's tools fail only by chance.
    { type: 'tool_started', session: 'no-project', call: '1', tool: 'Bash' },
    { type: 'tool_ended', session: 'no-project', call: '1', outcome: 'error' },
    { type: 'parked', session: 'no-project' },
    { type: 'turn_ended', session: 'no-project' },
    { type: 'model_call', session: 'no-project', input: 100, output: 10, cost_usd: 0.5 },
    { type: 'from_the_future', session: 'no-project' },
    '{damaged',
  ]);
  other.collector.countLimitHit('label_length');
  other.collector.countPushFailures(1);
  let end = start;
  for (let minute = 0; minute < MINUTES; minute++) {
    clock.advance(60_000);
    demo.resume();
    demo.pause();
    end = await scraped();
  }
  await until(async () => expect(await prometheus.query(`${BUDGET_SPENT}{user="abc"} == 0.25`)).toHaveLength(1));
  // The graph of budgets needs a point after their rules have run.
  end = await scraped();
  after = demo.totals();
  // Edges on the demo's scrapes leave `increase` nothing to extrapolate.
  range = { start, end, span: `${Math.round((end - start) * 1000) + 1}ms` };
  sessions = [...(await clientOf(demo.url).sessions()), ...(await other.sessions())].map((session) => ({
    ...session,
    id: asLabel(session.id),
    user: session.user && asLabel(session.user),
    project: session.project && asLabel(session.project),
  }));
  await until(async () => expect(await run(panelNamed('fleet: Firing alerts'), { isNow: true })).not.toEqual([[]]));
});

afterAll(() => Promise.all([demo?.stop(), other?.stop()]));

/** The series of each target. Totals end with the range, and all else is read now. */
function run(panel, { isNow = false, ...choices } = {}) {
  const values = {
    __range: range.span,
    __rate_interval: '20s',
    __interval: '1h',
    session: sessions.map(({ id }) => id),
    ...choices,
  };
  return Promise.all(
    panel.targets.map(async (target) => {
      const expression = interpolate(target.expr, values);
      if (target.range) return prometheus.queryRange(expression, range);
      if (isNow || !target.expr.includes('$__range')) return prometheus.query(expression);
      const series = await prometheus.queryRange(expression, { start: range.end, end: range.end });
      return series.map(({ labels, points }) => ({ labels, value: points[0].value }));
    }),
  );
}

const figure = async (name, choices) => (await run(panelNamed(name), choices))[0][0]?.value;
const draw = async (name, choices, options) =>
  drawTable(panelNamed(name), await run(panelNamed(name), choices), options);
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const titleOf = ({ status, inferred }) => `${STATUS_LOOKS[status].title}${inferred ? ' (inferred)' : ''}`;
const statusShown = (name, { Status }) =>
  overrideOf(panelNamed(name), 'Status', 'mappings').find(({ options }) => options[Status]).options[Status].text;
const ids = (rows) => rows.map((row) => row.Session ?? row.id).sort();

test.each(PANELS)('$name has data for every query, legend and column', async ({ panel }) => {
  const results = await run(panel);
  for (const [index, { refId, legendFormat = '' }] of panel.targets.entries()) {
    const series = results[index];
    const values = series.flatMap(({ value, points }) => points?.map((point) => point.value) ?? value);
    expect(values.length, `query ${refId}`).toBeGreaterThan(0);
    expect(values.every(Number.isFinite), `query ${refId}`).toBe(true);
    const labels = series.flatMap((one) => Object.keys(one.labels));
    for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) expect(labels).toContain(label);
  }
  if (panel.type !== 'table') return;
  const { columns, rows } = drawTable(panel, results);
  expect(rows).toHaveLength(results[0].length);
  // Only some alerts are about more than a host or a session.
  const declared = panel.fieldConfig.overrides.map(({ matcher }) => matcher.options);
  expect(columns.filter((name) => name !== 'About')).toEqual(declared.filter((name) => name !== 'About'));
  expect(columns).toContain(panel.options.sortBy[0].displayName);
});

test('every variable offers its values', async () => {
  const offered = {};
  for (const { name, query } of VARIABLES.filter(({ type }) => type === 'query')) {
    const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(interpolate(query));
    const url = `${prometheus.url}/api/v1/label/${label}/values?${new URLSearchParams({ 'match[]': selector })}`;
    offered[name] = (await (await fetch(url)).json()).data;
  }
  const known = (key) => expect.arrayContaining(sessions.flatMap((session) => session[key] ?? []));
  expect(offered).toEqual({
    job: ['agent-state-metrics'],
    instance: [demoHost, otherHost].sort(),
    agent: known('agent'),
    project: known('project'),
    team: known('team'),
    user: known('user'),
    session: known('id'),
  });
});

test('range totals are what the demo sent', async () => {
  const choices = { instance: demoHost };
  const calls = after.calls - before.calls;
  const tokens = (...types) => sum(types.map((type) => after.tokens[type] - before.tokens[type]));
  // Each row is rounded, and Prometheus moves a scrape's time by a little.
  const expectNear = (value, truth) => expect(Math.abs(value - truth)).toBeLessThanOrEqual(truth * 0.02);
  expect(calls).toBeGreaterThan(10);
  expectNear(await figure('usage: Model calls', choices), calls);
  expectNear(await figure('usage: Tokens', choices), tokens('input', 'cache_read', 'cache_write', 'output'));
  const hitRate = tokens('cache_read') / tokens('input', 'cache_read', 'cache_write');
  expectNear(await figure('usage: Cache hit rate', choices), hitRate);
  const cost = await figure('usage: Estimated cost', choices);
  for (const label of ['project', 'model', 'agent']) {
    const { rows } = await draw(`usage: By ${label}`, choices);
    const column = (name) => sum(rows.map((row) => row[name]));
    expectNear(column('Calls'), calls);
    expectNear(column('Input'), tokens('input'));
    expectNear(column('Cache read'), tokens('cache_read'));
    expectNear(column('Cache write'), tokens('cache_write'));
    expectNear(column('Output'), tokens('output'));
    expectNear(column('Cost'), cost);
  }
});

test('spend adds up however it is split, with what has no owner', async () => {
  const cost = await figure('spend: In this range');
  for (const name of ['By user', 'By team', 'By project and model']) {
    const { rows } = await draw(`spend: ${name}`);
    expect(sum(rows.map((row) => row.Cost))).toBeCloseTo(cost);
  }
  const choices = { instance: otherHost };
  expect(await figure('spend: This month', choices)).toBe(5 * 0.25 + 0.5);
  expect(await figure('spend: This month', { ...choices, team: AWKWARD })).toBe(0.25);
  const { rows } = await draw('spend: By team', choices);
  const costs = Object.fromEntries(rows.map((row) => [row.Team, row.Cost]));
  // `increase` extrapolates both by the same factor.
  expect(costs['(none)'] / costs[AWKWARD]).toBeCloseTo(6);
  const [days] = await run(panelNamed('spend: Cost a day by team'), choices);
  expect(days.map(({ labels }) => labels.team).sort()).toEqual(['(none)', AWKWARD]);
});

test("a user's filter keeps their own budget and everyone's", async () => {
  const { rows } = await draw('spend: Budgets', { user: 'abc' });
  expect(rows).toHaveLength(2);
  expect(rows.find(({ Budget }) => Budget.includes('abc'))).toMatchObject({ Used: 0.25, Spent: 0.25, Left: 0.75 });
  expect((await draw('spend: Budgets', { user: 'a.c' })).rows).toMatchObject([
    { Budget: '$500 a month for all agents' },
  ]);
});

test('the stalls of the range have their reason and owner', async () => {
  const { rows } = await draw('reliability: Stalled in this range');
  const stalled = sessions.filter(({ status }) => status === 'stalled');
  expect(stalled.length).toBeGreaterThan(0);
  for (const { id, stall_reason, user, team } of stalled) {
    expect(rows).toContainEqual(expect.objectContaining({ Session: id, Reason: stall_reason, User: user, Team: team }));
  }
  expect(rows.length, 'some have recovered').toBeGreaterThan(stalled.length);
});

test.each(['user', 'team'])('a %s has only their sessions, inferred statuses included', async (label) => {
  const inferred = sessions.find((session) => session.inferred);
  const { rows } = await draw('fleet: All sessions', { [label]: inferred[label] });
  expect(ids(rows)).toEqual(ids(sessions.filter((session) => session[label] === inferred[label])));
  expect(rows.find(({ Session }) => Session === inferred.id).Status).toMatch(/^inferred_/);
});

test("the five counts and the timeline repeat the collectors' statuses", async () => {
  const timeline = panelNamed('fleet: Status timeline');
  const [lines] = await run(timeline, {});
  expect(lines.map(({ labels }) => labels.session).sort()).toEqual(ids(sessions));
  const now = await prometheus.query(interpolate(timeline.targets[0].expr));
  const words = Object.assign({}, ...timeline.fieldConfig.defaults.mappings.map(({ options }) => options));
  for (const [status, { title }] of Object.entries(STATUS_LOOKS)) {
    const expected = sessions.filter((session) => session.status === status);
    expect(await figure(`fleet: ${title}`)).toBe(expected.length);
  }
  expect(sessions.some(({ inferred }) => inferred)).toBe(true);
  expect(Object.fromEntries(now.map(({ labels, value }) => [labels.session, words[value].text]))).toEqual(
    Object.fromEntries(sessions.map((session) => [session.id, titleOf(session)])),
  );
});

test('the sessions that need a person have one row each, with reason, advice and age', async () => {
  const { columns, rows } = await draw('fleet: Needs a person');
  const expected = sessions.filter(({ status }) => status === 'needs_input' || status === 'stalled');
  expect(columns).toEqual([
    'Status',
    'For',
    'Reason',
    'What to do',
    'Project',
    'User',
    'Team',
    'Agent',
    'Host',
    'Session',
  ]);
  expect(ids(rows)).toEqual(ids(expected));
  for (const session of expected) {
    const { id, status, stall_reason, cause, project } = session;
    const row = rows.find(({ Session }) => Session === id);
    expect(row).toMatchObject({ Reason: cause ?? stall_reason ?? status, Project: project });
    expect(statusShown('fleet: Needs a person', row)).toBe(titleOf(session));
    expect(row.For).toBeGreaterThan(0);
    for (const column of ['Reason', 'What to do']) {
      const [{ options }] = overrideOf(panelNamed('fleet: Needs a person'), column, 'mappings');
      expect(options).toHaveProperty(row[column]);
    }
  }
});

test.each([true, false])('every session has one row, with empty frames kept: %s', async (keepsEmptyFrames) => {
  const { rows } = await draw('fleet: All sessions', {}, { keepsEmptyFrames });
  expect(ids(rows)).toEqual(ids(sessions));
  for (const session of sessions) {
    const { id, cost_usd, unpriced_calls, context_ratio } = session;
    const row = rows.find(({ Session }) => Session === id);
    expect([row.Cost, row['Unpriced calls'], row.Context]).toEqual([cost_usd, unpriced_calls, context_ratio]);
    expect(statusShown('fleet: All sessions', row)).toBe(titleOf(session));
  }
  // No session here has a known window, so one query is empty.
  const sparse = await draw('fleet: All sessions', { instance: otherHost }, { keepsEmptyFrames });
  expect(ids(sparse.rows)).toEqual([...NAMES, ...BACKTICKS.map(asLabel), 'no-project'].sort());
  const parked = await draw('fleet: Parked now', {}, { keepsEmptyFrames });
  expect(ids(parked.rows)).toEqual(ids(sessions.filter(({ park }) => park)));
});

test.each([...NAMES, ...BACKTICKS.map(asLabel)])(
  '%s stays text as a project, and as a session reached by its link',
  async (name) => {
    for (const { panel } of PANELS)
      await run(panel, { project: name, user: name, team: name, session: name, agent: ['native', name] });
    expect(await figure('fleet: Needs input', { project: name })).toBe(1);
    const { rows } = await draw('fleet: Needs a person', { project: name });
    expect(ids(rows)).toEqual([name]);

    const { pathname, choices } = followLink(panelNamed('fleet: Needs a person'), rows[0]);
    expect([pathname, choices]).toEqual(['/d/agents-session', { instance: otherHost, agent: 'native', session: name }]);
    expect(ids((await draw('session: Now', choices)).rows)).toEqual([name]);
    expect(await figure('session: Cost', choices)).toBe(0.25);
  },
);

// Last, as it stops a collector. https://github.com/BasedHardware/omi/pull/12245
test('a dead collector does not look healthy', async () => {
  const choices = { instance: otherHost, isNow: true };
  expect(await figure('fleet: Stalled', choices)).toBe(0);
  await until(async () => expect(await figure('fleet: Collectors', choices)).toBe(HEALTH.up));

  await other.stop();

  await until(async () => {
    expect(await figure('fleet: Collectors')).toBe(HEALTH.down);
    for (const { title } of Object.values(STATUS_LOOKS))
      expect(await figure(`fleet: ${title}`, choices)).toBeUndefined();
    // The demo has no stall in this project, but the dead host might.
    expect(await figure('fleet: Stalled', { project: 'abc' })).toBeUndefined();
    expect(await figure('fleet: Working')).toBeGreaterThan(0);
    const { rows } = await draw('hosts: Collectors');
    expect(Object.fromEntries(rows.map((row) => [row.Host, row.State]))).toEqual({
      [demoHost]: HEALTH.up,
      [otherHost]: HEALTH.down,
    });
  });
});
