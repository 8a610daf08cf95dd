import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { describe, expect, test, vi } from 'vitest';
import { NotStored } from '../../src/collector/ledger.ts';
import { at, meta, response, row, turn, usage } from '../agents/codex-support.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { fixture } from '../support/recordings.ts';

const PROTOBUF = 'application/x-protobuf';
const pairs = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: String(value) } : { stringValue: value },
  }));
const group = (service, logs) => ({
  resource: { attributes: pairs({ 'service.name': service }) },
  scopeLogs: [{ logRecords: logs.map((log) => ({ attributes: pairs(log) })) }],
});
const batch = (...resourceLogs) => JSON.stringify({ resourceLogs });
const log = (name, time, fields) => ({
  'event.name': name,
  'event.timestamp': new Date(at(time)).toISOString(),
  ...fields,
});
const request = (time, fields = {}) =>
  log('api_request', time, {
    'session.id': 's',
    request_id: `r${time}`,
    model: 'claude-sonnet-4-5',
    input_tokens: 100,
    query_source: 'sdk',
    ...fields,
  });
const claude = (...logs) => group('claude-code', logs);
const codex = (name, time, fields) =>
  group('codex_exec', [log(`codex.${name}`, time, { 'conversation.id': 'root', ...fields })]);
const completed = (time, input, thread = 'root') =>
  codex('sse_event', time, {
    'event.kind': 'response.completed',
    input_token_count: String(input),
    'conversation.id': thread,
  });

async function start(options = {}) {
  const clock = testClock(at(60));
  const running = await startCollector({ clock, ...options });
  const send = (body, headers = {}, path = '/v1/logs') =>
    fetch(running.url + path, { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } });
  /** Once the calls have waited for a better channel. */
  const metrics = () => {
    clock.advance(10_000);
    return running.metrics();
  };
  const calls = async (labels?) => (await metrics()).sum('model_calls_total', labels);
  return { ...running, metrics, clock, send, calls };
}

describe('the OTLP routes', () => {
  test('count a gzipped protobuf batch that Claude Code sent, and answer in protobuf', async () => {
    const { send, metrics } = await start();
    const body = gzipSync(readFileSync(fixture('recordings/claude-code/otlp-protobuf/otlp-protobuf/logs-1.bin')));
    const reply = await send(body, { 'content-type': PROTOBUF, 'content-encoding': 'gzip' });
    expect([reply.status, reply.headers.get('content-type'), await reply.text()]).toEqual([200, PROTOBUF, '']);
    expect((await metrics()).sum('model_calls_total', { role: 'main' })).toBe(2);
    expect((await metrics()).sum('model_tokens_total', { type: 'output' })).toBe(236);
  });

  test("share a batch among agents, and ignore other programs' logs, metrics and traces", async () => {
    const { send, calls, sessions } = await start();
    const reply = await send(gzipSync(batch(claude(request(1)), group('nginx', [request(2)]), completed(3, 50))), {
      'content-encoding': 'gzip',
    });
    expect(await reply.json()).toEqual({});
    for (const path of ['/v1/metrics', '/v1/traces']) expect(await (await send('{}', {}, path)).json()).toEqual({});
    expect([await calls({ agent: 'claude-code' }), await calls({ agent: 'codex' })]).toEqual([1, 1]);
    expect(await sessions()).toHaveLength(2);
  });

  test('keep the good records of a batch, and report the bad as a partial success', async () => {
    const { send, calls } = await start();
    const { partialSuccess } = await (
      await send(batch(claude(request(1), request(2, { input_tokens: 'secret' }))))
    ).json();
    expect(partialSuccess.rejectedLogRecords).toBe('1');
    expect(partialSuccess.errorMessage).toMatch(/^log record 2: input_tokens is not a whole number/);
    expect(await calls()).toBe(1);
  });

  test.each([
    [400, '{', {}],
    [400, '{"resourceLogs":1}', {}],
    [400, '{}', { 'content-encoding': 'gzip' }],
    [413, gzipSync(Buffer.alloc(17 * 2 ** 20)), { 'content-encoding': 'gzip' }],
    [415, '{}', { 'content-type': 'text/plain' }],
  ])('refuse with %i and a Status', async (status, body, headers) => {
    const reply = await (await start()).send(body, headers);
    expect([reply.status, await reply.json()]).toEqual([status, { code: 3, message: expect.any(String) }]);
  });

  test('refuse bad protobuf with a Status in protobuf', async () => {
    const reply = await (await start()).send(Buffer.from([0x0a, 0x7f]), { 'content-type': PROTOBUF });
    const reader = protobuf.Reader.create(new Uint8Array(await reply.arrayBuffer()));
    expect([reply.status, reply.headers.get('content-type')]).toEqual([400, PROTOBUF]);
    expect([reader.uint32(), reader.int32(), reader.uint32(), reader.string()]).toEqual([
      8,
      3,
      18,
      expect.stringContaining('protobuf'),
    ]);
  });

  test('ask for a batch again when it cannot be stored', async () => {
    const { send, calls, collector } = await start();
    vi.spyOn(collector.ledger, 'post').mockImplementationOnce(() => {
      throw new NotStored('the disk is full');
    });
    const reply = await send(batch(claude(request(1))));
    expect([reply.status, reply.headers.get('retry-after'), (await reply.json()).code]).toEqual([503, '5', 14]);
    await send(batch(claude(request(1))));
    expect(await calls()).toBe(1);
  });

  test('remember a batch across a restart', async () => {
    const first = await start();
    await first.send(batch(claude(request(1))));
    await first.stop();
    const second = await start({ home: first.home });
    expect(await second.calls()).toBe(1);
    await second.send(batch(claude(request(1))));
    expect(await second.calls()).toBe(1);
  });
});

