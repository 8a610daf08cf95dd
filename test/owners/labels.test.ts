// Where `user` and `team` come from.
import { chownSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { startOtlpReceiver } from '../push/receiver.ts';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';
import { ALICE, BOB, canBeOthers, fetchAs } from '../support/users.ts';

const teams = { web: ['alice', 'bob'], data: ['carol'] };
const OWNED = [
  'model_calls_total',
  'model_tokens_total',
  'model_cost_usd_total',
  'model_unpriced_calls_total',
  'model_retries_total',
  'agent_session_status',
  'agent_session_info',
];

const work = (session: string, user?: string) => [
  { type: 'session_started', session, project: session, user },
  { type: 'model_call', session, model: 'priced', input: 10, cost_usd: 1 },
  { type: 'model_call', session, model: 'unheard-of', input: 10 },
  { type: 'model_retry', session },
];

const transcriptIn = (home: string, sessionId: string) =>
  append(join(home, `.claude/projects/-shop/${sessionId}.jsonl`), [
    {
      type: 'assistant',
      uuid: sessionId,
      sessionId,
      cwd: `/srv/${sessionId}`,
      timestamp: new Date().toISOString(),
      message: { id: sessionId, model: 'own', role: 'assistant', content: [], usage: { input_tokens: 10 } },
    },
  ]);

const ownerOf = ({ user, team }) => [user, team].filter((name) => name !== undefined).join('/');
/** By project, which these tests name after the session. */
const ownersIn = (metrics, name = 'model_calls_total') =>
  Object.fromEntries(metrics.find(name).map(({ labels }) => [labels.project, ownerOf(labels)]));

test('with no owner known, no series or session has the labels', async () => {
  const collector = await startCollector({ config: { teams } });
  await collector.post([...work('unnamed'), ...work('blank', '')]);
  expect((await collector.metrics()).sum('model_calls_total')).toBe(4);
  expect((await collector.metrics()).text).not.toMatch(/[{,](user|team)=/);
  expect(JSON.stringify(await collector.sessions())).not.toMatch(/"(user|team)"/);
});

test('scrapes, pushes and the API have the named user and their team', async () => {
  const receiver = await startOtlpReceiver();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_METRIC_EXPORT_INTERVAL: '100' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const collector = await startCollector({ env, config: { teams, push: true } });
  await collector.post([...work('a', 'alice'), ...work('b', 'loner'), ...work('c')]);

  const expectOwners = ({ samples }) => {
    for (const name of OWNED) {
      const series = samples.filter((sample) => sample.name === name);
      expect(new Set(series.map(({ labels }) => ownerOf(labels))), name).toEqual(new Set(['alice/web', 'loner', '']));
    }
  };
  expectOwners(await collector.metrics());
  await until(() => expectOwners(receiver.pushes.at(-1)));
  expect((await collector.sessions()).map(ownerOf)).toEqual(['alice/web', 'loner', '']);
  expect(await (await fetch(`${collector.url}/api/v1/sessions/a`)).json()).toMatchObject({
    user: 'alice',
    team: 'web',
  });
});

test("a home's name comes first, then a named user, then the config's, in a collector and in a replay", async () => {
  const [homes, logs] = [scratchFolder(), scratchFolder()];
  const files = [
    transcriptIn(join(homes, 'alice'), 'found'),
    append(join(homes, 'bob/events.jsonl'), work('claimed', 'alice')),
    append(join(homes, 'bob/boxes/alice/events.jsonl'), work('nested', 'alice')),
    append(join(logs, 'events.jsonl'), [...work('named', 'carol'), ...work('unnamed')]),
  ];
  const config = {
    user: 'ops',
    teams,
    homes: [`${homes}/*/boxes/*`, `${homes}/*`],
    sources: files.slice(1).map((file) => `native=${file}`),
  };
  const expected = { found: 'alice/web', claimed: 'bob/web', nested: 'bob/web', named: 'carol/data', unnamed: 'ops' };

  for (const metrics of [
    await (await startCollector({ config })).metrics(),
    await replay(files, { config: loadConfig(undefined, config) }),
  ]) {
    expect(ownersIn(metrics)).toEqual(expected);
    expect(ownersIn(metrics, 'agent_session_status')).toEqual(expected);
  }
});

test('run --user names the session and its spend', async () => {
  const collector = await startCollector({ config: { user: 'ops', teams } });
  const script = `console.log('{"type":"model_call","session":"job","model":"m","input":1,"cost_usd":2}')`;
  const args = [
    'run',
    '--user',
    'carol',
    '--project',
    'job',
    '--format',
    'native',
    '--',
    process.execPath,
    '-e',
    script,
  ];
  expect((await runCli(args, { env: { AGENT_STATE_METRICS_URL: collector.url } })).code).toBe(0);
  expect(ownersIn(await collector.metrics(), 'model_cost_usd_total')).toEqual({ job: 'carol/data' });
  expect((await collector.sessions()).map(ownerOf)).toEqual(['carol/data']);
});

describe.runIf(canBeOthers)('another user of a shared host cannot pass for somebody else', () => {
  function sharedHost() {
    const homes = scratchFolder();
    for (const [name, uid] of Object.entries({ alice: ALICE, bob: BOB })) {
      mkdirSync(join(homes, name));
      chownSync(join(homes, name), uid, uid);
    }
    return { homes, config: { user: 'ops', teams, homes: [`${homes}/*`] } };
  }

  test('in a post, even if they have no home', async () => {
    const { url, metrics } = await startCollector({ config: sharedHost().config });
    for (const [uid, session] of [
      [BOB, 'housed'],
      [BOB + 1, 'homeless'],
    ] as const) {
      const body = jsonLines([
        ...work(session, 'alice'),
        { type: 'session_info', session, user: 'alice', homeUser: 'alice' },
      ]);
      expect((await fetchAs(uid, `${url}/api/v1/events`, { method: 'POST', body })).status).toBe(200);
    }
    for (const name of ['model_calls_total', 'agent_session_status']) {
      expect(ownersIn(await metrics(), name)).toEqual({ housed: 'bob/web', homeless: '' });
    }
  });

  test("in a shared folder, or by a link to somebody's files", async () => {
    const { homes, config } = sharedHost();
    const log = append(join(scratchFolder(), 'events.jsonl'), work('shared', 'alice'));
    chownSync(log, BOB, BOB);
    const elsewhere = scratchFolder();
    chownSync(transcriptIn(elsewhere, 'linked'), ALICE, ALICE);
    symlinkSync(join(elsewhere, '.claude'), join(homes, 'bob/.claude'));
    const { metrics } = await startCollector({ config: { ...config, sources: [`native=${log}`] } });
    expect(ownersIn(await metrics())).toEqual({ shared: 'bob/web', linked: 'alice/web' });
  });
});

test.each([
  [{ label_values: 3 }, 4],
  [{ series: 60 }, 10],
])('users past the limit %o are counted under "other", and their sessions keep their names', async (limits, most) => {
  const collector = await startCollector({ config: { limits } });
  const users = Array.from({ length: 40 }, (_, i) => `user-${i}`);
  await collector.post(users.flatMap((user) => work(user, user).map((event) => ({ ...event, project: 'shop' }))));
  const metrics = await collector.metrics();
  expect(metrics.sum('model_cost_usd_total')).toBe(40);
  expect(metrics.find('model_cost_usd_total').length).toBeLessThanOrEqual(most);
  expect(metrics.sum('model_cost_usd_total', { user: 'other' })).toBeGreaterThan(30);
  expect(new Set(metrics.find('agent_session_status').map(({ labels }) => labels.user))).toEqual(new Set(users));
});

test('a name with a line break or a quote stays one label value, and finds its team', async () => {
  const user = 'a"\nb';
  const collector = await startCollector({ config: { teams: { 'we\nb': [user] } } });
  await collector.post(work('odd', user));
  expect(ownersIn(await collector.metrics()).odd).toMatch(/^a"_b~\w+\/we_b~\w+$/);
});

test.each([
  ['teams: {web: [alice], data: [bob, alice]}', /teams\.data.*"alice" is already in the team "web"/],
  ['teams: {web: alice}', /teams\.web.*expected a list of users/],
  ['teams: [alice]', /teams.*expected team names/],
  ['teams: {"": [alice]}', /a team needs a name/],
  ['user: " "', /user.*expected a user's name/],
])('%s is refused', (text, message) => {
  expect(() => loadConfig(append(join(scratchFolder(), 'config.yml'), text), {})).toThrow(message);
});
