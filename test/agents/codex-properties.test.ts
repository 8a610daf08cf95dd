import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exec } from '../../src/agents/codex/exec.ts';
import { rollout } from '../../src/agents/codex/rollout.ts';
import { BadRecord, type Channel } from '../../src/agents/kit/agent.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { parseJson } from '../../src/ingest/json/parse.ts';
import { fixture } from '../support/recordings.ts';
import { replayLines } from '../support/replay.ts';
import { call, item, opening, rolloutsIn, row, script } from './codex-support.ts';

const SEEDED = { seed: 2026, numRuns: 300 };

const rowsOf = (path: string) =>
  readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a failure is read from the ends of an output, however long it is', () => {
  const body = fc.string({
    unit: fc.constantFrom('code ', '"', '\\', '\n', '\u001b', 'é', '😀'),
    maxLength: 900,
    size: 'max',
  });
  const forms = fc.constantFrom(
    (text, code) => `Wall time: 1 seconds\nProcess exited with code ${code}\nOutput:\n${text}`,
    (text, code) => JSON.stringify({ output: text, metadata: { exit_code: code, duration_seconds: 0.1 } }),
    (text, code) => [
      { text },
      { text: JSON.stringify({ chunk_id: 'a', wall_time_seconds: 1, exit_code: code, text }) },
    ],
  );
  const property = fc.property(body, forms, fc.nat(1), (text, form, code) => {
    const state = rollout.start({ session: 'file' });
    const events = [];
    const result = row(2, 'response_item', { type: 'custom_tool_call_output', call_id: 'c', output: form(text, code) });
    for (const each of [...opening(), script(1, 'c', 'run()'), result]) {
      rollout.decode(parseJson(Buffer.from(JSON.stringify(each)), rollout.fields), state, (event) =>
        events.push(event),
      );
    }
    expect(events.at(-1)).toMatchObject({ type: 'tool_ended', outcome: code ? 'error' : 'ok' });
  });
  fc.assert(property, SEEDED);
});

test('a bulky row that was cut short is reported, not skipped', async () => {
  const whole = JSON.stringify(row(1, 'world_state', { text: 'x'.repeat(2000) }));
  const r = await replayLines([...opening(), whole.slice(0, 1000), whole.slice(0, 1000) + whole, whole]);
  expect(r.stats.badLines).toBe(2);
});

/** Puts `junk` in place of the value that `path` leads to. */
function spoil(value: unknown, [step, ...path]: number[], junk: unknown): unknown {
  if (step === undefined || typeof value !== 'object' || value === null) return junk;
  const entries = Object.entries(value);
  const [key = '', inner] = entries[step % entries.length] ?? [];
  return { ...value, [key]: spoil(inner, path, junk) };
}

test.each<[string, Channel, string[]]>([
  ['a rollout', rollout, rolloutsIn(fixture('recordings/codex')).filter((path) => !path.endsWith('.zst'))],
  [
    'exec output',
    exec,
    [fixture('recordings/codex/subagent/exec-1.jsonl'), fixture('recordings/codex/fork/exec-1.jsonl')],
  ],
])('junk in %s is refused or gives valid events, and never crashes', (_, channel, files) => {
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('', -1, 1e308, 'x'.repeat(5000), '__proto__'));
  const damage = fc.array(fc.tuple(fc.nat(), fc.array(fc.nat(), { minLength: 1, maxLength: 4 }), junk), {
    minLength: 20,
  });
  fc.assert(
    fc.property(fc.constantFrom(...files.map(rowsOf)), damage, (clean, changes) => {
      const rows = [...clean];
      for (const [i, path, value] of changes) rows[i % rows.length] = spoil(rows[i % rows.length], path, value);
      const state = channel.start({ session: 'file' });
      for (const each of rows) {
        try {
          channel.decode(each, state, (event) => expect(eventSchema.safeParse(event).error).toBeUndefined());
        } catch (error) {
          if (!(error instanceof BadRecord)) throw error;
        }
      }
    }),
    SEEDED,
  );
});

test("the decoder's state holds none of the agent's text", () => {
  const text = 'a private remark';
  const state = rollout.start({ session: 'file' });
  const rows = [
    ...opening({ base_instructions: text }),
    script(1, 'a', text),
    call(2, 'b', 'request_user_input', { questions: [{ question: text }] }),
    item(3, 'AgentMessage', { id: 'q', delivery: 'async', questions: [{ title: text }] }),
  ];
  for (const each of rows) rollout.decode(each, state, () => {});
  expect(state.tools).toHaveLength(2);
  expect(JSON.stringify(state)).not.toContain(text);
});
