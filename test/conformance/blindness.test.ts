// What each agent's recordings do to `AgentExporterBlind`: as they are, among new records, and after a change of format.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { addReading, lossesIn, noReading } from '../../src/ingest/audit.ts';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { RECORDED, unpacked, unpackedName } from '../support/scenarios.ts';

const { blind } = defaultConfig().alerts;
const AT = { line: 0, offset: 0 };
const USAGE_FIELD = /token|input|output|prompt|completion|cache|total|read|write|thought|reasoning/i;

interface Log {
  path: string;
  scenario: string;
  lines: string[];
}

const parse = (line: string) => JSON.parse(line.replace(/^data:/, ''));
const decoderOf = (agent: string, { path }: Log, detected?) =>
  new RecordDecoder({ path, session: 's' }, agent, structuredClone(detected));

function decode(decoder: RecordDecoder, lines: string[]) {
  for (const line of lines) decoder.line(Buffer.from(line), AT);
  decoder.flush();
  return decoder.take();
}

/** The counts of a fleet that writes each log `times` times. */
function read(agent: string, logs: Log[], times = 1) {
  const sum = noReading();
  for (const log of logs) {
    const decoded = decode(decoderOf(agent, log), log.lines);
    for (let i = 0; i < times; i++) addReading(sum, decoded);
  }
  return sum;
}

const lossesOf = (agent: string, logs: Log[]) => lossesIn(read(agent, logs, blind.missed_records), blind);
const edited = (logs: Log[], edit: (lines: string[]) => string[]) =>
  logs.map((log) => ({ ...log, lines: edit(log.lines) }));

/** The paths of the short strings in a record, the deepest first. */
function namesIn(value, path: string[] = []): string[][] {
  if (typeof value === 'string') return /^[\w./-]{1,40}$/.test(value) ? [path] : [];
  if (typeof value !== 'object' || value === null || Array.isArray(value) || path.length > 2) return [];
  return Object.keys(value)
    .flatMap((key) => namesIn(value[key], [...path, key]))
    .sort((a, b) => b.length - a.length);
}

const valueAt = (record, path: string[]) => path.reduce((value, key) => value?.[key], record);

function renamed(line: string, path: string[]) {
  const record = parse(line);
  valueAt(record, path.slice(0, -1))[path.at(-1)] = 'never_seen';
  return JSON.stringify(record);
}

/** Each record's events, and where it has its type: the string without which its channel does not know it. */
function survey(agent: string, logs: Log[]) {
  return logs.flatMap((log) => {
    const decoder = decoderOf(agent, log);
    return log.lines.map((line) => {
      const before = structuredClone(decoder.detected);
      decoder.line(Buffer.from(line), AT);
      const { events } = decoder.take();
      const isType = (path) => decode(decoderOf(agent, log, before), [renamed(line, path)]).unknownRecords > 0;
      const channel = AGENTS.find(({ name }) => name === agent).channels.find(
        ({ name }) => name === decoder.detected?.channel,
      );
      return {
        line,
        events,
        mayLack: channel?.mayLack ?? [],
        findType: () => (before ? namesIn(parse(line)).find(isType) : undefined),
      };
    });
  });
}

/** Renames every type of record that gives such an event. Undefined if none of those has a type. */
function withTypesRenamed(records: ReturnType<typeof survey>, logs: Log[], gives) {
  const types = new Map<string, [string[], string]>();
  const typeOf = (line) => [...types.values()].find(([path, name]) => valueAt(parse(line), path) === name)?.[0];
  for (const { line, events, findType } of records) {
    const path = events.some(gives) && !typeOf(line) && findType();
    if (path) types.set(`${path}=${valueAt(parse(line), path)}`, [path, valueAt(parse(line), path)]);
  }
  if (types.size === 0) return undefined;
  return edited(logs, (lines) => lines.map((line) => (typeOf(line) ? renamed(line, typeOf(line)) : line)));
}

function withoutUsageNames(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withoutUsageNames);
  // OpenTelemetry keeps a field's name in a string.
  if (typeof value.key === 'string' && /token/.test(value.key)) return { ...value, key: 'n' };
  return Object.fromEntries(
    Object.entries(value).map(([key, each], i) =>
      typeof each === 'number' && USAGE_FIELD.test(key) ? [`n${i}`, each] : [key, withoutUsageNames(each)],
    ),
  );
}

