import { describe, expect, test } from 'vitest';
import { replay, replayLines } from '../support/replay.ts';
import { claudeFixture, homeWith, printed, prompt, response, row, rowsOf } from './claude-code-support.ts';

/** Calls, then input, cache read, cache write and output tokens. */
const usageOf = (result, role = 'main') => [
  result.sum('model_calls_total', { role }),
  ...['input', 'cache_read', 'cache_write', 'output'].map((type) => result.sum('model_tokens_total', { role, type })),
];

describe('calls and tokens', () => {
  test('a response of several rows is one call', async () => {
    const result = await replay(claudeFixture('parallel-tools.jsonl'));
    expect(usageOf(result)).toEqual([2, 9, 31_080, 9217, 1076]);
    expect(result.sum('agent_tool_calls_total', { tool: 'Read' })).toBe(2);
    expect(result.sessions).toMatchObject([{ project: 'shop', mode: 'headless', status: 'idle', ended: true }]);
  });

  // https://github.com/ccusage/ccusage/issues/901 and https://github.com/ccusage/ccusage/issues/976
  test('rows whose output grows, with no request id, count the largest', async () => {
    const rows = [9, 9, 159].map((output_tokens, i) => response(i, { id: 'msg', usage: { output_tokens } }));
    expect(usageOf(await replayLines(rows))).toEqual([1, 0, 0, 0, 159]);
  });

  test("a subagent's calls count for its parent, and leave the context alone", async () => {
    const result = await replay(claudeFixture('subagent'));
    expect(usageOf(result)).toEqual([2, 14, 69_721, 47_117, 761]);
    expect(usageOf(result, 'subagent')).toEqual([3, 18, 15_952, 10_840, 1343]);
    expect(result.sessions).toMatchObject([{ context_tokens: 58_836, model: 'claude-opus-5-6' }]);
  });

  // https://github.com/Piebald-AI/splitrail/issues/207 and https://github.com/rajbos/ai-engineering-fluency/pull/1632
  test("a nested subagent file is found, and its copy of the parent's message adds nothing", async () => {
    const home = homeWith({
      'projects/p/s.jsonl': [prompt(0), response(1, {}, { requestId: 'a' })],
      'projects/p/s/subagents/workflows/w/agent-x.jsonl': [response(1, {}, { requestId: 'b' }), response(2)],
    });
    const result = await replay(home);
    expect(result.sum('model_calls_total', { project: 'shop' })).toBe(2);
    expect(result.sessions).toHaveLength(1);
  });

  test('the history that a fork copies is counted once', async () => {
    const result = await replay(claudeFixture('older-resume-continue-fork'));
    expect(usageOf(result)).toEqual([6, 39, 131_909, 14_266, 1606]);
    expect(result.sum('agent_turns_total')).toBe(4);
    expect(result.sum('agent_tool_calls_total')).toBe(2);
  });

  test('the call that writes a summary is auxiliary', async () => {
    const result = await replay(claudeFixture('compact-manual'));
    expect(usageOf(result, 'auxiliary')).toEqual([1, 1210, 93_518, 488, 2018]);
    expect(result.sum('agent_compactions_total')).toBe(1);
    expect(result.value('agent_session_context_tokens')).toBe(19_928);
  });

  // https://github.com/kenn-io/agentsview/issues/1452
  test('cache writes cost twice the input price for an hour, and 1.25 times for five minutes', async () => {
    const cost = async (usage) => (await replayLines([response(0, { usage })])).sum('model_cost_usd_total');
    const input = await cost({ input_tokens: 1000 });
    const write = { cache_creation_input_tokens: 1000 };
    expect((await cost(write)) / input).toBeCloseTo(1.25);
    expect((await cost({ ...write, cache_creation: { ephemeral_1h_input_tokens: 1000 } })) / input).toBeCloseTo(2);
  });

  // https://github.com/ccusage/ccusage/issues/948
  test('a model with no price is unpriced, not free', async () => {
    const result = await replayLines([response(0, { model: 'house-model' })]);
    expect(result.sum('model_unpriced_calls_total')).toBe(1);
    expect(result.value('model_cost_usd_total')).toBeUndefined();
  });

  test('retries are counted, and are not calls', async () => {
    const result = await replay(claudeFixture('retry-then-success.jsonl'));
    expect(result.sum('model_retries_total')).toBe(4);
    expect(result.sum('model_calls_total')).toBe(2);
  });

  test('a row with impossible usage is reported, and its neighbours still count', async () => {
    const result = await replayLines([response(0), response(1, { usage: { input_tokens: -5 } }), response(2)]);
    expect(result.stats.badLines).toBe(1);
    expect(result.sum('model_calls_total')).toBe(2);
  });
});

