import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { expectGenerated } from '../support/generated.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const TURN = [
  { type: 'turn_started', session: 's', time: '2026-05-04T12:00:00Z' },
  { type: 'turn_ended', session: 's', time: '2026-05-04T13:00:00Z' },
];

test('the generated text for a home folder is the checked-in one', async () => {
  const { stdout } = await runCli(['replay', fixture('claude-code/subagent')]);
  expectGenerated('test/fixtures/replay-subagent.prom', stdout);
});

test('--at ignores later events and judges status then', async () => {
  const statusAt = async (...flags: string[]) =>
    JSON.parse((await runCli(['replay', '--json', ...flags, '-'], { input: jsonLines(TURN) })).stdout).sessions[0];
  expect(await statusAt('--at', '2026-05-04T12:30:00Z')).toMatchObject({ status: 'stalled', stall_reason: 'hung' });
  expect(await statusAt()).toMatchObject({ id: 's', agent: 'native', status: 'idle', stall_reason: null });
});

test('a damaged line is named on stderr, and the rest still counts', async () => {
  const result = await runCli(['replay', '-'], { input: jsonLines([TURN[0], '{"cut', TURN[1]]) });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('stdin:2: skipped a damaged line') });
  expect(result.stdout).toContain('agent_turns_total{agent="native",outcome="completed"} 1');
});

test.each([
  [
    ['notes.txt'],
    /notes\.txt: found nothing that reads as any agent's records \(line 1: not valid JSON\).*claude-code/,
  ],
  [['missing.jsonl'], /missing\.jsonl: cannot read it: no such file/],
  [['.'], /found nothing/],
  [['--format', 'codx', 'notes.txt'], /unknown format "codx".*codex/],
  [['--at', 'noon', 'notes.txt'], /--at: expected ISO 8601/],
])('replay %j fails with the cause and the remedy', async (args, message) => {
  const home = scratchFolder();
  append(join(home, 'notes.txt'), 'hello\n');
  const result = await runCli(['replay', ...args], { home });
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});

test('a transcript saved by PowerShell gives the same metrics', async () => {
  const clean = fixture('claude-code/long-turn.jsonl');
  const saved = Buffer.from(`\ufeff${readFileSync(clean, 'utf8').trim().replaceAll('\n', '\r\n\r\n')}`, 'utf16le');
  expect((await replay(append(join(scratchFolder(), 'saved.jsonl'), saved))).text).toBe((await replay(clean)).text);
});

test('events with no time are not judged against the clock of another log', async () => {
  const folder = scratchFolder();
  append(join(folder, 'a.jsonl'), [{ type: 'turn_started', session: 'undated' }]);
  append(join(folder, 'b.jsonl'), TURN);
  expect((await replay(folder)).sessions[0]).toMatchObject({ id: 'undated', status: 'working' });
});

test('two logs that differ only in prose give the same bytes', async () => {
  const log = (detail: string) => replayLines([TURN[0], { type: 'tool_started', session: 's', call: 'c', detail }]);
  const [short, long] = [await log('ls'), await log('npm run build && echo done')];
  expect([short.text, JSON.stringify(short.sessions)]).toEqual([long.text, JSON.stringify(long.sessions)]);
});

test('a compressed file that is cut short is named, and the rest of its folder still counts', async () => {
  const home = scratchFolder();
  append(join(home, 'good.jsonl'), TURN);
  append(join(home, 'cut.jsonl.zst'), Buffer.from('28b52ffd2020010100', 'hex'));
  const result = await runCli(['replay', '.'], { home });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/cut\.jsonl\.zst:1: .*cut short/) });
  expect(result.stdout).toContain('agent_turns_total{agent="native",outcome="completed"} 1');
});

test('standard input that cannot be recognised is called stdin', async () => {
  const result = await runCli(['replay', '-'], { input: 'hello\n' });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('stdin: found nothing') });
});

test('UTF-16 with no byte order mark is refused with its cause', async () => {
  const result = await runCli(['replay', '-'], { input: Buffer.from(jsonLines(TURN), 'utf16le') });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('UTF-16 with a byte order mark') });
});
