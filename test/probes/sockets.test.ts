// A real process with a real connection, read through the real `ss`.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { startShell } from '../support/processes.ts';

const MINUTE = 60_000;
const HUNG = { status: 'stalled', stall_reason: 'hung' };

/** An agent under a wrapper shell, which has sent a request and prints a line for whatever it reads. */
async function calling(options: CollectorOptions = {}, facts: object = { mode: 'headless' }) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const accepted = once(server, 'connection');
  const script = `const s = net.connect(${(server.address() as AddressInfo).port}, "127.0.0.1");
    s.write(Buffer.alloc(50000), () => console.log()); s.on("data", (data) => {
      console.log();
      if (String(data) === "freeze") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    })`;
  const agent = await startShell(`'${process.execPath}' -e '${script}'; :`);
  const [model] = (await accepted) as [Socket];
  model.on('error', () => {}).resume();

  const clock = testClock();
  const collector = await startCollector({ clock, ...options });
  const post = (...events: object[]) => collector.post(events.map((event) => ({ session: 's', ...event })));
  await post({ type: 'session_started', pid: agent.pid, ...facts }, { type: 'turn_started' });
  const respond = () => Promise.all([once(agent.stdout, 'data'), model.write('data: a few more words\n\n')]);
  const after = async (minutes: number, step: number, meanwhile?: () => unknown) => {
    for (let passed = 0; passed < minutes; passed += step) {
      await meanwhile?.();
      clock.advance(step * MINUTE);
      // The first may only wait for a run that the collector's own timer began.
      await collector.collector.probes.run(clock(), true);
      await collector.collector.probes.run(clock(), true);
    }
    return collector.session('s');
  };
  return { ...collector, agent, model, post, respond, after };
}

test('a response that is arriving is working, and is hung one timeout after it stops', async () => {
  const { after, respond } = await calling();
  expect(await after(20, 4, respond)).toMatchObject({ status: 'working' });
  expect(await after(9, 9)).toMatchObject({ status: 'working' });
  expect(await after(1.5, 1.5)).toMatchObject(HUNG);
});

test('a silent server is hung at the timeout', async () => {
  const { after, respond } = await calling();
  await respond();
  expect(await after(10, 2.5)).toMatchObject(HUNG);
});

test('a response counts only until max_silence', async () => {
  const { after, respond } = await calling({ config: { status: { max_silence: '20m' } } });
  expect(await after(27, 3, respond)).toMatchObject({ status: 'working' });
  expect(await after(3, 3, respond)).toMatchObject(HUNG);
});

test('a frozen agent is hung, though its socket fills', async () => {
  const { after, agent, model } = await calling();
  process.kill(-agent.pid, 'SIGSTOP');
  expect(await after(10, 2.5, () => new Promise((sent) => model.write('more', sent)))).toMatchObject(HUNG);
});

test.each([
  ['freeze', HUNG],
  ['words', { status: 'idle' }],
])('where an interrupt leaves no trace, silence after the agent has read "%s" is %o', async (text, expected) => {
  const { after, agent, model } = await calling({}, { mode: 'interactive', hides_interrupts: true });
  await Promise.all([once(agent.stdout, 'data'), model.write(text)]);
  await new Promise((sent) => model.write('more', sent));
  expect(await after(15, 2.5)).toMatchObject(expected);
});

test('what arrives during a call to an MCP server is no response', async () => {
  const { after, respond, post } = await calling({ config: { status: { mcp_tool_timeout: '12m' } } });
  await post({ type: 'tool_started', call: 'c', tool: 'mcp__notes__save', time: Date.now() });
  expect(await after(15, 3, respond)).toMatchObject(HUNG);
});

test('a tool that fails could not tell, is run only for a silent session, and leaves the timeout as it is', async () => {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'ss'), '#!/bin/sh\necho "Cannot open netlink socket" >&2\n', { mode: 0o755 });
  const { after, respond, logs, collector } = await calling({ env: { PATH: bin } });
  const health = () => collector.probes.health(0).find((probe) => probe.name === 'socket')?.succeeded;
  await after(0.25, 0.25);
  expect(health()).toBe(true);
  expect(await after(10, 2.5, respond)).toMatchObject(HUNG);
  expect(health()).toBe(false);
  expect(logs.filter((line) => line.probe === 'socket')).toMatchObject([
    { msg: 'A probe could not tell', cause: 'ss failed: Cannot open netlink socket' },
  ]);
});
