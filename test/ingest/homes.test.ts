// Agents' homes that no variable names: second profiles, and those of apps that embed an agent.
import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';

const timestamp = '2026-01-05T10:00:00.000Z';
const claude = (id) => [
  {
    type: 'assistant',
    uuid: id,
    parentUuid: null,
    sessionId: id,
    timestamp,
    message: { id, model: 'm', content: [], usage: { output_tokens: 1 } },
  },
];
const codex = (id) => {
  const usage = { input_tokens: 5, output_tokens: 1, total_tokens: 6 };
  return [
    { timestamp, type: 'session_meta', payload: { id, timestamp } },
    { timestamp, type: 'event_msg', payload: { type: 'task_started', turn_id: id } },
    { timestamp, type: 'response_item', payload: { type: 'message', role: 'assistant', content: [] } },
    {
      timestamp,
      type: 'event_msg',
      payload: { type: 'token_count', info: { total_token_usage: usage, last_token_usage: usage } },
    },
    { timestamp, type: 'event_msg', payload: { type: 'task_complete', turn_id: id } },
  ];
};
const gemini = (id) => [
  { sessionId: id, projectHash: 'h' },
  { id, timestamp, type: 'gemini', content: 'Done.', tokens: { output: 1 } },
];

const TRANSCRIPT = 'projects/-shop/one.jsonl';
const ROLLOUT = 'sessions/2026/01/05/rollout-one.jsonl';
const CHAT = 'tmp/shop/chats/session-one.jsonl';
const ACCOUNT = 'Claude/local-agent-mode-sessions/org/account';
const TASK = `${ACCOUNT}/local_1/.claude/${TRANSCRIPT}`;
const SESSIONS = {
  [`.claude-work/${TRANSCRIPT}`]: claude,
  [`.claude2/${TRANSCRIPT}`]: claude,
  [`.claude-profiles/work/${TRANSCRIPT}`]: claude,
  [`.config/claude-work/${TRANSCRIPT}`]: claude,
  [`Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig/${TRANSCRIPT}`]: claude,
  [`.config/${TASK}`]: claude,
  [`.config/${ACCOUNT}/agent/local_ditto_1/.claude/${TRANSCRIPT}`]: claude,
  [`Library/Application Support/${TASK}`]: claude,
  [`AppData/Roaming/${TASK}`]: claude,
  [`AppData/Local/Packages/Claude_abc/LocalCache/Roaming/${TASK}`]: claude,
  [`.codex-personal/${ROLLOUT}`]: codex,
  [`Library/Developer/Xcode/CodingAssistant/codex/${ROLLOUT}`]: codex,
  [`.cache/.gemini/${CHAT}`]: gemini,
  [`.gemini-work/.gemini/${CHAT}`]: gemini,
};
const NOT_SESSIONS = [
  '.claude-work/.credentials.json',
  '.claude-work/history.jsonl',
  '.claude-work/sessions/7.abc.key',
  '.codex-personal/auth.json',
  '.codex-proxy/sessions/tokens.jsonl',
  `.claudette/${TRANSCRIPT}`,
  '.cache/.gemini/oauth_creds.json',
  `.config/${ACCOUNT}/local_1.json`,
  `.config/${ACCOUNT}/local_1/audit.jsonl`,
  `.config/${ACCOUNT}/local_1/.claude/sessions/7.json`,
  `.config/${ACCOUNT}/local_1/outputs/${TRANSCRIPT}`,
];

function fill(home) {
  for (const [i, [path, rows]] of Object.entries(SESSIONS).entries()) append(join(home, path), rows(`s${i}`));
  for (const path of NOT_SESSIONS) append(join(home, path), claude(path));
  return home;
}
const followed = ({ collector }, home) =>
  [...collector.sources.files.tailer.files].map(({ path }) => relative(home, path)).sort();
const calls = async (collector) => (await collector.metrics()).sum('model_calls_total');

test('sessions that appear in any of the places are found, and nothing beside them', async () => {
  const collector = await startCollector();
  fill(collector.home);
  await until(async () => expect(await calls(collector)).toBe(Object.keys(SESSIONS).length));
  expect(followed(collector, collector.home)).toEqual(Object.keys(SESSIONS).sort());
  expect((await collector.metrics()).sum('agent_exporter_files')).toBe(Object.keys(SESSIONS).length);
});

test("they are found in other users' homes, and by replay", async () => {
  const home = fill(scratchFolder());
  expect(followed(await startCollector({ config: { homes: [home] } }), home)).toEqual(Object.keys(SESSIONS).sort());
  append(join(home, 'logs/own.jsonl'), [{ type: 'model_call', session: 'own', output: 1 }]);
  expect((await replay(home)).sum('model_calls_total')).toBe(Object.keys(SESSIONS).length + 1);
  expect((await replay(home, { format: 'gemini' })).sum('model_calls_total')).toBe(2);
});

