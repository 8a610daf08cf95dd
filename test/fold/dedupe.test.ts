import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fold } from '../../src/fold/fold.ts';
import { call, Fleet, type Line, parked, START, tool, turnEnded } from './support.ts';

/** Folds events as they are. The native decoder would tie each id to its session, where a fork's files do not. */
class DirectFleet extends Fleet {
  override post(...lines: Line[]) {
    for (const line of lines) {
      const { at = this.now, arrivedAt, ...fields } = typeof line === 'string' ? { type: line } : line;
      this.now = Math.max(this.now, at);
      fold(this.state, { session: 's', agent: 'native', time: (START + at) * 1000, ...fields }, arrivedAt);
    }
    return this;
  }
}
const fleet = (...lines: Line[]) => new DirectFleet().post(...lines);

type Event = Exclude<Line, string>;
const fallback = (event: Event) => ({ ...event, fallback: true });
const delayed = (event: Event) => ({ ...event, delayed: true });
const mayWait = (event: Event) => ({ ...event, arrivedAt: 0 });
const stated = (usd: number) => ({ type: 'cost', usd_by_model: { listed: usd } });
const named = { type: 'session_info', project: 'shop' };
const inFork = (event: Event) => ({ ...event, session: 'other' });
const started = (fields = {}) => ({ type: 'turn_started', ...fields });
const toolEnded = (fields = {}) => ({ type: 'tool_ended', call: 'c', outcome: 'error', ...fields });
const answer = { type: 'input_resolved' };
const FULL_TURN = [started(), turnEnded()];

/** Which of the table's columns the event is seen to act on, a minute after the lines before it. */
function effectsOf(before: Line[], event: Event) {
  const world = fleet('session_started', ...before);
  const { state } = world;
  const key = 'native\ns';
  // Unlisted, so that listing shows.
  state.forgotten.set(key, state.sessions.get(key));
  state.sessions.delete(key);
  const look = () => {
    const session = state.sessions.get(key) ?? state.forgotten.get(key);
    return {
      counts: JSON.stringify([...state.totals.series]),
      moves: JSON.stringify([session.turn, session.tools, session.parks, session.requests, session.progressAt]),
      heartbeat: session.lastHeartbeatAt,
      life: session.lastSolidAt,
      lists: state.sessions.has(key),
      waits: state.waiting.size,
    };
  };
  const earlier = look();
  world.post({ ...event, at: 60 });
  const later = look();
  return Object.keys(later)
    .filter((column) => later[column] !== earlier[column])
    .join(' ');
}

const ALL = 'counts moves life lists';
const UNCOUNTED = 'moves life lists';
const NOTHING = '';

