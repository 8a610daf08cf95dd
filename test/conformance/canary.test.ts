// Plants a word in all the free text of every listed agent's records, and looks for it in everything that we keep or serve.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FORMATS } from '../../src/agents/index.ts';
import { rewritten, SAMPLES, type Sample } from '../reliability/fuzz-corpus.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';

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

async function expectNoLeak(format: string, samples: Sample[], place, isPosted: boolean) {
  const home = scratchFolder();
  const sources = [`${format}=${join(home, format)}`];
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
    const { channel, path } = sample;
    const records = marked(sample, place);
    if (!isPosted) append(join(home, format, path), path.endsWith('.json') ? records : [...records, ...BAD_LINES]);
    else if (channel?.endsWith('hooks')) {
      for (const record of records) await send(`/api/v1/hooks/${format}`, JSON.stringify(record.payload ?? record));
    } else if (channel?.startsWith('otlp')) {
      for (const record of records) await send('/v1/logs', JSON.stringify(record.payload ?? record));
    } else {
      // In small parts, so that what a decoder holds in the middle of a turn is saved too.
      const size = Math.ceil(records.length / 6);
      while (records.length > 0)
        await send(`/api/v1/events?format=${format}&stream=s${i}`, jsonLines(records.splice(0, size)));
    }
  }
  for (const route of ['/api/v1/events', `/api/v1/hooks/${format}`, '/v1/logs']) {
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
  expect(metrics.sum('model_calls_total', { agent: format })).toBeGreaterThan(0);
  return details;
}

const CASES = Object.keys(PLACINGS).flatMap((placing) => ['files', 'posts'].map((way) => [placing, way]));

describe.each(FORMATS)('%s', (format) => {
  const samples = SAMPLES.filter((sample) => sample.format === format);

  test.each(CASES)('a canary %s of %s reaches no metric, log line, error or state file', async (placing, way) => {
    await expectNoLeak(format, samples, PLACINGS[placing], way === 'posts');
  });
});

test('the canary does reach the wall, which is the one place for it', async () => {
  const records = [
    { type: 'model_call', session: 's', model: 'm-1', output: 2 },
    { type: 'input_requested', session: 's', kind: 'question', detail: 'some free text' },
  ];
  const samples = [{ path: 'events.jsonl', format: 'native', records }];
  expect(await expectNoLeak('native', samples, PLACINGS['after the text'], true)).toContain(CANARY);
});
