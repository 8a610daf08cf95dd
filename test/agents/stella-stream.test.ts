import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { replay, replayLines } from '../support/replay.ts';
import * as s from './stella-support.ts';

const run = (records: object[], minutes?: number) =>
  replayLines(s.timed(records), { at: minutes === undefined ? undefined : s.T0 + minutes * s.MINUTE });
const sessionAfter = async (records: object[], minutes?: number) => (await run(records, minutes)).sessions[0];
const progress = [s.stage(), s.usage(), s.toolStart(), s.toolResult()];

describe('parks', () => {
  it('tells a parked turn from a wedged one with the same progress', async () => {
    const [waiting, wedged] = await Promise.all([run([...progress, s.parked()], 20), run(progress, 20)]);
    expect([waiting.sum('model_calls_total'), wedged.sum('model_calls_total')]).toEqual([1, 1]);
    expect([waiting.sum('parked_spans_total'), wedged.sum('parked_spans_total')]).toEqual([1, 0]);
    expect(waiting.sum('parked_deadline_secs_total', { kind: 'poll' })).toBe(1800);
    expect(waiting.sessions).toMatchObject([{ status: 'working', excuse: 'parked' }]);
    expect(wedged.sessions).toMatchObject([{ status: 'stalled', stall_reason: 'hung' }]);
  });

  it('stalls when the wake never comes', async () => {
    expect(await sessionAfter([...progress, s.parked(60)], 5)).toMatchObject({ stall_reason: 'park_overdue' });
  });

  it('takes a park after a failed attempt for a rate limit, which text and retryable errors do not end', async () => {
    const chatter = [
      { type: 'text', text: 'still waiting' },
      { ...s.fatal, retryable: true },
    ];
    const r = await run([...progress, { type: 'usage_incomplete' }, s.parked(), ...chatter, s.woken]);
    expect(r.sum('parked_spans_woken_total', { kind: 'rate_limit' })).toBe(1);
    expect(r.sum('parked_polls_total')).toBe(3);
  });

  it('abandons a park that the run does not wake from', async () => {
    expect((await run([...progress, s.parked(), s.fatal])).sum('parked_spans_abandoned_total')).toBe(1);
  });
});

describe('counts', () => {
  it('splits tokens into four types that do not overlap', async () => {
    const r = await run(progress);
    const types = ['input', 'cache_read', 'cache_write', 'output'];
    expect(types.map((type) => r.sum('model_tokens_total', { type }))).toEqual([1000, 6000, 300, 40]);
    expect(r.sessions).toMatchObject([{ context_tokens: 7300, cost_usd: 0.25, mode: 'headless' }]);
  });

  it('keeps sub-agents, side roles and distrusted usage out of the context', async () => {
    const small = { input_tokens: 50, cached_input_tokens: 0 };
    const bracket = [s.child('started'), s.usage(small), s.fatal, s.child('finished')];
    const others = [s.usage({ ...small, role: 'judge' }), s.usage({ ...small, complete: false })];
    const r = await run([...progress, ...bracket, ...others]);
    expect(['main', 'subagent', 'auxiliary'].map((role) => r.sum('model_calls_total', { role }))).toEqual([2, 1, 1]);
    expect(r.sessions).toMatchObject([{ context_tokens: 7300, status: 'working' }]);
  });

  it('lowers the context on a compaction, and takes no window from its budget', async () => {
    const compaction = { type: 'compaction', before_tokens: 7000, after_tokens: 900, effective_budget_tokens: 8000 };
    const r = await run([...progress, compaction]);
    expect(r.sum('agent_compactions_total')).toBe(1);
    expect(r.sessions).toMatchObject([{ context_tokens: 900, context_window_tokens: undefined }]);
  });

  it('counts retries, stages and failed tools as Stella does', async () => {
    const retries = [
      { type: 'retry', attempt: 1 },
      s.usage({ retries: 1 }),
      { type: 'retries_exhausted', attempts: 4 },
    ];
    const failure = [s.toolStart(), s.toolResult('c1', { error: { message: 'no' } })];
    const r = await run([s.stage(), s.stage('execute', 'turn'), ...retries, ...failure]);
    expect(r.sum('model_retries_total')).toBe(4);
    expect(r.sum('agent_stages_total')).toBe(1);
    expect(r.sum('agent_tool_failures_total', { tool: 'bash' })).toBe(1);
  });

  it.each([undefined, s.T0])('counts records that look alike, with ts %s, in one file and in two', async (ts) => {
    const folder = scratchFolder();
    const records = [...progress, ...progress].map((record) => ({ ...record, ts }));
    const r = await replay(['a.jsonl', 'b.jsonl'].map((name) => append(join(folder, name), records)));
    expect([r.sum('model_calls_total'), r.sum('agent_tool_calls_total'), r.sessions.length]).toEqual([4, 4, 2]);
  });

  it('gives the same metrics and state for logs that differ only in prose', async () => {
    const log = (text: string) => [s.stage(), { type: 'text', text }, s.toolStart('c1', { command: 'ls' })];
    const [one, other] = [await run(log('rate limited, parked')), await run(log('error: done'))];
    expect(one.text).toBe(other.text);
    expect([...one.state.sessions.values()]).toEqual([...other.state.sessions.values()]);
  });

  it('reports a call with nonsense for tokens, and counts its neighbours', async () => {
    const r = await run([s.usage(), s.usage({ output_tokens: -1 }), { type: 'novelty' }, s.usage()]);
    expect(r.sum('model_calls_total')).toBe(2);
    expect(r.stats).toEqual({ lines: 4, badLines: 1, unknownRecords: 1 });
  });
});

