import { describe, expect, test } from 'vitest';
import {
  call,
  DAY,
  fleet,
  HOUR,
  type Line,
  launched,
  parked,
  pull,
  START,
  sessionEnded,
  tool,
  turnEnded,
} from './support.ts';

const T = 'turn_started';
const ASK = 'input_requested';
const failed = turnEnded({ outcome: 'failed' });
const cron = parked({ kind: 'cron', deadline_seconds: 300 });
const background = parked({ kind: 'background', deadline_seconds: 300 });
const draft = pull({ draft: true });
const approved = pull({ review: 'approved', url: 'https://github.com/acme/app/pull/8' });

type Case = [name: string, lines: Line[], at: number, expected: string];
const check = (_name: string, lines: Line[], at: number, expected: string) =>
  expect(fleet(...lines).statusAt(at)).toBe(expected);

describe('each rule', () => {
  test.each<Case>([
    ['a clean end', [T, sessionEnded({ outcome: 'completed' })], 900, 'idle'],
    ['a cancelled session', [T, sessionEnded({ outcome: 'interrupted' })], 900, 'idle'],
    ['an end with no outcome', [T, 'session_ended'], 900, 'idle'],
    ['an end in failure', [sessionEnded({ outcome: 'failed' })], 0, 'stalled:failed'],
    ['a kill in mid-turn', [T, sessionEnded({ killed: true })], 0, 'stalled:died'],
    ['an unanswered question, hours later', [T, ASK], 11 * HOUR, 'needs_input'],
    ['a question outside a turn', [ASK], 0, 'needs_input'],
    ['a launch within the boot grace', [launched()], 119, 'idle'],
    ['a launch past the boot grace', [launched()], 120, 'stalled:never_booted'],
    ['a launch that showed life', [launched(), 'heartbeat'], 900, 'idle'],
    ['a start that was given no work', ['session_started'], 900, 'idle'],
    ['a second launch that shows no life', [T, 'turn_ended', launched({ at: 60 })], 180, 'stalled:never_booted'],
    ['a launch reported after its first life', [call({ at: 5 }), launched({ at: 0 })], 900, 'idle'],
    ['a wake within its grace', [cron], 359, 'working'],
    ['a wake past its grace', [cron], 360, 'stalled:park_overdue'],
    ['a wake with an event since its deadline', [cron, { type: 'heartbeat', at: 301 }], 360, 'idle'],
    ['a wake that was not announced', [cron, { type: T, at: 301 }, turnEnded({ at: 310 })], 310, 'idle'],
    ['a turn short of the hang timeout', [T], 599, 'working'],
    ['a turn at the hang timeout', [T], 600, 'stalled:hung'],
    ['a hung turn that moves again', [T, call({ at: 700 })], 700, 'working'],
    ['a turn whose subagent works', [T, call({ at: 500, subagent: 'a' })], 900, 'working'],
    ['a turn whose subagent has finished', [T, turnEnded({ subagent: 'a' })], 1, 'working'],
    ['a turn from a source that is silent inside turns', [{ type: T, silent: true }], 900, 'working'],
    ['a turn with only pull request news', [T, pull({ at: 500 })], 600, 'stalled:hung'],
    ['a failed turn', [T, failed], 0, 'stalled:failed'],
    ['a failed turn whose end is reported again', [T, failed, 'turn_ended'], 0, 'stalled:failed'],
    ['a failed turn and then a good one', [T, failed, T, 'turn_ended'], 0, 'idle'],
    ['an interrupted turn', [T, turnEnded({ outcome: 'interrupted' })], 900, 'idle'],
    ['background work', [background], 300, 'working'],
    ['lapsed background work', [background], 360, 'idle'],
    ['an unfinished pull request', [draft], 0, 'stalled:unfinished_pr'],
    ['a clean pull request', [approved], 0, 'ready'],
    ['a bare pull request', [pull()], 0, 'idle'],
    ['calls outside any turn', [call()], 900, 'idle'],
  ])('%s', check);
});

