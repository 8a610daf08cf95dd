import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { MAIN, runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { killGroup } from '../support/processes.ts';
import { until } from '../support/until.ts';
import { PRINT, printed, runScript, TURN } from './support.ts';

function spawnInOwnGroup(url: string, command: string[]) {
  const env = { PATH: process.env.PATH, HOME: scratchFolder() };
  const child = spawn(process.execPath, [MAIN, 'run', '--url', url, '--', ...command], { env, detached: true });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

test('any bytes go in and come out, with stderr and the exit code', async () => {
  const { url } = await startCollector();
  const bytes = randomBytes(3_000_000);
  const child = spawnInOwnGroup(url, ['sh', '-c', 'cat >/dev/stdout; echo oops >&2; exit 7']);
  child.stdin.end(bytes);
  const [out, err, [code]] = await Promise.all([buffer(child.stdout), buffer(child.stderr), once(child, 'close')]);
  expect([out.equals(bytes), String(err), code]).toEqual([true, 'oops\n', 7]);
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'])('%s ends the agent and `run` alike, as idle', async (signal) => {
  const collector = await startCollector();
  const run = runScript(collector.url, `ulimit -c 0; ${PRINT}; exec cat`, TURN);
  await printed(run, 'job');
  run.child.kill(signal);
  expect(await run.finished).toMatchObject({ signal, stderr: '' });
  expect(await collector.sessions()).toMatchObject([{ id: 'job', status: 'idle' }]);
});

test('a signal to the whole process group, as from Ctrl-C, arrives once', async () => {
  const { url } = await startCollector();
  const agent = `process.on('SIGINT', () => console.log('int')).on('SIGTERM', () => setTimeout(process.exit, 200, 1));
    process.stdin.resume(); console.log('up')`;
  const child = spawnInOwnGroup(url, [process.execPath, '-e', agent]);
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  await until(() => expect(output).toContain('up'));
  process.kill(-child.pid, 'SIGINT');
  await until(() => expect(output).toContain('int'));
  child.kill('SIGTERM');
  await once(child, 'close');
  expect(output).toBe('up\nint\n');
});

test('Ctrl-C reaches an agent that has left our process group', async () => {
  const { url } = await startCollector();
  const child = spawnInOwnGroup(url, ['setsid', 'sh', '-c', 'echo up; exec cat']);
  await once(child.stdout, 'data');
  process.kill(-child.pid, 'SIGINT');
  expect(await once(child, 'close')).toEqual([null, 'SIGINT']);
});

test('a reader that leaves gives the agent SIGPIPE, and pages nobody', async () => {
  const collector = await startCollector();
  const run = runScript(collector.url, 'exec yes');
  await printed(run, 'y');
  run.child.stdout.destroy();
  expect(await run.finished).toMatchObject({ signal: 'SIGPIPE', stderr: '' });
  expect(await collector.sessions()).toMatchObject([{ status: 'idle' }]);
});

test.each([
  ['no-such-agent', 127, 'no-such-agent: command not found'],
  ['/etc/passwd', 126, 'cannot be run'],
])('%s exits with %i and has failed', async (command, code, message) => {
  const collector = await startCollector();
  const result = await runCli(['run', '--url', collector.url, '--', command]);
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
  expect(await collector.sessions()).toMatchObject([{ status: 'stalled', stall_reason: 'failed' }]);
});

test('a grandchild that keeps the pipe open does not hold the run', async () => {
  const { url } = await startCollector();
  const { code, stdout } = await runScript(url, 'sleep 600 2>/dev/null & echo $!').finished;
  expect(process.kill(Number(stdout))).toBe(true);
  expect(code).toBe(0);
});

test('an agent does not outlive a `run` that is killed outright', async () => {
  const { url } = await startCollector();
  // The agent holds stderr, so `finished` waits for it too.
  const run = runScript(url, 'echo up; exec sleep 600');
  await printed(run, 'up');
  run.child.kill('SIGKILL');
  expect(await run.finished).toMatchObject({ signal: 'SIGKILL' });
});

test('a real-time signal is a death, not a success', async () => {
  const collector = await startCollector();
  await runScript(collector.url, `${PRINT}; kill -35 $$`, TURN).finished;
  expect(await collector.sessions()).toMatchObject([{ status: 'stalled', stall_reason: 'died' }]);
});

test.each([
  ['`run`', 1],
  ['its process group', -1],
])('under nohup, a hangup of %s ends nothing and hides no later failure', async (_, sign) => {
  const collector = await startCollector();
  const home = scratchFolder();
  const agent = ['sh', '-c', 'echo up; until [ -e go ]; do sleep 0.05; done; echo survived; exit 3'];
  const child = spawn('nohup', [process.execPath, MAIN, 'run', '--url', collector.url, '--', ...agent], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: true,
  });
  onTestFinished(() => killGroup(child));
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  await until(() => expect(output).toBe('up\n'));
  process.kill(sign * child.pid, 'SIGHUP');
  append(join(home, 'go'), '');
  expect([await once(child, 'close'), output]).toEqual([[3, null], 'up\nsurvived\n']);
  expect(await collector.sessions()).toMatchObject([{ status: 'stalled', stall_reason: 'failed' }]);
});

test('a bad flag is refused before the command starts', async () => {
  const result = await runCli(['run', '--format', 'codx', '--', 'echo', 'ran']);
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('--format: expected one of') });
});