describe('status', () => {
  const trailing = [{ type: 'file_change' }, s.usage({ role: 'reflection' })];
  it.each([
    ['older', [s.end('complete')]],
    ['newer', [s.end('turn_complete'), s.stage('complete'), s.end('run_complete')]],
  ])('ends a run in the %s dialect once, whatever trails it', async (_name, ending) => {
    const r = await run([...progress, ...ending, ...trailing], 30);
    expect(r.sessions).toMatchObject([{ status: 'idle', ended: true }]);
    expect(r.sum('agent_turns_total')).toBe(1);
  });

  it('works on after one turn of several', async () => {
    const session = await sessionAfter([...progress, s.end('turn_complete'), s.usage()]);
    expect(session).toMatchObject({ status: 'working', ended: false });
  });

  it.each([[[s.fatal, s.stage('complete')]], [[s.child('started'), s.fatal]]])(
    'does not take `complete` after a fatal error for success',
    async (failure) => {
      expect(await sessionAfter([...progress, ...failure, s.end('complete')])).toMatchObject({
        stall_reason: 'failed',
      });
    },
  );

  it('takes streamed text for a sign of life, up to its last line', async () => {
    const text = [0, 200, 400].map((ms) => ({ type: 'reasoning', delta: 'hm', ts: s.T0 + 9 * s.MINUTE + ms }));
    const session = await sessionAfter([...progress, ...text], 15);
    expect(session).toMatchObject({ status: 'working', last_event: (s.T0 + 9 * s.MINUTE + 400) / 1000 });
  });

  it("honours a tool's own timeout", async () => {
    const slow = [s.stage(), s.toolStart('c1', { timeout_secs: 1800 })];
    expect(await sessionAfter(slow, 25)).toMatchObject({ status: 'working', excuse: 'tool_grace' });
  });

  it.each([
    [{ type: 'ask_user', id: 'q1', question: 'Which?' }, s.toolResult('q1')],
    [{ type: 'hunk_review', proposal: { id: 'h1' } }, s.toolResult('h1')],
    [{ type: 'scope_review', proposal: {} }, s.stage()],
  ])('needs input from $type until it is answered', async (question, answer) => {
    expect(await sessionAfter([...progress, question, { type: 'budget_tick' }], 600)).toMatchObject({
      status: 'needs_input',
    });
    expect(await sessionAfter([...progress, question, answer])).toMatchObject({ status: 'working' });
  });

  it.each([
    [{ status: 'draft' }, 'unfinished'],
    [{ status: 'open', ci: 'failing' }, 'unfinished'],
    [{ status: 'open', ci: 'running' }, 'open'],
    [{ status: 'merged' }, 'merged'],
  ])('reads a pull request that is %o as %s', async (facts, bucket) => {
    const pr = { type: 'pr', url: 'https://github.com/acme/shop/pull/7', ...facts };
    expect((await sessionAfter([...progress, pr]))?.pull_requests).toMatchObject([{ number: '7', bucket }]);
  });
});
