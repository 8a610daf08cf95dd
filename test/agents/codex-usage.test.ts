import { describe, expect, test } from 'vitest';
import { otlp } from '../../src/agents/codex/otlp.ts';
import { rollout } from '../../src/agents/codex/rollout.ts';
import { parseJson } from '../../src/ingest/json/parse.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';
import {
  at,
  complete,
  item,
  legacyResponse,
  message,
  meta,
  opening,
  record,
  response,
  rolloutsIn,
  row,
  tokenCount,
  tokensIn,
  turn,
  usage,
} from './codex-support.ts';

const file = (rows: object[]) => append(`${scratchFolder()}/rollout.jsonl`, rows);

describe('calls and tokens', () => {
  // https://github.com/junhoyeo/tokscale/pull/452
  test('the token types do not overlap', async () => {
    const tokens = {
      ...usage(1000, 90),
      cached_input_tokens: 600,
      cache_write_input_tokens: 100,
      reasoning_output_tokens: 40,
    };
    expect(tokensIn(await replayLines([...opening(), ...response(1, 'a', tokens)]))).toEqual([300, 600, 100, 90]);
  });

  // https://github.com/ccusage/ccusage/issues/1288
  test('a repeated token_count adds nothing', async () => {
    const r = await replayLines([...opening(), ...legacyResponse(1, 100, 100), tokenCount(2, 100, 100)]);
    expect([r.sum('model_calls_total'), r.sum('model_tokens_total')]).toEqual([1, 100]);
  });

  // https://github.com/farion1231/cc-switch/issues/5854, https://github.com/steipete/CodexBar/issues/3510
  const said = (total: number, last: number) => legacyResponse(3, total, last);
  const bare = (total: number, last: number) => [tokenCount(3, total, last)];
  test.each([
    ['two totals alternate', [said(9040, 40), said(350, 50), said(9100, 60)], 5, 450],
    ['the total drops', [said(170, 70), said(200, 30)], 4, 400],
    ['the total drops to an earlier one by chance', [said(340, 40), said(300, 70)], 4, 410],
    ['the total restarts', [said(20, 20)], 3, 320],
    ['a compaction shows no response', [bare(380, 80)], 3, 380],
    ['stale totals come with no response', [bare(100, 100), bare(300, 200), bare(9000, 70), bare(150, 60)], 2, 300],
    ["a broken response repeats the other total's row", [said(9040, 40), said(300, 200)], 3, 340],
  ])('each call counts once when %s', async (_, rest, calls, tokens) => {
    const first = [...legacyResponse(1, 100, 100), ...legacyResponse(2, 300, 200)];
    for (const between of [[], [complete(2), ...turn(3, 'turn-2')]]) {
      const r = await replayLines([...opening(), ...first, ...between, ...rest.flat(), complete(4)]);
      expect([r.sum('model_calls_total'), r.sum('model_tokens_total')]).toEqual([calls, tokens]);
    }
  });

  test('a thread that changes layout between turns counts each call once', async () => {
    const r = await replayLines([
      ...opening(),
      ...response(1, 'a', usage(100)),
      tokenCount(1, 100, 100),
      complete(2),
      ...turn(3, 'turn-2'),
      tokenCount(4, 100, 100),
      ...legacyResponse(5, 300, 200),
    ]);
    expect([r.sum('model_calls_total'), r.sum('model_tokens_total')]).toEqual([2, 300]);
  });

  test('a broken stream is a retry only if the call is made again', async () => {
    const broken = [...opening(), ...response(1, 'a', usage(100)), tokenCount(1, 100, 100), tokenCount(2, 100, 100)];
    expect((await replayLines([...broken, ...response(3, 'b', usage(200))])).sum('model_retries_total')).toBe(1);
    expect((await replayLines([...broken, message(3, 'turn_aborted')])).sum('model_retries_total')).toBe(0);
  });

  test('a row with a nonsense count is reported, and its neighbours count', async () => {
    const r = await replayLines([...opening(), ...response(1, 'a', usage(-5)), ...response(2, 'b', usage(70))]);
    expect([r.stats.badLines, r.sum('model_tokens_total')]).toEqual([1, 70]);
  });

  test("the reviewer's call is auxiliary and counts once, from either file or both", async () => {
    const files = rolloutsIn(fixture('recordings/codex/auto-review'));
    for (const paths of [files, files.slice(0, 1), files.slice(1)]) {
      expect(tokensIn(await replay(paths), { role: 'auxiliary' })).toEqual([1240, 0, 0, 272]);
    }
  });
});

