import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { whyOf } from '../../src/fold/why.ts';
import { type Fleet, fleet, launched, parked, pull, sessionEnded, tool, turnEnded } from './support.ts';

const T = 'turn_started';
const failure = (n: number) => [
  tool({ call: `c${n}`, tool: 'Bash', detail: 'make' }),
  { type: 'tool_ended', call: `c${n}`, outcome: 'error' },
];

function why(world: Fleet, seconds: number, failedProbes: string[] = []) {
  const [session] = world.at(seconds, { keepAll: true }).state.sessions.values();
  return whyOf(session, world.probes, world.moment, { failedProbes });
}

const CASES: [rule: number, words: string, world: Fleet, seconds?: number][] = [
  [1, 'has ended', fleet(T, sessionEnded())],
  [1, 'dismissed', fleet(T, 'session_dismissed')],
  [2, 'process is gone', fleet(T).probing({ process: 'gone' })],
  [2, 'in failure', fleet(T, sessionEnded({ outcome: 'failed' }))],
  [3, 'a question', fleet(T, 'input_requested')],
  [3, 'suspended', fleet(T).probing({ stopped: 'suspended' })],
  [4, 'no sign of life for 2 min', fleet(launched()), 200],
  [5, 'limit has reset', fleet(parked({ kind: 'quota', deadline_seconds: 60, needs_resume: true })), 200],
  [6, 'promised to wake', fleet(parked({ kind: 'wakeup', deadline_seconds: 60 })), 200],
  [7, 'inferred', fleet(T, tool({ may_ask: true })), 1000],
  [8, 'nothing excuses', fleet(T), 700],
  [8, 'probably interrupted', fleet({ type: 'session_started', hides_interrupts: true }, T), 700],
  [9, 'failed 10 times', fleet(T, ...Array.from({ length: 10 }, (_, n) => failure(n)).flat())],
  [10, 'A turn is open', fleet(T)],
  [10, 'on purpose', fleet(T, parked({ deadline_seconds: 3000 })), 700],
  [10, 'still computing', fleet(T, tool()).probing({ toolCpu: 1 }), 1000],
  [11, 'has waited', fleet(T, turnEnded(), 'wake_queued'), 100],
  [12, 'on purpose', fleet(parked({ kind: 'cron', deadline_seconds: 600 }))],
  [13, 'last turn failed', fleet(T, turnEnded({ outcome: 'failed' }))],
  [14, 'background', fleet(parked({ kind: 'background' }))],
  [15, 'not finished', fleet(pull({ ci: 'failing' }))],
  [16, 'ready for a person', fleet(pull({ review: 'approved' }))],
  [17, 'waiting for nothing', fleet(T, turnEnded())],
  [17, 'inferred: nothing marked', fleet(T, 'turn_may_be_over'), 700],
];

const manual = readFileSync(new URL('../../docs/status.md', import.meta.url), 'utf8');
const rows = new Map([...manual.matchAll(/^\| (\d+) \|[^|]+\|(.+)/gm)].map(([, rule, rest]) => [Number(rule), rest]));

test('every rule of the manual has a case', () => {
  expect(new Set(CASES.map(([rule]) => rule))).toEqual(new Set(rows.keys()));
});

test.each(CASES)('rule %i: %s', (rule, words, world, seconds = 1) => {
  expect(why(world, seconds)).toMatchObject({ rule, summary: expect.stringContaining(words) });
  expect(rows.get(rule)).toContain(world.view.status);
});

test('each piece of evidence has its age, and a failing probe could not tell', () => {
  const world = fleet(
    T,
    tool({ tool: 'Bash', at: 10 }),
    parked({ deadline_seconds: 600, at: 20 }),
    pull({ ci: 'failing' }),
  );
  world.post({ type: 'input_requested', kind: 'permission', at: 30 });
  world.probing({ process: 'alive', toolCpu: 0.5, outputAt: 60 });
  expect(why(world, 70, ['socket', 'host']).evidence.map(({ text, age_seconds }) => [text, age_seconds])).toEqual([
    ['Its last event', 40],
    ['Its turn began', 70],
    ['It asked for permission, with no answer yet', 40],
    ['Bash is open. Its grace of 15 min has 14 min left', 60],
    ['It began a wait (poll). Its deadline is in 9 min', 50],
    ['Its process is alive', undefined],
    ['Its tools used 50% of a core in the last 30 s', undefined],
    ['A tool last wrote output', 10],
    ["Could not tell whether a response is arriving on the model's socket: the socket probe is failing", undefined],
    ['Pull request acme/app#7 is open, CI: failing', 50],
  ]);
});
