import { createHmac } from 'node:crypto';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { READERS } from '../../src/agents/hermes/events.ts';
import { PRINT, runScript } from '../run/support.ts';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { replayLines } from '../support/replay.ts';
import { call, frame, hook, opening, tick, usage, watch } from './hermes-support.ts';

const MINUTE = 60_000;
const meter = (context_tokens: number, compressions = 0) =>
  frame('token.usage', { context_tokens, context_length: 10_000, compressions, input_tokens: 7 });

test.each([
  ['session.usage', (n, used, compressions) => tick(n, n * 5000, { context_used: used, compressions }), 3],
  ['token.usage', (_n, used, compressions) => meter(used, compressions), 0],
  ['webhooks', (_n, used) => call(used), 3],
] as [string, (n: number, used: number, compressions: number) => object, number][])(
  'the meter stays live through one turn from %s, and repeats change nothing',
  async (name, reading, calls) => {
    const { send } = await watch();
    await send(...(name === 'webhooks' ? [hook('pre_llm_call')] : opening()));
    for (const [i, used] of [1000, 4000, 500].entries()) {
      const record = reading(i + 1, used, i === 2 ? 1 : 0);
      const first = await send(record);
      const again = await send(record);
      expect([first.used, again.used]).toEqual([used, used]);
      expect(again.find('agent_session_last_event_timestamp_seconds')).toEqual(
        first.find('agent_session_last_event_timestamp_seconds'),
      );
    }
    const end = await send();
    expect([end.counts[0], end.statuses]).toEqual([calls, { S: 'working' }]);
    expect(end.sum('agent_compactions_total')).toBe(name === 'webhooks' ? 0 : 1);
  },
);

test('an estimate, a running total or an unknown window never shows as a number', async () => {
  const { send } = await watch();
  const guessed = await send(
    ...opening(),
    hook('pre_api_request', { approx_input_tokens: 900 }),
    tick(1, 1000, { context_used: 900, context_estimated: true }),
    tick(2, 3000, { context_used: 3020, context_max: 0 }),
  );
  expect(guessed.text).not.toMatch(/^agent_session_context/m);
  const real = await send(tick(3, 6000, { context_used: 3000 }));
  expect([real.used, real.find('agent_session_context_ratio')]).toEqual([3000, []]);
  expect((await send(tick(3, 6000, { context_used: 3000, compressions: 1 }))).used).toBeUndefined();
});

test('an old snapshot does not pull the meter back', async () => {
  const { send } = await watch();
  const old = frame('session.info', usage(0, 0, { context_used: 700 }));
  expect((await send(...opening(), meter(2000), old)).value('agent_session_context_ratio')).toBe(0.2);
});

test('children count once, under their parent, and never move its meter', async () => {
  const { send } = await watch();
  const child = { subagent_id: 'k', child_session_id: 'C', api_calls: 1, input_tokens: 9000, output_tokens: 10 };
  const end = await send(
    ...opening(),
    call(1000, 'S', { context_length: 10_000 }),
    hook('subagent_start', { child_session_id: 'C' }),
    hook('pre_llm_call', {}, 'C'),
    call(9000, 'C', { context_length: 20_000 }),
    hook('on_session_end', {}, 'C'),
    frame('subagent.complete', child),
  );
  expect([end.value('agent_session_context_ratio'), end.counts, end.statuses]).toEqual([
    0.1,
    [2, 10_020],
    { S: 'working' },
  ]);
});

test.each([false, true])('frames and webhooks count everything once (frames first: %s)', async (isFramesFirst) => {
  const { send } = await watch();
  const [info = {}, start = {}] = opening();
  const pairs = [
    [hook('pre_llm_call', { turn_id: 't' }), start],
    [call(1000), tick(1, 1000)],
    [hook('pre_tool_call', { tool_call_id: 'x' }), frame('tool.start', { tool_id: 'x' })],
    [hook('post_tool_call', { tool_call_id: 'x', status: 'error' }), frame('tool.complete', { tool_id: 'x' })],
    // Compression replaces the id in mid-turn.
    [call(2000, 'S2', { turn_id: 't' }), tick(2, 3000)],
    [hook('on_session_end', { turn_id: 't' }, 'S2'), frame('message.complete', usage(2, 3000))],
    [frame('session.info', { stored_session_id: 'S2' })],
    [hook('pre_llm_call', { turn_id: 'u' }, 'S2'), start],
    [call(500, 'S2', { turn_id: 'u' }), tick(3, 3500)],
  ];
  const end = await send(info, ...pairs.flatMap((pair) => (isFramesFirst ? pair.toReversed() : pair)));
  expect([end.counts, end.statuses]).toEqual([[3, 3530], { S: 'idle', S2: 'working' }]);
  for (const name of ['turns', 'tool_calls', 'tool_failures']) expect(end.sum(`agent_${name}_total`), name).toBe(1);
});

