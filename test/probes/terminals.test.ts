// Stand-ins for the agents, in real terminals: a shell under an agent's name, which runs what it is sent.
import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ownNamespace, procTable } from '../../src/probes/process/process-table.ts';
import { terminalOf } from '../../src/probes/process/terminal.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { startShell } from '../support/processes.ts';
import { until } from '../support/until.ts';

// Root may read every environment, so the refusal that a service without CAP_SYS_PTRACE meets has to be staged.
const kernel = vi.hoisted(() => ({ hidesEnvironments: false }));
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  const readFileSync = (...args: Parameters<typeof fs.readFileSync>) => {
    if (!kernel.hidesEnvironments || !String(args[0]).endsWith('/environ')) return fs.readFileSync(...args);
    throw Object.assign(new Error('permission denied'), { code: 'EACCES' });
  };
  return { ...fs, readFileSync };
});

const MINUTE = 60_000;
const table = procTable();
const folder = () => realpathSync(scratchFolder());
const childOf = async (parent: number, name: string) => {
  const find = () => table.all().find((each) => each.parent === parent && table.commandOf?.(each.pid)?.[0] === name);
  await until(() => expect(find()).toBeDefined());
  return find() as NonNullable<ReturnType<typeof find>>;
};

/** The kernel dates a process to 10 ms, so what must come before or after its start has to be further off. */
async function kernelTick() {
  const since = Date.now();
  await until(() => expect(Date.now() - since).toBeGreaterThan(30));
}

function kill(pid: number) {
  if (table.get(pid)) process.kill(pid, 'SIGKILL');
}

/** `script` gives the terminal, and plays the part of the tmux server. */
async function openTerminal(cwd: string, name: string, { words = '', hasShell = true, inTmux = false } = {}) {
  const typed = join(scratchFolder(), 'typed');
  execFileSync('mkfifo', [typed]);
  const agentLine = `exec -a '${name}' bash -s -- ${words} <>${typed}`;
  const variables = inTmux ? 'export TMUX=/tmp/socket,$PPID,0 TMUX_PANE=%7; ' : '';
  const env = { PATH: process.env.PATH, SHELL: '/bin/bash', HISTFILE: '/dev/null' };
  const line = variables + (hasShell ? 'exec bash --norc' : agentLine);
  const server = spawn('script', ['-qc', line, '/dev/null'], { cwd, env, stdio: ['pipe', 'ignore', 'ignore'] });
  onTestFinished(() => void server.kill('SIGKILL'));
  const shell = hasShell ? (await childOf(server.pid as number, 'bash')).pid : (server.pid as number);
  if (hasShell) server.stdin.write(`(${agentLine})\n`);
  const { pid, tty } = await childOf(shell, name);
  await kernelTick();
  onTestFinished(() => kill(pid));
  const gone = (which: number) => until(() => expect(table.get(which)?.isDead ?? true).toBe(true));
  return {
    pid,
    tty,
    async run() {
      writeFileSync(typed, 'sleep 600\n');
      const command = await childOf(pid, 'sleep');
      onTestFinished(() => kill(command.pid));
    },
    async signal(signal: NodeJS.Signals) {
      process.kill(pid, signal);
      // Until it is reaped, the probe's quick check takes it for alive.
      if (signal === 'SIGKILL') await until(() => expect(table.get(pid)).toBeUndefined());
      else await until(() => expect(table.get(pid)?.isStopped).toBe(signal === 'SIGSTOP'));
    },
    async close() {
      server.kill('SIGKILL');
      await gone(shell);
      kill(pid);
      await gone(pid);
    },
  };
}

