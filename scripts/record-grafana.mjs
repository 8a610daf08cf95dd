// Writes test/fixtures/grafana/transformed.json: what Grafana's own code makes of some tables and variable values.
// test/dashboards/grafana.ts must give the same. The library takes 165 MB, so it is installed only here.
import { execSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const SOURCE = '@grafana/data@13.2.3';
const OUT = new URL('../test/fixtures/grafana/transformed.json', import.meta.url);

const TRANSFORMATIONS = [
  { id: 'merge', options: {} },
  {
    id: 'organize',
    options: {
      excludeByName: { Time: true, 'Value #C': true },
      indexByName: { session: 0, 'Value #B': 1, agent: 2, absent: 3 },
      renameByName: { session: 'Session', 'Value #A': 'Age', Value: 'Only', absent: 'Absent' },
    },
  },
];
/** Query results by label: none, rows that join, rows that clash, an extra label, a missing one, and none in common. */
const RESULTS = [
  {},
  { agent: ['x', 'y'], session: ['1', '2'] },
  { agent: ['y', 'y'], session: ['2', '3'] },
  { agent: ['x', 'x', 'y'], kind: ['poll', 'cron', ''], session: ['1', '1', '2'] },
  { session: ['2', '1'] },
  { mount: ['/'] },
];

function frameOf(labels, index, { length }) {
  const rows = Object.values(labels)[0] ?? [];
  const value = length > 1 ? `Value #${'ABC'[index]}` : 'Value';
  return { Time: rows.map(() => 1), ...labels, [value]: rows.map((_, row) => 10 * index + row) };
}

async function record(grafana) {
  const { mergeTransformer, organizeFieldsTransformer } = grafana.standardTransformers;
  grafana.standardTransformersRegistry.setInit(() =>
    [mergeTransformer, organizeFieldsTransformer].map((each) => ({ ...each, transformation: async () => each })),
  );
  // The transformers look for a flag on the browser's window.
  globalThis.window = {};
  const typeOf = (name) => (name === 'Time' ? 'time' : name.startsWith('Value') ? 'number' : 'string');
  const pairs = RESULTS.flatMap((first) => RESULTS.map((second) => [first, second]));
  const queries = [...RESULTS.map((only) => [only]), ...pairs, ...pairs.map((pair) => [...pair, RESULTS[1]])];
  const tables = [];
  for (const frames of queries.map((results) => results.map(frameOf))) {
    const input = frames.map((frame, index) => {
      const fields = Object.entries(frame).map(([name, values]) => ({ name, type: typeOf(name), values: [...values] }));
      return grafana.toDataFrame({ refId: 'ABC'[index], fields });
    });
    const [table] = await new Promise((next, error) =>
      grafana.transformDataFrame(TRANSFORMATIONS, input).subscribe({ next, error }),
    );
    const columns = table.fields.map((field) => grafana.getFieldDisplayName(field, table));
    const rows = Array.from({ length: table.length }, (_, row) =>
      Object.fromEntries(columns.map((column, index) => [column, table.fields[index].values[row]])),
    );
    tables.push({ frames, columns, rows });
  }
  const text = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));
  const escaping = { text, escaped: grafana.escapeRegex(text) };
  return { source: SOURCE, escaping, transformations: TRANSFORMATIONS, tables };
}

const cwd = mkdtempSync(join(tmpdir(), 'grafana-data-'));
try {
  execSync(`npm install --prefix . --ignore-scripts --no-audit --no-fund ${SOURCE}`, { cwd, stdio: 'inherit' });
  const recording = await record(createRequire(join(cwd, 'index.js'))('@grafana/data'));
  writeFileSync(OUT, `${JSON.stringify(recording).replaceAll('{"frames"', '\n{"frames"')}\n`);
} finally {
  rmSync(cwd, { recursive: true });
}