test('totals that restart, come late or change model never lower or inflate a counter', async () => {
  const { send } = await watch();
  expect((await send(...opening(), tick(1, 1000, { input: 1000 }), tick(3, 6000))).counts).toEqual([3, 6030]);
  expect((await send(tick(1, 1000), tick(3, 6000))).counts).toEqual([3, 6030]);
  expect((await send(frame('message.complete', usage(4, 8000)), tick(2, 3000))).counts).toEqual([4, 8040]);
  expect((await send(frame('message.start'), tick(1, 700))).counts).toEqual([5, 8750]);
  const end = await send(tick(2, 1500, { model: 'm-2' }));
  expect([end.counts, end.sum('model_tokens_total', { model: 'm-2' })]).toEqual([[6, 9560], 810]);
});

test.each([
  [frame('approval.request'), frame('tool.complete', { tool_id: 'x' })],
  [frame('clarify.request', { request_id: 'q' }), { id: 4, method: 'clarify.respond', params: { request_id: 'q' } }],
  [
    { jsonrpc: '2.0', id: 'srq-1', method: 'approval', params: { session_id: 'a1' } },
    { id: 'srq-1', result: {} },
  ],
  [
    { jsonrpc: '2.0', id: 'srq-2', method: 'sudo', params: { session_id: 'a1' } },
    frame('request.cancel', { id: 'srq-2' }),
  ],
])('a question waits for as long as it takes, and then silence is a hang (%#)', async (question, answer) => {
  const { send, clock } = await watch();
  const tools = ['x', 'y'].map((tool_id) => frame('tool.start', { tool_id }));
  await send(...opening(), ...tools, question, frame('tool.complete', { tool_id: 'y' }));
  clock.advance(30 * MINUTE);
  expect((await send()).statuses).toEqual({ S: 'needs_input' });
  expect((await send(answer)).statuses).toEqual({ S: 'working' });
  clock.advance(20 * MINUTE);
  expect((await send()).statuses).toEqual({ S: 'hung' });
});

test('a call that gives only its whole prompt moves the meter and counts its tokens', async () => {
  const { send } = await watch();
  const usage = { prompt_tokens: 5000, cache_read_tokens: 4000, output_tokens: 10 };
  expect(await send(hook('post_api_request', { usage }))).toMatchObject({ used: 5000, counts: [1, 5010] });
});

test('tools that have no id each count, and their end answers an approval', async () => {
  const { send } = await watch();
  const [start, end] = ['tool.start', 'tool.complete'].map((type) => frame(type, { name: 'terminal' }));
  const after = await send(...opening(), start, end, start, frame('approval.request'), end);
  expect(after.sum('agent_tool_calls_total')).toBe(2);
  expect(after.statuses).toEqual({ S: 'working' });
});

test('webhooks, which may lose the end of a turn, never produce a stall', async () => {
  const { send, clock } = await watch();
  const asked = await send(hook('pre_llm_call'), hook('pre_approval_request', { session_key: 'S' }, ''));
  expect(asked.statuses).toEqual({ S: 'needs_input' });
  await send(hook('post_approval_response', { session_key: 'S' }, ''), call(1000));
  clock.advance(50 * MINUTE);
  expect((await send()).statuses).toEqual({ S: 'working' });
});

test('one file holds many sessions, and frames that are sent again count nothing', async () => {
  const turns = Array.from({ length: 100 }, (_, i) => [
    frame('message.start', {}, `s${i}`, 1),
    frame('session.usage', usage(1, 1000), `s${i}`, 2),
    frame('message.complete', usage(2, 3000), `s${i}`, 3),
  ]);
  const mixed = [0, 1, 2].flatMap((step) => turns.map((turn) => turn[step] ?? {}));
  const { sum, sessions } = await replayLines([...mixed, ...mixed]);
  expect([sessions.length, sum('model_calls_total'), sum('agent_turns_total')]).toEqual([100, 200, 100]);
});

test('frames are detected on standard input and under run', async () => {
  const records = [
    frame('gateway.ready', {}, ''),
    ...opening(),
    tick(1, 1000),
    frame('message.complete', usage(2, 3000)),
  ];
  const { stdout } = await runCli(['replay', '-'], { input: jsonLines(records) });
  expect(parseMetrics(stdout).sum('model_calls_total', { agent: 'hermes' })).toBe(2);

  const { url, metrics, sessions } = await startCollector();
  await runScript(url, PRINT, records).finished;
  expect((await metrics()).sum('model_calls_total', { agent: 'hermes' })).toBe(2);
  expect(await sessions()).toMatchObject([{ id: 'S', status: 'idle' }]);
});