async function watching() {
  const [home, bin] = [scratchFolder(), scratchFolder()];
  chmodSync(append(join(bin, 'tmux'), `#!/bin/sh\nexec /bin/cat '${bin}/panes'\n`), 0o755);
  const clock = testClock();
  const collector = await startCollector({ home, clock, env: { PATH: bin } });
  const stamp = (time = Date.now()) => {
    clock.advance(Math.max(0, time - clock()));
    return new Date(time).toISOString();
  };
  return {
    ...collector,
    showTitle: (tty: unknown, title: string) => writeFileSync(join(bin, 'panes'), `${tty} ${title}\n`),
    /** A Gemini CLI session with a prompt, and perhaps a response. */
    async chat(sessionId: string, cwd: string, { response, at }: { response?: string; at?: number } = {}) {
      const context = `<session_context>\n**Workspace Directories:**\n  - ${cwd}\n`;
      const rows: object[] = [
        { sessionId, projectHash: 'h', startTime: stamp(at), kind: 'main' },
        { id: 'c', timestamp: stamp(at), type: 'user', content: [{ text: context }] },
        { id: 'u', timestamp: stamp(at), type: 'user', content: [{ text: 'Do the job.' }] },
      ];
      if (response !== undefined) rows.push({ id: 'g', timestamp: stamp(at), type: 'gemini', content: response });
      append(join(home, `.gemini/tmp/shop/chats/session-${sessionId}.jsonl`), jsonLines(rows));
      await until(async () => {
        await collector.catchUp();
        const session = collector.collector.listed().find(({ id }) => id === sessionId);
        expect(response ? session?.lastTurn : response === '' ? session?.tools[0] : session?.turn).toBeDefined();
      });
    },
    async after(ms: number, id = 's') {
      // The first may only join a run that was under way.
      for (const step of [0, 0, ms]) {
        clock.advance(step);
        await collector.collector.probes.run(clock(), true);
      }
      await collector.collector.probes.run(clock(), true);
      return collector.session(id);
    },
  };
}

async function gemini(options: Parameters<typeof openTerminal>[2] & { response?: string } = {}) {
  const cwd = folder();
  const [terminal, watcher] = await Promise.all([openTerminal(cwd, 'gemini', options), watching()]);
  watcher.showTitle(terminal.tty, '✦  Working… (shop)');
  await watcher.chat('s', cwd, options);
  expect(await watcher.after(0)).toMatchObject({ process: 'alive' });
  return { ...watcher, ...terminal };
}

test("a terminal's tty and tmux pane are noted", async () => {
  const { pid, tty } = await openTerminal(folder(), 'gemini', { inTmux: true });
  const info = table.get(pid);
  expect(tty).toBe(realpathSync(`/proc/${pid}/fd/1`));
  expect(info && terminalOf(info, table)).toMatchObject({ tty, tmux: { pane: '%7', socket: '/tmp/socket' } });
});

test('closing its terminal ends a session, counts no stall, and does not end it again once resumed', async () => {
  const { close, after, metrics, post } = await gemini();
  await close();
  // Until it is reaped, only a full check shows that it is dead.
  await after(5000);
  expect(await after(3000)).toMatchObject({ status: 'idle', ended: true });
  expect((await metrics()).sum('agent_stalls_total')).toBe(0);
  await post([{ type: 'session_started', agent: 'gemini', session: 's' }]);
  expect(await after(3000)).toMatchObject({ status: 'idle', ended: false });
});

test('a killed agent has died, even if its terminal is closed later', async () => {
  const { signal, close, after } = await gemini();
  await signal('SIGKILL');
  expect(await after(3000)).toMatchObject({ stall_reason: 'died' });
  await close();
  expect(await after(6000)).toMatchObject({ stall_reason: 'died' });
});

test.each([
  [0, { stall_reason: 'failed' }],
  [MINUTE, { status: 'idle' }],
])('an agent that leaves its terminal %i ms after an error is %o', async (stayedMs, expected) => {
  const { signal, post, after } = await gemini();
  await post([{ type: 'turn_ended', agent: 'gemini', session: 's', outcome: 'failed' }]);
  expect(await after(stayedMs)).toMatchObject({ stall_reason: 'failed' });
  await signal('SIGKILL');
  expect(await after(3000)).toMatchObject({ ...expected, ...(stayedMs === 0 && { process: 'gone' }) });
});

test('an agent that is quit after an error that it might have retried is idle', async () => {
  const { signal, post, after } = await gemini();
  await post([{ type: 'turn_may_be_over', agent: 'gemini', session: 's', outcome: 'failed' }]);
  expect(await after(20_000)).toMatchObject({ status: 'working' });
  await signal('SIGKILL');
  expect(await after(3000)).toMatchObject({ status: 'idle' });
});