const channels = RECORDED.flatMap(({ agent, scenarios, channels }) =>
  Object.entries(channels).map(([name, { shows }]) => {
    const logs = scenarios.flatMap(({ name: scenario, folder, channels }) =>
      (channels.find((each) => each.name === name)?.files ?? [])
        .filter((file) => /\.(?:jsonl|log|sse|ndjson)$/.test(unpackedName(file)))
        .map((file) => ({
          path: join(folder, unpackedName(file)),
          scenario,
          lines: unpacked(join(folder, file))
            .toString()
            .split('\n')
            .filter((line) => /^(?:data: ?)?\{/.test(line)),
        })),
    );
    return [agent, name, shows, logs] as const;
  }),
).filter(([, , , logs]) => logs.length > 0);

test('covers every agent', () => {
  expect(new Set(channels.map(([agent]) => agent))).toEqual(new Set(AGENTS.map(({ name }) => name)));
});

describe.each(channels)('%s, %s', (agent, _name, shows, logs) => {
  const records = survey(agent, logs);
  const plain = records.filter(({ events }) => events.every(({ type }) => !/^(?:model_call|turn_)/.test(type)));
  const model = plain.find(({ findType }) => findType());
  // Some channels pass over a new type without counting it.
  const [line, path] = model
    ? [model.line, model.findType()]
    : [plain[0].line, namesIn(parse(plain[0].line)).find((each) => /event_name|type/.test(each.at(-1)))];
  const novel = JSON.stringify(path ? withoutUsageNames(parse(renamed(line, path))) : { type: 'never_seen' });
  const hasTurns = records.every(({ mayLack }) => !mayLack.includes('turns'));
  const missesIn = (logs: Log[]) =>
    logs.flatMap((log) =>
      Object.entries<{ missed: number }>(read(agent, [log]).needed).flatMap(([need, { missed }]) =>
        missed > 0 ? `${log.scenario}: ${missed} ${need}` : [],
      ),
    );

  test('misses nothing in any recording', () => expect(missesIn(logs)).toEqual([]));

  test('misses nothing among records of a new type, or in those alone', () => {
    expect(missesIn(edited(logs, (lines) => lines.flatMap((line) => [novel, line, novel])))).toEqual([]);
    const flood = Array(600).fill(novel);
    expect(
      lossesOf(
        agent,
        edited(logs.slice(0, 1), () => flood),
      ),
    ).toEqual([]);
    expect(
      lossesOf(
        agent,
        edited(logs.slice(0, 1), (lines) => [...lines, ...flood]),
      ),
    ).toEqual([]);
  });

  test('is blind to damaged lines, however many new records come with them', () => {
    const damaged = edited(logs, (lines) => lines.flatMap((line) => [line.slice(0, -1), novel, novel]));
    if (model) expect(lossesOf(agent, damaged)).toContain('lines');
    else
      expect(
        lossesOf(
          agent,
          edited(logs, (lines) => lines.map((line) => line.slice(0, -1))),
        ),
      ).toContain('lines');
  });

  test("is blind when it is read as another agent's", () => {
    const others = AGENTS.map(({ name }) => name).filter((name) => name !== agent);
    const some = logs.slice(0, 3);
    expect(others.filter((other) => lossesOf(other, some).length === 0)).toEqual([]);
  });

  // A script may report a call and no tokens, so native events have no fields to lose.
  if (shows.includes('tokens') && agent !== 'native') {
    test('is blind when the fields of usage are renamed', () => {
      const changed = edited(logs, (lines) => lines.map((line) => JSON.stringify(withoutUsageNames(parse(line)))));
      expect(lossesOf(agent, changed)).not.toEqual([]);
    });
  }

  const renaming = (type: string) => withTypesRenamed(records, logs, (event) => event.type === type);

  const withoutUsage = shows.includes('tokens') && renaming('model_call');
  if (withoutUsage) {
    test('is blind when the types that carry usage are renamed', () =>
      expect(lossesOf(agent, withoutUsage)).not.toEqual([]));
  }

  for (const type of shows.includes('status') && hasTurns ? ['turn_started', 'turn_ended'] : []) {
    const changed = renaming(type);
    if (!changed) continue;
    test(`is blind when the types that give ${type} are renamed, unless others stand in for them`, () => {
      const count = (logs: Log[]) =>
        logs.flatMap((log) => decode(decoderOf(agent, log), log.lines).events).filter((event) => event.type === type)
          .length;
      const isLost = count(changed) <= count(logs) * (1 - blind.skipped_ratio);
      expect(isLost && lossesOf(agent, changed).length === 0, 'the channel needs a resemblesTurnEdge').toBe(false);
    });
  }
});

test.each([
  ['<user_shell_command>\n<command>ls</command>\n</user_shell_command>', 0],
  ['Fix the build', 1],
])('a Codex turn with no usage that holds %j misses %i records', (text, missed) => {
  const lines = [
    ['session_meta', { id: 's' }],
    ['event_msg', { type: 'task_started', turn_id: 't' }],
    ['response_item', { type: 'message', role: 'user', content: [{ type: 'input_text', text }] }],
    ['event_msg', { type: 'task_complete', turn_id: 't' }],
  ].map(([type, payload]) => JSON.stringify({ timestamp: '2026-01-01T00:00:00Z', type, payload }));
  const { needed } = read('codex', [{ path: 'rollout.jsonl', scenario: 'shell', lines }]);
  expect(needed?.turns).toEqual({ expected: 1, missed: 0 });
  expect(needed?.usage?.missed ?? 0).toBe(missed);
});
