import { describe, expect, test } from 'vitest';
import { replayLines } from '../support/replay.ts';
import {
  call,
  complete,
  legacyResponse,
  message,
  meta,
  output,
  row,
  tokenCount,
  turn,
  verdict,
} from './codex-support.ts';

const MINUTE = 60;

describe('a rollout with no task_started rows', () => {
  const prompt = (time: number) => [message(time, 'user_message'), row(time, 'turn_context', { model: 'gpt-5.5' })];
  const asked = [meta(0, { cli_version: '0.92.0' }), ...prompt(1)];
  const text = (time: number, phase?: string) => [
    message(time, 'agent_message'),
    row(time, 'response_item', { type: 'message', role: 'assistant', phase, content: 'x'.repeat(900) }),
  ];
  const answer = (time: number, total: number) => [...text(time), tokenCount(time, total, 100)];
  const turns = async (rows: object[]) => {
    const r = await replayLines(rows);
    return ['completed', 'interrupted'].map((outcome) => r.sum('agent_turns_total', { outcome }));
  };

  test('is idle at once after a whole response with text alone', async () => {
    expect(await verdict([...asked, ...answer(5, 100)], 6)).toBe('idle');
  });

  test.each([
    ['text with no usage', text(5)],
    ['usage that comes before the history', [...legacyResponse(5, 100, 100), text(5)[1]]],
    ['a review', [message(2, 'agent_reasoning'), message(5, 'exited_review_mode')]],
    ['a compaction between turns', [...answer(5, 100), tokenCount(60, 300, 200), row(60, 'compacted', {})]],
    ['Esc', [message(5, 'turn_aborted')]],
  ])('is idle after %s', async (_, rows) => {
    expect(await verdict([...asked, ...rows], 30 * MINUTE)).toBe('idle');
  });

  test.each([
    ['the prompt', []],
    ['a second prompt', [...answer(5, 100), ...prompt(60)]],
    ['commentary', [...text(5, 'commentary'), tokenCount(5, 100, 100)]],
    ['text and a tool call', [...text(5), call(5, 'c', 'shell'), tokenCount(5, 100, 100)]],
    ["a tool's result", [...text(5), call(5, 'c', 'shell'), output(6, 'c'), tokenCount(6, 100, 100)]],
    ['commentary that follows the answer', [...answer(5, 100), message(60, 'agent_message', { phase: 'commentary' })]],
    ['a prompt that follows Esc', [message(5, 'turn_aborted'), ...prompt(60)]],
    ['work that follows a review', [message(5, 'exited_review_mode'), message(60, 'agent_reasoning')]],
    ['a response that follows the answer', [...answer(5, 100), message(60, 'agent_reasoning')]],
  ])('is hung if it falls silent after %s', async (_, rows) => {
    expect(await verdict([...asked, ...rows], 30 * MINUTE)).toBe('hung');
  });

  test('counts a turn for each prompt, but not for text or input in mid-turn', async () => {
    const steered = [...text(3), call(3, 'c', 'shell'), tokenCount(3, 100, 100), output(9, 'c'), ...prompt(9)];
    const rows = [...asked, ...steered, ...answer(12, 200), ...prompt(20), ...text(21), ...prompt(30)];
    expect(await turns([...rows, message(35, 'turn_aborted')])).toEqual([2, 1]);
  });

  test('counts each turn once when a newer version takes over', async () => {
    const marked = [...prompt(20), ...turn(20), message(25, 'user_message'), ...answer(26, 200), complete(26)];
    expect(await turns([...asked, ...answer(5, 100), ...marked])).toEqual([2, 0]);
  });

  test('waits for a used-up window, unless credits or a response show that it is no obstacle', async () => {
    const primary = { used_percent: 100, resets_in_seconds: 7200 };
    const refused = (fields = {}) => [...asked, message(2, 'token_count', { rate_limits: { primary, ...fields } })];
    expect(await verdict(refused(), 60 * MINUTE)).toBe('working');
    expect(await verdict(refused(), 130 * MINUTE)).toBe('needs_input');
    expect(await verdict(refused({ credits: { has_credits: true } }), 60 * MINUTE)).toBe('hung');
    expect(await verdict([...refused(), message(3, 'agent_reasoning')], 60 * MINUTE)).toBe('hung');
    expect(await verdict([...refused(), ...answer(5, 100)], 60 * MINUTE)).toBe('idle');
  });
});