const ROWS: [row: number, name: string, before: Line[], event: Event, effects: string][] = [
  [1, 'a delayed call with no project', [], mayWait(delayed(call())), 'waits'],
  [1, 'a delayed call that the full channel may yet tell of', [named, started()], mayWait(delayed(call())), 'waits'],
  [1, "a fallback's call with no model", [], mayWait(fallback(call())), 'waits'],
  [1, "a call with no model in a fallback's turn", [fallback(started())], mayWait(call()), 'waits'],
  [2, "a fallback's repeat", [started(), fallback(tool({ id: '1' }))], fallback(tool({ id: '1' })), NOTHING],
  [3, 'a delayed answer with nothing asked', [], delayed(answer), NOTHING],
  [4, 'a delayed event beside a full channel', [started()], delayed(tool()), NOTHING],
  [4, "a fallback's delayed call beside a full channel", [started()], delayed(fallback(call())), NOTHING],
  [5, 'a fallback between turns', FULL_TURN, fallback(tool()), NOTHING],
  [6, 'a fallback ends its tool', [fallback(tool()), started()], fallback(toolEnded()), 'moves heartbeat lists'],
  [
    6,
    'a fallback ends its park',
    [fallback(parked({ park: 'p' })), started()],
    fallback({ type: 'woken', park: 'p' }),
    'moves heartbeat lists',
  ],
  [7, "a fallback's call within a turn", [started()], fallback(call()), 'heartbeat lists'],
  [7, "a fallback's end that has an id", [started(), tool()], fallback(toolEnded({ id: '1' })), 'heartbeat lists'],
  [8, 'a delayed call that no id can join', [call({ unjoined: true })], delayed(call({ id: '1' })), NOTHING],
  [9, 'a repeated call', [call({ id: '1', output: 5 })], call({ id: '1', output: 5 }), NOTHING],
  [
    10,
    'a delayed call that is known by its alias',
    [call({ id: '1', alias: '2' })],
    delayed(call({ id: '2' })),
    NOTHING,
  ],
  [11, 'a delayed call beside a full channel', [started()], delayed(call({ id: '1' })), 'counts'],
  [
    11,
    'a delayed auxiliary call, though others cannot be joined',
    [started(), call({ unjoined: true })],
    delayed(call({ id: '1', role: 'auxiliary' })),
    'counts',
  ],
  [
    11,
    'a delayed auxiliary call, which need not wait',
    [named, started()],
    mayWait(delayed(call({ role: 'auxiliary', model: 'm' }))),
    'counts',
  ],
  [
    11,
    'a delayed call that has grown, though others cannot be joined',
    [started(), call({ unjoined: true }), call({ id: '1' })],
    delayed(call({ id: '1', output: 5 })),
    'counts',
  ],
  [12, 'a call that another session counted', [inFork(call({ id: '1' }))], call({ id: '1' }), UNCOUNTED],
  [12, 'a call that a delayed report counted', [delayed(call({ id: '1' }))], call({ id: '1' }), UNCOUNTED],
  [12, 'a call that another channel counted', [call({ channel: 'a' })], call({ channel: 'b' }), UNCOUNTED],
  [13, 'a new call', [], call({ id: '1' }), ALL],
  [13, 'a call that has grown', [call({ id: '1', output: 5 })], call({ id: '1', output: 6 }), ALL],
  [13, 'a delayed call with no full channel', [], delayed(call({ id: '1' })), ALL],
  [13, 'a call whose id only row 7 has met', [started(), fallback(call({ id: '1' }))], call({ id: '1' }), ALL],
  [13, "a full channel's call with no model, which does not wait", [], mayWait(call()), ALL],
  [14, 'a repeated event', [tool({ id: '1' }), toolEnded()], tool({ id: '1' }), NOTHING],
  [15, 'an event that another session counted', [inFork(tool({ id: '1' }))], tool({ id: '1' }), UNCOUNTED],
  [16, 'a stated cost', [], stated(1), 'counts lists'],
  [16, 'a stated cost that the calls have covered', [call({ model: 'listed', input: 1024 })], stated(1), 'lists'],
  [17, 'a fallback with no full channel', [], fallback(tool()), ALL],
  [17, 'a fallback whose count waits', [], mayWait(fallback(tool())), `${UNCOUNTED} waits`],
  [17, "a fallback's tally", [], mayWait(fallback({ type: 'tally', id: '1', tool_calls: 1 })), 'life lists waits'],
  [18, 'the full channel repeats a fallback', [fallback(tool()), started()], tool({ call: 'd' }), UNCOUNTED],
  [18, 'the full channel passes a fallback', [fallback(tool()), tool({ call: 'd' })], tool({ call: 'e' }), ALL],
  [19, 'a new event', [], tool({ id: '1' }), ALL],
  [19, "a fallback's event with an id", [], fallback(tool({ id: '1' })), ALL],
  [19, 'a delayed answer to an open request', [started(), 'input_requested'], delayed(answer), UNCOUNTED],
];

describe('the decision table', () => {
  test.each(ROWS)('row %i: %s', (_row, _name, before, event, effects) => {
    expect(effectsOf(before, event)).toBe(effects);
  });

  test('has a case for every row', () => {
    const source = readFileSync(new URL('../../src/fold/dedupe/decide.ts', import.meta.url), 'utf8');
    const numbers = [...source.matchAll(/\/\/ (\d+)\. /g)].map(([, number]) => Number(number));
    expect([...new Set(ROWS.map(([row]) => row))]).toEqual(numbers);
  });
});

