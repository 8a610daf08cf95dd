import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { transcript } from '../../src/agents/claude-code/transcript.ts';
import { Abridged, StartingWith, WholeUnless } from '../../src/agents/kit/fields.ts';
import { hashOfJson, hashOfMembers } from '../../src/agents/kit/json.ts';
import { parseTime } from '../../src/events/time.ts';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { MAX_DEPTH, MAX_VALUES, parseJson, readBuffer } from '../../src/ingest/json/parse.ts';
import { LineSplitter } from '../../src/ingest/lines.ts';
import { fixture, RECORDINGS } from '../support/recordings.ts';

const FIELDS = { type: true, message: { id: true, content: { type: true } } } as const;
const TIMED = { at: 'time' } as const;
const KEYS = ['type', 'message', 'id', 'content', 'usage', 'typ', 'types', ''];
const text = fc.string({
  unit: fc.constantFrom(
    'a',
    '"',
    '\\',
    '\\\\',
    '\n',
    '\t',
    '\r',
    'n',
    'plain text ',
    '\b',
    'é',
    '😀',
    '"type":"user",',
  ),
  maxLength: 150,
  size: 'max',
});
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.double({ noNaN: true, noDefaultInfinity: true }), fc.boolean(), fc.constant(null)),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom(...KEYS), tie('value'), { noNullPrototype: true }),
  ),
}));

/** The same value as another writer might spell it: keys in any order, any spacing, needless escapes. */
function respelled(item, pick: (below: number) => number): string {
  const space = () => ['', '', '', ' ', '\t '][pick(5)];
  if (typeof item === 'string') {
    const isEscaped = pick(4) === 0;
    const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return isEscaped
      ? `"${item.replace(/[\s\S]/g, escaped)}"`
      : JSON.stringify(item).replaceAll('/', pick(2) ? '\\/' : '/');
  }
  if (typeof item !== 'object' || item === null) return JSON.stringify(item);
  const padded = (inner) => space() + respelled(inner, pick) + space();
  if (Array.isArray(item)) return `[${item.map(padded).join(',') || space()}]`;
  const members = Object.entries(item).map(([key, inner]) => [pick(100), `${padded(key)}:${padded(inner)}`] as const);
  return `{${
    members
      .sort(([a], [b]) => a - b)
      .map(([, member]) => member)
      .join(',') || space()
  }}`;
}

function picker(seed: number) {
  let state = seed >>> 0;
  return (below: number) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

function pruned(item, fields) {
  if (fields === true || typeof item !== 'object' || item === null) return item;
  if (Array.isArray(item)) return item.map((inner) => pruned(inner, fields));
  const kept = Object.keys(fields).filter((key) => item[key] !== undefined);
  return Object.fromEntries(kept.map((key) => [key, pruned(item[key], fields[key])]));
}

function outcomeOf(parse: () => unknown) {
  try {
    return pruned(parse(), FIELDS);
  } catch {
    return 'refused';
  }
}

test('the scanner keeps what JSON.parse would give, and refuses what it would refuse', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...'"\\,:{}[]0-.eu x\u0001', '')), { maxLength: 2 });
  const property = fc.property(value, fc.integer(), damage, (item, seed, edits) => {
    let json = respelled(item, picker(seed));
    for (const [at, char] of edits) json = json.slice(0, at % json.length) + char + json.slice((at % json.length) + 1);
    const bytes = Buffer.from(json);
    expect(outcomeOf(() => parseJson(bytes, FIELDS))).toEqual(outcomeOf(() => JSON.parse(bytes.toString())));
  });
  fc.assert(property, { seed: 7, numRuns: 5000 });
});

test('it does drop what is not asked for, look-alikes inside it included', () => {
  const line = JSON.stringify({
    result: { type: 'x' },
    type: 'user',
    message: { content: [{ type: 't', text: 'long' }] },
  });
  expect(parseJson(Buffer.from(line), FIELDS)).toEqual({ type: 'user', message: { content: [{ type: 't' }] } });
});