test.each([
  ['--prompt', { stall_reason: 'hung' }],
  ['', { status: 'needs_input' }],
])('a silent tool of `qwen %s` is %o', async (words, expected) => {
  const { pid } = await openTerminal(folder(), 'qwen', { words });
  const { post, after } = await watching();
  const events = [
    { type: 'session_started', pid },
    { type: 'turn_started' },
    { type: 'tool_started', call: 'c', tool: 'edit', may_ask: true },
  ];
  await post(events.map((event) => ({ ...event, agent: 'qwen', session: 's' })));
  expect(await after(60 * MINUTE)).toMatchObject(expected);
});

test.each([
  ['copilot', ['s']],
  ['deploy', ['job', 's']],
])('a run of %s, which prints text and whose child holds a session, lists %j', async (name, ids) => {
  const started_at = Date.now();
  const launcher = await openTerminal(folder(), name);
  await launcher.run();
  const { pid } = await childOf(launcher.pid, 'sleep');
  const { post, after, sessions } = await watching();
  await after(1000);
  await post([{ type: 'session_started', agent: 'copilot', session: 's', pid }]);
  await after(1000);
  const run = JSON.stringify({ started_at, pid: launcher.pid, pid_namespace: ownNamespace(), prose: true });
  await post([], String(new URLSearchParams({ stream: 'job', run })));
  expect((await sessions()).map(({ id }) => id).sort()).toEqual(ids);
});

test('an agent that is killed just as a turn begins has died', async () => {
  const { signal, post, after } = await gemini({ response: 'Done.' });
  await signal('SIGKILL');
  await post([{ type: 'turn_started', agent: 'gemini', session: 's' }]);
  expect(await after(3000)).toMatchObject({ stall_reason: 'died' });
});

test.each([
  [['bash'], 'needs_input'],
  [['bash', 'web_search'], 'working'],
])('where results are written together, open calls of %j with no command are %s', async (tools, status) => {
  const cwd = folder();
  const [, { home, catchUp, after }] = await Promise.all([openTerminal(cwd, 'pi'), watching()]);
  await after(5000);
  const timestamp = new Date().toISOString();
  const content = tools.map((name) => ({ type: 'toolCall', id: name, name }));
  append(join(home, '.pi/agent/sessions/shop/2026-01-05T10-00-00-000Z_s.jsonl'), [
    { type: 'session', id: 's', timestamp, cwd },
    { type: 'message', timestamp, message: { role: 'assistant', content } },
  ]);
  await until(async () => {
    await catchUp();
    expect(await after(0)).toBeDefined();
  });
  expect(await after(MINUTE)).toMatchObject({ process: 'alive', status });
});

test('a terminal that ends only because its agent was killed hides no death', async () => {
  const { signal, after } = await gemini({ hasShell: false });
  await signal('SIGKILL');
  expect(await after(3000)).toMatchObject({ stall_reason: 'died' });
});

test('a suspended agent needs its person, and its silence starts again when it goes on', async () => {
  const { signal, after } = await gemini();
  await signal('SIGSTOP');
  expect(await after(6000)).toMatchObject({ status: 'needs_input', cause: 'suspended' });
  expect(await after(30 * MINUTE)).toMatchObject({ status: 'needs_input', cause: 'suspended' });
  await signal('SIGCONT');
  expect(await after(9 * MINUTE)).toMatchObject({ status: 'working' });
  expect(await after(2 * MINUTE)).toMatchObject({ stall_reason: 'hung' });
});

test('a frozen headless agent is hung, terminal or not', async () => {
  const { signal, after } = await gemini({ words: '-p job' });
  await signal('SIGSTOP');
  expect(await after(6000)).toMatchObject({ status: 'working' });
  expect(await after(10 * MINUTE)).toMatchObject({ stall_reason: 'hung' });
});

