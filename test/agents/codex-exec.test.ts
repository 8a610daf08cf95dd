import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newState } from '../../src/collector/new-state.ts';
import { completeLive } from '../../src/collector/sources/source.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { fold } from '../../src/fold/fold.ts';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';
import { at, call, complete, counters, opening, output, record, rolloutsIn, tokensIn, usage } from './codex-support.ts';

const started = [{ type: 'thread.started', thread_id: 'root' }, { type: 'turn.started' }];
const completed = (input: number) => ({ type: 'turn.completed', usage: usage(input) });

describe('exec output alone', () => {
  test("gives the thread's tokens and claims no calls or context", async () => {
    const r = await replay(fixture('recordings/codex/subagent/exec-1.jsonl'));
    expect(tokensIn(r)).toEqual([28_151, 80_512, 0, 1248]);
    expect([r.sum('model_calls_total'), r.value('agent_session_context_tokens')]).toEqual([0, undefined]);
    expect(r.sessions).toMatchObject([{ status: 'idle', mode: 'headless' }]);
  });

  test('adds only the growth of a resumed thread', async () => {
    const r = await replayLines([...started, completed(100), ...started, completed(250)]);
    expect([r.sum('model_tokens_total'), r.sum('agent_turns_total')]).toEqual([250, 2]);
  });

  test('tells a retry and a warning from a failure', async () => {
    const rows = [
      ...started,
      { type: 'error', message: 'Reconnecting... 1/5' },
      { type: 'item.completed', item: { id: 'item_0', type: 'error' } },
    ];
    const r = await replayLines(rows);
    expect([r.sum('model_retries_total'), r.sessions[0]?.status]).toEqual([1, 'working']);
    expect((await replayLines([...rows, { type: 'turn.failed' }])).sessions[0]?.stall_reason).toBe('failed');
  });

  test('counts each kind of tool, whether or not its start was printed, and nothing else as one', async () => {
    const item = (type: string, id: string, kind: string, fields = {}) => ({
      type,
      item: { id, type: kind, ...fields },
    });
    const done = (id: string, kind: string, fields = {}) => item('item.completed', id, kind, fields);
    const ran = (id: string, kind: string, fields: object) => [
      item('item.started', id, kind, { ...fields, status: 'in_progress', exit_code: null }),
      done(id, kind, fields),
    ];
    const r = await replayLines([
      ...started,
      ...['item.started', 'item.updated', 'item.completed'].map((type) => item(type, 'plan', 'todo_list')),
      ...ran('a', 'command_execution', { status: 'completed', exit_code: 0 }),
      ...ran('b', 'command_execution', { status: 'failed', exit_code: 2 }),
      ...ran('c', 'mcp_tool_call', { server: 'stock', tool: 'count', status: 'completed' }),
      ...ran('d', 'mcp_tool_call', { server: 'stock', tool: 'count', arguments: null, status: 'failed' }),
      done('e', 'file_change', { status: 'completed' }),
      done('f', 'file_change', { status: 'failed' }),
      done('g', 'web_search'),
      ...['reasoning', 'agent_message', 'error'].map((kind) => done(kind, kind)),
      { type: 'turn.completed', usage: { input_tokens: 900, cached_input_tokens: 300, output_tokens: 40 } },
      { type: 'turn.started' },
      { type: 'turn.failed' },
      { type: 'error', message: 'The run failed.' },
    ]);
    expect(tokensIn(r)).toEqual([600, 300, 0, 40]);
    expect([r.sum('agent_tool_calls_total'), r.sum('agent_tool_failures_total')]).toEqual([7, 3]);
    expect(r.sessions).toMatchObject([{ status: 'stalled', stall_reason: 'failed' }]);
  });

  test('reads on past messages with phases, a subagent and an item of a new kind', async () => {
    const items = [
      { type: 'agent_message', phase: 'commentary' },
      { type: 'collab_tool_call', tool: 'spawn_agent', receiver_thread_ids: ['child'], status: 'completed' },
      { type: 'not_invented_yet' },
      { type: 'agent_message', phase: 'final_answer' },
    ].map((item, i) => ({ type: 'item.completed', item: { id: `item_${i}`, ...item } }));
    const r = await replayLines([...started, ...items, completed(70)]);
    expect(tokensIn(r)).toEqual([70, 0, 0, 0]);
    expect(r.sessions).toMatchObject([{ status: 'idle' }]);
  });

  test('ends the turn even if its total is nonsense', async () => {
    const r = await replayLines([...started, completed(-1)]);
    expect([r.sum('model_tokens_total'), r.stats.unknownRecords, r.sessions[0]?.status]).toEqual([0, 1, 'idle']);
  });
});

describe('exec output beside the rollout', () => {
  test.each(['fork', 'subagent'])('adds nothing to the recorded %s', async (name) => {
    const folder = fixture(`recordings/codex/${name}`);
    const alone = counters(await replay(rolloutsIn(folder)));
    expect(counters(await replay([join(folder, 'exec-1.jsonl'), folder]))).toEqual(alone);
  });

  const command = { id: 'item_0', type: 'command_execution' };
  const wait = { id: 'item_1', type: 'collab_tool_call', tool: 'wait' };
  const printed = [
    ...started,
    { type: 'item.started', item: command },
    { type: 'item.completed', item: { ...command, status: 'failed' } },
    { type: 'item.started', item: wait },
    { type: 'item.completed', item: wait },
    completed(300),
  ];
  const written = [
    ...opening(),
    call(1, 'a', 'exec_command'),
    record(1, 'one', usage(100)),
    output(2, 'a', 'Process exited with code 1'),
    call(3, 'b', 'wait_agent'),
    record(3, 'two', usage(200)),
    output(4, 'b'),
    complete(5),
  ];

  test.each(printed.map((_, i) => i + 1))('counts once in a live run, with %i lines printed first', (ahead) => {
    const state = newState(defaultConfig());
    const feed = (decoder: RecordDecoder, rows: object[]) => {
      for (const row of rows) decoder.line(Buffer.from(JSON.stringify(row)), { line: 0, offset: 0 });
      for (const event of completeLive(decoder.take(), at(6), at(6))) fold(state, event);
    };
    const exec = new RecordDecoder({ session: 'exec' });
    const rollout = new RecordDecoder({ session: 'rollout' });
    feed(exec, printed.slice(0, ahead));
    feed(rollout, written.slice(0, -1));
    feed(exec, printed.slice(ahead));
    feed(rollout, written.slice(-1));

    const totals: Record<string, number> = {};
    for (const [key, value] of state.totals.series.entries()) {
      const [name = ''] = key.split('\n');
      totals[name] = (totals[name] ?? 0) + Number(value);
    }
    expect(totals).toMatchObject({
      model_calls_total: 2,
      model_tokens_total: 300,
      agent_turns_total: 1,
      agent_tool_calls_total: 2,
      agent_tool_failures_total: 1,
      parked_spans_total: 1,
      parked_spans_woken_total: 1,
    });
    expect(totals.parked_spans_abandoned_total).toBeUndefined();
    expect([...state.sessions.values()]).toMatchObject([{ turn: undefined, tools: [], parks: [] }]);
  });
});
