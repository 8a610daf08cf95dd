import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { screenOf } from '../../src/cli/kit/terminal.ts';
import { board } from '../../src/cli/status/board.ts';
import { runCli, spawnCli } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { until } from '../support/until.ts';

const building = (session: string, project: string, detail: string) => [
  { type: 'session_started', session, project },
  { type: 'turn_started', session },
  { type: 'model_call', session, input: 50_000, cost_usd: 1.5 },
  { type: 'context', session, window: 200_000 },
  { type: 'tool_started', session, call: '1', tool: 'Bash', detail },
  { type: 'tool_output', session, call: '1', detail: `built ${detail}` },
];

test("it shows what the wall does, the most urgent first, by the collector's clock and with no colour in a pipe", async () => {
  const clock = testClock(Date.UTC(2026, 4, 4));
  const { url, post } = await startCollector({ clock });
  await post([...building('a', 'shop', 'npm run build'), { type: 'session_ended', session: 'b', outcome: 'failed' }]);
  clock.advance(432_000);

  const { code, stdout } = await runCli(['status', '--url', url]);
  expect(code).toBe(0);
  expect(stdout).toContain('? 0 Needs input  ! 1 Stalled  ✓ 0 Ready  ● 1 Working  ○ 0 Idle');
  expect(stdout).toMatch(/Read its last error.*shop.* 25% +\$1\.50\n +Bash · 7m 12s · npm run build\n +built npm/s);
  expect(stdout).not.toContain('\x1b');
  const { sessions } = JSON.parse((await runCli(['status', '--json', '--url', url])).stdout);
  expect(sessions).toMatchObject([{ id: 'b' }, { id: 'a', tool: { detail: 'npm run build' } }]);
});

test('it names the owner of a session that has one', async () => {
  const { url, post } = await startCollector({ config: { teams: { web: ['dev'] } } });
  await post([{ type: 'session_started', session: 'a', project: 'shop', user: 'dev' }]);
  expect((await runCli(['status', '--url', url])).stdout).toMatch(/shop.*\n +dev \(web\)\n/);
});

test('it says what is inferred, and what a cost leaves out', async () => {
  const clock = testClock(Date.UTC(2026, 4, 4));
  const { url, post } = await startCollector({ clock });
  await post([
    ...building('a', 'shop', 'make').slice(0, -1),
    { type: 'session_info', session: 'a', may_ask: true },
    { type: 'model_call', session: 'a', model: 'in-house', input: 10 },
  ]);
  clock.advance(960_000);
  const { stdout } = await runCli(['status', '--url', url]);
  expect(stdout).toMatch(/\$1\.50 \+ 1 unpriced call.*\n +Probably wants permission · 16m 00s · inferred\n/);
});

test('wide characters fit any width, in colour too, and columns line up', async () => {
  const { post, sessions } = await startCollector();
  await post([...building('a', '支払いサービス', 'ビルド👩‍💻'.repeat(15)), ...building('b', 'shop', 'make')]);
  const fleet = { sessions: await sessions('?details=true') };
  const draw = (width: number, hasColour: boolean) =>
    board(fleet, Date.now() / 1000, { width, hasColour, isLive: true });
  for (const width of [1, 2, 11, 20, 41, 64, 80]) {
    expect(Math.max(...draw(width, true).map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
  }
  const headings = draw(80, false).filter((line) => line.includes('$1.50'));
  expect(stringWidth(headings[0])).toBe(stringWidth(headings[1]));
  expect(draw(80, true)).not.toEqual(draw(80, true).map(stripVTControlCharacters));
});

test('colour needs a capable terminal and no NO_COLOR', () => {
  const terminal = { isTTY: true, columns: 100 };
  expect(screenOf(terminal, {})).toEqual({ hasColour: true, isLive: true, width: 100 });
  expect(screenOf(terminal, { NO_COLOR: '1' })).toMatchObject({ hasColour: false, isLive: true });
  expect(screenOf(terminal, { TERM: 'dumb' })).toMatchObject({ hasColour: false, isLive: false });
  expect(screenOf({}, { COLUMNS: '50' })).toEqual({ hasColour: false, isLive: false, width: 50 });
});

test("an agent's text cannot drive the terminal", async () => {
  const { url, post } = await startCollector();
  const text = 'x\x1b[2J\x1b]0;title\x07\x9b1m\r\u202ey';
  await post([...building(text, text, text), { type: 'pull_request', session: text, url: text }]);
  for (const flags of [[], ['--json']]) {
    const { stdout } = await runCli(['status', '--url', url, ...flags]);
    expect(stdout).toContain('Bash');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  }
});

test('with no session it says what to do, and with no collector it fails and says so', async () => {
  const { url, stop } = await startCollector();
  expect((await runCli(['status', '--url', url])).stdout).toMatch(/No sessions yet.*doctor.*demo/s);
  await stop();
  const gone = await runCli(['status', '--url', url]);
  expect(gone).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(`No collector answers at ${url}`),
  });
});

test('--watch outlasts the collector, and picks up when it is back', async () => {
  const first = await startCollector();
  const { output } = spawnCli(['status', '--watch', '--url', first.url]);
  await until(() => expect(output.stdout).toContain('No sessions yet'));
  await first.stop();
  await until(() => expect(output.stderr).toContain('Still trying'));
  const second = await startCollector({ config: { listen: new URL(first.url).host } });
  await second.post(building('a', 'shop', 'make'));
  await until(() => expect(output.stdout).toContain('built make'));
});