// https://github.com/ccusage/ccusage/issues/950, https://github.com/ccusage/ccusage/issues/1460
describe("a copy of a parent's history", () => {
  test.each([
    ['fork', 4, [21_911, 46_848, 0, 1481], 2],
    ['legacy-fork', 3, [16_958, 22_656, 0, 1677], 1],
    ['subagent', 10, [45_852, 99_072, 0, 2405], 8],
  ])('is left out of the recorded %s, whichever file is read first', async (name, calls, tokens, tools) => {
    const files = rolloutsIn(fixture(`recordings/codex/${name}`));
    for (const r of [await replay(files), await replay(files.toReversed())]) {
      expect(r.sum('model_retries_total')).toBe(0);
      expect([r.sum('model_calls_total'), tokensIn(r), r.sum('agent_tool_calls_total')]).toEqual([
        calls,
        tokens,
        tools,
      ]);
    }
  });

  test("is left out when the parent's file is gone", async () => {
    const r = await replay(rolloutsIn(fixture('recordings/codex/legacy-fork')).slice(1));
    expect([r.sum('model_calls_total'), r.sum('model_tokens_total')]).toEqual([1, 17_218]);
  });

  const spawned = { source: { subagent: { thread_spawn: { parent_thread_id: 'root' } } } };
  const child = (id: string, copiedAt: number, origin: object) => [
    meta(100, { id, ...origin }),
    meta(copiedAt),
    ...turn(copiedAt),
    ...legacyResponse(copiedAt + 0.4, 5000, 5000),
    ...turn(103, `${id}-turn`),
    ...legacyResponse(104, 5300, 300),
  ];

  test.each([
    ['a fork that kept its times', 0, { forked_from_id: 'root' }],
    ['a fork whose new times cross a second', 100.8, { forked_from_id: 'root' }],
    ['a subagent that kept its times', 0, spawned],
    ['a subagent with new times', 100, spawned],
  ])('is left out of %s, and siblings with equal totals both count', async (_, copiedAt, origin) => {
    const r = await replay([file(child('one', copiedAt, origin)), file(child('two', copiedAt, origin))]);
    expect([r.sum('model_calls_total'), r.sum('model_tokens_total')]).toEqual([2, 600]);
  });
});

describe('context', () => {
  test("follows the main loop's latest prompt in mid-turn", async () => {
    const rows = [...opening(), ...response(1, 'a', usage(20_000)), ...response(5, 'b', usage(50_000))];
    expect((await replayLines(rows, { at: at(2) })).value('agent_session_context_ratio')).toBe(0.1);
    expect((await replayLines(rows)).value('agent_session_context_ratio')).toBe(0.25);
  });

  test('is not moved by subagents, which are no sessions of their own', async () => {
    const r = await replay(rolloutsIn(fixture('recordings/codex/subagent')));
    expect(r.sessions).toMatchObject([{ context_tokens: 27_926, status: 'idle' }]);
    expect(r.sum('model_calls_total', { role: 'subagent' })).toBe(5);
  });

  test("a compaction's call is auxiliary", async () => {
    const r = await replay(fixture('recordings/codex/compaction-auto/codex-home'));
    expect(tokensIn(r, { role: 'auxiliary' })).toEqual([252_044, 0, 0, 1054]);
    expect([r.sum('agent_compactions_total'), r.sum('model_retries_total')]).toEqual([1, 0]);
  });

  // https://github.com/senna-lang/herdr-agent-usage/pull/52
  test('is unknown after a compaction, until Codex estimates it', async () => {
    const compacted = [
      ...opening(),
      ...response(1, 'a', usage(190_000)),
      record(2, 'b', usage(191_000)),
      row(2, 'compacted', { compaction_response_id: 'b' }),
    ];
    const estimate = message(3, 'token_count', { info: { last_token_usage: { ...usage(0), total_tokens: 9000 } } });
    expect((await replayLines(compacted)).value('agent_session_context_tokens')).toBeUndefined();
    expect((await replayLines([...compacted, estimate])).value('agent_session_context_tokens')).toBe(9000);
  });

  test('an empty answer that ends a turn is no compaction', async () => {
    const r = await replayLines([
      ...opening(),
      item(1, 'Reasoning'),
      record(1, 'a', usage(5)),
      record(2, 'b', usage(9)),
      complete(3),
    ]);
    expect([r.sum('model_calls_total', { role: 'main' }), r.value('agent_session_context_tokens')]).toEqual([2, 9]);
  });
});

