import { cpSync } from 'node:fs';
import { join } from 'node:path';
import stringWidth from 'string-width';
import { describe, expect, test } from 'vitest';
import { Calendar } from '../../src/cli/kit/calendar.ts';
import { KEYS, usageReport } from '../../src/cli/usage/report.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { pathsOf, RECORDED } from '../support/scenarios.ts';

const config = defaultConfig();
const ALL = ['--since', '2000-01-01'];
const reportOf = (paths, by, calendar = new Calendar('UTC')) =>
  usageReport({ paths, config, home: '', env: {}, now: Date.now(), onUnreadable: expect.fail }, { by, calendar });
const countersOf = ({ sum }) => ({
  calls: sum('model_calls_total'),
  ...Object.fromEntries(
    ['input', 'cache_read', 'cache_write', 'output'].map((type) => [type, sum('model_tokens_total', { type })]),
  ),
  cost_usd: expect.closeTo(sum('model_cost_usd_total'), 8),
  unpriced_calls: sum('model_unpriced_calls_total'),
});

const started = (session, facts) => ({ type: 'session_started', session, time: '2026-01-01T00:00:00Z', ...facts });
const call = (time, more = {}) => ({
  type: 'model_call',
  session: 's',
  time,
  model: 'm',
  input: 10,
  output: 1,
  cost_usd: 1,
  ...more,
});
const logOf = (records) => append(join(scratchFolder(), 'events.jsonl'), records);
async function usage(args, options?) {
  const { stdout, stderr, code } = await runCli(['usage', '--json', ...args], options);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout);
}
const callsBy = ({ rows }, key) => rows.map((row) => [row[key], row.calls]);

describe.each(RECORDED)('$agent', ({ scenarios }) => {
  test('totals equal the counters on every channel of every recording', async () => {
    expect(scenarios.length).toBeGreaterThan(0);
    for (const scenario of scenarios) {
      for (const channel of scenario.channels) {
        const paths = pathsOf(scenario, channel);
        const { total } = await reportOf(paths, KEYS);
        expect(total, `${scenario.name} ${channel.name}`).toEqual(countersOf(await replay(paths)));
      }
    }
  }, 120_000);
});

test('a copied call keeps the time of the original, whichever file is read first', async () => {
  const byMoment = { dayOf: (time) => new Date(time).toISOString() } as Calendar;
  const copying = RECORDED.flatMap(({ scenarios }) => scenarios).filter(({ name }) =>
    /fork|resume|subagent/.test(name),
  );
  expect(copying.length).toBeGreaterThan(10);
  for (const scenario of copying) {
    const paths = pathsOf(scenario, scenario.channels[0]);
    const [forward, backward] = await Promise.all(
      [paths, paths.toReversed()].map(async (order) =>
        (await reportOf(order, ['day'], byMoment)).rows.filter(({ calls }) => calls > 0),
      ),
    );
    expect.soft(backward, `${scenario.agent} ${scenario.name}`).toEqual(forward);
  }
}, 60_000);

test('with no path it reads what serve finds: files, databases, homes and sources', async () => {
  const [home, homes] = [scratchFolder(), scratchFolder()];
  cpSync(fixture('claude-code/subagent'), join(home, '.claude'), { recursive: true });
  cpSync(fixture('claude-code/older-resume-continue-fork'), join(homes, 'ana/.claude'), { recursive: true });
  const finished = RECORDED.flatMap(({ scenarios }) => scenarios).find(({ name }) => name === 'db-finished');
  const { database } = finished.channels.find((channel) => channel.database);
  cpSync(database.databaseAt(finished.folder, scratchFolder()), join(home, '.local/share/opencode/opencode.db'));
  const sources = [`native=${logOf([call('2026-02-01T00:00:00Z', { agent: 'mine' })])}`];
  const file = append(join(home, 'config.yml'), [{ homes: [`${homes}/*`], sources, teams: { web: ['ana'] } }]);
  const { rows, total } = await usage([...ALL, '--config', file, '--by', 'agent,user,team'], { home });
  const live = await (await startCollector({ home, file })).metrics();
  expect(total).toEqual(countersOf(live));
  expect(rows).toContainEqual(expect.objectContaining({ agent: 'claude-code', user: 'ana', team: 'web' }));
  expect([...new Set(rows.map(({ agent }) => agent))].sort()).toEqual(['claude-code', 'mine', 'opencode']);
  for (const { agent, user, team, calls } of rows) {
    expect(live.sum('model_calls_total', { agent, user: user ?? undefined, team: team ?? undefined })).toBe(calls);
  }
});

test('by default it shows the last 30 days, and says that there is more', async () => {
  const log = logOf([0, 28, 31].map((days) => call(Date.now() - days * 86_400_000)));
  expect((await usage([log])).rows).toHaveLength(2);
  expect((await runCli(['usage', log])).stdout).toContain('Not shown: 1 earlier call.');
});

