import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { MAX_RECORDS } from '../../src/events/limits.ts';
import { MAX_LINE_BYTES } from '../../src/ingest/lines.ts';
import { MAX_BODY_BYTES } from '../../src/server/http.ts';
import { spawnCollector } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';

const HITS = 'agent_exporter_limit_hits_total';
const EVENTS = '/api/v1/events';
const HOOKS = '/api/v1/hooks/claude-code';
const LOGS = '/v1/logs';
const WAKES = '/api/v1/wakes';
const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const GZIP = { 'content-encoding': 'gzip' };
const call = { type: 'model_call', session: 's', output: 1 };

const send = (url, body, headers = {}) =>
  fetch(url, {
    method: 'POST',
    body,
    duplex: 'half',
    headers: { 'content-type': 'application/json', ...headers },
  } as RequestInit);
const objects = (count) => `[${'{},'.repeat(count)}{}]`;
const logRecords = (count) => `{"resourceLogs":[{"scopeLogs":[{"logRecords":${objects(count)}}]}]}`;
const DEEP = `{"a":${'['.repeat(1e6)}${']'.repeat(1e6)}}`;

describe('with a heap of 256 MB', { timeout: 120_000 }, () => {
  const capped = (args = []) => spawnCollector(args, { env: { NODE_OPTIONS: '--max-old-space-size=256' } });

  test('every route refuses a body past a limit by name, and counts it', async () => {
    const c = await capped();
    const wide = `{"a":${objects(5e6)}}`;
    const bomb = gzipSync(Buffer.alloc(4 * MAX_BODY_BYTES));
    const cases = [
      ...[EVENTS, HOOKS, LOGS, WAKES].flatMap((route) => [
        [route, 'unpacked_size', bomb, GZIP],
        [route, 'nesting', DEEP],
        [route, 'values', wide],
        [route, 'body_size', Buffer.alloc(MAX_BODY_BYTES + 1)],
      ]),
      [EVENTS, 'records', 'x\n'.repeat(8e6)],
      [LOGS, 'records', logRecords(900_000)],
      [LOGS, 'values', Buffer.alloc(MAX_BODY_BYTES, '\n\0'), PROTOBUF],
    ];
    for (const [route, limit, body, headers] of cases) {
      const before = (await c.metrics()).sum(HITS, { limit });
      const response = await send(c.url + route, body, headers);
      // Within a body of events, only the line is at fault.
      const status = route === EVENTS && ['nesting', 'values'].includes(limit) ? 400 : 413;
      const answer = [response.status, await response.text(), (await c.metrics()).sum(HITS, { limit }) - before];
      expect(answer, `${limit} at ${route}`).toEqual([status, expect.stringContaining('the limit of'), 1]);
    }
  });

  test('a body with as many lines as allowed is taken', async () => {
    const c = await capped();
    const response = await c.post(Array(MAX_RECORDS).fill(call));
    expect(await response.json()).toMatchObject({ accepted: MAX_RECORDS });
  });

  test('a line past 64 MB is skipped and counted, and the next is read', async () => {
    const path = append(join(scratchFolder(), 'events.jsonl'), Buffer.alloc(MAX_LINE_BYTES + 1, 'x'));
    append(path, ['', call]);
    const { sum } = await (await capped(['--source', `native=${path}`])).metrics();
    expect([sum(HITS, { limit: 'line_length' }), sum('model_calls_total')]).toEqual([1, 1]);
  });

  /** A zstd frame: `text` as it is, then blocks that each repeat one byte 128 KB over. */
  function zstd(text, byte, blocks, windowLog = 17) {
    const header = (size, type, isLast = 0) =>
      Buffer.from(Uint32Array.of((size << 3) | (type << 1) | isLast).buffer, 0, 3);
    const run = Buffer.concat([header(128 * 1024, 1), Buffer.from(byte)]);
    const start = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3]);
    return Buffer.concat([
      start,
      header(text.length, 0),
      Buffer.from(text),
      ...Array(blocks).fill(run),
      header(0, 0, 1),
    ]);
  }

  test.each([
    ['unpacks to gigabytes', 'unpacked_size', ' ', 17, 1],
    ['unpacks to billions of lines', 'records', '\n', 17, 1],
    ['asks for a window of a gigabyte', 'unpacked_size', ' ', 30, 0],
  ])('a .zst file that %s is given up', async (_, limit, byte, windowLog, calls) => {
    const path = append(join(scratchFolder(), 'events.jsonl.zst'), zstd(jsonLines([call]), byte, 20_000, windowLog));
    const { sum } = await (await capped(['--source', `native=${path}`])).metrics();
    expect([sum(HITS, { limit }), sum('model_calls_total')]).toEqual([1, calls]);
  });
});