test("an object's hash is the same from the scanner as from its value, in any order of members", () => {
  const fields = { input: { id: true, '#': 'hash' } } as const;
  const property = fc.property(fc.dictionary(fc.constantFrom(...KEYS), value), (input) => {
    const reversed = Object.fromEntries(Object.entries(input).reverse());
    const scanned = parseJson(Buffer.from(JSON.stringify({ input: reversed })), fields);
    expect(scanned.input['#']).toBe(hashOfMembers(input));
    expect(hashOfMembers({ ...input, more: 1 })).not.toBe(hashOfMembers({ ...input, more: 2 }));
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test.each([
  ['"The user left"', { note: 'The user left' }],
  ['"The \\u0075ser"', { note: 'The user' }],
  ['"The use"', {}],
  ['"The file\\n"', {}],
  ['["The user"]', {}],
])('a member that is wanted only with a certain start: %s', (json, kept) => {
  expect(parseJson(Buffer.from(`{"note":${json}}`), { note: new StartingWith('The user') })).toEqual(kept);
});

test('a string of any bytes, and a number of any digits, come out as JSON.parse gives them', () => {
  const edges = [0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xe2, 0xed, 0xf0, 0xf4, 0xf8, 0xff];
  const bytes = fc.array(fc.constantFrom(...edges), { maxLength: 5 }).map((list) => Buffer.from([0x22, ...list, 0x22]));
  const strings = fc.string({ unit: 'binary' }).map((each) => Buffer.from(JSON.stringify(each)));
  const numbers = fc.stringMatching(/^(?:0|[1-9]\d{0,16})(?:\.\d{1,12})?$/).map((each) => Buffer.from(each));
  const property = fc.property(fc.oneof(bytes, strings, numbers), (json) => {
    expect(parseJson(json, FIELDS)).toBe(JSON.parse(json.toString()));
  });
  fc.assert(property, { seed: 7, numRuns: 20_000 });
});

test('escapes are checked wherever they fall, in rows of backslashes of any length', () => {
  const piece = fc.constantFrom(...'\\\\\\\\"ntrfb/u0x\u0001', '\\\\'.repeat(33), 'u00e9', 'plain text, '.repeat(2));
  const property = fc.property(fc.nat(70), fc.array(piece, { maxLength: 8 }), (before, pieces) => {
    const json = `{"usage":"\\n${'a'.repeat(before)}${pieces.join('')}","type":1}`;
    expect(outcomeOf(() => parseJson(Buffer.from(json), FIELDS))).toEqual(outcomeOf(() => JSON.parse(json)));
  });
  fc.assert(property, { seed: 7, numRuns: 20_000 });
});

test('a member that is only hashed if it has a certain start', () => {
  const fields = { input: new StartingWith('Patch', 'hashed') };
  const parsed = (input) => parseJson(Buffer.from(JSON.stringify({ input })), fields).input;
  expect(['Patch\né', 'Path', { a: 1 }].map(parsed)).toEqual([hashOfJson('"Patch\\né"'), 'Path', { a: 1 }]);
});

test('an abridged string keeps both of its ends, however it is spelled', () => {
  const fields = { output: new Abridged(10) };
  let shortened = 0;
  const property = fc.property(text, fc.integer(), (output, seed) => {
    const kept = parseJson(Buffer.from(`{"output":${respelled(output, picker(seed))}}`), fields).output;
    expect([kept.slice(0, 10), kept.slice(-10)]).toEqual([output.slice(0, 10), output.slice(-10)]);
    if (kept.length < output.length / 2) shortened++;
  });
  fc.assert(property, { seed: 7, numRuns: 3000 });
  expect(shortened).toBeGreaterThan(500);
});

test('a record of a type that is not listed is given whole', () => {
  const fields = { type: new WholeUnless(new Set(['old'])) };
  const parsed = (type: string) => parseJson(Buffer.from(JSON.stringify({ tokens: 1, type })), fields);
  expect(['old', 'new', 'né'].map(parsed)).toEqual([
    { type: 'old' },
    { tokens: 1, type: 'new' },
    { tokens: 1, type: 'né' },
  ]);
});

test('a line past a limit is refused by name, and one at the limit is not', () => {
  const nested = (depth: number) => Buffer.from('['.repeat(depth) + ']'.repeat(depth));
  expect(parseJson(nested(MAX_DEPTH))).toHaveLength(1);
  expect(() => parseJson(nested(MAX_DEPTH + 1))).toThrow(/nested deeper than the limit/);
  expect(() => parseJson(Buffer.from(`[${'{},'.repeat(MAX_VALUES)}0]`))).toThrow(/limit of 1000000 values/);
});

test('a time comes out as what `parseTime` makes of its text', () => {
  const date = fc.date({ min: new Date('1999-01-01'), max: new Date('2101-01-01'), noInvalidDate: true });
  const edit = fc.option(fc.tuple(fc.nat(23), fc.constantFrom(...'0123469 :-.tzT/')));
  let asNumbers = 0;
  const property = fc.property(date, edit, (moment, change) => {
    const spelled = [...moment.toISOString()].with(...(change ?? [23, 'Z'])).join('');
    const { at } = parseJson(Buffer.from(`{"at":"${spelled}"}`), TIMED);
    if (typeof at === 'number') asNumbers++;
    expect(parseTime(at)).toBe(parseTime(spelled));
  });
  fc.assert(property, { seed: 3, numRuns: 5000, unbiased: true });
  expect(asNumbers).toBeGreaterThan(1000);
});

test('what is kept may be more than the tape holds', () => {
  const record = { type: 'é'.repeat(600_000), message: { id: 'after' } };
  expect(parseJson(Buffer.from(JSON.stringify(record)), FIELDS)).toMatchObject(record);
});

test('a row of no use is checked too, so one that another was written over is reported', () => {
  const spliced = '{"type":"last-prompt","lastPrompt":"cut sh{"type":"assistant","message":{}}';
  expect(() => parseJson(Buffer.from(spliced), transcript.fields)).toThrow('not valid JSON');
});

function transcriptsIn(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const all = names.filter((name) => name.endsWith('.jsonl')).map((name) => readFileSync(join(folder, name), 'utf8'));
  const rowsOf = (content: string) =>
    content
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return all.filter((content) => content.includes('"parentUuid"')).map(rowsOf);
}

const FOLDERS = [fixture('claude-code'), join(RECORDINGS, 'claude-code')];

describe.each(FOLDERS.map((folder, i) => [['fixtures', 'recordings'][i], folder]))(
  'the transcripts among the %s',
  (_, folder) => {
    const origin = { session: 'file' };
    const transcripts = transcriptsIn(folder).filter((rows) =>
      rows.some((row) => transcript.recognises(row, origin) && row.parentUuid),
    );

    function fullParse(rows) {
      const events = [];
      const state = transcript.start(origin);
      for (const row of rows) transcript.decode(row, state, (event) => events.push(event));
      return events;
    }

    /** In a file's buffer, whole lines are scanned where they lie. With `isLate` they are decoded as a thread's are. */
    function fastPath(bytes: Buffer, pick, { isInFile = false, isLate = false }) {
      const detected = { format: 'claude-code', channel: 'transcript', state: transcript.start(origin) };
      const decoder = new RecordDecoder(origin, undefined, detected);
      const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
      for (let at = 0, size = 0; at < bytes.length; at += size) {
        size = 1 + pick(pick(2) ? 3000 : 60_000);
        const chunk = bytes.subarray(at, at + size);
        splitter.push(isInFile ? readBuffer().subarray(0, chunk.copy(readBuffer())) : chunk);
      }
      splitter.finish(true);
      const unparsed = isLate && decoder.suspend();
      if (unparsed) decoder.resume(decoder.take(), unparsed);
      return { ...decoder.take(), position: splitter.position };
    }
    const WAYS = [{}, { isInFile: true }, { isInFile: true, isLate: true }];

    test('give the same events by the fast path, however they are spelled and wherever chunks end', () => {
      expect(transcripts.length).toBeGreaterThan(10);
      for (const [i, rows] of transcripts.entries()) {
        const pick = picker(i);
        for (const spell of [JSON.stringify, (row) => respelled(row, pick)]) {
          const bytes = Buffer.from(rows.map((row) => spell(row) + (pick(9) ? '\n' : '\r\n')).join(''));
          // An input is hashed as it is written, so only the agent's own spelling gives the same number.
          const comparable = (events) =>
            spell === JSON.stringify
              ? events
              : events.map((event) => ({ ...event, input_hash: typeof event.input_hash }));
          for (const way of WAYS)
            expect(comparable(fastPath(bytes, pick, way).events)).toEqual(comparable(fullParse(rows)));
        }
      }
    });

    test('when damaged, give the same events and name the same lines, whichever way they are read', () => {
      let problems = 0;
      for (const [i, rows] of transcripts.entries()) {
        const pick = picker(i);
        const bytes = Buffer.from(rows.map((row) => JSON.stringify(row) + (pick(5) ? '\n' : '\n\n')).join(''));
        bytes.write('"message":5,"m":{', Math.max(0, bytes.indexOf('"message":{"id":"', pick(bytes.length))));
        for (let edits = 0; edits < 40; edits++) bytes[pick(bytes.length)] = '\n"\\{}, \0'.charCodeAt(pick(8));
        const [lineByLine, ...others] = WAYS.map((way) => fastPath(bytes, pick, way));
        for (const other of others) expect(other).toEqual(lineByLine);
        problems += lineByLine.problems.length;
      }
      expect(problems).toBeGreaterThan(50);
    });
  },
);
