import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { write } from '../fixtures/recordings/opencode/database.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';
import * as rows from './opencode-database-support.ts';

const HOUR = 3_600_000;
const ID = 'ses_main';
const BUSY = { [ID]: { type: 'busy' } };
const permission = (id, sessionID = ID) => ({ id, sessionID, permission: 'bash' });

/** An assistant message with one tool, as the server lists it. */
function reply(n, { isDone = true, error = undefined as object | undefined } = {}) {
  const own = { sessionID: ID, messageID: `msg_${n}` };
  const created = Date.UTC(2026, 0, 1) + n * 1000;
  const time = { created, completed: isDone ? created + 500 : undefined };
  const state = { status: isDone ? 'completed' : 'running' };
  const tool = { ...own, id: `prt_tool${n}`, type: 'tool', tool: 'bash', callID: `call_${n}`, state };
  const finish = { ...own, id: `prt_end${n}`, type: 'step-finish', tokens: { input: 100, output: 10 } };
  const info = { id: own.messageID, sessionID: ID, role: 'assistant', modelID: 'large', time, error };
  return { info, parts: isDone ? [tool, finish] : [tool] };
}

/** Answers like `opencode serve`, from `routes`. */
async function fakeServer() {
  const streams = new Set<ServerResponse>();
  const routes: Record<string, unknown> = {
    '/session/status': {},
    '/permission': [],
    '/question': [],
    [`/session/${ID}`]: { id: ID, directory: '/work/shop' },
  };
  const methods = new Set();
  const server = createServer((request, response) => {
    methods.add(request.method);
    const [path = ''] = (request.url ?? '').split('?');
    if (path === '/global/event') {
      streams.add(response.on('close', () => streams.delete(response)));
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    } else {
      response.writeHead(path in routes ? 200 : 404, { 'content-type': 'application/json' });
      response.end(JSON.stringify(routes[path]));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const down = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(down);
  const send = (type, properties) => {
    const event = { directory: '/work/shop', payload: { type, properties: { sessionID: ID, ...properties } } };
    for (const stream of streams) stream.write(`data: ${JSON.stringify(event)}\n\n`);
  };
  const up = () => once(server.listen(port, '127.0.0.1'), 'listening');
  return { config: { sources: [`opencode=http://127.0.0.1:${port}`] }, routes, methods, send, up, down };
}

type Collector = Awaited<ReturnType<typeof startCollector>>;
const logged = ({ logs }: Collector, text, count = 1) =>
  until(() => expect(logs.filter(({ msg }) => String(msg).startsWith(text)).length).toBeGreaterThanOrEqual(count));
const shows = (collector: Collector, status, more = {}) =>
  until(async () => expect(await collector.sessions()).toMatchObject([{ id: ID, status, ...more }]));

/** A collector that has seen a turn begin and a tool start. */
async function midTurn({ asks }) {
  const server = await fakeServer();
  const clock = testClock();
  const collector = await startCollector({ config: server.config, clock });
  await logged(collector, 'Following');
  const { info, parts } = reply(1, { isDone: false });
  server.send('session.created', { info: server.routes[`/session/${ID}`] });
  server.send('session.status', { status: BUSY[ID] });
  server.send('message.updated', { info });
  server.send('message.part.updated', { part: parts[0] });
  if (asks) server.send('permission.asked', permission('per_1'));
  await until(async () => expect((await collector.metrics()).sum('agent_tool_calls_total')).toBe(1));
  await shows(collector, asks ? 'needs_input' : 'working');
  return { server, clock, collector };
}

test('a server that is down at the start is followed once it is up, with its pending permission', async () => {
  const server = await fakeServer();
  server.down();
  const collector = await startCollector({ config: server.config });
  await logged(collector, 'Cannot follow');
  Object.assign(server.routes, { '/session/status': BUSY, '/permission': [permission('per_1')] });
  await server.up();
  await shows(collector, 'needs_input', { project: 'shop' });
  server.send('permission.replied', { requestID: 'per_1' });
  await shows(collector, 'working');
  expect([...server.methods]).toEqual(['GET']);
});

test("a subagent's permission that was asked for during an outage blocks its parent", async () => {
  const { server, collector } = await midTurn({ asks: false });
  server.down();
  Object.assign(server.routes, {
    '/session/status': { ses_child: BUSY[ID], ...BUSY },
    '/session/ses_child': { id: 'ses_child', parentID: ID, directory: '/work/shop' },
    '/permission': [permission('per_2', 'ses_child')],
  });
  await server.up();
  await shows(collector, 'needs_input');
});

test('a permission that was answered during an outage no longer blocks', async () => {
  const { server, collector } = await midTurn({ asks: true });
  server.down();
  server.routes['/session/status'] = BUSY;
  await server.up();
  await shows(collector, 'working');
});

test.each([
  ['finished', 'idle', undefined, {}],
  ['was aborted', 'idle', undefined, { error: { name: 'MessageAbortedError' } }],
  ['failed', 'stalled', 'failed', { error: { name: 'APIError' } }],
  ['was killed', 'stalled', 'died', { isDone: false }],
])('a turn that %s during an outage is %s', async (_, status, reason, last) => {
  const { server, clock, collector } = await midTurn({ asks: true });
  server.down();
  server.routes[`/session/${ID}/message`] = [reply(1), reply(2, last)];
  await server.up();
  await shows(collector, status);
  clock.advance(HOUR);
  const stalled = (await collector.sessions()).filter((session) => session.status !== 'idle');
  expect(stalled.map((session) => session.stall_reason)).toEqual(reason ? [reason] : []);
  expect((await collector.metrics()).sum('model_calls_total')).toBe(reason === 'died' ? 1 : 2);
});

test.each([true, false])('a turn that ended while the collector was off never stalls (asking: %s)', async (asks) => {
  const { server, clock, collector } = await midTurn({ asks });
  await collector.stop();
  server.routes[`/session/${ID}/message`] = [reply(1), reply(2)];
  clock.advance(HOUR);
  const next = await startCollector({ config: server.config, clock, home: collector.home });
  expect((await next.sessions()).map((session) => session.status)).not.toContain('stalled');
  await shows(next, 'idle');
  const metrics = await next.metrics();
  expect([metrics.sum('model_calls_total'), metrics.sum('agent_tool_calls_total')]).toEqual([2, 2]);
  expect(metrics.sum('agent_stalls_total')).toBe(0);
});

test('a server that stays away has died, until it comes back and shows that the turn finished', async () => {
  const { server, clock, collector } = await midTurn({ asks: true });
  server.down();
  await until(async () => {
    clock.advance(20_000);
    expect(await collector.sessions()).toMatchObject([{ status: 'stalled', stall_reason: 'died' }]);
  });
  server.routes[`/session/${ID}/message`] = [reply(1)];
  await server.up();
  await shows(collector, 'idle');
});

test('a server that was out of reach and is still at work is working again', async () => {
  const { server, clock, collector } = await midTurn({ asks: false });
  server.down();
  await until(async () => {
    clock.advance(20_000);
    expect(await collector.sessions()).toMatchObject([{ status: 'stalled' }]);
  });
  server.routes['/session/status'] = BUSY;
  await server.up();
  await shows(collector, 'working');
});

test.each([true, false])('a server that left while the collector was off is no stall (asking: %s)', async (asks) => {
  const { server, clock, collector } = await midTurn({ asks });
  await collector.stop();
  server.down();
  clock.advance(HOUR);
  const next = await startCollector({ config: server.config, clock, home: collector.home });
  await until(async () => {
    clock.advance(5000);
    expect(await next.sessions()).toMatchObject([{ status: 'idle' }]);
  });
  expect((await next.metrics()).sum('agent_stalls_total')).toBe(0);
  Object.assign(server.routes, { '/session/status': BUSY, '/permission': [permission('per_2')] });
  await server.up();
  await shows(next, 'needs_input');
});

test('a turn that is under way in the database and on the server counts once', async () => {
  const server = await fakeServer();
  const home = scratchFolder();
  const { start, end } = rows.reply(ID, 'msg_1', 'msg_0', rows.T0 + 100);
  write(rows.usualPath(home), [rows.session(ID), ...start]);
  const info = { id: 'msg_1', parentID: 'msg_0', role: 'assistant', time: { created: rows.T0 + 100 } };
  Object.assign(server.routes, { '/session/status': BUSY, [`/session/${ID}/message`]: [{ info, parts: [] }] });
  const collector = await startCollector({ home, config: server.config });
  await logged(collector, 'Following');
  await shows(collector, 'working');
  const part = { id: 'msg_1-finish', messageID: 'msg_1', type: 'step-finish', tokens: rows.TOKENS };
  server.send('message.part.updated', { part });
  server.send('session.idle', {});
  await shows(collector, 'idle');
  write(rows.usualPath(home), end());
  await collector.catchUp();
  const { sum } = await collector.metrics();
  expect([sum('agent_turns_total'), sum('model_calls_total')]).toEqual([1, 1]);
});

test.each(['is asked', 'sends its next status'])(
  'a turn that took a queued prompt goes on, with its tool, when the server %s',
  async (how) => {
    const server = await fakeServer();
    server.down();
    const home = scratchFolder();
    const clock = testClock(rows.T0 + 1000);
    const first = rows.reply(ID, 'msg_1', 'msg_0', rows.T0 + 100);
    const second = rows.reply(ID, 'msg_3', 'msg_2', rows.T0 + 200);
    const build = second.tool('bash', { status: 'running', input: { timeout: 2 * HOUR }, metadata: {} });
    write(rows.usualPath(home), [rows.session(ID), ...first.start, ...first.end('tool-calls'), ...second.start, build]);
    const collector = await startCollector({ home, clock, config: server.config });
    await shows(collector, 'working');
    const info = { id: 'msg_3', parentID: 'msg_2', role: 'assistant', time: { created: rows.T0 + 200 } };
    server.routes[`/session/${ID}/message`] = [{ info, parts: [] }];
    if (how === 'is asked') server.routes['/session/status'] = BUSY;
    await server.up();
    await logged(collector, 'Following');
    server.routes['/session/status'] = BUSY;
    server.send('session.status', { status: BUSY[ID] });
    server.send('message.part.updated', { part: { id: 'prt_1', type: 'step-finish', tokens: rows.TOKENS } });
    await until(async () => expect((await collector.metrics()).sum('model_calls_total')).toBe(2));
    expect((await collector.metrics()).sum('agent_turns_total')).toBe(0);
    clock.advance(HOUR);
    expect(await collector.sessions()).toMatchObject([{ status: 'working' }]);
  },
);

test('turns that were counted from the server with no name count once when the database is first read', async () => {
  const server = await fakeServer();
  const home = scratchFolder();
  const clock = testClock(rows.T0 + 1000);
  const collector = await startCollector({ home, clock, config: server.config });
  await logged(collector, 'Following');
  server.send('session.created', { info: server.routes[`/session/${ID}`] });
  for (const id of ['seen1', 'seen2']) {
    server.send('session.status', { status: BUSY[ID] });
    await shows(collector, 'working');
    clock.advance(500);
    server.send('message.part.updated', {
      part: { id: `${id}-reply-finish`, type: 'step-finish', tokens: rows.TOKENS },
    });
    server.send('session.idle', {});
    await shows(collector, 'idle');
    clock.advance(500);
  }
  await collector.stop();
  const turns = ['before', 'seen1', 'seen2', 'after'].flatMap((id, i) => rows.turn(ID, id, rows.T0 + i * 1000 + 100));
  write(rows.usualPath(home), [rows.session(ID), ...turns]);
  clock.advance(5000);
  const { sum } = await (await startCollector({ home, clock })).metrics();
  expect([sum('agent_turns_total'), sum('model_calls_total')]).toEqual([4, 4]);
});

test('a command that the user runs owes no usage, but the next turn does', async () => {
  const server = await fakeServer();
  const collector = await startCollector({ config: server.config });
  await logged(collector, 'Following');
  const missedAfter = async (turns, text) => {
    server.send('session.status', { status: BUSY[ID] });
    server.send('message.part.updated', { part: { id: `prt_${turns}`, type: 'text', synthetic: true, text } });
    server.send('session.idle', {});
    await until(async () => expect((await collector.metrics()).sum('agent_turns_total')).toBe(turns));
    return (await collector.metrics()).sum('agent_exporter_missed_records_total');
  };
  expect(await missedAfter(1, 'The following tool was executed by the user')).toBe(0);
  expect(await missedAfter(2, 'Go on')).toBe(1);
});