test.each(['XDG_CONFIG_HOME', 'APPDATA'])('Cowork is found where %s has moved it', async (variable) => {
  const folder = scratchFolder();
  append(join(folder, TASK), claude('s'));
  expect(await calls(await startCollector({ env: { [variable]: folder } }))).toBe(1);
});

test('a folder that profiles share is followed under one path, also after a link is switched', async () => {
  const home = scratchFolder();
  for (const name of ['a', 'b']) append(join(home, `.claude-${name}`, TRANSCRIPT), claude(name));
  symlinkSync(join(home, '.claude-a'), join(home, '.claude'));
  mkdirSync(join(home, '.claude-c'));
  symlinkSync(join(home, '.claude-a/projects'), join(home, '.claude-c/projects'));
  const collector = await startCollector({ home });
  expect(followed(collector, home)).toEqual([`.claude-b/${TRANSCRIPT}`, `.claude/${TRANSCRIPT}`]);
  rmSync(join(home, '.claude'));
  symlinkSync(join(home, '.claude-b'), join(home, '.claude'));
  for (const name of ['a', 'b']) append(join(home, `.claude-${name}`, TRANSCRIPT), claude(`${name}2`));
  await collector.catchUp();
  expect(await calls(collector)).toBe(4);
});

test.each([
  ['claude', 'claude-code/subagent'],
  ['codex', 'codex/long-command'],
  ['gemini', 'gemini/long-turn'],
])('a copy of .%s adds nothing', async (name, recording) => {
  const home = scratchFolder();
  cpSync(fixture(`recordings/${recording}/${name}-home`), join(home, `.${name}`), { recursive: true });
  const collector = await startCollector({ home });
  const totals = async () => {
    const metrics = await collector.metrics();
    return ['model_calls', 'model_tokens', 'agent_turns', 'agent_tool_calls'].map((each) =>
      metrics.sum(`${each}_total`),
    );
  };
  const before = await totals();
  const files = followed(collector, home).length;
  cpSync(join(home, `.${name}`), join(home, `.${name}-work`), { recursive: true });
  await collector.catchUp();
  expect(followed(collector, home)).toHaveLength(files * 2);
  expect(before).not.toContain(0);
  expect(await totals()).toEqual(before);
});

test("a copy of a session's log does not replace its lock", async () => {
  const facts = (lock_file, time) => ({ type: 'session_info', session: 's', lock_file, time });
  const log = [facts('/own', 1000), { type: 'turn_started', session: 's', time: 1001 }, facts('/copy', 1000)];
  const lockAfter = async (events) =>
    [...(await replay(append(join(scratchFolder(), 'a.jsonl'), events))).state.sessions.values()][0].lockFile;
  expect([await lockAfter(log), await lockAfter([...log, facts('/moved', 1002)])]).toEqual(['/own', '/moved']);
});

test('a folder that is closed to the search is no fault', async () => {
  const home = scratchFolder();
  mkdirSync(join(home, 'Library'), { mode: 0 });
  onTestFinished(() => chmodSync(join(home, 'Library'), 0o700));
  expect((await (await startCollector({ home })).metrics()).sum('agent_exporter_unreadable_files')).toBe(0);
});

test.each(['users/*', 'users/*/home', 'users/{ann,link}'])(
  'a home that comes to match %s is found by polling, once, and again after it was removed',
  async (glob) => {
    const host = scratchFolder();
    const homeOf = (user: string) => join(host, 'users', user, glob.endsWith('home') ? 'home' : '');
    const collector = await startCollector({ config: { homes: [join(host, glob)] } });
    const calls = async () => (await collector.metrics()).sum('model_calls_total');
    append(join(homeOf('ann'), '.claude', TRANSCRIPT), claude('a'));
    append(join(homeOf('ann'), '.codex-personal', ROLLOUT), codex('b'));
    append(join(homeOf('.hidden'), '.claude', TRANSCRIPT), claude('c'));
    symlinkSync(join(host, 'users/ann'), join(host, 'users/link'));
    await until(async () => expect(await calls()).toBe(2));
    expect((await collector.metrics()).sum('agent_exporter_files')).toBe(2);
    rmSync(join(host, 'users'), { recursive: true });
    await collector.catchUp();
    append(join(homeOf('ann'), '.claude', TRANSCRIPT), claude('d'));
    await until(async () => expect(await calls()).toBe(3));
  },
);
