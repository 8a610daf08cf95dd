// The steps that Grafana takes between a dashboard's JSON and what it draws. Interpolation and the shape of a table's
// frames are imitated here. Escaping and the transformers are Grafana's own.
import { createRequire } from 'node:module';
import { vi } from 'vitest';
import { defaultConfig } from '../../src/config/schema.ts';
import { dashboardFiles } from '../../src/generate/dashboards/index.ts';

// Its ES build loads only through a bundler.
const {
  escapeRegex,
  FieldType,
  getFieldDisplayName,
  standardTransformers,
  standardTransformersRegistry,
  toDataFrame,
  transformDataFrame,
} = createRequire(import.meta.url)('@grafana/data');

standardTransformersRegistry.setInit(() =>
  [standardTransformers.mergeTransformer, standardTransformers.organizeFieldsTransformer].map((transformer) => ({
    ...transformer,
    transformation: async () => transformer,
  })),
);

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

function tableFrame(refId: string, series: Series[], valueName: string) {
  const labels = [...new Set(series.flatMap((one) => Object.keys(one.labels)))].sort();
  const fields = [
    { name: 'Time', type: FieldType.time, values: series.map(() => 1) },
    ...labels.map((name) => ({ name, type: FieldType.string, values: series.map((one) => one.labels[name] ?? '') })),
    { name: valueName, type: FieldType.number, values: series.map((one) => one.value) },
  ];
  return toDataFrame({ refId, fields });
}

/** A query with no result gives an empty frame or none, by version. `results` are in the order of the targets. */
export async function drawTable(panel, results: Series[][], { keepsEmptyFrames = true } = {}) {
  const answered = panel.targets
    .map(({ refId }, index) => ({ refId, series: results[index] }))
    .filter(({ series }) => keepsEmptyFrames || series.length > 0);
  const input = answered.map(({ refId, series }) =>
    tableFrame(refId, series, answered.length > 1 ? `Value #${refId}` : 'Value'),
  );
  // The transformers look for a flag on the browser's window.
  vi.stubGlobal('window', {});
  const frames = await new Promise((next, error) =>
    transformDataFrame(panel.transformations, input).subscribe({ next, error }),
  ).finally(() => vi.unstubAllGlobals());
  if (frames.length !== 1) throw new Error(`${panel.title} has ${frames.length} frames`);
  const [frame] = frames;
  const columns = frame.fields.map((field) => getFieldDisplayName(field, frame));
  const rows = Array.from({ length: frame.length }, (_, row) =>
    Object.fromEntries(columns.map((column, index) => [column, frame.fields[index].values[row]])),
  );
  return { columns, rows };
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
