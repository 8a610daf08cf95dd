// Records of every listed agent: its recordings, and what test/fixtures/samples/AGENT adds to them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { filesBelow, fixture } from '../support/recordings.ts';
import { RECORDED, unpacked, unpackedName } from '../support/scenarios.ts';

export interface Sample {
  /** Some channels are known by their path. */
  path: string;
  format: string;
  /** The decoder's name for it, if one recognised it. */
  channel?: string;
  records: object[];
}

export const decoderOf = ({ path, format }: Sample, saved?) =>
  new RecordDecoder({ path: `/${path}`, session: 'o' }, format, saved);

function sampleOf(format: string, file: string): Sample {
  const content = unpacked(fixture(file)).toString();
  const texts = file.endsWith('.json') ? [content] : (content.match(/(?<=^(?:data: ?)?)\{.*\}$/gm) ?? []);
  const records = /^\d+\s*$/.test(content) ? [{ value: Number(content) }] : texts.map((text) => JSON.parse(text));
  const sample = { path: unpackedName(file), format, records };
  const decoder = decoderOf(sample);
  for (const record of sample.records) decoder.line(Buffer.from(JSON.stringify(record)), { offset: 0, line: 0 });
  return { ...sample, channel: decoder.detected?.channel };
}

export const SAMPLES: Sample[] = RECORDED.flatMap(({ agent, scenarios }) => {
  const recorded = scenarios.flatMap(({ name, channels }) =>
    channels
      .filter(({ database }) => !database)
      .flatMap(({ files }) => files.map((file) => join('recordings', agent, name, file))),
  );
  const extras = join('samples', agent);
  const written = existsSync(fixture(extras)) ? filesBelow(fixture(extras)).map((file) => join(extras, file)) : [];
  return [...new Set(recorded), ...written].map((file) => sampleOf(agent, file));
});

/** A copy in which `change` has had its say on every member, the innermost first. */
export function rewritten(
  record: object,
  change: (this: Record<string, unknown>, key: string, value: unknown) => unknown,
) {
  return JSON.parse(JSON.stringify(record), change);
}