describe('context', () => {
  test('it moves with each response of a long turn', async () => {
    const rows = rowsOf('long-turn.jsonl');
    for (const [index, { type, message }] of rows.entries()) {
      if (type !== 'assistant') continue;
      const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens } = message.usage;
      const result = await replayLines(rows.slice(0, index + 1));
      expect(result.sessions[0].context_tokens).toBe(
        input_tokens + cache_read_input_tokens + cache_creation_input_tokens,
      );
    }
  });

  test('a [1m] suffix gives the window', async () => {
    const { sessions } = await replay(claudeFixture('context-1m.jsonl'));
    expect(sessions).toMatchObject([{ context_tokens: 403_010, context_window_tokens: 1_000_000 }]);
  });

  // https://github.com/graykode/abtop/issues/109
  test("a prompt beyond the table's window leaves the window unknown", async () => {
    const result = await replayLines([response(0, { usage: { input_tokens: 400_000 } })]);
    expect(result.sessions).toMatchObject([{ context_tokens: 400_000, context_window_tokens: undefined }]);
  });

  // https://github.com/senna-lang/herdr-agent-usage/pull/52
  test.each([900, undefined])('a compaction with no call after it lowers it to %s', async (postTokens) => {
    const boundary = row('system', 1, { subtype: 'compact_boundary', compactMetadata: { postTokens } });
    expect((await replayLines([response(0), boundary])).sessions[0].context_tokens).toBe(postTokens);
  });

  test('a row that the CLI made up is no call, and leaves it alone', async () => {
    const result = await replayLines([response(0), response(1, { model: '<synthetic>', usage: { input_tokens: 0 } })]);
    expect(result.sum('model_calls_total')).toBe(1);
    expect(result.sessions[0].context_tokens).toBe(100);
  });
});

describe('stream-json', () => {
  test('partial messages give the true output before the turn ends', async () => {
    const rows = rowsOf('streams/parallel-tools.jsonl').filter((line) => line.type !== 'result');
    expect(usageOf(await replayLines(rows))).toEqual([2, 9, 31_080, 9217, 1076]);
  });

  test("without them, the result gives the main loop's output and the window", async () => {
    const result = await replay(claudeFixture('streams/subagent.jsonl'));
    expect(usageOf(result)).toEqual([2, 14, 69_721, 47_117, 761]);
    expect(result.sessions).toMatchObject([{ context_tokens: 58_836, context_window_tokens: 1_000_000 }]);
  });

  test.each([
    ['streams/subagent.jsonl', 'subagent'],
    ['subagent', 'streams/subagent.jsonl'],
  ])('%s and then %s count the session once', async (...paths) => {
    const result = await replay(paths.map(claudeFixture));
    expect(usageOf(result)).toEqual([2, 14, 69_721, 47_117, 761]);
    expect(usageOf(result, 'subagent')).toEqual([3, 18, 15_952, 10_840, 1343]);
    expect(result.sum('agent_turns_total')).toBe(1);
    expect(result.sum('agent_tool_calls_total')).toBe(4);
  });

  test('a second copy of a stream counts nothing', async () => {
    const rows = rowsOf('streams/schedule-wakeup-print.jsonl');
    const result = await replayLines([...rows, ...rows]);
    expect(usageOf(result)).toEqual([3, 17, 47_081, 8273, 1307]);
    expect(result.sum('agent_turns_total')).toBe(2);
    expect(result.sum('parked_spans_total')).toBe(1);
  });

  test('a lone result, as --output-format json prints, gives its tokens and no context', async () => {
    const result = await replayLines([printed('result', 0, { usage: { input_tokens: 30, output_tokens: 4 } })]);
    expect(usageOf(result)).toEqual([0, 30, 0, 0, 4]);
    expect(result.sessions[0].context_tokens).toBeUndefined();
  });
});