describe('what sets the price of a call', () => {
  function callsIn(rows: object[]) {
    const state = rollout.start({ session: 'file' });
    const calls = [];
    for (const line of [...opening(), ...rows].map((each) => JSON.stringify(each))) {
      rollout.decode(
        parseJson(Buffer.from(line), rollout.fields),
        state,
        (event) => event.type === 'model_call' && calls.push(event),
      );
    }
    return calls;
  }

  // https://github.com/junhoyeo/tokscale/issues/1347
  test("the tier is the usage record's, or else that of the thread's latest settings", () => {
    const settings = (service_tier?: string) =>
      message(1, 'thread_settings_applied', { thread_settings: { service_tier, cwd: 'x'.repeat(900) } });
    const calls = callsIn([
      settings('priority'),
      ...legacyResponse(1, 5, 5),
      ...response(2, 'a', usage(5)),
      item(3, 'AgentMessage'),
      row(3, 'token_usage_record', { response_id: 'b', usage: usage(5), service_tier: 'flex' }),
      settings(),
      ...response(4, 'c', usage(5)),
    ]);
    expect(calls.map(({ tier }) => tier)).toEqual(['priority', 'priority', 'flex', undefined]);
  });

  test('a log record names its own tier', () => {
    const attributes = Object.entries({
      'event.name': 'codex.sse_event',
      'event.kind': 'response.completed',
      'conversation.id': 'root',
      input_token_count: '5',
      service_tier: 'priority',
    }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
    const events = [];
    const body = { resourceLogs: [{ scopeLogs: [{ logRecords: [{ attributes }] }] }] };
    otlp.decode(body, otlp.start({ session: 'post' }), (event) => events.push(event));
    expect(events).toMatchObject([{ type: 'model_call', tier: 'priority' }]);
  });

  test('web searches go to the call that ran them, and opening a page is none', () => {
    const web = (type: string, status = 'completed') =>
      row(1, 'response_item', { type: 'web_search_call', status, action: { type } });
    const searches = [web('search'), web('open_page'), web('search', 'failed'), web('search')];
    const calls = callsIn([...searches, ...response(2, 'a', usage(5)), ...response(3, 'b', usage(5))]);
    expect(calls.map(({ web_searches }) => web_searches)).toEqual([2, undefined]);
  });
});

// https://github.com/lidge-jun/opencodex/issues/382
test("a quota window goes when another session's later snapshot of that limit lacks it", async () => {
  const snapshot = (time: number, limit_id: string, window_minutes?: number) =>
    message(time, 'token_count', {
      rate_limits: { limit_id, primary: window_minutes && { used_percent: 50, window_minutes } },
    });
  const files = [
    file([meta(0, { id: 'a' }), snapshot(1, 'codex', 10_080), snapshot(2, 'spark', 300)]),
    file([meta(5, { id: 'b' }), snapshot(6, 'codex', 43_200), snapshot(7, 'premium')]),
  ];
  for (const r of [await replay(files), await replay(files.toReversed())]) {
    const used = ['7d', '30d', 'spark:5h'].map((window) => r.value('agent_quota_used_ratio', { window }));
    expect(used).toEqual([undefined, 0.5, 0.5]);
  }
});

test('quota windows are named by their length', async () => {
  const primary = { used_percent: 42, window_minutes: 299, resets_in_seconds: 60 };
  const secondary = { used_percent: 7.5, window_minutes: 10_080, resets_at: at(9000) / 1000 };
  const r = await replayLines([...opening(), message(1, 'token_count', { rate_limits: { primary, secondary } })]);
  const quota = (window: string) =>
    ['agent_quota_used_ratio', 'agent_quota_reset_timestamp_seconds'].map((name) => r.value(name, { window }));
  expect(quota('5h')).toEqual([0.42, at(61) / 1000]);
  expect(quota('7d')).toEqual([0.075, at(9000) / 1000]);
});
