import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IGNORED_TYPES } from '../../src/agents/claude-code/fields.ts';
import { claudeCode } from '../../src/agents/claude-code/index.ts';
import { transcript } from '../../src/agents/claude-code/transcript.ts';
import { BadRecord } from '../../src/agents/kit/agent.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { parseJson, UNUSED_RECORD } from '../../src/ingest/json/parse.ts';
import { claudeFixture, registryEntry, rowsOf } from './claude-code-support.ts';

const files = readdirSync(claudeFixture(''), { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.jsonl(\.record)?$/.test(file))
  .sort()
  .map(rowsOf);
const recorded = files.flat();
const origin = { session: 'file' };

const pathsIn = (value) =>
  Object.entries(typeof value === 'object' && value !== null ? value : {}).flatMap(([key, child]) => [
    [key],
    ...pathsIn(child).map((path) => [key, ...path]),
  ]);

function withValueAt(record, path, value) {
  const copy = structuredClone(record);
  path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
  return copy;
}

test('a line is only skipped if decoding it would do nothing', () => {
  const type = fc.constantFrom(...IGNORED_TYPES, 'user', 'assistant', 'attachment', 'model', 'queued_command', 'modes');
  const decoy = fc.oneof(
    type,
    fc.record({ type }),
    fc.record({ hookEvent: fc.constantFrom('Stop', 'PreToolUse', null) }),
    fc.constantFrom(null, true, '","type":"mode', 'a\\', [{ type: 'mode' }]),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const leading = fc.uniqueArray(
    fc.tuple(fc.constantFrom('parentUuid', 'isSidechain', 'agentId', 'type', 'attachment', 'data'), decoy),
    { selector: ([key]) => key },
  );
  let skipped = 0;
  const property = fc.property(leading, fc.constantFrom(...recorded), (entries, rest) => {
    const first = Object.fromEntries(entries);
    const line = JSON.stringify({ ...first, ...rest, ...first });
    const state = transcript.start(origin);
    if (parseJson(Buffer.from(line), transcript.fields) !== UNUSED_RECORD) return;
    skipped++;
    const events = [];
    expect(transcript.decode(JSON.parse(line), state, (event) => events.push(event))).toBe(true);
    expect(events).toEqual([]);
    expect(state).toEqual(transcript.start(origin));
  });
  fc.assert(property, { seed: 2, numRuns: 5000 });
  expect(skipped).toBeGreaterThan(100);
});

test('with junk in any field, every channel gives valid events or names the bad field', () => {
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(null, '', -1, 0, 0.5, 1e15, 1e308, [], [null], {}, '__proto__', 'x'.repeat(5000)),
  );
  const logs = [...files, [registryEntry(0, { status: 'waiting', waitingFor: 'input needed', procStart: '5' })]];
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(), junk), { minLength: 10, maxLength: 30 });
  const property = fc.property(fc.constantFrom(...logs), damage, (log, changes) => {
    const records = [...log];
    for (const [line, field, value] of changes) {
      const index = line % records.length;
      const paths = pathsIn(records[index]);
      records[index] = withValueAt(records[index], paths[field % paths.length], value);
    }
    for (const channel of claudeCode.channels) {
      const state = channel.start(origin);
      const events = [];
      for (const record of records) {
        try {
          channel.recognises(record, origin);
          channel.decode(record, state, (event) => events.push(event));
        } catch (error) {
          if (!(error instanceof BadRecord)) throw error;
        }
      }
      expect(events.flatMap((event) => eventSchema.safeParse(event).error?.issues ?? [])).toEqual([]);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 400, endOnFailure: true });
});

test("no channel's saved state holds the agent's text", () => {
  const TEXT_FIELDS = ['text', 'content', 'command', 'description', 'prompt', 'reason', 'question', 'stdout', 'result'];
  const marked = (key, value) => (TEXT_FIELDS.includes(key) && typeof value === 'string' ? `${value} PROSE` : value);
  for (const rows of files) {
    const channel = claudeCode.channels.find((candidate) => candidate.recognises(rows[0], origin));
    const state = channel.start(origin);
    for (const record of JSON.parse(JSON.stringify(rows), marked)) {
      channel.decode(record, state, () => {});
      expect(JSON.stringify(state)).not.toContain('PROSE');
    }
  }
});
