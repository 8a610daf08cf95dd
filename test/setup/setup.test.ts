import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { alongside, commandOf, quote } from '../../src/cli/setup/hook-command.ts';
import { runCli } from '../support/cli.ts';
import { append, scratchFolder } from '../support/files.ts';

const THEIRS = {
  model: 'opus',
  hooks: { Stop: [{ matcher: '', hooks: [{ type: 'command', command: 'say done' }] }] },
  statusLine: { type: 'command', command: 'echo é', padding: 1 },
};
const TEXT = `${JSON.stringify(THEIRS, null, 2)}\n`;

function homeWith(content?: string | Buffer) {
  const home = scratchFolder();
  const file = join(home, '.claude/settings.json');
  if (content !== undefined) append(file, content);
  const setup = (...flags: string[]) => runCli(['setup', 'claude-code', ...flags], { home });
  return { home, file, setup, read: () => JSON.parse(readFileSync(file, 'utf8')) };
}

test("setup keeps the user's settings, changes nothing the second time, and updates its own hooks in place", async () => {
  const { setup, read } = homeWith(TEXT);
  expect((await setup()).stdout).toContain('add hook PermissionRequest');
  expect(read()).toMatchObject({ model: 'opus', statusLine: { padding: 1 } });
  expect((await setup()).stdout).toContain('already set up');
  await setup('--url', '127.0.0.1:9');
  const ours = {
    hooks: [{ type: 'command', timeout: 3, command: expect.stringContaining('--url http://127.0.0.1:9 ') }],
  };
  expect(read().hooks.Stop).toEqual([THEIRS.hooks.Stop[0], ours]);
});

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['a BOM, CRLF and tabs', Buffer.from(`\uFEFF${JSON.stringify(THEIRS, null, '\t').replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le').swap16()],
])('undo gives back the same bytes for %s', async (_, bytes) => {
  const { setup, file } = homeWith(bytes);
  await setup();
  expect(statSync(file).size).toBeGreaterThan(bytes.length);
  await setup('--undo');
  expect(readFileSync(file)).toEqual(bytes);
});

test('a dry run shows the change and writes nothing, and neither does an undo with nothing to remove', async () => {
  const { setup, file } = homeWith();
  expect((await setup('--dry-run')).stdout).toContain('hook claude-code');
  expect((await setup('--undo')).stdout).toContain('nothing to remove');
  expect(existsSync(file)).toBe(false);
});

test('a linked file stays linked, and keeps its mode', async () => {
  const { setup, file, home, read } = homeWith();
  const target = append(join(home, 'dotfiles/claude.json'), '{}');
  chmodSync(target, 0o640);
  mkdirSync(join(home, '.claude'));
  symlinkSync('../dotfiles/claude.json', file);
  await setup();
  expect(Object.keys(read())).toEqual(['hooks', 'statusLine']);
  expect([lstatSync(file).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([true, 0o640]);
  await setup('--undo');
  expect(read()).toEqual({});
});

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', ':3:3: not valid JSON (comma expected)'],
  ['{ /* Claude Code skips such a file */ }', ':1:3: not valid JSON (invalid comment token)'],
  ['[]', ':1:1: expected a JSON object'],
  ['{"hooks": {"Stop": 1}}', ':1:20: hooks.Stop: expected a list'],
  ['{"hooks": {}, "hooks": {}}', ':1:15: this key is given twice'],
  ['{\0}\0', ' holds NUL bytes. Use UTF-8, or UTF-16 with a byte order mark'],
])('the damaged file %j is refused untouched', async (text, cause) => {
  const { setup, file } = homeWith(text);
  expect(await setup()).toMatchObject({ code: 1, stderr: expect.stringContaining(file + cause) });
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test.each([
  ['claude-code', 'CLAUDE_CONFIG_DIR', 'settings.json'],
  ['codex', 'CODEX_HOME', 'hooks.json'],
])('setup %s writes to the folder in %s', async (agent, variable, name) => {
  const folder = join(scratchFolder(), 'work');
  await runCli(['setup', agent], { env: { [variable]: folder } });
  expect(readFileSync(join(folder, name), 'utf8')).toContain(`hook ${agent}`);
});

test('an unknown agent is refused with the list of known ones', async () => {
  expect(await runCli(['setup', 'x'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('claude-code, codex'),
  });
});

test('a status line gets the same input and gives the same output, and any path reaches the hook as it is', () => {
  const copy = join(scratchFolder(), `it's "a" $(file) \`x\` #1`);
  const hook = commandOf({ program: `sh -c 'tee "$0"' ${quote(copy)}`, agent: 'claude-code' });
  const command = `${alongside(hook, 'cat; echo "[$0]"; (exit 3) # mine')}\nset -- $?; wait; exit $1`;
  const input = '{"a":"%s\\n"}\n';
  const { stdout, stderr, status } = spawnSync('sh', ['-c', command], { input, encoding: 'utf8' });
  expect([stdout, stderr, status]).toEqual([`${input}[sh]\n`, '', 3]);
  expect(readFileSync(copy, 'utf8')).toBe(input);
});

test('setup says so when the settings turn every hook off, and leaves them off', async () => {
  const { setup, read } = homeWith('{"disableAllHooks":true}');
  for (const { stdout } of [await setup(), await setup()]) expect(stdout).toContain('remove disableAllHooks');
  expect(read().disableAllHooks).toBe(true);
});
