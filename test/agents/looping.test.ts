// Channels that show a tool call's input, so that one call that keeps failing can be told from many that differ.
import { describe, expect, test } from 'vitest';
import { replayLines } from '../support/replay.ts';
import * as hermes from './hermes-support.ts';
import * as stella from './stella-support.ts';

const FORMATS = {
  stella: {
    opening: [stella.stage()],
    failure: (id, input) => [stella.toolStart(id, input), stella.toolResult(id, { error: { message: 'no' } })],
  },
  opencode: {
    opening: [],
    failure: (id, input) => [
      { type: 'tool_use', sessionID: 's', part: { id, type: 'tool', tool: 'edit', state: { status: 'error', input } } },
    ],
  },
  hermes: {
    opening: [hermes.hook('pre_llm_call')],
    failure: (id, tool_input) => [
      hermes.hook('pre_tool_call', { tool_call_id: id }, 'S', { tool_name: 'patch', tool_input }),
      hermes.hook('post_tool_call', { tool_call_id: id, status: 'error' }, 'S', { tool_name: 'patch' }),
    ],
  },
  codex: {
    opening: [{ type: 'thread.started', thread_id: 't' }, { type: 'turn.started' }],
    failure: (id, input) => [
      { type: 'item.completed', item: { id, type: 'mcp_tool_call', arguments: input, status: 'failed' } },
    ],
  },
};

describe.each(Object.entries(FORMATS))('%s', (format, { opening, failure }) => {
  test.each([
    ['one input is looping', () => 'same', 'looping'],
    ['inputs that differ only beyond their path is not', String, null],
  ])('failing ten times with %s', async (_name, textOf, reason) => {
    const failures = Array.from({ length: 10 }, (_, i) => failure(`c${i}`, { path: 'a.ts', text: textOf(i) }));
    const { sessions } = await replayLines([...opening, ...failures.flat()], { format });
    expect(sessions).toMatchObject([{ status: reason ? 'stalled' : 'working', stall_reason: reason }]);
  });
});