test.each(['', 'I will run it.'])("a pane's title shows a prompt after the response %j", async (response) => {
  const { showTitle, tty, run, after } = await gemini({ inTmux: true, response });
  showTitle(tty, '✋  Action Required (shop)');
  const asking = await after(5000);
  expect([asking?.status, asking?.inferred]).toEqual(['needs_input', undefined]);
  expect(await after(60 * MINUTE)).toMatchObject({ status: 'needs_input' });
  showTitle(tty, '✦  Working… (shop)');
  await run();
  expect(await after(20_000)).toMatchObject({ status: 'working' });
});

test('with no title, a call that starts no command is taken to be at a prompt', async () => {
  const { run, after } = await gemini({ response: '' });
  expect(await after(10_000)).toMatchObject({ status: 'working' });
  expect(await after(25_000)).toMatchObject({ status: 'needs_input', inferred: true });
  await run();
  expect(await after(5000)).toMatchObject({ status: 'working' });
  expect(await after(20 * MINUTE)).toMatchObject({ stall_reason: 'hung' });
});

test('a shell command that has not started is taken to be at a prompt within seconds', async () => {
  const { post, run, after } = await gemini();
  const call = { type: 'tool_started', call: 'c', tool: 'run_shell_command', may_ask: false };
  await post([{ ...call, agent: 'gemini', session: 's' }]);
  expect(await after(6000)).toMatchObject({ status: 'needs_input', inferred: true });
  await run();
  expect(await after(2000)).toMatchObject({ status: 'working' });
});

test('an agent that was told never to ask is not taken to be asking', async () => {
  const { after } = await gemini({ response: '', words: '--yolo' });
  expect(await after(MINUTE)).toMatchObject({ status: 'working' });
});

test("a hook's request is answered as soon as the command runs", async () => {
  const { post, run, after } = await gemini({ response: '' });
  await post([{ type: 'input_requested', agent: 'gemini', session: 's', kind: 'permission' }]);
  expect(await after(5000)).toMatchObject({ status: 'needs_input' });
  await run();
  expect(await after(5000)).toMatchObject({ status: 'working' });
});

test('a tmux that fails could not tell, and the commands still count', async () => {
  const cwd = folder();
  const [{ run }, { chat, after, logs }] = await Promise.all([
    openTerminal(cwd, 'gemini', { inTmux: true }),
    watching(),
  ]);
  await chat('s', cwd, { response: '' });
  await run();
  expect(await after(MINUTE)).toMatchObject({ status: 'working' });
  expect(logs).toContainEqual(expect.objectContaining({ probe: 'prompt', msg: 'A probe could not tell' }));
});

test('a process in another folder, or one of two that started together, is not taken', async () => {
  const [crowded, empty] = [folder(), folder()];
  const [{ chat, after }] = await Promise.all([
    watching(),
    openTerminal(crowded, 'gemini'),
    openTerminal(crowded, 'gemini'),
  ]);
  await chat('s', crowded);
  await chat('t', empty);
  expect([(await after(0))?.process, (await after(0, 't'))?.process]).toEqual([undefined, undefined]);
});

test("a posted session has no files, and so nobody's process is looked for", async () => {
  const cwd = folder();
  const [{ post, after }] = await Promise.all([watching(), openTerminal(cwd, 'gemini')]);
  const scope = { agent: 'gemini', session: 's' };
  await post([
    { type: 'session_started', cwd, uid: process.getuid?.(), ...scope },
    { type: 'turn_started', ...scope },
  ]);
  const session = await after(0);
  expect([session?.status, session?.process]).toEqual(['working', undefined]);
});

test('a session that a second terminal may have resumed does not die with the first', async () => {
  const cwd = folder();
  const [first, { chat, post, after }] = await Promise.all([openTerminal(cwd, 'gemini'), watching()]);
  await chat('s', cwd, { response: 'Done.' });
  expect(await after(0)).toMatchObject({ process: 'alive' });
  await kernelTick();
  await openTerminal(cwd, 'gemini', { words: '--resume' });
  await after(2 * MINUTE);
  await post([{ type: 'turn_started', agent: 'gemini', session: 's' }]);
  await after(0);
  await first.signal('SIGKILL');
  await after(6000);
  expect(await after(3000)).toMatchObject({ status: 'working' });
});