describe('logs beside a fuller channel', () => {
  const native = (type, time, fields = {}) => ({ type, agent: 'claude-code', session: 's', time: at(time), ...fields });

  test('do not move its context or hide its hang', async () => {
    const { send, post, calls, session, clock } = await start();
    await post([
      native('turn_started', 0),
      native('model_call', 1, { id: 'r1', input: 100 }),
      native('compaction', 2, { used: 10 }),
    ]);
    clock.advance(3_600_000);
    await send(batch(claude(request(3), request(3650, { query_source: 'agent_summary' }))));
    expect(await calls()).toBe(3);
    expect(await session('s')).toMatchObject({ status: 'stalled', context_tokens: 10 });
  });

  test('count a main-loop call once when a gateway drops its id', async () => {
    const { send, post, calls } = await start();
    await send(batch(claude(request(1, { request_id: '' }))));
    await post([native('model_call', 1, { id: 'msg', input: 100, channel: 'responses' })]);
    expect(await calls()).toBe(1);
  });

  test("count a Codex review once, though its parent's file told of it first", async () => {
    const { send, post, calls, sessions } = await start();
    const mirror = row(2, 'event_msg', {
      type: 'raw_response_completed',
      response_id: 'r',
      guardian: {},
      token_usage: usage(70),
    });
    await post([meta(0), ...turn(0), mirror], 'format=codex&stream=root');
    const reviewer = meta(1, { id: 'review', session_id: 'root', thread_source: 'guardian_review' });
    await post([reviewer, ...turn(1, 'own'), ...response(2, 'r', usage(70))], 'format=codex&stream=review');
    await send(batch(completed(2, 70, 'review')));
    expect(await calls()).toBe(1);
    expect(await sessions()).toHaveLength(1);
  });

  test("answer Codex's approval, but not one that was asked for later", async () => {
    const { send, post, session } = await start();
    const ask = (time) =>
      native('input_requested', time, {
        agent: 'codex',
        session: 'root',
        request: 'approval:root',
        kind: 'permission',
      });
    const approve = (time) => send(batch(codex('tool_decision', time, { source: 'User', decision: 'approved' })));
    await post([meta(0), ...turn(0)], 'format=codex');
    await post([ask(1), ask(3)]);
    await approve(2);
    expect((await session('root')).status).toBe('needs_input');
    await approve(4);
    expect((await session('root')).status).toBe('working');
  });
});
