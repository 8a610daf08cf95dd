import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { newState } from '../../src/collector/new-state.ts';
import { completeLive } from '../../src/collector/sources/source.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { fold } from '../../src/fold/fold.ts';
import { review } from '../../src/fold/review.ts';
import { viewOf } from '../../src/fold/view.ts';
import { fleetSnapshot } from '../../src/metrics/snapshot.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { decoderOf, rewritten, SAMPLES, type Sample } from './fuzz-corpus.ts';

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 40) / 2;
const NOW = Date.UTC(2027, 0, 1);
const config = defaultConfig();
/** JSON.stringify cannot write a number that parses as infinite, so this stands for one. */
const INFINITE = 'INFINITE';
const NUMBERS = [-1, 0, 0.5, 1e12, 1e13, 1e308, INFINITE, Date.UTC(2199, 0, 1), '12', null];
const NAMES = [
  '__proto__',
  'constructor',
  'toString',
  '',
  'a"b\\\n{}',
  '\ud800',
  'x'.repeat(500),
  '2199-01-01T00:00:00Z',
];
const ANYTHING = [...NUMBERS, ...NAMES, undefined, true, [], [null], {}, JSON.parse('{"__proto__":{"polluted":1}}')];

const LABEL = String.raw`[a-z_]\w*="(?:[^"\\\n]|\\["\\n])*"`;
const SAMPLE_LINE = new RegExp(String.raw`^([a-z_]\w*(?:\{${LABEL}(?:,${LABEL})*\})?) \d+(?:\.\d+)?(?:e[+-]\d+)?$`);

/** Lines that are not a comment or a new series with a finite value from zero up. */
function faultsIn(text: string) {
  const seen = new Set();
  return text.split('\n').filter((line) => {
    if (line === '' || line.startsWith('# ')) return false;
    const series = SAMPLE_LINE.exec(line)?.[1];
    return !series || seen.has(series) || !seen.add(series) || /\p{Cs}/u.test(line);
  });
}

function mutated({ records }: Sample, seed: number) {
  const dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 1009 });
  let rolls = 0;
  const roll = (sides: number) => dice[rolls++ % dice.length] % sides;
  const pick = (values) => values[roll(values.length)];
  const rarity = pick([5, 20, 80]);
  const change = (key, value) => {
    if (key === '' || roll(typeof value === 'number' ? 6 : rarity) > 0) return value;
    return pick(roll(3) === 0 ? ANYTHING : typeof value === 'number' ? NUMBERS : NAMES);
  };
  // The first record stays whole, so that the channel is known.
  return [records[0], ...records].map((record, i) => {
    const chosen = i > 0 && roll(10) === 0 ? pick(records) : record;
    const line = JSON.stringify(i === 0 ? chosen : rewritten(chosen, change)).replaceAll(`"${INFINITE}"`, '1e999');
    return Buffer.from(i > 0 && roll(30) === 0 ? line.slice(0, 1 + roll(line.length)) : line);
  });
}

async function check(sample: Sample, seed: number) {
  const state = newState(config);
  const before = new Map<string, number[]>();
  const faults: string[] = [];
  let saved: unknown;
  for (const line of mutated(sample, seed)) {
    const decoder = decoderOf(sample, saved);
    decoder.line(line, { offset: 0, line: 0 });
    decoder.flush();
    saved = decoder.detected && JSON.parse(JSON.stringify(decoder.detected));
    const decoded = decoder.take();
    if (decoded.problems[0]?.cause.startsWith('cannot be decoded')) faults.push(`threw on ${line}`);
    for (const event of completeLive(decoded, NOW, NOW)) fold(state, event);
    for (const [key, total] of state.totals.series) {
      const values = [total].flat();
      const isSound = (value, i) => Number.isFinite(value) && value >= (before.get(key)?.[i] ?? 0);
      if (!values.every(isSound) || (key.startsWith('model_tokens') && !Number.isInteger(total)))
        faults.push(`${key} is ${total}`);
      before.set(key, values);
    }
  }
  const moment = { now: NOW, limits: config.status };
  review(state, moment, { probes: () => ({}), keepAll: true });
  const views = [...state.sessions.values()].map((session) => viewOf(state, session, {}, moment));
  // A last event in the future would put off a stall.
  for (const { id, last_event = 0 } of views) if (last_event > NOW / 1000) faults.push(`${id} is ahead of the clock`);
  expect([...faults, ...faultsIn(prometheusText(fleetSnapshot(state, views, NOW)))]).toEqual([]);
}

const CHANNELS = AGENTS.flatMap((agent) => agent.channels.map((channel) => [agent.name, channel.name]));

test.each(CHANNELS)('mutated %s %s records break no decoder and poison no metric', async (format, channel) => {
  const samples = SAMPLES.filter((sample) => sample.format === format && sample.channel === channel);
  expect(samples.length, 'recordings and samples of this channel').toBeGreaterThan(0);
  const property = fc.asyncProperty(fc.noBias(fc.nat(samples.length - 1)), fc.noBias(fc.nat()), (i, seed) =>
    check(samples[i], seed),
  );
  await fc.assert(property, { seed: 7, numRuns: Math.ceil(ROUNDS), endOnFailure: true });
  expect('polluted' in {}).toBe(false);
});
