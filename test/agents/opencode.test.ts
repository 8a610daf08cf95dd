import { expect, test } from 'vitest';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const EVENTS = fixture('recordings/opencode/subagent/events.sse');
const RUN = fixture('recordings/opencode/subagent/run-1.jsonl');

test.each([
  ['a saved stream', [EVENTS], 2],
  ['the output of run', [RUN], 0],
  ['the stream and then run', [EVENTS, RUN], 2],
  ['run and then the stream', [RUN, EVENTS], 2],
])('%s: a turn with a subagent is one idle session, and each call counts once', async (_, paths, subagentCalls) => {
  const got = await replay(paths);
  expect(got.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  expect(got.sessions.map((session) => session.status)).toEqual(['idle']);
  expect(got.sum('model_calls_total', { role: 'main' })).toBe(2);
  expect(got.sum('model_calls_total', { role: 'subagent' })).toBe(subagentCalls);
  expect(got.sum('model_tokens_total', { role: 'main' })).toBe(26061);
  expect(got.sum('agent_turns_total')).toBe(1);
});
