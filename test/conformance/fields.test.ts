// A channel's `fields` must name all that it reads: picked records and whole ones then give the same events.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import type { Channel } from '../../src/agents/kit/agent.ts';
import { Abridged } from '../../src/agents/kit/fields.ts';
import { parseJson, UNUSED_RECORD } from '../../src/ingest/json/parse.ts';
import { filesBelow, fixture } from '../support/recordings.ts';
import { unpacked, unpackedName } from '../support/scenarios.ts';

const FIXTURES = fixture('');
const picking = AGENTS.flatMap(({ name, channels }) =>
  channels.filter(({ fields }) => fields).map((channel) => [name, channel.name, channel] as const),
);

/** Every fixture of JSON lines, with the channel that detection gives it. */
const logs = filesBelow(FIXTURES)
  .filter((file) => unpackedName(file).endsWith('.jsonl'))
  .map((file) => {
    const origin = { path: join(FIXTURES, unpackedName(file)), session: 'file' };
    const lines = unpacked(join(FIXTURES, file))
      .toString()
      .split('\n')
      .filter((line) => /^\{.*\}$/s.test(line));
    const channels = AGENTS.flatMap((agent) => agent.channels);
    const channelOf = (line: string) => channels.find((channel) => channel.recognises(JSON.parse(line), origin));
    return { origin, lines, channel: channelOf(lines.find(channelOf) ?? '{}') };
  });

function decode(channel: Channel, { origin, lines }: (typeof logs)[number], parse) {
  const state = channel.start(origin);
  const events = [];
  const emit = (event) => events.push(event);
  const known = lines.map(parse).map((record) => record === UNUSED_RECORD || channel.decode(record, state, emit));
  channel.flush?.(state, emit);
  return { events, known, state };
}

/** A record that notes each key which is read of it and is not among `fields`, even one that it does not have. */
function watched(item, field, unnamed: Set<string>, path = '') {
  const fields = field instanceof Abridged ? field.fields : field;
  if (fields === true || typeof item !== 'object' || item === null) return item;
  // A hash stands for all of an object.
  if (Object.values(fields).includes('hash')) return item;
  if (Array.isArray(item)) return item.map((inner) => watched(inner, fields, unnamed, path));
  const note = (key: string) => Object.hasOwn(fields, key) || unnamed.add(path + key);
  return new Proxy(item, {
    has: (target, key: string) => note(key) && key in target,
    get: (target, key: string) => note(key) && watched(target[key], fields[key] ?? true, unnamed, `${path}${key}.`),
  });
}

describe.each(picking)('%s, %s', (_agent, _name, channel) => {
  const own = logs.filter((log) => log.channel === channel);

  test('gives the same events from picked fields as from whole records', () => {
    let events = 0;
    for (const log of own) {
      const whole = decode(channel, log, (line) => JSON.parse(line));
      const picked = decode(channel, log, (line) => parseJson(Buffer.from(line), channel.fields));
      expect(picked, log.origin.path).toEqual(whole);
      events += whole.events.length;
    }
    expect(events).toBeGreaterThan(100);
  });

  test('reads only the fields that it names', () => {
    const unnamed = new Set<string>();
    for (const log of own) decode(channel, log, (line) => watched(JSON.parse(line), channel.fields, unnamed));
    // An agent's first channel is also asked to recognise picked records.
    for (const { lines, origin } of AGENTS.some(({ channels }) => channels[0] === channel) ? own : []) {
      for (const line of lines) channel.recognises(watched(JSON.parse(line), channel.fields, unnamed), origin);
    }
    expect([...unnamed]).toEqual([]);
  });
});
