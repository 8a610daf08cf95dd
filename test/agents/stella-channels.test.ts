import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BadRecord, type Channel } from '../../src/agents/kit/agent.ts';
import type { JsonObject } from '../../src/agents/kit/json.ts';
import { stella } from '../../src/agents/stella/index.ts';
import { registry } from '../../src/agents/stella/registry.ts';
import type { DecodedEvent } from '../../src/events/event.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { append, scratchFolder } from '../support/files.ts';
import { replay, replayLines } from '../support/replay.ts';
import * as s from './stella-support.ts';

const JOURNAL = `sessions/${s.SESSION}/journal.jsonl`;
const STDOUT = `sessions/${s.SESSION}/stdout.log`;
const ENTRY = `sessions/${s.SESSION}.json`;
const work = [s.usage(), s.toolStart(), s.toolResult()];
const turn = [s.prompt, ...work.map((event) => s.lane(event))];

function folderOf(files: Record<string, (object | string)[]>) {
  const folder = scratchFolder();
  for (const [name, records] of Object.entries(files)) append(join(folder, name), records);
  return folder;
}

describe('the journal', () => {
  const read = (records: (object | string)[]) => replayLines(records, { name: JOURNAL });

  it('is one session, named by its folder, with other lanes as its subagents', async () => {
    const side = [s.usage({ input_tokens: 6001 }), s.toolStart(), s.end('run_complete')].map((e) => s.lane(e, 'w-1'));
    const r = await read([
      { type: 'pipeline', on: true },
      ...turn,
      '{"type":"ev',
      ...side,
      s.laneStatus('failed', 'w-1'),
    ]);
    expect(r.sessions).toMatchObject([{ id: s.SESSION, mode: 'interactive', status: 'working', context_tokens: 7300 }]);
    expect([r.sum('model_calls_total', { role: 'subagent' }), r.sum('agent_tool_calls_total')]).toEqual([1, 2]);
    expect(r.stats).toMatchObject({ badLines: 1, unknownRecords: 0 });
  });

  it.each([
    ['a finished run', [s.lane(s.end('run_complete')), s.laneStatus('done')], 'idle'],
    ['a prompt that needed no model', [s.laneStatus('done'), s.prompt, s.laneStatus('waiting_input')], 'idle'],
    ['a question', [s.lane({ type: 'ask_user', id: 'q' }), s.laneStatus('waiting_input')], 'needs_input'],
    ['a tool held for a person', [s.lane(s.toolStart()), s.laneStatus('waiting_input')], 'needs_input'],
    ['a tool let go', [s.lane(s.toolStart()), s.laneStatus('waiting_input'), s.laneStatus('running')], 'working'],
    ['a failure', [s.lane(s.fatal), s.laneStatus('done')], 'stalled'],
    ['a new prompt after a failure', [s.laneStatus('failed'), s.prompt], 'working'],
    ['a kill', [s.laneStatus('killed')], 'idle'],
    ['a reset', [{ type: 'session_reset', agent: 'lead' }], 'idle'],
  ])('reads %s, and leaves the session open', async (_name, rest, status) => {
    expect((await read([...turn, ...rest])).sessions).toMatchObject([{ status, ended: false }]);
  });

  it('counts once what stdout reports too', async () => {
    const r = await replay(folderOf({ [JOURNAL]: turn, [STDOUT]: s.timed(work) }));
    expect([r.sum('model_calls_total'), r.sum('agent_tool_calls_total'), r.sessions.length]).toEqual([1, 1, 1]);
  });
});

