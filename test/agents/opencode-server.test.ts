import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { openEvents } from '../../src/ingest/sse.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { until } from '../support/until.ts';

const BUSY = { ses_a: { type: 'busy' } };
const ASKED = { id: 'per_1', sessionID: 'ses_a', permission: 'bash' };

async function startServer(answers: Record<string, unknown> = {}, login?: string) {
  const routes: Record<string, unknown> = { '/session/status': {}, '/permission': [], '/question': [], ...answers };
  const streams: ServerResponse[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const [path = ''] = url.split('?');
    if (login && headers.authorization !== `Basic ${btoa(login)}`) response.writeHead(401).end();
    else if (path === '/event') {
      streams.push(response);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    } else if (path in routes)
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(routes[path]));
    else response.writeHead(404).end();
  });
  const listen = (port: number) => once(server.listen(port, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  await listen(0);
  onTestFinished(close);
  const { port } = server.address() as AddressInfo;
  const send = (type: string, properties: object) =>
    streams.at(-1)?.write(`data: ${JSON.stringify({ type, properties })}\n\n`);
  const url = `http://127.0.0.1:${port}`;
  return { url, config: { sources: [`opencode=${url}`] }, routes, streams, send, close, reopen: () => listen(port) };
}

type Watcher = Awaited<ReturnType<typeof startCollector>>;
const shows = (watcher: Watcher, facts: object) =>
  until(async () => expect(await watcher.sessions()).toMatchObject([{ id: 'ses_a', ...facts }]), 4000);
const hasUnreadable = (watcher: Watcher, count: number) =>
  until(async () =>
    expect((await watcher.metrics()).value('agent_exporter_unreadable_files', { agent: 'opencode' })).toBe(count),
  );

test('a server that is down at the start shows as unreadable, and is followed once it is up', async () => {
  const server = await startServer({ '/session/status': BUSY, '/permission': [ASKED] });
  server.close();
  const watcher = await startCollector({ config: server.config });
  await hasUnreadable(watcher, 1);
  await server.reopen();
  await shows(watcher, { status: 'needs_input' });
  await hasUnreadable(watcher, 0);
  server.send('permission.replied', { sessionID: 'ses_a', requestID: 'per_1' });
  await shows(watcher, { status: 'working' });
});

test.each([
  [{ time: { created: 1, completed: 2 } }, { status: 'idle' }],
  [{ time: { created: 1, completed: 2 }, error: { name: 'APIError' } }, { stall_reason: 'failed' }],
  [{ time: { created: 1 } }, { stall_reason: 'died' }],
])('a turn that ended with %j while the collector was stopped is %j', async (reply, facts) => {
  const server = await startServer({ '/session/status': BUSY, '/permission': [ASKED] });
  const first = await startCollector({ config: server.config });
  await shows(first, { status: 'needs_input' });
  await first.stop();
  const parts = [{ id: 'prt_1', type: 'step-finish', tokens: { input: 70 } }];
  const messages = [{ info: { id: 'msg_1', role: 'assistant', ...reply }, parts }];
  Object.assign(server.routes, { '/session/status': {}, '/permission': [], '/session/ses_a/message': messages });
  const second = await startCollector({ config: server.config, home: first.home });
  await shows(second, facts);
  expect((await second.metrics()).sum('model_tokens_total')).toBe(70);
});

test("a subagent's question that was asked during a break is its parent's", async () => {
  const server = await startServer({ '/session/status': BUSY, '/session/ses_b': { id: 'ses_b', parentID: 'ses_a' } });
  const watcher = await startCollector({ config: server.config });
  await shows(watcher, { status: 'working' });
  server.routes['/question'] = [{ id: 'que_1', sessionID: 'ses_b' }];
  server.streams[0]?.destroy();
  await shows(watcher, { status: 'needs_input' });
});

test('open work has died once nothing listens any more, and revives if the server still has it', async () => {
  const server = await startServer({ '/session/status': BUSY, '/permission': [ASKED] });
  const clock = testClock();
  const watcher = await startCollector({ config: server.config, clock });
  await shows(watcher, { status: 'needs_input' });
  server.close();
  await until(() => expect(watcher.logs).toContainEqual(expect.objectContaining({ cause: 'ECONNREFUSED' })));
  clock.advance(20_000);
  await shows(watcher, { stall_reason: 'died' });
  await server.reopen();
  await shows(watcher, { status: 'needs_input' });
});

test('a password comes from the address or the environment, and is never logged', async () => {
  const server = await startServer({ '/session/status': BUSY }, 'opencode:s3cret@');
  const sources = (password: string) => [`opencode=${server.url.replace('//', `//:${password}@`)}`];
  const inAddress = await startCollector({ config: { sources: sources('s3cret%40') } });
  const inEnv = await startCollector({ config: server.config, env: { OPENCODE_SERVER_PASSWORD: 's3cret@' } });
  const wrong = await startCollector({ config: { sources: sources('s3cret') } });
  await shows(inAddress, { status: 'working' });
  await shows(inEnv, { status: 'working' });
  await hasUnreadable(wrong, 1);
  expect(JSON.stringify([inAddress.logs, inEnv.logs, wrong.logs])).not.toContain('s3cret');
});

test('a connection that goes quiet is given up', async () => {
  const { url } = await startServer();
  const stream = await openEvents({ base: new URL(url), quietMs: 500, signal: new AbortController().signal }, [
    'event',
  ]);
  await expect(stream.toArray()).rejects.toThrow('gone quiet');
});

test('an address is refused for a format that has no server', () => {
  expect(() => loadConfig(undefined, { sources: ['codex=http://127.0.0.1:1'] })).toThrow('no server to follow');
});
