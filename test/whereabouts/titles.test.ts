import { execFileSync } from 'node:child_process';
import { chownSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { ALICE, canBeOthers } from '../support/users.ts';

const ID = '0b5c7e1a-52d4-4c1e-9d3a-7f6e5d4c3b2a';
const CANARY = 'Canary of a title';
const timestamp = new Date().toISOString();
const cwd = '/work/shop';

const claudePrompt = (extra = {}) => ({
  ...{ type: 'user', uuid: 'u', parentUuid: null, sessionId: ID, timestamp, cwd, isSidechain: false, version: '2' },
  message: { role: 'user', content: 'Go' },
  ...extra,
});
const claudeFile = (home, profile = '.claude') => join(home, profile, `projects/-work-shop/${ID}.jsonl`);
const codexStart = (folder = cwd) => [
  { timestamp, type: 'session_meta', payload: { id: ID, timestamp, cwd: folder, source: 'cli' } },
  { timestamp, type: 'event_msg', payload: { type: 'task_started', turn_id: 't' } },
];
const codexFile = (home) => join(home, `.codex/sessions/2026/05/04/rollout-2026-05-04T10-00-00-${ID}.jsonl`);

/** Each starts a session, and gives its transcript, its resume command and a way to name it. */
const AGENTS = {
  'claude-code'(home) {
    const file = append(claudeFile(home), [claudePrompt()]);
    return [file, `claude --resume ${ID}`, (aiTitle) => append(file, [{ type: 'ai-title', aiTitle, sessionId: ID }])];
  },
  codex(home) {
    const index = join(home, '.codex/session_index.jsonl');
    const name = (thread_name) =>
      append(index, [
        { id: ID, thread_name },
        { id: 'other', thread_name: 'Other' },
      ]);
    return [append(codexFile(home), codexStart()), `codex resume ${ID}`, name];
  },
  copilot(home) {
    const folder = join(home, '.copilot/session-state', ID);
    const file = append(join(folder, 'events.jsonl'), [
      { type: 'session.start', id: '1', parentId: null, timestamp, data: { sessionId: ID, context: { cwd } } },
      { type: 'user.message', id: '2', parentId: '1', timestamp, data: { content: 'Go' } },
    ]);
    const name = (title) => writeFileSync(join(folder, 'workspace.yaml'), `id: ${ID}\nname: |-\n  ${title}\n`);
    return [file, `copilot --resume=${ID}`, name];
  },
  gemini(home) {
    const context = `<session_context>\n**Workspace Directories:**\n  - ${cwd}\n`;
    const file = append(join(home, '.gemini/tmp/shop/chats/session-1.jsonl'), [
      { sessionId: ID, projectHash: 'h', startTime: timestamp, lastUpdated: timestamp, kind: 'main' },
      { id: '1', timestamp, type: 'user', content: [{ text: context }] },
      { id: '2', timestamp, type: 'user', content: [{ text: 'Go' }] },
    ]);
    return [file, `gemini --resume ${ID}`, (summary) => append(file, [{ $set: { summary } }])];
  },
  pi(home) {
    const file = append(join(home, `.pi/agent/sessions/--work-shop--/2026-05-04T10-00-00-000Z_${ID}.jsonl`), [
      { type: 'session', version: 3, id: ID, timestamp, cwd },
      { type: 'message', id: '0000000a', parentId: null, timestamp, message: { role: 'user', content: 'Go' } },
    ]);
    return [
      file,
      `pi --session ${file}`,
      (name) => append(file, [{ type: 'session_info', id: '0000000b', timestamp, name }]),
    ];
  },
  qwen(home) {
    const row = { uuid: 'u', parentUuid: null, sessionId: ID, timestamp, cwd, version: '0.24.4' };
    const file = append(join(home, `.qwen/projects/-work-shop/chats/${ID}.jsonl`), [
      { ...row, type: 'user', message: { role: 'user', parts: [{ text: 'Go' }] } },
    ]);
    const name = (customTitle) =>
      append(file, [{ ...row, type: 'system', subtype: 'custom_title', systemPayload: { customTitle } }]);
    return [file, `qwen --resume ${ID}`, name];
  },
  stella(home) {
    const id = 'ses-1700000000000-4000000';
    const journal = new URL('../fixtures/recordings/stella/journal-two-prompts/', import.meta.url);
    const recorded = readdirSync(journal, { recursive: true }).find((path) => path.endsWith('journal.jsonl'));
    const file = append(join(home, '.stella/sessions', id, 'journal.jsonl'), readFileSync(new URL(recorded, journal)));
    const entry = { id, pid: 4_000_000, workspace: cwd, status: 'in_progress', started_at_ms: Date.now() };
    const name = (title) =>
      writeFileSync(join(home, `.stella/sessions/${id}.json`), JSON.stringify({ ...entry, title }));
    return [file, `stella resume ${id}`, name];
  },
};

async function expectNoCanary({ url, logs, stateDir, collector }) {
  collector.commit();
  const saved = readdirSync(stateDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(saved.map(({ name }) => name)).toContain('checkpoint');
  const answers = ['/metrics', '/api/v1/sessions'].map(async (path) => (await fetch(url + path)).text());
  const files = saved.map(({ name }) => readFileSync(join(stateDir, name), 'latin1'));
  expect([...(await Promise.all(answers)), JSON.stringify(logs), ...files].join()).not.toContain(CANARY);
}

test.each(Object.keys(AGENTS))(
  '%s has its title, after a rename and a restart too, and it is never saved',
  async (agent) => {
    const home = scratchFolder();
    const [transcript, command, name] = AGENTS[agent](home);
    name('First');
    const first = await startCollector({ home });
    const facts = { agent, cwd, transcript, resume: `cd ${cwd} && ${command}` };
    expect(await first.sessions('?details=true')).toMatchObject([{ ...facts, title: 'First' }]);
    name(CANARY);
    await first.catchUp();
    expect(await first.sessions('?details=true')).toMatchObject([{ title: CANARY }]);
    await expectNoCanary(first);
    await first.stop();
    const second = await startCollector({ home });
    expect(await second.sessions('?details=true')).toMatchObject([{ ...facts, title: CANARY }]);
  },
);

test('a title that a person chose outlasts generated ones, behind long lines and half-written ones', async () => {
  const home = scratchFolder();
  const file = append(claudeFile(home), [claudePrompt(), { type: 'last-prompt', lastPrompt: 'x'.repeat(6e6) }]);
  append(file, '{"type":"custom-title","customTitle":"Mi');
  const { session } = await startCollector({ home });
  expect((await session(ID)).title).toBeUndefined();
  append(file, [`ne\\u001b[2J\\n!","sessionId":"${ID}"}`, { type: 'ai-title', aiTitle: 'Theirs', sessionId: ID }]);
  expect((await session(ID)).title).toBe('Mine !');
});

test("Claude Code is resumed where it started and under its own account, and a subagent's file is not its transcript", async () => {
  const home = scratchFolder();
  const transcript = append(claudeFile(home, '.claude-work'), [claudePrompt({ cwd: `${cwd}/src/cart` })]);
  const { session, catchUp } = await startCollector({ home });
  append(transcript.replace('.jsonl', '/subagents/agent-a.jsonl'), [
    claudePrompt({ uuid: 'v', isSidechain: true, agentId: 'a' }),
  ]);
  await catchUp();
  const resume = `cd ${cwd} && env CLAUDE_CONFIG_DIR=${home}/.claude-work claude --resume ${ID}`;
  expect(await session(ID)).toMatchObject({ transcript, resume });
});

test('native titles come back from a file after a restart, and a posted one is not journalled', async () => {
  const home = scratchFolder();
  const named = (session) => ({ type: 'session_started', agent: 'bot', session, title: `${CANARY} ${session}` });
  const path = append(join(home, 'events.jsonl'), [named('a'), named('b')]);
  const options = { home, config: { sources: [{ format: 'native', path }] } };
  const first = await startCollector(options);
  await first.post([{ ...named('posted'), link: 'https://ci.example/runs/7' }]);
  expect(await first.session('posted')).toMatchObject({ title: `${CANARY} posted`, link: 'https://ci.example/runs/7' });
  expect((await first.post([{ ...named('bad'), link: 'javascript:alert(1)' }])).status).toBe(400);
  await expectNoCanary(first);
  await first.stop();
  const { session } = await startCollector(options);
  expect([(await session('a')).title, (await session('b')).title]).toEqual([`${CANARY} a`, `${CANARY} b`]);
});

test("Hermes' frames and OpenCode's stream name their sessions", async () => {
  const collector = await startCollector();
  const frame = (type, payload) => ({ jsonrpc: '2.0', method: 'event', params: { type, session_id: 'h', payload } });
  await collector.post(
    [frame('message.start', {}), frame('session.title', { title: CANARY })],
    'format=hermes&stream=h',
  );
  const info = { id: 'ses_1', directory: cwd, title: CANARY };
  const busy = { type: 'session.status', properties: { sessionID: 'ses_1', status: { type: 'busy' } } };
  await collector.post(
    [busy, { type: 'session.updated', properties: { sessionID: 'ses_1', info } }],
    'format=opencode&stream=o',
  );
  expect(await collector.session('h')).toMatchObject({ title: CANARY, resume: 'hermes --resume h' });
  expect(await collector.session('ses_1')).toMatchObject({
    title: CANARY,
    resume: `cd ${cwd} && opencode --session ses_1`,
  });
  await expectNoCanary(collector);
});

test("where an agent writes no branch, it is the worktree's own", async () => {
  const home = scratchFolder();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { cwd: home, stdio: 'ignore' });
  git('init', 'shop');
  git('-C', 'shop', 'commit', '--allow-empty', '-m', 'Start');
  git('-C', 'shop', 'worktree', 'add', '../tax', '-b', 'fix/tax');
  append(codexFile(home), codexStart(join(home, 'tax/src')));
  const { session } = await startCollector({ home });
  expect(await session(ID)).toMatchObject({ branch: 'fix/tax' });
  git('-C', 'tax', 'switch', '-c', 'fix/vat');
  expect(await session(ID)).toMatchObject({ branch: 'fix/vat' });
});

test('details: false hides titles and places', async () => {
  const home = scratchFolder();
  AGENTS['claude-code'](home)[2](CANARY);
  const { session } = await startCollector({ home, config: { details: false } });
  const view = await session(ID);
  expect(view.id).toBe(ID);
  expect(JSON.stringify(view)).not.toMatch(/Canary|\/work|resume|\.jsonl/);
});

test('a saved session that does not know its transcript, as from the last release, finds it', async () => {
  const home = scratchFolder();
  const [transcript, , name] = AGENTS.codex(home);
  name('Found');
  const { collector, session } = await startCollector({ home });
  collector.listed()[0].source = undefined;
  expect(await session(ID)).toMatchObject({ transcript, title: 'Found' });
});

test("a file of Hermes' frames gives its title again after a restart", async () => {
  const home = scratchFolder();
  const frame = (type, payload) => ({ jsonrpc: '2.0', method: 'event', params: { type, session_id: 'h', payload } });
  const info = frame('session.info', { stored_session_id: 'stored', title: 'Named' });
  const path = append(join(home, 'frames.log'), [info, frame('message.start', {})]);
  const options = { home, config: { sources: [{ format: 'hermes', path }] } };
  await (await startCollector(options)).stop();
  expect(await (await startCollector(options)).session('stored')).toMatchObject({ title: 'Named' });
});

test('with no collector, explain has the title and the resume command', async () => {
  const home = scratchFolder();
  const [transcript, command, name] = AGENTS.codex(home);
  name('Last night');
  const { url, stop } = await startCollector();
  await stop();
  const { stdout } = await runCli(['explain', 'codex:0b5c7e1a', '--json', '--url', url], { home });
  expect(JSON.parse(stdout)).toMatchObject({ title: 'Last night', transcript, resume: `cd ${cwd} && ${command}` });
});

test.runIf(canBeOthers)("a link does not show a user the title in another's file", async () => {
  const home = scratchFolder();
  chownSync(append(codexFile(home), codexStart()), ALICE, ALICE);
  symlinkSync(
    append(join(home, 'index.jsonl'), [{ id: ID, thread_name: 'Secret' }]),
    join(home, '.codex/session_index.jsonl'),
  );
  const { session } = await startCollector({ home });
  expect(await session(ID)).toMatchObject({ transcript: codexFile(home) });
  expect((await session(ID)).title).toBeUndefined();
});