test('deliveries and totals count once across a restart', async () => {
  const records = [
    hook('pre_llm_call', {}, 'W'),
    call(1000, 'W'),
    hook('api_request_error', {}, 'W'),
    hook('on_session_end', {}, 'W'),
  ];
  const before = await watch();
  await before.send(...records, ...opening(), tick(1, 1000));
  await before.stop();
  const { send } = await watch({ home: before.home });
  const end = await send(...records.toReversed(), tick(2, 3000));
  expect([end.counts, end.statuses.W]).toEqual([[3, 4030], 'idle']);
  expect([end.sum('agent_turns_total'), end.sum('model_retries_total')]).toEqual([1, 1]);
});

test('a signature stands in for the token on its own route only, and nothing stands in for it', async () => {
  const token_file = append(join(scratchFolder(), 'token'), 'tok\n');
  const webhook_secret_file = append(join(scratchFolder(), 'secret'), 'shh\n');
  const body = `${JSON.stringify(call(1000), null, 1)}\n`;
  const signed = (text: string, secret = 'shh') => ({
    'x-hermes-signature-256': `sha256=${createHmac('sha256', secret).update(text).digest('hex')}`,
  });
  const post = async ({ url }: { url: string }, headers = {}, path = 'hooks/hermes') =>
    (await fetch(`${url}/api/v1/${path}`, { method: 'POST', body, headers })).status;
  const bearer = { authorization: 'Bearer tok' };

  const both = await watch({ config: { token_file, webhook_secret_file } });
  for (const headers of [{}, bearer, signed(body, 'other'), signed(body.trim())])
    expect(await post(both, headers)).toBe(401);
  expect((await both.metrics(bearer)).sum('model_calls_total')).toBe(0);
  expect(await post(both, signed(body))).toBe(200);
  expect((await both.metrics(bearer)).sum('model_calls_total')).toBe(1);
  for (const path of ['hooks/codex', 'events?format=hermes']) expect(await post(both, signed(body), path)).toBe(401);

  expect(await post(await watch({ config: { webhook_secret_file } }))).toBe(401);
  const tokenOnly = await watch({ config: { token_file } });
  expect([await post(tokenOnly, signed(body)), await post(tokenOnly, bearer)]).toEqual([401, 200]);
});

test('junk in any field never crashes a decoder, spoils a number or leaks text', async () => {
  const keys =
    `calls prompt input output cache_read cost_usd context_used context_max context_tokens compressions tool_id
    tool_call_id running status api_calls input_tokens subagent_id child_session_id stored_session_id turn_id`.split(
      /\s+/,
    );
  const fields = fc.dictionary(fc.constantFrom(...keys), fc.oneof(fc.nat(9999), fc.jsonValue({ maxDepth: 1 })));
  const payload = fc
    .tuple(fields, fields)
    .map(([flat, usage]) => ({ ...flat, usage, command: 'PRIVATE', text: 'PRIVATE' }));
  const hooks = [
    'pre_llm_call',
    'post_api_request',
    'pre_tool_call',
    'post_tool_call',
    'subagent_start',
    'on_session_end',
  ];
  const streams = fc.oneof(
    fc.array(
      fc.tuple(fc.constantFrom(...READERS.keys()), payload).map(([type, p]) => frame(String(type), p)),
      { minLength: 20 },
    ),
    fc.array(
      fc.tuple(fc.constantFrom(...hooks), payload).map(([name, p]) => hook(name, p)),
      { minLength: 20 },
    ),
  );
  const { collector, metrics } = await watch();
  let stream = 0;
  fc.assert(
    fc.property(streams, (records) => {
      const body = Buffer.from(records.map((record) => JSON.stringify(record)).join('\n'));
      const { problems } = collector.sources.post(body, { format: 'hermes', stream: `s${stream++}` });
      expect(problems.filter(({ cause }) => cause.startsWith('cannot be decoded'))).toEqual([]);
    }),
    { seed: 6, numRuns: 60 },
  );
  const { samples, text } = await metrics();
  expect(samples.filter(({ name, value }) => /^(?:model|agent)_/.test(name) && !(value >= 0 && value < 1e18))).toEqual(
    [],
  );
  expect(text + JSON.stringify(collector.ledger.tables.streams.get('hermes\ns0'))).not.toContain('PRIVATE');
});
