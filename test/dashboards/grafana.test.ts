// The other dashboard tests rest on an imitation of Grafana. scripts/record-grafana.mjs recorded what it must give.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { inRepository } from '../support/generated.ts';
import { escapeRegex, transform } from './grafana.ts';

const recorded = JSON.parse(readFileSync(inRepository('test/fixtures/grafana/transformed.json'), 'utf8'));

test('every printable ASCII character is escaped as Grafana escapes it', () => {
  expect(escapeRegex(recorded.escaping.text)).toBe(recorded.escaping.escaped);
});

test('tables are merged and organized as Grafana does it', () => {
  expect(recorded.tables).not.toHaveLength(0);
  for (const { frames, columns, rows } of recorded.tables) {
    expect(transform(recorded.transformations, frames), JSON.stringify(frames)).toEqual({ columns, rows });
  }
});
