import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pastMoment } from '../../src/cli/explain/moment.ts';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { jsonLines, scratchFolder } from '../support/files.ts';
import { RECORDINGS } from '../support/recordings.ts';

const NOWHERE = ['--url', 'http://127.0.0.1:1'];
const HOSTILE = '\x1b]0;owned\x07\x1b[2J\u202e';

function night() {
  const at = (time, type, fields = {}) => ({ type, session: 'nightly-1', time: `2026-05-04T${time}:00Z`, ...fields });
  const file = join(scratchFolder(), 'events.jsonl');
  const events = [
    at('02:00', 'turn_started'),
    at('02:05', 'model_call', { input: 1000, cost_usd: 1 }),
    at('04:00', 'model_call', { input: 2000, cost_usd: 2 }),
    at('04:01', 'turn_ended'),
    at('04:01', 'turn_started', { session: 'nightly-2' }),
  ];
  writeFileSync(file, jsonLines(events));
  return (...args: string[]) =>
    runCli(['explain', '--source', `native=${file}`, ...args], { env: { TZ: 'Europe/Berlin' } });
}

test("it prints the collector's answer, and hostile text stays text", async () => {
  const { url, post } = await startCollector();
  const session = `job${HOSTILE}`;
  await post([
    { type: 'session_started', session, cwd: `/srv/${HOSTILE}`, branch: HOSTILE, link: 'https://ci.example/7' },
    { type: 'turn_started', session },
    { type: 'tool_started', session, call: 'c', tool: HOSTILE },
    { type: 'input_requested', session, kind: 'permission', detail: HOSTILE },
  ]);
  const { code, stdout, stderr } = await runCli(['explain', '--url', url, 'jo…']);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^Needs input.*Rule 3.*s ago +It asked for permission.*allow or refuse.*Working/s);
  expect(stdout).toMatch(/Link +https:\/\/ci\.example\/7\n/);
  const json = (await runCli(['explain', '--json', '--url', url, 'jo…'])).stdout;
  expect(JSON.parse(json).branch).toBe(HOSTILE);
  expect((stdout + json).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

test('it reads the files with no collector, or one that has forgotten the session', async () => {
  const explain = night();
  const { url } = await startCollector();
  for (const flags of [NOWHERE, ['--url', url]]) {
    const { stdout, stderr } = await explain('nightly-1', '--json', ...flags);
    const { why, timeline } = JSON.parse(stdout);
    expect(stderr).toContain('files are read');
    expect(why.rule).toBe(17);
    expect(timeline.map(({ at, status, cost_usd = 0 }) => `${at.slice(11, 16)} ${status} ${cost_usd}`)).toEqual([
      '02:00 working 0',
      '02:05 working 1',
      '02:15 stalled 1',
      '04:00 working 3',
      '04:01 idle 3',
    ]);
  }
});

test("it finds a session in an agent's home, and says how to resume it", async () => {
  const home = scratchFolder();
  cpSync(join(RECORDINGS, 'claude-code/subagent/claude-home'), join(home, '.claude'), { recursive: true });
  const { stdout } = await runCli(['explain', '6f610dc2', ...NOWHERE], { home });
  expect(stdout).toMatch(/Transcript +\S+6f610dc2[\w-]+\.jsonl\n +Resume +cd .* claude --resume 6f610dc2-/);
});

test('--at uses only what was written by then, in local time', async () => {
  const { stdout } = await night()('native:nightly-1…', '--at', '2026-05-04 05:00');
  expect(stdout).toMatch(/^Stalled \(hung\).*55 min before +Its last event.*Processes cannot be known/s);
  expect(stdout).toMatch(/2026-05-04 04:15:00 +Stalled \(hung\) +1,000 tokens +\$1\.00\n$/);
});

test.each([
  [['nightly'], 'fits 2 sessions'],
  [['daily'], 'No file has a session'],
  [['nightly-1', '--at', '2026-05-04T01:00Z'], 'had written nothing by'],
  [['nightly-1', '--at', '2126-05-04T01:00Z'], 'in the future'],
])('%j is refused', async (args, words) => {
  expect(await night()(...args, ...NOWHERE)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(words),
  });
});

test('the forms of --at', () => {
  const local = (day, hour, minute = 0) => new Date(2026, 4, day, hour, minute).getTime();
  const read = (text) => pastMoment(text, local(4, 9));
  expect(['03:00', '23:30', 'yesterday 3:00', '1h30m ago'].map(read)).toEqual([
    local(4, 3),
    local(3, 23, 30),
    local(3, 3),
    local(4, 7, 30),
  ]);
  for (const text of ['', '3', '25:00', '2 ago', 'long ago', '2026-02-30T03:00'])
    expect(() => read(text)).toThrow('cannot read');
});