describe('the order of the rules', () => {
  test.each<Case>([
    ['an end outranks everything left open', [T, ASK, cron, draft, 'session_ended'], 900, 'idle'],
    ['a clean end outranks a failed turn', [T, failed, sessionEnded({ outcome: 'completed' })], 0, 'idle'],
    ['death outranks a question', [T, ASK, sessionEnded({ killed: true })], 0, 'stalled:died'],
    ['a question outranks a silent launch', [ASK, launched({ at: 1 })], 900, 'needs_input'],
    ['a question outranks an overdue wake', [T, cron, ASK], 900, 'needs_input'],
    ['a silent launch outranks an overdue wake', [cron, launched({ at: 1 })], 900, 'stalled:never_booted'],
    ['an overdue wake outranks a hang', [T, parked({ deadline_seconds: 60 })], 900, 'stalled:park_overdue'],
    ['a hang outranks a wake ahead', [T, parked({ kind: 'cron', deadline_seconds: DAY })], 600, 'stalled:hung'],
    ['a turn outranks a pull request', [draft, T], 0, 'working'],
    ['a wake ahead outranks a failed turn', [T, cron, failed], 0, 'working'],
    ['a failed turn outranks background work', [T, background, failed], 0, 'stalled:failed'],
    ['background work outranks a pull request', [draft, background], 0, 'working'],
    ['the worst pull request wins', [approved, draft], 0, 'stalled:unfinished_pr'],
    ['a clean pull request outranks a bare one', [pull(), approved], 0, 'ready'],
  ])('%s', check);
});

describe('a process that is gone', () => {
  test.each<[string, Line[], string]>([
    ['with a turn open', [T], 'stalled:died'],
    ['with a wake promised', [cron], 'stalled:died'],
    ['before its first sign of life', [launched()], 'stalled:died'],
    ['with only background work', [background], 'idle'],
    ['with nothing owed', [T, 'turn_ended', draft], 'idle'],
    ['after a failed turn', [T, failed], 'stalled:failed'],
    ['after a failed turn that a person saw', [{ type: 'session_started', mode: 'interactive' }, T, failed], 'idle'],
  ])('%s', (_name, lines, expected) => {
    const world = fleet(...lines).probing({ process: 'gone' });
    expect([world.statusAt(10), world.statusAt(900)]).toEqual([expected, expected]);
  });

  test('stays dead when the probe can no longer tell', () => {
    const world = fleet(T).probing({ process: 'gone' }).at(10);
    expect(world.probing({}).statusAt(20)).toBe('stalled:died');
  });

  test('is idle once a new process takes the session up', () => {
    const world = fleet({ type: 'session_started', pid: 1 }, T, cron).probing({ process: 'gone' }).at(10);
    world.post({ type: 'session_started', pid: 2, at: 20 }).probing({ process: 'alive' });
    expect(world.statusAt(900)).toBe('idle');
    expect(world.total('agent_turns_total', { outcome: 'interrupted' })).toBe(1);
  });
});

describe('the end of a session', () => {
  test.each<Case>([
    ['with no outcome, after a failed turn', [T, failed, 'session_ended'], 0, 'stalled:failed'],
    ['is undone by a later turn', [sessionEnded({ outcome: 'failed' }), { type: T, at: 5 }], 5, 'working'],
    ['is ignored if it came before the open turn', [{ type: T, at: 5 }, sessionEnded({ at: 1 })], 5, 'working'],
    ['is ignored from an earlier process', [launched({ pid: 2 }), T, sessionEnded({ pid: 1 })], 0, 'working'],
  ])('%s', check);

  test('a dismissal holds through heartbeats, until real work', () => {
    const world = fleet(T).at(700);
    for (const session of world.state.sessions.values()) session.dismissedAt = world.moment.now;
    expect(world.post({ type: 'heartbeat', at: 710 }).statusAt(710)).toBe('idle');
    expect(world.post(call({ at: 720 })).statusAt(720)).toBe('working');
  });
});