describe('the registry', () => {
  it.each([
    ['in_progress', { status: 'stalled', stall_reason: 'hung' }],
    ['needs_input', { status: 'needs_input' }],
    ['paused', { status: 'idle', ended: false }],
    ['cancelled', { status: 'idle', ended: true }],
    ['complete', { status: 'idle', ended: true }],
    ['error', { status: 'stalled', stall_reason: 'failed' }],
  ])('reads %s beside a silent open turn', async (status, expected) => {
    const home = folderOf({ [ENTRY]: [s.entry(status, { supervisor: { pgid: 9 } })], [STDOUT]: s.timed(work) });
    const r = await replay(home, { at: s.T0 + 30 * s.MINUTE });
    expect(r.sessions).toMatchObject([{ id: s.SESSION, project: 'shop', mode: 'headless', ...expected }]);
    expect([...r.state.sessions.values()][0]?.process?.pid).toBe(4242);
  });

  it('does not take a live session between turns for a hung one', async () => {
    const home = folderOf({ [ENTRY]: [s.entry('in_progress')], [JOURNAL]: [...turn, s.laneStatus('done')] });
    expect((await replay(home, { at: s.T0 + 50 * s.MINUTE })).sessions).toMatchObject([{ status: 'idle' }]);
  });

  // Each version of the file becomes native events, which are replayed among those of a turn.
  function versions(rows: JsonObject[], isRemoved = false) {
    const events: DecodedEvent[] = [];
    const state = registry.start({ session: 'unused' });
    for (const row of rows) registry.decode(row, state, (event) => events.push(event));
    if (isRemoved) registry.removed?.(state, (event) => events.push(event));
    return [{ type: 'turn_started', session: s.SESSION, time: s.T0 }, ...events];
  }
  const later = { updated_at_ms: s.T0 + 40 * s.MINUTE };

  it.each(['needs_input', 'paused'])('lifts %s with a fresh clock, and opens no turn of its own', async (wait) => {
    const events = versions([s.entry(wait), s.entry('in_progress', later)]);
    const ended = { type: 'turn_ended', session: s.SESSION, time: s.T0 + 39 * s.MINUTE };
    expect((await replayLines(events, { at: s.T0 + 45 * s.MINUTE })).sessions[0]?.status).toBe('working');
    expect((await replayLines([...events, ended], { at: s.T0 + 90 * s.MINUTE })).sessions[0]?.status).toBe('idle');
  });

  it('follows a session into the process that resumes it', async () => {
    const r = await replayLines(versions([s.entry('error'), s.entry('in_progress', { ...later, pid: 77 })]));
    expect([...r.state.sessions.values()]).toMatchObject([{ ended: undefined, process: { pid: 77 } }]);
  });

  it('ends a session whose entry is deleted', async () => {
    expect((await replayLines(versions([s.entry('in_progress')], true))).sessions[0]?.ended).toBe(true);
  });
});

describe('the server', () => {
  const tally = { stages: 2, model_calls: 3, retries: 1, tool_calls: 4, tools_failed: 1, loop_detections: 0 };
  const parks = { parked_spans: 2, parked_spans_woken: 1, parked_polls: 5, parked_deadline_secs: 90 };
  const settled = (fields = {}) =>
    s.served('turn_settled', { outcome: 'completed', duration_ms: 900, tally, ...fields });
  const frames = (events: object[]) => [
    ...events.map((event, i) => ({ seq: i + 1, type: 'event', event })),
    { seq: events.length + 1, type: 'turn_complete', outcome: { status: 'completed', cost_usd: 0.25 } },
  ];

  it("adds a settled turn's tally once, and invents no tokens", async () => {
    const log = s.timed([s.served('listening'), s.served('turn_created'), settled({ tally: { ...tally, ...parks } })]);
    const r = await replayLines([...log, ...log.slice(2)]);
    const names = ['model_calls', 'model_retries', 'agent_tool_calls', 'agent_tool_failures', 'agent_stages'];
    expect(names.map((name) => r.sum(`${name}_total`))).toEqual([3, 1, 4, 1, 2]);
    const parkNames = ['spans', 'spans_woken', 'spans_abandoned', 'polls', 'deadline_secs'];
    expect(parkNames.map((name) => r.sum(`parked_${name}_total`))).toEqual([2, 1, 1, 5, 90]);
    expect(r.value('model_tokens_total')).toBeUndefined();
    expect(r.sum('agent_turns_total')).toBe(1);
    expect(r.sessions).toMatchObject([{ status: 'idle' }]);
  });

  it.each([
    ['silence', [], { status: 'working' }],
    ['an abort', [settled({ outcome: 'aborted' })], { status: 'idle' }],
    ['a reclaimed turn', [s.served('turn_reclaimed')], { status: 'idle' }],
    [
      'a host that timed out',
      [s.served('reverse_timed_out'), settled({ outcome: 'aborted' })],
      { stall_reason: 'failed' },
    ],
    ['a restart in mid-turn', [s.served('listening')], { stall_reason: 'died' }],
  ])('reads %s in the log', async (_name, rest, expected) => {
    const r = await replayLines(s.timed([s.served('turn_created'), ...rest]), { at: s.T0 + 40 * s.MINUTE });
    expect(r.sessions).toMatchObject([expected]);
  });

  it('reads forwarded frames, without those that a reconnection repeats', async () => {
    const one = frames([...work, s.end('turn_complete')]);
    const sent = [...one.slice(0, 2), ...one, ...one.slice(2), ...one];
    const r = await replayLines(sent.flatMap((frame) => [`id: ${frame.seq}`, `data: ${JSON.stringify(frame)}`, '']));
    expect(['model_calls', 'agent_tool_calls', 'agent_turns'].map((name) => r.sum(`${name}_total`))).toEqual([2, 2, 2]);
    expect(r.sessions).toMatchObject([{ status: 'idle', ended: true }]);
  });

  it('does not take a held turn for a hung one', async () => {
    const held = [{ type: 'provider_request' }, { type: 'turn_held' }];
    const statusOf = async (records: object[]) =>
      (await replayLines(s.timed(records), { at: s.T0 + 30 * s.MINUTE })).sessions[0]?.status;
    expect([await statusOf(held), await statusOf([...held, { type: 'turn_released' }])]).toEqual(['idle', 'stalled']);
  });

  it("counts a turn once when its frames are forwarded under the turn's id", async () => {
    const log = s.timed([
      s.served('turn_created'),
      settled({ ts: s.T0 + 9000, tally: { model_calls: 1, tool_calls: 1 } }),
    ]);
    const folder = folderOf({ '0f1e2d3c4b5a.jsonl': s.timed(frames(work), s.T0 + 1), 'serve.log': log });
    const r = await replay([join(folder, '0f1e2d3c4b5a.jsonl'), join(folder, 'serve.log')]);
    expect(['model_calls', 'agent_tool_calls', 'agent_turns'].map((name) => r.sum(`${name}_total`))).toEqual([1, 1, 1]);
    expect(r.sessions).toHaveLength(1);
  });
});

