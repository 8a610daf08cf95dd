// Imitates the steps that Grafana takes between a dashboard's JSON and what it draws. grafana.test.ts holds escaping and
// the transformations to what Grafana's own code gave.
import { expect } from 'vitest';
import { defaultConfig } from '../../src/config/schema.ts';
import { dashboardFiles } from '../../src/generate/dashboards/index.ts';

export const dashboardsFor = (alerts = defaultConfig().alerts) =>
  dashboardFiles(alerts)
    .filter(({ path }) => path.endsWith('.json'))
    .map(({ content }) => JSON.parse(content));

export const DASHBOARDS = dashboardsFor();
export const panelsOf = (dashboard) => dashboard.panels.filter((panel) => panel.type !== 'row');
export const PANELS = DASHBOARDS.flatMap((dashboard) =>
  panelsOf(dashboard).map((panel) => ({ name: `${dashboard.uid}: ${panel.title}`, panel })),
);
export const panelNamed = (name: string) => PANELS.find((entry) => entry.name === `agents-${name}`).panel;
export const VARIABLES = DASHBOARDS.find(({ uid }) => uid === 'agents-session').templating.list;

/** Variables that are left out are at "All". */
export type Choices = Record<string, string | string[]>;

export const escapeRegex = (text: string) => text.replace(/[$(-+./?[-^{-}]/g, '\\$&');

export function interpolate(text: string, choices: Choices = {}) {
  return text.replace(/\$(?:\{(\w+):regex\}|([a-z_]+))/g, (_, raw, quoted) => {
    const name = raw ?? quoted;
    if (name.startsWith('__')) return String(choices[name]);
    if (!(name in choices)) return VARIABLES.find((variable) => variable.name === name).allValue;
    const values = [choices[name]].flat().map(escapeRegex).join('|');
    // The data source's default format leaves double quotes as they are.
    return `(${raw ? values : values.replaceAll('\\/', '/').replaceAll('\\', '\\\\')})`;
  });
}

type Series = { labels: Record<string, string>; value: number };

/** Each column's values, by its name. */
type Frame = Record<string, unknown[]>;

function tableOf(frame: Frame) {
  const columns = Object.keys(frame);
  const rows = frame.Time.map((_, row) => Object.fromEntries(columns.map((name) => [name, frame[name][row]])));
  return { columns, rows };
}

/** A row joins every earlier row that it does not contradict, or else is added. */
function merge(tables) {
  if (tables.length === 1) return tables;
  const rows = [];
  for (const row of tables.flatMap((table) => table.rows)) {
    const matches = rows.filter((other) => Object.keys(row).every((name) => (other[name] ?? row[name]) === row[name]));
    for (const match of matches) Object.assign(match, row);
    if (matches.length === 0) rows.push(row);
  }
  return [{ columns: [...new Set(tables.flatMap((table) => table.columns))], rows }];
}

function organize(tables, { excludeByName, indexByName, renameByName, ...others }) {
  expect(others, 'options of organize that are not imitated').toEqual({});
  const place = (name) => indexByName[name] ?? Number.MAX_SAFE_INTEGER;
  const title = (name) => renameByName[name] || name;
  return tables.map(({ columns, rows }) => {
    const kept = columns.filter((name) => !excludeByName[name]).sort((a, b) => place(a) - place(b));
    return {
      columns: kept.map(title),
      rows: rows.map((row) => Object.fromEntries(kept.map((name) => [title(name), row[name]]))),
    };
  });
}

export function transform(transformations, frames: Frame[]) {
  let tables = frames.map(tableOf);
  for (const { id, options } of transformations) tables = { merge, organize }[id](tables, options);
  expect(tables).toHaveLength(1);
  return tables[0];
}

function frameOf(series: Series[], valueName: string): Frame {
  const labels = [...new Set(series.flatMap((one) => Object.keys(one.labels)))].sort();
  return {
    Time: series.map(() => 1),
    ...Object.fromEntries(labels.map((name) => [name, series.map((one) => one.labels[name] ?? '')])),
    [valueName]: series.map((one) => one.value),
  };
}

/** A query with no result gives an empty frame or none, by version. `results` are in the order of the targets. */
export function drawTable(panel, results: Series[][], { keepsEmptyFrames = true } = {}) {
  const answered = panel.targets
    .map(({ refId }, index) => ({ refId, series: results[index] }))
    .filter(({ series }) => keepsEmptyFrames || series.length > 0);
  const frames = answered.map(({ refId, series }) =>
    frameOf(series, answered.length > 1 ? `Value #${refId}` : 'Value'),
  );
  return transform(panel.transformations, frames);
}

export const overrideOf = (panel, column: string, id: string) =>
  panel.fieldConfig.overrides
    .find(({ matcher }) => matcher.options === column)
    ?.properties.find((property) => property.id === id)?.value;

/** Where a click on a row's session leads. */
export function followLink(panel, row) {
  const url = overrideOf(panel, 'Session', 'links')[0]
    .url.replace(/\$\{__data\.fields\.(\w+):percentencode\}/g, (_, column) => encodeURIComponent(row[column]))
    .replace(/\$\{[\w:]+\}&/g, '');
  const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
  return { pathname, choices: Object.fromEntries([...searchParams].map(([key, value]) => [key.slice(4), value])) };
}
