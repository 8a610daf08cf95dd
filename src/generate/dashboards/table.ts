// Tables from instant queries, declared column by column.
import { TableSortByFieldStateBuilder } from '@grafana/grafana-foundation-sdk/common';
import type { DynamicConfigValue, ValueMapping } from '@grafana/grafana-foundation-sdk/dashboard';
import { PanelBuilder } from '@grafana/grafana-foundation-sdk/table';
import { type PanelOptions, refId, targets, withOptions } from './panels.ts';
import { AMOUNT, type Steps, thresholds } from './styles.ts';

interface ColumnStyle {
  title: string;
  unit?: string;
  width?: number;
  mappings?: ValueMapping[];
  steps?: Steps;
  cell?: 'color-background' | 'color-text' | 'gauge';
  link?: { title: string; url: string };
}

export type LabelColumn = ColumnStyle & { label: string };

/** A label of the table's rows, or the value of a query. */
export type Column = LabelColumn | (ColumnStyle & { query: string });

export const countColumn = (title: string, query: string): Column => ({ title, query, unit: 'short' });

export function timeColumn(title: string, seconds: string): Column {
  return { title, query: `${seconds} * 1000`, unit: 'dateTimeFromNow' };
}

export function gaugeColumn(title: string, query: string, steps: Steps = [AMOUNT]): Column {
  return { title, query, unit: 'percentunit', cell: 'gauge', steps };
}

interface Table extends PanelOptions {
  /** A series for each row, with every label that a column shows. */
  rows: string;
  /** The labels that tell rows apart. */
  key: string;
  /** The column for the value of `rows`, if that means anything, has `query: rows`. */
  columns: Column[];
  sort: { by: string; descending?: boolean };
}

function properties({ unit, width, mappings, steps, cell, link }: ColumnStyle): DynamicConfigValue[] {
  const values = {
    // The panel's own text for no value would fill every blank cell.
    noValue: '–',
    unit,
    ...(unit === 'percentunit' && { min: 0, max: 1, decimals: 0 }),
    mappings,
    thresholds: steps && thresholds(steps).build(),
    links: link && [link],
    'custom.width': width,
    'custom.cellOptions': cell && { type: cell, ...(cell !== 'color-text' && { mode: 'basic' }) },
  };
  return Object.entries(values).flatMap(([id, value]) => (value === undefined ? [] : [{ id, value }]));
}

export function table(spec: Table): PanelBuilder {
  const { rows, key, columns, sort } = spec;
  const labels = new Set([...key.split(', '), ...columns.flatMap((column) => ('label' in column ? column.label : []))]);
  const queries = [...new Set([rows, ...columns.flatMap((column) => ('query' in column ? column.query : []))])];
  // `merge` joins on the columns that every frame has, and a series that matches no row would add one.
  const expressions = queries.map((query): [string] => [
    query === rows
      ? `max by (${[...labels].join(', ')}) (${rows})`
      : `max by (${key}) (${query})\nand on (${key}) (${rows})`,
  ]);
  // The value's column is plain "Value" when no other query returns a frame.
  const valueFields = (index: number): string[] => [`Value #${refId(index)}`, ...(index === 0 ? ['Value'] : [])];
  const shown = columns.flatMap((column, index) => {
    const fields = 'label' in column ? [column.label] : valueFields(queries.indexOf(column.query));
    return fields.map((field) => ({ field, index, title: column.title }));
  });
  const hidden = ['Time', ...labels, ...valueFields(0)].filter((name) => !shown.some(({ field }) => field === name));

  const panel = withOptions(new PanelBuilder(), spec)
    .targets(targets('table', expressions))
    .withTransformation({ id: 'merge', options: {} })
    .withTransformation({
      id: 'organize',
      options: {
        excludeByName: Object.fromEntries(hidden.map((field) => [field, true])),
        indexByName: Object.fromEntries(shown.map(({ field, index }) => [field, index])),
        renameByName: Object.fromEntries(shown.map(({ field, title }) => [field, title])),
      },
    })
    .sortBy([new TableSortByFieldStateBuilder().displayName(sort.by).desc(sort.descending ?? false)]);
  for (const column of columns) panel.overrideByName(column.title, properties(column));
  return panel;
}