test('days are local, a day of 25 hours is whole, and the last day is included', async () => {
  const times = ['01T03:59:59', '01T04:00:00', '02T04:59:59', '02T05:00:00'];
  const log = logOf(times.map((time) => call(`2026-11-${time}Z`)));
  const env = { TZ: 'America/New_York' };
  const local = await usage([log, ...ALL], { env });
  expect(callsBy(local, 'day').join(' ')).toBe('2026-10-31,1 2026-11-01,2 2026-11-02,1');
  expect((await usage([log, '--since', '2026-11-01', '--until', '20261101'], { env })).total.calls).toBe(2);
  const nepal = await usage([log, '--until', '2026-11-01', '--timezone', 'Asia/Kathmandu'], { env });
  expect(callsBy(nepal, 'day')).toEqual([['2026-11-01', 2]]);
  const { rows } = await usage([log, ...ALL, '--by', 'month,week'], { env });
  expect(rows.map(({ month, week }) => `${month} ${week}`)).toEqual([
    '2026-10 2026-10-26',
    '2026-11 2026-10-26',
    '2026-11 2026-11-02',
  ]);
});

test('every key has its value, and a missing one is null', async () => {
  const facts = { user: 'ana', project: 'shop', branch: 'fix' };
  const log = logOf([started('s', facts), call('2026-11-04T12:00:00Z')]);
  const total = { calls: 1, input: 10, cache_read: 0, cache_write: 0, output: 1, cost_usd: 1, unpriced_calls: 0 };
  const keys = {
    day: '2026-11-04',
    week: '2026-11-02',
    month: '2026-11',
    team: null,
    agent: 'native',
    model: 'm',
    session: 's',
  };
  expect(await usage([log, ...ALL, '--by', KEYS.join()])).toEqual({ rows: [{ ...keys, ...facts, ...total }], total });
});

test('no limit on labels turns a name into other', async () => {
  const names = Array.from({ length: 300 }, (_, i) => `n${i}`);
  const log = logOf(
    names.flatMap((name) => [
      started(name, { project: name }),
      call('2026-11-04T12:00:00Z', { session: name, model: name }),
    ]),
  );
  const { rows } = await usage([log, ...ALL, '--by', 'project,model']);
  expect(rows.map(({ project, model }) => `${project} ${model}`).sort()).toEqual(
    names.map((name) => `${name} ${name}`).sort(),
  );
});

test('names stay text in CSV, in JSON and in a table of any width', async () => {
  const names = ['=1+1', ' +SUM(A1)', '-2', '@x', 'a,"b";=c', '\t=d\n\x1b[2J\u009b\u202e', '界'.repeat(60)];
  const log = logOf(
    names.flatMap((branch, i) => [
      started(`s${i}`, { branch }),
      call('2026-11-04T12:00:00Z', { session: `s${i}`, cost_usd: 6 - i }),
    ]),
  );
  const print = async (args, env?) => (await runCli(['usage', log, ...ALL, ...args], { env })).stdout;
  const lines = (await print(['--by', 'branch', '--csv'])).trimEnd().split('\n');
  expect(lines.slice(0, 2)).toEqual([
    'branch,calls,input,cache_read,cache_write,output,cost_usd,unpriced_calls',
    "'=1+1,1,10,0,0,1,6,0",
  ]);
  expect(lines.slice(2, 7).map((line) => line.replace(/(,\d+){7}$/, ''))).toEqual([
    "' +SUM(A1)",
    "'-2",
    "'@x",
    `"a,""b"";'=c"`,
    '?=d??[2J??',
  ]);
  const json = await print(['--by', 'branch', '--json']);
  expect(JSON.parse(json).rows.map(({ branch }) => branch)).toEqual(names);
  expect(json.trimEnd()).not.toMatch(/[\p{Cc}\u202e]/u);
  for (const width of [40, 80, 200]) {
    const table = await print(['--by', 'day,branch'], { COLUMNS: `${width}` });
    expect(Math.max(...table.split('\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
    expect(table.replaceAll('\n', ' ')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(table.replaceAll('\n', ' ')).toMatch(/\$6\.00 .*\$21\.00\+.*1 unpriced call/);
    if (width >= 80) expect(table).toMatch(/\$6\.00 +█{8}/);
  }
});

test.each([
  [['--since', '2026-02-30'], '--since: "2026-02-30" is not a date'],
  [['--until', 'soon'], '--until: "soon" is not a date'],
  [['--since', '2026-02-02', '--until', '2026-02-01'], 'is after --until'],
  [['--timezone', 'Mars/Base'], 'unknown zone "Mars/Base"'],
  [['--by', 'day,projct'], 'Did you mean "project"?'],
  [['--json', '--csv'], 'not both'],
  [['nowhere'], 'nowhere: cannot read it'],
])('%j is refused', async (args, message) => {
  expect(await runCli(['usage', ...args])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});
