import { describe, expect, test } from 'vitest';
import { replay, replayLines } from '../support/replay.ts';
import { at, homeWith, printed, prompt, response, row } from './claude-code-support.ts';

const model = 'claude-opus-4-8';
/** 3 cents at the standard rates. */
const COUNTS = { input_tokens: 1000, output_tokens: 1000 };
const totalsOf = (result) => [result.sum('model_calls_total'), +result.sum('model_cost_usd_total').toFixed(9)];

const logged = (attributes) => ({
  resourceLogs: [
    {
      scopeLogs: [
        {
          scope: { name: 'com.anthropic.claude_code.events' },
          logRecords: [
            {
              timeUnixNano: `${at(2)}000000`,
              attributes: Object.entries({
                'event.name': 'api_request',
                'session.id': 's',
                request_id: 'req',
                model,
                ...COUNTS,
                ...attributes,
              }).map(([key, value]) => ({ key, value: { stringValue: String(value) } })),
            },
          ],
        },
      ],
    },
  ],
});

const CHANNELS = {
  transcript: (usage) => [prompt(0), response(1, { model, usage: COUNTS }), response(1, { model, usage })],
  'partial messages': ({ inference_geo, ...usage }) => [
    printed('stream_event', 0, { event: { type: 'message_start', message: { id: 'm', model } } }),
    printed('assistant', 1, { message: { id: 'm', model, usage: { ...COUNTS, output_tokens: 1, inference_geo } } }),
    printed('stream_event', 2, { event: { type: 'message_delta', usage } }),
  ],
  'call record': (usage) =>
    [{ sent: { model } }, { came: { requestId: 'req', usage } }].map((part) =>
      row('attachment', 1, { agentId: 'model-calls', attachment: { type: 'model_call', ...part } }),
    ),
};
const TERMS = [
  [{ speed: 'standard', inference_geo: 'not_available' }, 0.03],
  [{ speed: 'fast' }, 0.06],
  [{ inference_geo: 'us' }, 0.033],
  [{ speed: 'fast', inference_geo: 'us', server_tool_use: { web_search_requests: 2 } }, 0.086],
];
const pass = (type, input_tokens, output_tokens, fields = {}) => ({ type, input_tokens, output_tokens, ...fields });
const advisor = pass('advisor_message', 2000, 100, { model: 'claude-fable-5' });
const advised = { ...COUNTS, iterations: [pass('message', 400, 100), advisor, pass('message', 600, 900)] };

describe.each(Object.entries(CHANNELS))('in the %s', (_, rowsWith) => {
  test.each(TERMS)('%j costs $%d', async (terms, usd) => {
    expect(totalsOf(await replayLines(rowsWith({ ...COUNTS, ...terms })))).toEqual([1, usd]);
  });

  // https://github.com/ccusage/ccusage/issues/1115
  test("an advisor is a call at its own model's standard speed", async () => {
    const result = await replayLines(rowsWith({ ...advised, speed: 'fast' }));
    expect(totalsOf(result)).toEqual([2, 0.085]);
    expect(result.sum('model_tokens_total', { model: 'claude-fable-5', role: 'auxiliary' })).toBe(2100);
  });
});

test.each(TERMS)("a stream's result with %j brings its turn to $%d", async (terms, usd) => {
  const result = await replayLines([
    printed('assistant', 1, { message: { id: 'm', model, usage: { ...COUNTS, output_tokens: 1 } } }),
    printed('result', 2, { usage: { ...COUNTS, ...terms } }),
  ]);
  expect(totalsOf(result)).toEqual([1, usd]);
});

describe('in the logs', () => {
  test('fast mode is priced', async () => {
    expect(totalsOf(await replayLines([logged({ speed: 'fast' })]))).toEqual([1, 0.06]);
  });

  test("the WebSearch tool's call costs the CLI's figure", async () => {
    const search = logged({ query_source: 'web_search_tool', cost_usd: 0.05 });
    expect(totalsOf(await replayLines([search]))).toEqual([1, 0.05]);
  });

  test('a request with two responses adds nothing to them', async () => {
    const rows = [1, 2].map((second) => response(second, { model, usage: COUNTS }, { requestId: 'req' }));
    const home = homeWith({ 's.jsonl': [prompt(0), ...rows], 'logs.jsonl': [logged({ output_tokens: 2000 })] });
    expect(totalsOf(await replay(home))).toEqual([2, 0.06]);
  });
});