test("a container sandbox's commands cannot be seen, which is no sign of a prompt", async () => {
  const cwd = folder();
  const name = 'docker run -i --env SANDBOX=gemini-cli-sandbox-0 image gemini';
  const [{ chat, after }] = await Promise.all([watching(), openTerminal(cwd, name)]);
  await chat('s', cwd, { response: '' });
  expect(await after(MINUTE)).toMatchObject({ status: 'working', process: 'alive' });
});

const THREADS = ['0', '1'].map((digit) => `01a2c366-f278-7391-9309-f7a072a931e${digit}`);

/** Codex's server, with a session for each entry of `calls`, which says how many escalated calls it has open. */
async function codexServer(calls: number[], script: string) {
  const watcher = await watching();
  const { home, catchUp } = watcher;
  const timestamp = new Date().toISOString();
  const call = {
    type: 'function_call',
    name: 'exec_command',
    arguments: '{"sandbox_permissions":"require_escalated"}',
  };
  const locks = calls.map((count, index) => {
    const id = THREADS[index];
    const rows = [
      { type: 'session_meta', payload: { id, cwd: home, source: 'cli', cli_version: '0.177.3' } },
      { type: 'event_msg', payload: { type: 'task_started', turn_id: id } },
      { type: 'turn_context', payload: { approval_policy: 'on-request' } },
      ...Array.from({ length: count }, (_, n) => ({
        type: 'response_item',
        payload: { ...call, call_id: `${id}${n}` },
      })),
    ];
    append(
      join(home, `.codex/sessions/2026/01/01/rollout-${id}.jsonl`),
      jsonLines(rows.map((row) => ({ timestamp, ...row }))),
    );
    return `flock -F '${append(join(home, `.codex/thread-writer-locks/${id}.lock`), '')}'`;
  });
  writeFileSync(join(home, 'app-server'), `${script} & echo; wait`);
  const { pid } = await startShell(`cd '${home}'; exec ${locks.join(' ')} bash -c 'exec -a codex bash app-server'`);
  await childOf(pid, 'sleep');
  await catchUp();
  return { ...watcher, pid };
}

const commandFor = (thread: number, command = 'sleep 600') => `CODEX_THREAD_ID=${THREADS[thread]} ${command}`;

test("in a shared server, one session's command does not answer another's prompt", async () => {
  const { after } = await codexServer([1, 1], commandFor(0));
  expect(await after(10_000, THREADS[0])).toMatchObject({ status: 'working', process: 'alive' });
  expect(await after(0, THREADS[1])).toMatchObject({ status: 'needs_input', inferred: true });
});

test("in a shared server, one session's build does not excuse another's frozen command", async () => {
  const { after, pid } = await codexServer([1, 1], `${commandFor(0)} & ${commandFor(1, 'yes >/dev/null')}`);
  const build = await childOf(pid, 'yes');
  await after(20 * MINUTE);
  const before = table.get(build.pid)?.cpuSeconds ?? 0;
  await until(() => expect(table.get(build.pid)?.cpuSeconds).toBeGreaterThan(before + 0.4));
  expect(await after(5000, THREADS[0])).toMatchObject({ stall_reason: 'hung' });
  expect(await after(0, THREADS[1])).toMatchObject({ status: 'working' });
});

test('a command accounts for one call, and another may still be at its prompt', async () => {
  const { after } = await codexServer([2], commandFor(0));
  expect(await after(MINUTE, THREADS[0])).toMatchObject({ status: 'working' });
  expect(await after(20 * MINUTE, THREADS[0])).toMatchObject({ status: 'needs_input', inferred: true });
});

test.each([[[1]], [[1, 1]]])('a command that hides whose it is shows no prompt, with calls %j', async (calls) => {
  kernel.hidesEnvironments = true;
  onTestFinished(() => {
    kernel.hidesEnvironments = false;
  });
  const { after } = await codexServer(calls, commandFor(0));
  expect(await after(10_000, THREADS[0])).toMatchObject({ status: 'working', process: 'alive' });
});
