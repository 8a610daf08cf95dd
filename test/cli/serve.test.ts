import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { session, turn, usualPath } from '../agents/opencode-database-support.ts';
import { write } from '../fixtures/recordings/opencode/database.ts';
import { runCli, spawnCollector } from '../support/cli.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { until } from '../support/until.ts';

test('it says what it found and where to look, and stops cleanly on SIGTERM', async () => {
  const home = scratchFolder();
  cpSync(fixture('claude-code/subagent'), join(home, '.claude'), { recursive: true });
  const collector = await spawnCollector([], { home });
  expect(collector.output.stdout).toContain('Found claude-code in ~/.claude: 2 files');
  expect(collector.output.stdout).toContain(`${collector.url}/metrics`);
  collector.child.kill('SIGTERM');
  expect((await collector.finished).code).toBe(0);
});

test('it names a database among what it found', async () => {
  const home = scratchFolder();
  write(usualPath(home), [session('a'), ...turn('a', 'first')]);
  const { output } = await spawnCollector([], { home });
  expect(output.stdout).toContain('Found opencode in ~/.local/share/opencode: 1 file');
  expect(output.stdout).not.toContain('Found no');
});

test('it follows standard input, and outlives it', async () => {
  const collector = await spawnCollector(['--source', 'native=-']);
  collector.child.stdin.end(jsonLines([{ type: 'turn_started', session: 's' }]));
  await until(async () => expect((await collector.session('s'))?.status).toBe('working'));
});

test('a port in use and a second collector on one state folder each name the cause and the remedy', async () => {
  const { home, url } = await spawnCollector();
  const samePort = await runCli(['--listen', new URL(url).host]);
  expect(samePort).toMatchObject({ code: 1, stderr: expect.stringMatching(/already in use.*--listen/) });
  const sameState = await runCli(['--listen', '127.0.0.1:0'], { home });
  expect(sameState).toMatchObject({ code: 1, stderr: expect.stringMatching(/Another collector.*--state-dir/) });
});

test('a bad config names its key and line, and a mistyped command starts nothing', async () => {
  const file = append(join(scratchFolder(), 'config.yml'), 'details: true\nstatus:\n  hang_timout: 5m\n');
  expect(await runCli(['--config', file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('config.yml:3: status.hang_timout'),
  });
  expect(await runCli(['replya'])).toMatchObject({ code: 1, stderr: expect.stringContaining('unknown command') });
});
