// Delegates that run side by side, in the versions that name them in `sub_agent_id`.
import { expect, test } from 'vitest';
import { replayLines } from '../support/replay.ts';
import { end, fatal, lane, MINUTE, parked, stage, T0, timed, toolResult, toolStart, usage } from './stella-support.ts';

const phase = (phase: string, agent_id: string) => ({ type: 'sub_agent', phase: { phase, agent_id } });
const by = (sub_agent_id: string, event: object) => ({ ...event, sub_agent_id });
const lead = (fields = {}) => usage({ turn_instance: 0, ...fields });
const BOTH = [stage(), lead(), phase('started', 'a'), phase('started', 'b')];
const FAILED = { type: 'usage_incomplete', role: 'worker', reason: 'provider_error' };
const read = (records: object[], minutes = 1) => replayLines(timed(records), { at: T0 + minutes * MINUTE });
const callsOf = (result) => ['main', 'subagent'].map((role) => result.sum('model_calls_total', { role }));

test("each call is its spender's, and only the lead's move the context", async () => {
  const result = await read([
    ...BOTH,
    lead({ input_tokens: 9000 }),
    by('a', lead({ input_tokens: 6100 })),
    { type: 'compaction', before_tokens: 6400, after_tokens: 100 },
    by('b', lead({ input_tokens: 6200 })),
  ]);
  expect(callsOf(result)).toEqual([2, 2]);
  expect(result.sessions[0].context_tokens).toBe(9300);
});

test("an unmarked call is a running subagent's until the stream shows that it marks them", async () => {
  const result = await read([stage(), phase('started', 'a'), usage(), by('a', usage()), usage()]);
  expect(callsOf(result)).toEqual([1, 2]);
});

test("delegates may use the same call id, and an abandoned one's tool excuses no silence", async () => {
  const slow = toolStart('c1', { timeout_secs: 3600 });
  const work = [...BOTH, by('a', slow), by('b', slow), by('a', toolResult('c1'))];
  const running = await read(work, 30);
  expect([running.sum('agent_tool_calls_total'), running.sessions[0].status]).toEqual([2, 'working']);
  expect((await read([...work, phase('finished', 'b')], 30)).sessions[0].status).toBe('stalled');
});

test("a delegate's question ends with its own result", async () => {
  const asked = [...BOTH, by('a', toolStart('q')), { type: 'ask_user', id: 'q', question: 'Which?' }];
  expect((await read(asked)).sessions[0].status).toBe('needs_input');
  expect((await read([...asked, by('a', toolResult('q'))])).sessions[0].status).toBe('working');
});

test("a fatal error ends the turn only if it is the lead's", async () => {
  expect((await read([...BOTH, by('a', FAILED), fatal])).sessions[0].status).toBe('working');
  expect((await read([...BOTH, FAILED, fatal])).sum('agent_turns_total', { outcome: 'failed' })).toBe(1);
});

test("a sibling's call does not hide that a park is a rate limit", async () => {
  const result = await read([...BOTH, by('a', FAILED), by('b', lead()), parked()]);
  expect(result.sum('parked_spans_total', { kind: 'rate_limit' })).toBe(1);
});

test("a delegate that outlives the lead's turn starts no other", async () => {
  const result = await read([...BOTH, end('turn_complete'), by('a', lead()), phase('finished', 'a')], 60);
  expect([callsOf(result), result.sessions[0].status]).toEqual([[1, 1], 'idle']);
});

test('notices are known, and open no turn that would then hang', async () => {
  const notices = ['steering_withheld', 'skill_injected', 'gate_board', 'memory_logged', 'memory_promoted'];
  const result = await replayLines(
    notices.map((type) => lane({ type })),
    { at: Date.now() + 60 * MINUTE },
  );
  expect(result.stats.unknownRecords).toBe(0);
  expect(result.sessions.map(({ status }) => status)).toEqual(['idle']);
});