describe('requests', () => {
  const ask = (request: string, more = {}) => ({ type: ASK, request, ...more });
  const answer = (request: string) => ({ type: 'input_resolved', request });
  test.each<Case>([
    ['one of two answered', [T, ask('a'), ask('b'), answer('b')], 0, 'needs_input'],
    ['both answered', [T, ask('a'), ask('b'), answer('b'), answer('a')], 0, 'working'],
    ['an answer that names none', [T, ask('a'), ask('b'), 'input_resolved'], 0, 'working'],
    ['other work goes on', [T, ASK, tool(), { type: 'tool_ended', call: 'c' }, call()], 0, 'needs_input'],
    ['its own tool ends', [T, ask('a', { call: 'c' }), { type: 'tool_ended', call: 'c' }], 0, 'working'],
    ['the turn ends', [T, ASK, 'turn_ended'], 0, 'idle'],
    ['asked after the turn', [T, 'turn_ended', ASK], 0, 'needs_input'],
    ['answered by the next prompt', [ASK, T], 0, 'working'],
    ['read after the end of its turn', [T, turnEnded({ at: 9 }), { type: ASK, at: 5 }], 9, 'idle'],
    ['silence starts at the answer', [T, ASK, { type: 'input_resolved', at: HOUR }], HOUR + 599, 'working'],
    ['the agent says that it waits', [T, { type: 'activity', state: 'permission' }], 900, 'needs_input'],
    ['the agent says that it moved on', [T, ASK, { type: 'activity', state: 'busy', at: 1 }], 1, 'working'],
    ['the agent says that it is idle', [T, { type: 'activity', state: 'idle', at: 1 }], 900, 'idle'],
  ])('%s', check);
});

describe('pull requests', () => {
  test.each([
    [{ draft: true, review: 'approved' }, 'unfinished'],
    [{ ci: 'failing', merge: 'ready' }, 'unfinished'],
    [{ review: 'changes_requested' }, 'unfinished'],
    [{ merge: 'conflicting', review: 'approved' }, 'unfinished'],
    [{ merge: 'ready' }, 'clean'],
    [{ review: 'approved' }, 'clean'],
    [{ review: 'required', ci: 'pending' }, 'clean'],
    [{ state: 'open', ci: 'passing', merge: 'unknown' }, 'open'],
    [{ state: 'merged', ci: 'failing' }, 'merged'],
    [{ state: 'closed', draft: true }, 'closed'],
  ])('%j is %s', (facts, bucket) => {
    expect(fleet(pull(facts)).view.pull_requests).toMatchObject([{ repo: 'acme/app', number: '7', bucket }]);
  });

  test('facts that an update leaves out keep their value, and older news is ignored', () => {
    const world = fleet(pull({ ci: 'failing', review: 'approved' }), pull({ ci: 'passing', at: 9 }));
    expect(world.post(pull({ ci: 'failing', at: 5 })).statusAt(9)).toBe('ready');
  });

  test('two spellings of an address are one pull request, without credentials', () => {
    const { view } = fleet(pull({ url: 'https://me:secret@github.com/acme/app/pull/7/files?w=1' }), pull());
    expect(view.pull_requests.map(({ url }) => url)).toEqual(['https://github.com/acme/app/pull/7']);
  });
});

describe('turns', () => {
  test('a turn that another replaces was interrupted', () => {
    const world = fleet(T, T, 'turn_ended', 'turn_ended');
    expect(world.total('agent_turns_total', { outcome: 'interrupted' })).toBe(1);
    expect(world.total('agent_turns_total', { outcome: 'completed' })).toBe(1);
  });

  test('a source that reports only ends has each one counted', () => {
    const world = fleet('turn_ended', turnEnded({ at: 50 }), turnEnded({ at: 90, outcome: 'failed' }));
    expect(world.total('agent_turns_total')).toBe(3);
    expect(world.at(100).view).toMatchObject({ stall_reason: 'failed', status_since: START + 90 });
  });

  test('a turn that two channels report counts once', () => {
    const world = fleet({ type: T, fallback: true }, T, turnEnded({ fallback: true }), 'turn_ended');
    expect(world.total('agent_turns_total')).toBe(1);
  });

  test('progress is a turn start, an answer or a call, and nothing else', () => {
    const world = fleet(T, call({ at: 5 }), tool({ at: 6 }), { type: 'model_retry', at: 7 }, { type: ASK, at: 8 });
    expect(world.view).toMatchObject({ progress: START + 5, last_event: START + 8 });
    expect(world.post({ type: 'input_resolved', at: 9 }).view.progress).toBe(START + 9);
  });
});
