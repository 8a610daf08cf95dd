import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MAIN, runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { until } from '../support/until.ts';

const env = { PATH: process.env.PATH, HOME: process.env.HOME, TERM: 'xterm', SHELL: '/bin/sh' };

/** A server with two sessions: `home`, and `work`, whose pane 1.1 is not the current one. */
function startTmux() {
  const socket = join(scratchFolder(), 's');
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', socket, '-f', '/dev/null', ...args], { env, encoding: 'utf8' }).trim();
  for (const name of ['home', 'work']) tmux('new-session', '-d', '-s', name, 'sh');
  onTestFinished(() => void tmux('kill-server'));
  tmux('new-window', '-d', '-t', 'work:1', 'sh');
  const made = tmux('split-window', '-d', '-t', 'work:1', '-P', '-F', '#{pane_id} #{pane_pid} #{pane_tty}', 'cat');
  const [pane, pid, tty] = made.split(' ');
  return { socket, tmux, pane, pid: Number(pid), tty, shown: () => tmux('list-clients', '-F', '#{pane_id}') };
}

function inTerminal(line) {
  const child = spawn('script', ['-qc', line, '/dev/null'], { env, stdio: ['pipe', 'ignore', 'ignore'] });
  onTestFinished(() => void child.kill('SIGKILL'));
}

async function agentInPane() {
  const server = startTmux();
  const { url, post, session } = await startCollector({ env });
  const { pid, tty, pane, socket } = server;
  await post([
    {
      type: 'session_started',
      agent: 'codex',
      session: 'job',
      pid,
      cwd: '/work/tax',
      branch: 'fix/tax',
      title: 'Fix tax',
    },
  ]);
  await until(async () =>
    expect(await session('job')).toMatchObject({ pid, terminal: { tty, tmux: { pane, socket, target: 'work:1.1' } } }),
  );
  return { ...server, url, line: `${process.execPath} ${MAIN} goto job --url ${url}` };
}

/** Stands in for a collector whose word on a session is out of date, or false. */
async function gotoWith(session, options) {
  const server = createServer((_, response) =>
    response.end(JSON.stringify({ short_id: 'job', agent: 'codex', why: {}, ...session })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return runCli(['goto', 'job', '--url', `http://127.0.0.1:${server.address().port}`], options);
}

test('inside tmux it switches the client, and status names the pane', async () => {
  const { socket, tmux, pane, shown, line, url } = await agentInPane();
  expect((await runCli(['status', '--url', url])).stdout).toContain(
    '    Fix tax\n    /work/tax · fix/tax · tmux work:1.1\n',
  );
  inTerminal(`tmux -S ${socket} attach -t home`);
  await until(() => expect(shown()).toBe('%0'));
  tmux('send-keys', '-t', 'home', line, 'Enter');
  await until(() => expect(shown()).toBe(pane));
});

test('in another terminal it attaches', async () => {
  const { pane, shown, line } = await agentInPane();
  inTerminal(line);
  await until(() => expect(shown()).toBe(pane));
});

test('with no terminal, or inside another tmux server, it gives a command that attaches', async () => {
  const { socket, pane, shown, url } = await agentInPane();
  const attach = `tmux -S ${socket} attach-session -t '${pane}'`;
  expect((await runCli(['goto', 'job', '--url', url])).stdout).toBe(
    `It is in tmux pane work:1.1. Attach with:\n  ${attach}\n`,
  );
  const { stdout } = await runCli(['goto', 'job', '--url', url], { env: { TMUX: `${socket}2,1,0` } });
  expect(stdout).toContain('on another tmux server');
  inTerminal(`export TMUX=${socket}2,1,0; ${stdout.split('\n')[1]}`);
  await until(() => expect(shown()).toBe(pane));
});

test('when the pane or tmux is missing, it says where the session was and how to resume it', async () => {
  const { socket, tmux, pane, tty } = startTmux();
  const session = {
    cwd: '/work/tax',
    resume: 'cd /work/tax && codex resume job',
    terminal: { tty, tmux: { pane, socket } },
  };
  const rest = /Folder +\/work\/tax\n.*Resume it with:\n {2}cd \/work\/tax && codex resume job\n$/s;
  const expectSaid = ({ code, stdout }, cause) =>
    expect([code, stdout.includes(cause), rest.test(stdout)], stdout).toEqual([0, true, true]);
  expectSaid(await gotoWith(session, { env: { PATH: scratchFolder() } }), 'Cannot run tmux');
  expectSaid(await gotoWith({ ...session, terminal: undefined }), 'no tmux pane');
  expectSaid(
    await gotoWith({ ...session, terminal: { tty: '/dev/pts/9999', tmux: { pane, socket } } }),
    'pane is gone',
  );
  tmux('kill-pane', '-t', pane);
  expectSaid(await gotoWith(session), 'pane is gone');
});

test('a session that is not listed is found in its files', async () => {
  const home = scratchFolder();
  cpSync(fixture('claude-code/subagent'), join(home, '.claude'), { recursive: true });
  const { url } = await startCollector();
  expect(await runCli(['goto', '6f610dc2', '--url', url], { home })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^6f610dc2\S+ \(claude-code\).*claude --resume 6f610dc2/s),
  });
});

test("it runs nothing that a session's data names, and prints that as text", async () => {
  const { socket, tty } = startTmux();
  const mark = join(scratchFolder(), 'ran');
  const text = `$(touch ${mark})\x1b[2J`;
  const tmux = { pane: `%0 ; run-shell 'touch ${mark}'`, socket, target: text };
  const { stdout } = await gotoWith({
    title: text,
    cwd: text,
    branch: text,
    resume: `touch ${mark}`,
    terminal: { tty, tmux },
  });
  expect(stdout).toContain(`$(touch ${mark})?[2J`);
  expect([existsSync(mark), stdout.includes('\x1b')]).toEqual([false, false]);
});