test('while large bodies fill the room, another is told to retry and a small one still gets in', async () => {
  const c = await startCollector();
  const blank = Buffer.alloc(MAX_BODY_BYTES - 100_000, ' ');
  const senders = [];
  const answers = [1, 2, 3].map(() => {
    const start = (sender) => senders.push(sender) && sender.enqueue(blank);
    return send(c.url + EVENTS, new ReadableStream({ start }));
  });
  const large = () => send(c.url + EVENTS, gzipSync(blank), GZIP);
  await until(async () => {
    const response = await large();
    expect([response.status, response.headers.get('retry-after')]).toEqual([503, '1']);
  });
  expect((await c.post([call])).status).toBe(200);
  for (const sender of senders) sender.close();
  await Promise.all(answers);
  expect((await large()).status).toBe(200);
  expect((await c.metrics()).sum(HITS, { limit: 'bodies_at_once' })).toBeGreaterThan(0);
});

test.each(['session', 'project', 'model'])('long names of a %s are cut, kept apart and counted', async (label) => {
  const c = await startCollector();
  const named = (end) => ({ type: 'session_started', session: end, [label]: 'x'.repeat(200) + end });
  await c.post(['a', 'b'].flatMap((end) => [named(end), { ...named(end), type: 'model_call', output: 1 }]));
  const { find, sum } = await c.metrics();
  const values = new Set(find('agent_session_info').map(({ labels }) => labels[label]));
  expect([...values].map((value) => value.length)).toEqual([128, 128]);
  expect(sum(HITS, { limit: 'label_length' })).toBeGreaterThan(0);
});

test('each session past the cap is counted once, and the one that needs a person keeps its series', async () => {
  const c = await startCollector({ config: { limits: { sessions: 2 } } });
  await c.post([...'abcd'].map((session) => ({ type: 'turn_started', session })));
  await c.metrics();
  await c.post([{ type: 'input_requested', session: 'z' }]);
  const { sum, find } = await c.metrics();
  expect([sum(HITS, { limit: 'sessions' }), sum('agent_sessions')]).toEqual([3, 5]);
  expect(find('agent_session_info').map(({ labels }) => labels.session)).toEqual(['z', 'a']);
});

test('past the cap on open tools, the oldest is dropped and all are still counted', async () => {
  const c = await startCollector();
  const tools = Array.from({ length: 260 }, (_, call) => ({ type: 'tool_started', session: 's', call }));
  await c.post([{ type: 'turn_started', session: 's' }, ...tools]);
  const { sum } = await c.metrics();
  expect([sum(HITS, { limit: 'open_items' }), sum('agent_tool_calls_total')]).toEqual([4, 260]);
});

test('a time far in the future does not hide a stall, even in a session named __proto__', async () => {
  const clock = testClock();
  const c = await startCollector({ clock });
  await c.post([{ type: 'turn_started', session: '__proto__', agent: 'constructor', time: '2199-01-01T00:00:00Z' }]);
  clock.advance(11 * 60_000);
  expect(await c.session('__proto__')).toMatchObject({ status: 'stalled', stall_reason: 'hung' });
});

describe('files saved another way', () => {
  test('a config whose lines end in a lone CR is read', () => {
    const path = append(join(scratchFolder(), 'config.yml'), '# mine\rdiscover: false\r');
    expect(loadConfig(path, {}).discover).toBe(false);
  });

  test.each([
    ['a lone CR', jsonLines([call, call]).replaceAll('\n', '\r')],
    ['an array', JSON.stringify([call], null, 2)],
  ])('the refusal of a log names %s as the cause', async (cause, content) => {
    await expect(replay(append(join(scratchFolder(), 'events.jsonl'), content))).rejects.toThrow(cause);
  });
});