describe('the passes of a response', () => {
  // https://github.com/jarrodwatts/claude-hud/issues/666
  test("give the last one's prompt as the context, which also picks the rates", async () => {
    const iterations = [pass('message', 140_000, 0), pass('message', 160_000, 0)];
    const result = await replayLines([response(1, { usage: { input_tokens: 300_000, iterations } })]);
    expect(result.sessions[0].context_tokens).toBe(160_000);
    expect(totalsOf(result)).toEqual([1, 0.9]);
  });

  test("count once with a fork's copy", async () => {
    const rows = (sessionId) => [response(1, { model, usage: advised }, { sessionId, requestId: 'req' })];
    expect(totalsOf(await replay(homeWith({ 'a.jsonl': rows('a'), 'b.jsonl': rows('b') })))).toEqual([2, 0.055]);
  });

  test.each([
    ['a compaction', [pass('compaction', 2000, 200), pass('message', 1000, 1000)], [2, 0.045]],
    [
      'a model that declined midway',
      [{ ...advisor, type: 'message' }, pass('fallback_message', 1000, 1000)],
      [2, 0.055],
    ],
    ['a model that declined at once', [pass('message', 1000, 0), pass('fallback_message', 1000, 1000)], [1, 0.03]],
  ])('may include %s', async (_, iterations, totals) => {
    expect(totalsOf(await replayLines([response(1, { model, usage: { ...COUNTS, iterations } })]))).toEqual(totals);
  });
});

// https://github.com/ccusage/ccusage/issues/1635
describe('responses with one message id', () => {
  const block = (second, input_tokens, stop_reason, id = 'relay', fields = {}) =>
    response(second, { id, stop_reason, usage: { input_tokens, output_tokens: input_tokens && 1 } }, fields);
  const result = (second) => prompt(second, [{ type: 'tool_result', tool_use_id: `call_${second}` }]);
  const countsOf = (result) => [result.sum('model_calls_total'), result.sum('model_tokens_total', { type: 'input' })];

  test.each([
    ['relay', false],
    ['msg_01ConstantButWellFormed9', false],
    ['relay', true],
  ])(
    'count apart across tools, turns and sessions (%s, request ids: %s), and once in a fork',
    async (id, hasRequests) => {
      const reply = (second, input, stop) => {
        const fields = { requestId: hasRequests ? `req_${second}` : undefined };
        return [block(second, 0, null, id, fields), block(second + 0.5, input, stop, id, fields)];
      };
      const first = [prompt(0), ...reply(1, 100, 'tool_use'), result(2), ...reply(3, 200, 'end_turn')];
      first.push(prompt(4), ...reply(5, 200, 'end_turn'));
      const files = { a: first, fork: first, b: [prompt(6), ...reply(7, 400, 'end_turn')] };
      const named = Object.entries(files).map(([sessionId, rows]) => [
        `${sessionId}.jsonl`,
        rows.map((each) => ({ ...each, sessionId })),
      ]);
      const replayed = await replay(homeWith(Object.fromEntries(named)));
      expect(countsOf(replayed)).toEqual([4, 900]);
      expect(replayed.sum('model_unpriced_calls_total')).toBe(0);
      expect(replayed.sum('agent_turns_total')).toBe(3);
      expect(replayed.sessions.map(({ status }) => status)).toEqual(['idle', 'idle', 'idle']);
    },
  );

  test.each([
    ['the same counts', 100, 'tool_use'],
    ['a placeholder', 0, null],
    ['an estimate', 90, null],
  ])("are one call when a tool's result comes after a block with %s", async (_, input, stop) => {
    const rows = [prompt(0), block(1, input, stop), result(2), block(3, 100, 'tool_use')];
    expect(countsOf(await replayLines(rows))).toEqual([1, 100]);
  });

  test.each([
    ['relay', false, [2, 200]],
    ['relay', true, [2, 200]],
    ['msg_01CopiedWithANewTime9', false, [1, 100]],
  ])('and one prompt, in two sessions (%s, request ids: %s), come to %j', async (id, hasRequests, counts) => {
    const run = (sessionId, second) => [
      block(second, 100, 'end_turn', id, { sessionId, requestId: hasRequests ? `req_${second}` : undefined }),
    ];
    expect(countsOf(await replay(homeWith({ 'a.jsonl': run('a', 1), 'b.jsonl': run('b', 60) })))).toEqual(counts);
  });

  test('count apart in a stream, and once beside the transcript', async () => {
    const rows = [prompt(0), block(1, 100, 'tool_use'), result(2), block(3, 200, 'end_turn')];
    const stream = rows.slice(1).map(({ type, message, timestamp }, i) => printed(type, i, { message, timestamp }));
    expect(countsOf(await replayLines(stream))).toEqual([2, 300]);
    expect(countsOf(await replay(homeWith({ 'out.jsonl': stream, 's.jsonl': rows })))).toEqual([2, 300]);
  });
});
