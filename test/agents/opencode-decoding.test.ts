import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BadRecord, type Channel } from '../../src/agents/kit/agent.ts';
import { opencode } from '../../src/agents/opencode/index.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const file = (name: string) => fixture(`recordings/opencode/${name}`);
const recordsOf = (name: string) =>
  readFileSync(file(name), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line.replace(/^data:/, '')));

test('the history that a fork copies counts nothing', async () => {
  const { sum } = await replay(file('fork/events.sse'));
  expect([sum('model_calls_total'), sum('agent_tool_calls_total'), sum('agent_turns_total')]).toEqual([3, 1, 2]);
});

test("a compaction in a run's output does not end the turn", async () => {
  const { sum } = await replay(file('compaction/run-1.jsonl'));
  expect(sum('model_calls_total', { role: 'auxiliary' })).toBe(1);
  expect(sum('agent_turns_total')).toBe(1);
});

test('a run that prints nothing while its subagent works is not hung', async () => {
  const [first] = recordsOf('subagent/run-1.jsonl');
  const { sessions } = await replayLines([first], { at: first.timestamp + 1_800_000 });
  expect(sessions).toMatchObject([{ status: 'working' }]);
});

test('a long back-off excuses silence until it is overdue', async () => {
  const records = recordsOf('fork/events.sse').slice(0, 3);
  const { sessionID, info } = records[1].properties;
  const next = info.time.created + 1_800_000;
  const retry = {
    id: records[2].id,
    type: 'session.status',
    properties: { sessionID, status: { type: 'retry', next } },
  };
  expect((await replayLines([...records, retry], { at: next })).sessions).toMatchObject([{ status: 'working' }]);
  const late = await replayLines([...records, retry], { at: next + 120_000 });
  expect(late.sessions).toMatchObject([{ stall_reason: 'park_overdue' }]);
});

test.each([
  ['events', 'subagent/events.sse'],
  ['run', 'compaction/run-1.jsonl'],
])('junk in any field on the %s channel gives valid events or a named fault', (name, source) => {
  const channel = opencode.channels.find((each) => each.name === name) as Channel;
  const text = JSON.stringify(recordsOf(source));
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom('', '__proto__', -1, 1e300, 0.5));
  const property = fc.property(fc.integer({ min: 3, max: 40 }), fc.array(junk, { minLength: 1 }), (every, values) => {
    let n = 0;
    const spoil = (key: string, value: unknown) =>
      /^\d*$/.test(key) || ++n % every ? value : values[n % values.length];
    const state = channel.start({ session: 'junk' });
    const emitted: unknown[] = [];
    for (const record of JSON.parse(text, spoil)) {
      try {
        channel.decode(record, state, (event) => emitted.push(event));
      } catch (error) {
        expect(error).toBeInstanceOf(BadRecord);
      }
    }
    expect(emitted.filter((event) => !eventSchema.safeParse(event).success)).toEqual([]);
  });
  fc.assert(property, { seed: 6, numRuns: 150 });
});
