import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FORMATS } from '../../src/agents/index.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { hasRecordings } from '../support/recordings.ts';
import { recordedSamples, rewritten, SAMPLES, type Sample } from './fuzz-corpus.ts';

const CANARY = 'zqcanaryqz';
/** Anything with a space in it is free text, and so is whatever is under one of these keys. */
const TEXT_KEY =
  /^(?:text|content|prompt|command|cmd|description|detail|output|stdout|stderr|title|summary|message|thinking|question|query|pattern|delta|result|file_path)$/;
const BAD_LINES = [
  CANARY,
  `{"type":"${CANARY}`,
  `{"type":"${CANARY}","${CANARY}":1}`,
  `["${CANARY}"]`,
  `{"type":"turn_ended","session":"s","outcome":"${CANARY}"}`,
];

/** The first leaves text that a decoder parses as it was. The second reaches into any part that it might keep. */
const PLACINGS = {
  'after the text': (text: string) => `${text} ${CANARY}`,
  'all through the text': (text: string) =>
    `${text.replaceAll(' ', ` ${CANARY} `)}`.replace(/^(?![{<[])/, `${CANARY} `),
};

function marked({ records }: Sample, place: (text: string) => string) {
  const mark = (key, value) =>
    typeof value === 'string' && (value.includes(' ') || TEXT_KEY.test(key)) ? place(value) : value;
  return records.map((record) => rewritten(record, mark));
}

/** The text around each sighting, in UTF-8 or UTF-16. */
function sightings(text: string) {
  return text.replaceAll('\0', '').match(new RegExp(`.{0,80}${CANARY}`, 'gi')) ?? [];
}

async function expectNoLeak(samples: Sample[], place, isPosted: boolean) {
  const home = scratchFolder();
  const sources = FORMATS.map((format) => `${format}=${join(home, format)}`);
  const c = await startCollector({ home, clock: testClock(), config: { sources, watch_processes: false } });
  const send = async (path: string, body: string) => {
    const response = await fetch(c.url + path, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json' },
    });
    expect(response.status).toBeLessThan(500);
    return response.text();
  };
  const seen: string[] = [];
  const readState = () => {
    for (const file of readdirSync(c.stateDir, { recursive: true, withFileTypes: true })) {
      if (file.isFile()) seen.push(...sightings(readFileSync(join(file.parentPath, file.name), 'latin1')));
    }
  };
  for (const [i, sample] of samples.entries()) {
    const { format, path } = sample;
    const records = marked(sample, place);
    if (!isPosted) append(join(home, format, path), path.endsWith('.json') ? records : [...records, ...BAD_LINES]);
    else if (/hooks\.jsonl$/.test(path)) {
      for (const record of records) await send(`/api/v1/hooks/${format}`, JSON.stringify(record.payload ?? record));
    } else if (/otlp/.test(path)) {
      for (const record of records) await send('/v1/logs', JSON.stringify(record.payload ?? record));
    } else {
      // In small parts, so that what a decoder holds in the middle of a turn is saved too.
      const size = Math.ceil(records.length / 6);
      while (records.length > 0)
        await send(`/api/v1/events?format=${format}&stream=s${i}`, jsonLines(records.splice(0, size)));
    }
  }
  for (const route of ['/api/v1/events', '/api/v1/hooks/codex', '/api/v1/hooks/hermes', '/v1/logs']) {
    for (const line of BAD_LINES) seen.push(...sightings(await send(route, line)));
  }
  await c.catchUp();
  const metrics = await c.metrics();
  readState();
  seen.push(...sightings(metrics.text + JSON.stringify(await c.sessions())));
  const details = JSON.stringify(await c.sessions('?details=true'));
  await c.stop();
  readState();
  expect([...new Set([...seen, ...sightings(JSON.stringify(c.logs))])]).toEqual([]);
  for (const { format } of samples) expect(metrics.sum('model_calls_total', { agent: format })).toBeGreaterThan(0);
  return details;
}

const CASES = Object.keys(PLACINGS).flatMap((placing) => ['files', 'posts'].map((way) => [placing, way]));

test.each(CASES)(
  'a canary %s of %s reaches no metric, log line, error or state file',
  { timeout: 60_000 },
  async (placing, way) => {
    await expectNoLeak(SAMPLES, PLACINGS[placing], way === 'posts');
  },
);

test('the canary does reach the wall, which is the one place for it', async () => {
  const native = SAMPLES.filter(({ format }) => format === 'native');
  const midTurn = native.map((sample) => ({ ...sample, records: sample.records.slice(2, 7) }));
  expect(await expectNoLeak(midTurn, PLACINGS['after the text'], true)).toContain(CANARY);
});

test.runIf(hasRecordings)('nor does a canary in any recording', { timeout: 120_000 }, async () => {
  const samples = recordedSamples().filter(({ format }) => format !== 'hermes');
  await expectNoLeak(samples, PLACINGS['all through the text'], false);
});