describe('discovery', () => {
  it('prefers the data folder to the home variable, and keeps the default', () => {
    const homes = (env = {}) => stella.discovery?.homes('/u', env);
    expect(homes()).toEqual(['/u/.stella']);
    expect(homes({ STELLA_HOME: '/h' })).toEqual(['/h', '/u/.stella']);
    expect(homes({ STELLA_HOME: '/h', STELLA_DATA_DIR: '/d' })).toEqual(['/d', '/u/.stella']);
  });

  it('opens nothing but entries, journals and stdout', () => {
    const others = ['credentials.json', `${ENTRY}.tmp`, `sessions/${s.SESSION}/history.json`];
    const opened = [ENTRY, JOURNAL, STDOUT, ...others].filter((path) => stella.discovery?.files.test(path));
    expect(opened).toEqual([ENTRY, JOURNAL, STDOUT]);
  });
});

it.each(stella.channels)('turns junk in $name into valid events or a named bad record', (channel: Channel) => {
  const events = [...work, s.stage(), s.parked(), s.woken, s.child('started'), s.fatal, s.end('complete')];
  const more = ['pr', 'ask_user', 'hunk_review', 'compaction', 'retries_exhausted'].map((type) => ({ type }));
  const fields = ['ts', 'seq', 'id', 'pid', 'agent', 'event', 'call', 'call_id', 'output', 'phase', 'status', 'url'];
  const numbers = ['attempts', 'input_tokens', 'cost_usd', 'duration_ms', 'deadline_secs', 'tally', 'updated_at_ms'];
  const damage = fc.dictionary(fc.constantFrom(...fields, ...numbers), fc.jsonValue({ maxDepth: 1 }), { maxKeys: 3 });
  const damaged = (samples: object[]) =>
    fc.tuple(fc.constantFrom(...samples), damage).map(([a, b]) => ({ ...a, ...b }));
  const event = damaged([...events, ...more]);
  const others = [s.prompt, s.laneStatus('paused'), s.entry('needs_input'), s.entry('error'), s.served('turn_settled')];
  const record = fc.oneof(
    event,
    event.map((inner) => s.lane(inner)),
    damaged(others),
  );
  fc.assert(
    fc.property(fc.array(record, { maxLength: 20 }), (records) => {
      const state = channel.start({ session: 'junk' });
      for (const row of records) {
        const emitted: DecodedEvent[] = [];
        try {
          channel.recognises(row, { session: 'junk' });
          channel.decode(row, state, (decoded) => emitted.push(decoded));
        } catch (error) {
          expect(error).toBeInstanceOf(BadRecord);
        }
        for (const decoded of emitted) expect(eventSchema.safeParse(decoded).error).toBeUndefined();
      }
    }),
    { seed: 2, numRuns: 150 },
  );
});
