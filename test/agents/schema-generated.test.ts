import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { expectGenerated, inRepository } from '../support/generated.ts';

const schema = {
  title: 'An agent-state-metrics event',
  description: 'One line of the native format.',
  ...z.toJSONSchema(eventSchema, { io: 'input', reused: 'ref' }),
};
const isValid = new Ajv2020({ allowUnionTypes: true }).compile(schema);

test("the shipped JSON Schema is the vocabulary's", () => {
  expectGenerated('schema/event.schema.json', `${JSON.stringify(schema, null, 2)}\n`);
});

test("it accepts the manual's examples", () => {
  const examples = readFileSync(inRepository('docs/reporting.md'), 'utf8').match(/^\{"type".*$/gm) ?? [];
  expect(examples.map((line) => isValid(JSON.parse(line)))).toEqual([true, true, true, true]);
});

test.each([
  [{ type: 'turn_started', session: 7, time: 1_790_000_000, novel: true }, true],
  [{ type: 'turn_started' }, false],
  [{ type: 'tool_started', session: 's' }, false],
  [{ type: 'model_call', session: 's', output: -1 }, false],
  [{ type: 'parked', session: 's', kind: 'nap' }, false],
])('it agrees with the collector on %j', (event, expected) => {
  expect([isValid(event), eventSchema.safeParse(event).success]).toEqual([expected, expected]);
});
