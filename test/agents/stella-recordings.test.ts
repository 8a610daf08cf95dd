// What the conformance suite does not ask of Stella's streams.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { RECORDINGS } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const ROOT = join(RECORDINGS, 'stella');

function load(name: string) {
  const path = join(ROOT, name, 'events.jsonl');
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n');
  const { parks } = JSON.parse(readFileSync(join(ROOT, name, 'truth.json'), 'utf8'));
  return { name, path, parks, events: lines.map((line) => JSON.parse(line)) };
}

const streams = readdirSync(ROOT, { recursive: true, encoding: 'utf8' })
  .filter((path) => /^[^/]+\/events\.jsonl$/.test(path))
  .map((path) => load(dirname(path)));
const dated = streams.filter(({ events }) => 'ts' in events[0]);

test.each(streams)('$name is one session, read to its last line', async ({ path, events, parks }) => {
  const r = await replay(path);
  expect([r.sessions.length, r.stats.lines]).toEqual([1, events.length]);
  const rateLimits = parks.filter(({ kind }) => kind === 'rate_limit');
  expect(r.sum('parked_spans_total', { kind: 'rate_limit' })).toBe(rateLimits.length);
});

test.each(dated)('$name is working at the end of its longest silences and of every park', async (stream) => {
  const { path, events, parks } = stream;
  const justBefore = async (time: number) => (await replay(path, { at: time - 1 })).sessions;
  const gaps = events.slice(1).map((event, i) => ({ end: event.ts, length: event.ts - events[i].ts }));
  for (const { end } of gaps.sort((a, b) => b.length - a.length).slice(0, 2)) {
    expect(await justBefore(end)).toMatchObject([{ status: 'working' }]);
  }
  const wakes = events.filter(({ type }) => type === 'turn_woken');
  expect(await Promise.all(wakes.map(({ ts }) => justBefore(ts)))).toMatchObject(
    parks.map(({ kind }) => [{ status: 'working', park: { kind } }]),
  );
});

test('a stream with no times gives its session none', async () => {
  const { sessions } = await replay(load('no-timestamps').path);
  expect(sessions.map(({ last_event }) => last_event)).toEqual([undefined]);
});
