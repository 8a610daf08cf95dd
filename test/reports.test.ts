// fixtures/reports/README.md links the public report that each case guards against.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector } from './support/collector.ts';
import { scratchFolder } from './support/files.ts';
import { fixture } from './support/recordings.ts';
import { replay } from './support/replay.ts';

const REPORTS = fixture('reports');
const names = readdirSync(REPORTS).filter((name) => name !== 'README.md');

async function metricsOf(home, { discover, at }) {
  if (discover) return (await startCollector({ home })).metrics();
  const folders = ['.claude', '.codex', '.gemini'].map((name) => join(home, name)).filter(existsSync);
  return replay(folders, { at: Date.parse(at) });
}

test.each(names)('%s gives the right figures', async (name) => {
  const spec = JSON.parse(readFileSync(join(REPORTS, name, 'expect.json'), 'utf8'));
  const home = scratchFolder();
  cpSync(join(REPORTS, name, 'home'), home, { recursive: true });
  const metrics = await metricsOf(home, spec);
  expect.hasAssertions();
  for (const { metric, labels = {}, value } of spec.expect) {
    expect.soft(metrics.sum(metric, labels), `${metric}${JSON.stringify(labels)}: ${spec.why}`).toBeCloseTo(value, 6);
  }
});

test('every case has a report, and every report its case', () => {
  const kinds = readFileSync(join(REPORTS, 'README.md'), 'utf8').matchAll(/^\| (.+?) \| \[/gm);
  expect([...kinds].flatMap(([, cell]) => cell.match(/[\w-]+/g)).sort()).toEqual(names.toSorted());
});