describe('a handover', () => {
  test('counts the work that both channels tell of once', () => {
    const work = (name: string) => [
      ...[tool({ call: name }), toolEnded({ call: name }), { type: 'model_retry' }],
      ...[parked({ park: name }), { type: 'woken', park: name }],
    ];
    const world = fleet(...work('a').map(fallback), started(), ...work('b'));
    const counters = ['agent_tool_calls_total', 'agent_tool_failures_total', 'model_retries_total'] as const;
    expect(counters.map((name) => world.total(name))).toEqual([1, 1, 1]);
    expect(world.spans).toEqual({ begun: 1, woken: 1, abandoned: 0 });
  });

  const turn = (from: number, to: number, fields = {}) => [started({ at: from, ...fields }), turnEnded({ at: to })];
  const early = (from: number, to: number, fields = {}) => turn(from, to, fields).map(fallback);
  test.each<[string, Line[], number]>([
    ['the full channel takes over an open turn', [fallback(started({ at: 1 })), ...turn(2, 9)], 1],
    ['the full channel repeats a turn that is over', [...early(1, 9), ...turn(2, 8)], 1],
    ['the full channel repeats two turns', [...early(1, 9), ...early(11, 19), ...turn(2, 8), ...turn(12, 18)], 2],
    ['the full channel knows an earlier turn too', [...early(11, 19), ...turn(2, 8), ...turn(12, 18)], 2],
    ['the full channel goes on to a new turn', [...early(1, 9), ...turn(2, 8), ...turn(12, 18)], 2],
    ['a silent fallback repeats another fallback', [...early(1, 9), ...early(2, 9, { silent: true })], 1],
    ['a fallback repeats a silent one', [...early(1, 9, { silent: true }), ...early(2, 8)], 1],
    [
      "a fallback's earlier run is read late",
      [...early(11, 19), ...early(1, 9)].map((each, id) => ({ ...each, id: `${id}` })),
      2,
    ],
    ['an earlier turn is read late', [...turn(11, 19), ...turn(1, 9)], 2],
    ['an end is reported twice', [...turn(1, 9), turnEnded()], 1],
    ['a source reports only ends', [turnEnded(), turnEnded()], 2],
    [
      "a fork's copied history is not set off against its fallback's turn",
      [inFork(turnEnded({ id: '1', at: 5 })), ...early(11, 19), turnEnded({ id: '1', at: 5 }), ...turn(12, 18)],
      2,
    ],
  ])('counts each turn once when %s', (_name, lines, turns) => {
    expect(fleet(...lines).total('agent_turns_total')).toBe(turns);
  });

  test("keeps the earlier start of a turn, and the full channel's word on silence", () => {
    const world = fleet(fallback(started({ at: 1, silent: true })), started({ at: 2 }));
    expect(world.at(3).view.status_since).toBe(START + 1);
    expect(world.statusAt(602)).toBe('stalled:hung');
  });
});

describe('a delayed report', () => {
  test('gives the context only until another kind does, whatever their times', () => {
    const world = fleet(delayed(call({ input: 9, at: 20 })));
    expect(world.view.context_tokens).toBe(9);
    expect(world.post(call({ input: 5, at: 10 }), delayed(call({ input: 7, at: 30 }))).view.context_tokens).toBe(5);
  });

  test('does not answer a request that was made again after it', () => {
    const asked = (at: number) => ({ type: 'input_requested', at });
    const statusAfter = (event: Event) => fleet(started(), asked(1), asked(9), { ...event, at: 5 }).statusAt(10);
    expect([statusAfter(delayed(answer)), statusAfter(answer)]).toEqual(['needs_input', 'working']);
  });

  test('is priced by the table, so that the order of channels does not change the cost', () => {
    const own = call({ id: '1', model: 'listed', input: 1024 });
    const late = delayed({ ...own, cost_usd: 3 });
    expect([fleet(own, late), fleet(late, own)].map((world) => world.total('model_cost_usd_total'))).toEqual([1, 1]);
  });
});

describe('channels that no id joins', () => {
  test('are compared over the thread that they name', () => {
    const calls = (thread?: string) =>
      fleet(call({ channel: 'a' }), inFork(call({ channel: 'b', thread }))).total('model_calls_total');
    expect([calls('s'), calls()]).toEqual([1, 2]);
  });

  test('are compared by the whole prompt where they split it differently', () => {
    const tokens = (whole_prompt: boolean) =>
      fleet(
        call({ channel: 'a', whole_prompt, input: 100 }),
        call({ channel: 'b', whole_prompt, input: 10, cache_read: 95 }),
      ).total('model_tokens_total');
    expect([tokens(true), tokens(false)]).toEqual([105, 195]);
  });

  test('hold an auxiliary call in the sums of every thread that reports it', () => {
    const auxiliary = (thread: string) => call({ id: '1', role: 'auxiliary', channel: 'a', thread });
    const world = fleet(auxiliary('t'), auxiliary('u'), call({ channel: 'b', thread: 'u' }));
    expect(world.total('model_calls_total')).toBe(1);
  });
});
